#!/bin/bash
# SPDX-License-Identifier: MIT
#
# perfmark stat on running tasks, and its control input.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"

# start_pool ARGUMENT...: sets $pool, and $tids to the words of its first line.
start_pool()
{
	need_counters
	mkfifo orders replies
	"$PERFMARK_PROGS/pool" "$@" <orders >replies &
	pool=$!
	exec 5>orders 6<replies
	read -ra tids <&6
}

# work WORKER PAGES
work()
{
	echo "$1 $2" >&5
	read -r _ <&6
}

# attach ARGUMENT...: returns once it has attached.
attach()
{
	mkfifo control ack
	perfmark stat -e page-faults --format json -o counts.json --control control --ack ack "$@" \
		5>&- 2>errors &
	observer=$!
	exec 7<>control 8<>ack
	tell stop
}

# tell LINE [ANSWER]
tell()
{
	local answer

	echo "$1" >&7
	read -r -t 100 answer <&8 || fail "no answer to '$1': $(<errors)"
	assert_eq "$answer" "${2:-ok}"
}

test_start_and_stop_switch_each_thread_apart()
{
	start_pool 3
	attach --per-thread -t "${tids[0]},${tids[1]}" -t "${tids[2]}"
	work 0 1000
	tell "start ${tids[0]}"
	work 0 100
	work 1 1000
	tell "start ${tids[1]}"
	work 1 20
	tell "stop ${tids[0]}"
	work 0 1000
	work 1 30
	tell "start ${tids[0]}"
	work 0 200
	work 2 1000
	tell quit
	wait $observer
	assert_eq "$(whole .pid,.tid,.value,.calls)" \
		"$pool:${tids[0]}:300:2 $pool:${tids[1]}:50:1 $pool:${tids[2]}:null:0"
}

test_several_processes_add_up_until_they_end()
{
	local first

	start_pool 2
	work 0 1
	mkfifo gate
	sh -c 'read -r line <gate' 5>&- &
	first=$!
	perfmark stat -e page-faults --format json -o counts.json -p "$first,$pool" 5>&- 2>errors &
	observer=$!
	wait_for grep -q 'attached to 4 threads' errors
	work 0 1000
	echo >gate
	wait $first
	work 1 2000
	exec 5>&-
	wait $observer
	assert_between "$(whole .value)" 3000 3100
	assert_eq "$(whole .from)" attach
}

test_a_command_sets_how_long_to_count()
{
	start_pool 1
	work 0 1
	stat_json -e page-faults -t "${tids[0]}" -- sh -c 'echo 0 300 >&5; read -r done <&6'
	assert_status 0
	assert_eq "$(whole .value)" 300
}

test_a_signal_ends_the_count_with_a_report()
{
	start_pool 1
	attach -p $pool
	work 0 1
	tell "start $pool"
	work 0 300
	kill -TERM $observer
	wait $observer
	assert_eq "$(whole .value)" 300
}

test_threads_that_come_and_go_are_each_counted_once()
{
	local worker

	start_pool 4 churn
	attach -p $pool
	echo settle >&5
	read -r _ <&6
	work 0 1
	tell start
	for worker in 0 1 2 3; do
		work $worker $((1000 << worker))
	done
	tell quit
	wait $observer
	# The last threads to go may still be on their way out.
	assert_between "$(whole .value)" 15000 15010
}

test_600_threads_under_a_low_limit_are_counted_or_refused_clearly()
{
	start_pool 600
	ulimit -Sn 1024
	stat_json -e page-faults,task-clock --per-thread -p $pool -- true
	assert_status 0
	assert_eq "$(wc -l <counts.json)" 1202
	ulimit -n 1024
	stat_json -e page-faults,task-clock -p $pool -- touch ran
	assert_status 1
	assert_contains "$err" "1024 are too few; raise 'ulimit -n'"
	[[ ! -e ran ]] || fail "the command ran"
}

test_a_missing_or_doubled_task_is_refused()
{
	start_pool 1
	stat_json -p 2147483647
	assert_status 1
	assert_contains "$err" 'there is no process 2147483647'
	stat_json -p $pool -t "${tids[0]}"
	assert_status 1
	assert_contains "$err" "thread ${tids[0]} is named twice"
}

test_a_bad_control_line_is_answered_and_fails_the_run()
{
	start_pool 1
	attach -t "${tids[0]}"
	tell 'begin' "error: 'begin' is not start [TID], stop [TID] or quit"
	tell 'start 1' 'error: thread 1 is not one that was attached to'
	tell 'start 1x' "error: '1x' is not a thread's id"
	tell "start $(printf %0200d 1)" 'error: a line is too long, or is not UTF-8 text'
	tell start
	tell quit
	run wait $observer
	assert_status 1
}

test_control_lines_may_be_saved_or_typed_loosely()
{
	start_pool 1
	printf '\xef\xbb\xbfSTART\r\n\n # why\n\tstop  %d \rstart\nquit' "${tids[0]}" >lines
	stat_json -e page-faults -t "${tids[0]}" --control - --ack answers <lines
	assert_status 0
	assert_eq "$(xargs <answers) $(whole .calls)" 'ok ok ok ok 2'
}

test_a_command_can_switch_its_own_count()
{
	mkfifo control ack
	# shellcheck disable=SC2016 # for the inner shell
	stat_json -e page-faults --control control --ack ack -- sh -c '"$0" region
		echo start $$ >control; read -r ok <ack; "$0" nested
		echo stop >control; read -r ok <ack; "$0" region' "$counted"
	assert_status 0
	assert_between "$(whole .value)" 630 1000
}

run_tests
