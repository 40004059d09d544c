#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Finding the right code, USDT probes and arguments, and leaving the program unharmed.
# shellcheck disable=SC2016 # the scripts in single quotes are for an inner shell

# shellcheck source=selftests/lib/triggers.sh
source "$(dirname "$0")/../lib/triggers.sh"

need_probes()
{
	((EUID == 0)) || skip "only root has probes"
}

test_usdt_probes_of_a_file_are_listed()
{
	assert_eq "$(perfmark events "usdt:$probed" | cut -d ' ' -f 1 | xargs)" \
		'usdt:shop:begin usdt:shop:done'
	assert_eq "$(perfmark events --format json "usdt:$probed" | jq -rs '.[0].arguments[-4:]')" '4@$7'
	run perfmark events "usdt:$unaware"
	assert_status 1
	assert_contains "$err" 'it has no USDT probes'
	stat_json -e page-faults --start usdt:shop:begun --stop usdt:probed:shop:done -- "$probed" orders
	assert_contains "$err" 'there is no such probe; did you mean shop:begin'
}

test_usdt_spans_have_their_arguments()
{
	need_counters
	check_orders env
	check_orders as_user
}

test_function_and_system_call_give_their_arguments()
{
	need_counters
	for way in env as_user; do
		record_windows $way --during func:order --arg 'item=str(arg0)' --arg 'n=int(arg1)' \
			--count 3 -- "$probed" orders
		assert_eq "$(arguments)" 'item=tea n=2 item=nothing n=0 n=-3'
	done
	record_windows env --during 'syscall:openat(path == "*.db")' --arg 'file=str(arg1)' \
		-- "$unaware" files a.db b.log
	assert_eq "$(arguments) $(perfmark export --format csv --where file=a.db \
		--span 'syscall:openat(path == "*.db")' | wc -l)" 'file=a.db 2'
}

test_windows_across_threads_are_whole_and_in_order()
{
	need_counters
	check_relay env
	check_relay as_user
}

test_tail_calls_and_rust_names_are_followed()
{
	faults_both_ways --during func:by_tail_call --during func:by_pointer -- "$probed" shapes
	assert_eq "$(windows)" '1:10 1:20'
	faults_both_ways --during func:shop::Cart::total --during func:shop::Cart::clear \
		-- "$probed" shapes
	assert_eq "$(windows)" '1:5 1:6'
}

test_each_fibers_calls_count()
{
	need_probes
	faults --during func:step -- "$probed" fibers
	assert_eq "$(spans '.calls, .unfinished')" func:step:10:0
}

test_split_function_is_refused_and_folded_one_names_both()
{
	cc -x assembler -o reshaped - <<-'EOF'
		.globl main
		.type main, %function; .type emit, %function; .type emit.part.0, %function
		.type on_read, %function; .type on_write, %function
		main: call emit.part.0; call on_read; call on_write; xor %eax, %eax; ret
		emit: jmp emit.part.0
		emit.part.0: ret
		on_read: on_write: ret
		.section .note.GNU-stack
	EOF
	stat_json -e page-faults --during func:emit --during func:on_write --during func:emit.part.0 \
		-- ./reshaped
	assert_status 1
	assert_contains "$err" 'func:emit was split by the compiler'
	assert_eq "$(spans .calls)" 'func:emit:0 func:on_write or on_read:2 func:emit.part.0:1'
}

test_symbols_come_from_the_separate_debug_file()
{
	objcopy --only-keep-debug "$unaware" program.debug
	objcopy --strip-all --add-gnu-debuglink program.debug "$unaware" program
	faults_both_ways --during func:copy_rows -- ./program pages 30
	assert_eq "$(windows)" 1:30
}

test_symbols_come_from_the_file_in_the_programs_own_mount_namespace()
{
	unshare -rm true || skip "user namespaces are forbidden"
	mkdir app
	cp "$unaware_static" app/program
	cp "$unaware" program
	faults_both_ways --during func:copy_rows -- unshare -rm sh -c \
		'mount -t tmpfs none app; cp program app; exec app/program pages 30'
	assert_eq "$(windows)" 1:30
}

test_symbols_come_from_a_file_that_was_replaced()
{
	need_counters
	cp "$unaware" program
	unaware=./program start_server
	rm program
	cp "$unaware_static" program
	perfmark stat --format json -o counts.json -e page-faults:u -p "$server" \
		--during func:program:copy_rows -- sh -c 'echo >&7; read -r _ <&8'
	assert_eq "$(windows)" 4:100
	stop_server
}

test_sanitized_program_keeps_its_output_its_leak_check_and_its_status()
{
	local trigger leaks

	need_counters
	cc -fsanitize=address -x c -o leaky - <<-'EOF'
		#include <pthread.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <unistd.h>
		void *volatile kept;
		void *idle(void *unused) { for (;;) pause(); }
		void work(void) { kept = malloc(8); fsync(-1); getppid(); }
		int main(void)
		{
			pthread_create(&(pthread_t){ 0 }, NULL, idle, NULL);
			for (int i = 0; i < 5; i++) work();
			return puts("done") < 0 || fflush(stdout);
		}
	EOF
	# The tests' own settings would send the report elsewhere.
	leaks=(env ASAN_OPTIONS=symbolize=0:exitcode=23 LSAN_OPTIONS= perfmark stat --format json
		-o counts.json -e page-faults:u)
	for trigger in 'env func:work' 'as_user func:work' 'env syscall:fsync' 'env lib:fsync'; do
		rm -f counts.json
		run "${trigger% *}" "${leaks[@]}" --during "${trigger#* }" -- ./leaky
		assert_match "$trigger $status $out $(windows)" "^$trigger 23 done 5:"
		assert_contains "$err" 'detected memory leaks'
	done
	rm counts.json
	run "${leaks[@]}" --seccomp --during syscall:getppid -- sh -c 'exec ./leaky'
	assert_eq "$status $out" '0 done'
	assert_contains "$err" 'checks for leaks only in the command itself'
}

# One of its threads calls tick() all the while. --scope process makes each hit stop the thread.
test_program_outlives_its_keeper()
{
	local way options

	need_counters
	while read -r way options; do
		rm -f requests answers
		# shellcheck disable=SC2086 # a list of words
		start_server $way perfmark stat -o /dev/null -e page-faults:u $options --
		keeper=$(pgrep -P "$server" -x trigger-keeper)
		ask_server
		kill -KILL "$keeper"
		wait_for has_ended "$keeper"
		ask_server
		stop_server
		run wait "$server"
		assert_status 1
	done <<-END
		env --during func:tick --during func:copy_rows --during func:absent
		as_user --during func:tick
		as_user --during func:tick --scope process
		as_user --during func:tick --during func:copy_rows --during syscall:getppid --during syscall:read
	END
}

test_ordinary_users_hits_do_not_stop_the_thread()
{
	need_counters
	run as_user perfmark stat --format json -o counts.json -e page-faults:u --during func:tick \
		-- time -f %w "$unaware" tick 1000
	assert_eq "$status $(windows)" '0 1000:0'
	assert_lacks "$err" stops
	assert_between "${err##*$'\n'}" 0 100
}

test_threads_beyond_the_locked_memory_are_still_counted()
{
	need_counters
	ulimit -l 0
	faults_both_ways --during func:copy_rows -- "$unaware" threads
	assert_eq "$(windows)" 4:100
}

test_a_hit_leaves_a_blocked_and_ignored_sigtrap_as_it_was()
{
	local scope

	need_counters
	for scope in thread process; do
		run as_user perfmark stat -o /dev/null -e page-faults:u --scope $scope \
			--during func:libc:open -- env --ignore-signal=TRAP --block-signal=TRAP \
			cat /proc/self/status
		assert_status 0
		assert_eq "$(matching -cE '^Sig(Blk|Ign):.*[13579bdf].$' <<<"$out")" 2
	done
}

test_mistakes_in_arguments_and_probes_are_usage_errors()
{
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # a list of words
		run perfmark record $options -- true
		assert_status 2
		assert_contains "$err" "$message"
	done <<-END
		--arg a=arg0|must follow the trigger
		--during func:a --arg arg0|expected a name
		--during func:a --arg a=arg6|expected arg0 to arg5
		--during func:a --arg a=str(arg0|expected arg0 to arg5
		--during kfunc:a --arg a=str(arg0)|only numbers
		--during usdt:a:b|one instant
		--start usdt:a|expected PROVIDER:NAME
	END
}

run_tests
