#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The planted causes that need no module, each within a fifth of what the program measured.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

# explain_planted CAUSES: 5 of 200 requests meet them. Leaves the files "took" and "causes".
explain_planted()
{
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'perf events are not allowed'
	perfmark record --no-module --sleep --sample cpu-clock:u -- "$PERFMARK_PROGS/planted" "$1" >took 2>err
	perfmark explain --span request --where method=PUT --format json >causes 2>err
}

# assert_cause NAME CONDITION: the causes that meet the jq condition have the time of NAME.
assert_cause()
{
	local ns

	ns=$(awk -v name="$1" '$1 == name { print $2 }' took)
	assert_between "$(jq -s "map(select(.stack and $2).extra_ns) | add" causes)" \
		$((ns * 4 / 5)) $((ns * 6 / 5))
}

test_computing_is_one_line()
{
	explain_planted compute
	assert_cause compute '.stack[-1] == "rebuild_index"'
	assert_eq "$(jq -r 'select(.kind == "running" and .stack != []).spans' causes)" 5
	assert_eq "$(jq -r 'select(.kind == "child").name' causes | sed 1q)" execute
}

test_a_cpu_hog_is_a_wait_for_a_cpu()
{
	explain_planted hog
	assert_cause hog '.kind == "cpu_wait"'
	assert_lacks "$(<causes)" count_sheep
}

test_no_function_is_blamed_where_nothing_was_planted()
{
	explain_planted none
	# Chance may give one a few samples, but not a fifth of a planted cause's time.
	assert_eq "$(jq 'select(.kind == "running" and .stack != [] and .extra_ns > 4e6)' causes)" ''
}

# record_writer COMMAND...: 3 of its 100 spans fill 40 MB in the kernel, from a C++ method.
record_writer()
{
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'perf events are not allowed'
	c++ -x c++ -I"$PERFMARK_SRC"/{uapi,userspace/lib/include} -o writer - -x none \
		"$PERFMARK_SRC/build/lib/libperfmark.a" <<-'EOF'
		#include <fcntl.h>
		#include <perfmark.h>
		#include <unistd.h>
		static char room[1 << 22];
		struct store { void fill(int fd, void (*)(int)) const; };
		void store::fill(int fd, void (*)(int)) const
		{
			for (int i = 0; i < 10; i++) read(fd, room, sizeof(room));
			for (volatile int i = 0; i < 10000000; i++);
		}
		int main()
		{
			for (int i = 0, fd = open("/dev/urandom", 0); i < 100; i++) {
				PERFMARK_SCOPE("job");
				if (i % 40 == 1) store().fill(fd, nullptr);
			}
		}
	EOF
	perfmark record --no-module --sleep "$@" -- ./writer 2>err
	run perfmark explain --span job --slowest 3
}

test_time_in_the_kernel_gets_its_call_or_the_advice_that_gives_it()
{
	record_writer --sample cpu-clock:u
	assert_contains "$err" 'no samples in the kernel'
	((EUID == 0)) || return 0
	record_writer --sample cpu-clock --call-graph dwarf
	assert_match "$out" 'running in (main > )?store::fill( > read)?'$'\n'
	assert_lacks "$err" 'no samples in the kernel'
}

test_the_lines_of_a_log_that_fall_inside_are_shown()
{
	local mark='import perfmark, time
for seconds in 0, 0, 2, 0:
    with perfmark.span("job"):
        time.sleep(seconds / 2)
        print("%.6f" % time.time(), "slow" if seconds else "quick")
        time.sleep(seconds / 2)
    time.sleep(0.1)'

	PYTHONPATH=$PERFMARK_SRC/userspace/python LD_LIBRARY_PATH=$PERFMARK_SRC/build/lib \
		perfmark record --no-module --sample none -- python3 -c "$mark" >app.log 2>err
	assert_eq "$(perfmark explain --span job --log app.log --format json 2>err |
		     jq -r 'select(.kind == "log") | .line, .text[-4:]' | xargs)" '3 slow'
}

run_tests
