#!/bin/bash
# SPDX-License-Identifier: MIT
#
# func: and span: triggers in perfmark stat.
# shellcheck disable=SC2016 # the scripts in single quotes are for an inner shell

# shellcheck source=selftests/lib/triggers.sh
source "$(dirname "$0")/../lib/triggers.sh"

cxx=$PERFMARK_PROGS/unaware_cxx

test_function_that_touches_300_pages_counts_300_faults()
{
	for program in "$unaware" "$unaware_static"; do
		faults --during func:copy_rows -- "$program" pages 300
		assert_eq "$(spans '.calls, .value')" func:copy_rows:1:300
		((EUID)) || assert_eq "$err" ""
	done
}

test_ordinary_user_gets_func_and_syscall()
{
	((paranoid <= 2)) || skip "perf_event_paranoid is $paranoid"
	run as_user perfmark stat --format json -o counts.json -e page-faults:u \
		--during func:copy_rows --during syscall:getppid -- "$unaware_static" threads
	assert_status 0
	assert_eq "$(windows)" "4:100 4:0"
}

test_recursion_is_one_window()
{
	faults_both_ways --during func:descend -- "$unaware" recursion
	assert_eq "$(windows)" 1:50
}

test_skip_and_count_choose_windows()
{
	faults_both_ways --during func:copy_rows --skip 1 --count 2 -- "$unaware" pages 1 20 300 4000
	assert_eq "$(windows)" 2:320
	stat_json -e page-faults --during func:copy_rows --skip 1 -- "$unaware" pages 1
	assert_status 1
	assert_contains "$err" "func:copy_rows fired no more often than --skip leaves out"
}

test_several_triggers_work_at_once()
{
	faults --during func:copy_rows --during func:unaware:finish_rows --during func:run_pages \
		--during func:libc:madvise -- "$unaware" pages 30 40
	assert_match "$(windows)" '^2:70 1:1000 1:1095 [0-9]+:[0-9]+$'
}

test_start_and_stop_fire_at_entry()
{
	faults --start func:copy_rows --stop func:finish_rows -- "$unaware" pages 30 40
	assert_eq "$(windows)" 1:88
}

test_one_trigger_can_stop_a_window_and_start_the_next()
{
	faults_both_ways --start func:copy_rows --stop func:copy_rows -- "$unaware" pages 10 20 30
	assert_eq "$(spans '.calls, .unfinished, .value')" func:copy_rows:2:1:44
}

test_threads_that_block_signals_have_their_own_counts()
{
	faults_both_ways --during func:copy_rows --per-thread -- "$unaware" threads
	assert_eq "$(windows)" "1:25 1:25 1:25 1:25"
}

test_process_scope_counts_an_existing_pool()
{
	faults --during func:dispatch -- "$unaware" pool
	assert_eq "$(windows)" 1:2
	faults --during func:dispatch --scope process -- "$unaware" pool
	assert_eq "$(windows)" 1:42
}

test_call_left_by_longjmp_is_unfinished()
{
	faults_both_ways --during func:may_jump -- "$unaware" jumps
	assert_eq "$(spans '.calls, .unfinished, .value')" func:may_jump:3:2:30
}

test_exceptions_pass_through_a_window()
{
	faults_both_ways --during func:db::check -- "$cxx"
	assert_eq "$(spans '.calls, .unfinished')" func:db::check:3:3
}

test_cxx_names_match_with_or_without_parameters()
{
	faults --during func:db::table::scan --during 'func:db::table::scan(char const *, long)' \
		--during func:_ZN2db5table4scanEi --during func:unaware_cxx:db::store -- "$cxx"
	assert_eq "$(jq -s -c 'map(select(.span).calls)' counts.json)" "[3,2,1,1]"
}

test_library_from_dlopen_is_watched_in_older_threads()
{
	faults_both_ways --during func:libz:zlibVersion -- "$cxx"
	assert_eq "$(spans .calls)" func:libz:zlibVersion:1
}

test_triggers_follow_fork_and_exec()
{
	faults_both_ways --during func:copy_rows -r 2 -- sh -c '"$0" pages 10; exec "$1" pages 20' \
		"$unaware" "$unaware_static"
	assert_eq "$(windows)" 2:30
}

test_sqlite3_is_counted_inside_a_library_function()
{
	# Two rows and the end.
	faults --during func:libsqlite3:sqlite3_step -- sqlite3 :memory: 'values (1), (2)'
	assert_eq "$out" $'1\n2'
	assert_eq "$(spans .calls)" func:libsqlite3:sqlite3_step:3
}

test_ifunc_of_the_c_library_means_its_variant()
{
	# The second mode in its table takes one comparison more than the first.
	faults --during func:libc:strcmp -- "$unaware" pages
	fewer=$(jq 'select(.span).calls' counts.json)
	faults --during func:libc:strcmp -- "$unaware" recursion
	assert_eq "$(spans .calls)" "func:libc:strcmp:$((fewer + 1))"
}

test_unknown_symbol_shows_near_matches()
{
	stat_json -e page-faults --during func:copy_row --during func:lib_c.so.6:free -- "$unaware" pages
	assert_status 1
	assert_contains "$err" "func:copy_row never fired: there is no such symbol; did you mean copy_rows"
	assert_contains "$err" "the program loaded no such file; did you mean libc.so.6"
}

test_trigger_that_never_fired_says_so()
{
	stat_json -e page-faults --during func:descend --start func:copy_rows --stop func:dispatch \
		-- "$unaware" pages 1
	assert_status 1
	assert_contains "$err" "func:descend never fired"
	assert_contains "$err" "func:dispatch never fired, so no window ended"
	assert_eq "$(windows)" "0:null 0:null"
}

test_what_cannot_be_watched_is_refused()
{
	stat_json -e page-faults --during func:strcmp -- "$unaware_static" pages
	assert_status 1
	assert_contains "$err" IFUNC
	stat_json -e page-faults --scope process --during=func:{copy_rows,descend,tick,may_jump,dispatch} \
		-- "$unaware" pages 1
	assert_status 1
	assert_contains "$err" "beyond the 4 places"
}

test_output_signals_and_status_are_untouched()
{
	stat_json -e page-faults --during func:libc:kill --during syscall:kill -- bash -c \
		'trap "echo usr1" USR1; trap "echo trap" TRAP; kill -USR1 $$; kill -TRAP $$; exit 7'
	assert_status 7
	assert_eq "$out" $'usr1\ntrap'
	assert_eq "$(spans .calls)" "func:libc:kill:2 syscall:kill:2"
	stat_json -e page-faults --during func:libc:kill -- bash -c 'kill -TERM $$; sleep 60'
	assert_status 143
}

is_stopped()
{
	! grep -q '^State:.[^tT]' /proc/"$1"/task/*/status
}

test_program_can_be_stopped_and_continued()
{
	need_counters
	start_server perfmark stat -o /dev/null -e page-faults --during func:copy_rows --
	program=$(pgrep -P "$server" -x unaware)
	kill -STOP "$program"
	wait_for is_stopped "$program"
	kill -CONT "$program"
	ask_server
	stop_server
	wait "$server"
}

test_attach_sees_new_threads_and_a_tight_loop()
{
	need_counters
	start_server
	perfmark stat --format json -o counts.json -e page-faults:u -p "$server" \
		--during func:copy_rows --during func:tick --during syscall:getppid -- sh -c \
		'echo >&7; read -r _ <&8'
	assert_match "$(windows)" '^4:100 [1-9][0-9]*:0 5:0$'
	is_untraced "$server"
	ask_server
	stop_server
	wait "$server"
}

test_program_runs_on_without_probes_when_perfmark_is_killed()
{
	need_counters
	start_server perfmark stat -o /dev/null -e page-faults --during=func:{tick,copy_rows} --
	program=$(pgrep -P "$server" -x unaware)
	keeper=$(pgrep -P "$server" -x trigger-keeper)
	ask_server
	kill -KILL "$server"
	wait_for has_ended "$keeper"
	is_untraced "$program"
	ask_server
	stop_server
}

test_span_is_a_trigger()
{
	faults --during span:solve --start span:load --stop span:save -- "$PERFMARK_PROGS/phases"
	assert_eq "$(jq -s -c 'map(select(.span == "span:solve") | .calls, .value)' counts.json)" "[2,50]"
	assert_between "$(jq 'select(.span == "span:load").value' counts.json)" 60 64
}

test_scope_is_a_trigger_too()
{
	faults --during span:request -- "$PERFMARK_SRC/build/examples/hello"
	assert_eq "$(jq 'select(.span == "span:request").calls' counts.json)" 3
}

run_tests
