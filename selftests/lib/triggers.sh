# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # variables for the tests
#
# For the tests of triggers.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "${BASH_SOURCE[0]}")/counting.sh"

unaware=$PERFMARK_PROGS/unaware
probed=$PERFMARK_PROGS/probed
unaware_static=$PERFMARK_PROGS/unaware_static
# The workloads are not sanitized, so what is loaded into them must not be.
[[ $PERFMARK_BUILD != */asan ]] ||
	export PERFMARK_PRELOAD=$PERFMARK_SRC/build/lib/perfmark/libperfmark-preload.so

# faults ARGUMENT...: perfmark stat counts page faults, and must succeed.
faults()
{
	stat_json -e page-faults:u "$@"
	assert_status 0
}

# faults_both_ways ARGUMENT...: the same as an ordinary user and then as ourselves. Root has
# another mechanism, and must get the same.
faults_both_ways()
{
	local first

	need_counters
	rm -f counts.json
	if ((EUID == 0 && paranoid <= 2)); then
		run as_user perfmark stat --format json -o counts.json -e page-faults:u "$@"
		assert_status 0
		first=$(spans '.calls, .unfinished, .value')
	fi
	faults "$@"
	[[ ! ${first:-} ]] || assert_eq "$first" "$(spans '.calls, .unfinished, .value')"
}

# record_windows env|as_user ARGUMENT...
record_windows()
{
	rm -f perf.data
	"$1" perfmark record --no-buildid --no-bpf-event --sample none -m 256K "${@:2}"
}

# The arguments in perf.data, on one line.
arguments()
{
	perfmark decode | awk '$4 ~ /^arg_/ { print $5 }' | xargs
}

# check_orders env|as_user: a bad pointer, a string at a page's end, a long one, and a lost end.
check_orders()
{
	record_windows "$1" --start usdt:shop:begin --arg 'item=str(arg0)' --arg n=arg1 \
		--stop usdt:probed:shop:done --arg c=arg2 -- "$probed" orders
	assert_match "$(arguments)" \
		'^item=tea n=2 c=7 item=nothing n=0 n=-3 c=7 item=end n=4 c=7 item=x{512} n=5 c=7$'
	assert_match "$(perfmark report --format json --span usdt:shop:begin --where c=7)" '"calls":4,'
}

# check_relay env|as_user: one thread opens each window, and another closes it.
check_relay()
{
	record_windows "$1" --scope process --start func:hand_over --arg n=arg0 \
		--stop func:take_over --arg n=arg0 -- "$probed" relay
	assert_eq "$(perfmark decode | awk '$4 ~ /^async_(begin|end)/ { print $4 } $4 == "arg_int" { print $5 }')" \
		"$(for i in {0..49}; do printf '%s\n' async_begin "n=$i" "n=$i" async_end; done)"
}

# windows: "CALLS:VALUE ..." for the spans in counts.json. No jq, which is slow in a guest.
windows()
{
	local line found=()

	while read -r line; do
		[[ $line =~ \"span\":\" && $line =~ \"calls\":([0-9]+) ]] || continue
		found+=("${BASH_REMATCH[1]}")
		[[ ! $line =~ \"value\":([0-9a-z]+) ]] || found[-1]+=:${BASH_REMATCH[1]}
	done <counts.json
	echo "${found[*]}"
}

# Listens on the loopback ports $first and $second until the test ends.
start_listeners()
{
	mkfifo ports hold
	"$unaware" listen >ports <>hold &
	read -r first second <ports
}

# start_server [COMMAND...]: "unaware server", under COMMAND. Its job is $server.
start_server()
{
	mkfifo requests answers
	"$@" "$unaware" server <requests >answers &
	server=$!
	exec 7>requests 8<answers
	expect_answer ready
}

expect_answer()
{
	local answer=

	read -rt "${patience:?}" answer <&8 || :
	assert_eq "$answer" "$1"
}

# The server starts four threads, each of which calls copy_rows() and getppid().
ask_server()
{
	echo >&7
	expect_answer "done"
}

stop_server()
{
	exec 7>&-
	assert_eq "$(cat <&8)" ""
}

# tracers PID: the tracers of its threads, each once; 0 stands for none.
tracers()
{
	awk '/^TracerPid:/ && !seen[$2]++ { print $2 }' /proc/"$1"/task/*/status
}

is_untraced()
{
	[[ $(tracers "$1") == 0 ]]
}

has_ended()
{
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
