#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "0 lost" is true, the rings fit, and the advice on both works.
#
# test-kernels: 6.12 newest
# test-timeout: 600

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

service=$PERFMARK_PROGS/service
record=("${perfmark_record[@]}" --sample none)
limited=(as_user prlimit --memlock=$((8 << 20)))
online=/sys/devices/system/cpu/cpu1/online

take_cpu_offline()
{
	defer sh -c "echo 1 >$online"
	echo 0 >"$online"
}

test_marks_on_a_cpu_that_came_online_are_lost_for_every_reader()
{
	take_cpu_offline
	run "${record[@]}" -- taskset -c 0 sh -c \
		"$marker count 1 100; echo 1 >$online; taskset -c 1 $marker count 2 250"
	assert_status 0
	assert_contains "$err" 'a CPU came online'
	assert_contains "$err" '100 marks, 0 samples, lost 500 marks and 0 other records;'
	assert_lacks "$err" ' -m '
	assert_contains "$(perfmark info --format json)" '"marks":100,"lost":500,"lost_is_exact":true'
	assert_contains "$(perfmark decode 2>&1 >/dev/null)" ': 500 marks lost'
	assert_contains "$(perfmark report 2>&1)" ': 500 marks lost'
}

arrives_from_cpu_1()
{
	taskset -c 1 sh -c 'echo late >/dev/perfmark'
	grep -q 'text late' marks
}

arrives()
{
	echo early >/dev/perfmark
	grep -q 'text early' marks
}

test_whole_machine_is_watched_on_a_new_cpu_and_its_recording_claims_no_count()
{
	take_cpu_offline
	perfmark watch -a >marks &
	wait_for arrives
	run "${record[@]}" --synth no -a -- sh -c "echo 1 >$online; taskset -c 1 $marker count 1 5"
	assert_contains "$err" 'losses unknown'
	assert_contains "$(perfmark info --format json)" '"lost_is_exact":false'
	wait_for arrives_from_cpu_1
}

# perf 6 fails by itself; a later one would go on without the event.
test_event_that_cannot_be_opened_is_an_error()
{
	run "${record[@]}" -e perfmark/event=99/ -- touch ran
	assert_status 1
	assert_eq "$(echo *)" '*'
}

test_default_rings_hold_64_threads_that_sleep_often()
{
	run "${limited[@]}" "${perfmark_record[@]}" -F 100 --sleep -- "$service" naps 64 100
	assert_status 0
	assert_match "$err" 'record: 12800 marks, .* 0 lost'
}

test_rings_for_each_thread_fit_the_limit()
{
	as_user "$service" idle 40 >started &
	wait_for test -s started
	run "${limited[@]}" "${record[@]}" --sleep --per-thread -p $! --duration 0.2s
	assert_status 0
	assert_match "$err" ' 41 sleeps .* 0 lost'
}

# perf is stopped during the burst, which only a larger ring can hold.
test_advice_on_rings_works()
{
	local burst="pid=\$(pgrep -x -P \$PPID perf); kill -STOP \$pid; $marker flood 5000; kill -CONT \$pid"

	run "${limited[@]}" "${record[@]}" -m 16M -- true
	assert_status 1
	assert_match "$err" 'the largest ring that fits is -m [0-9]+K'
	run "${limited[@]}" "${record[@]}" --direct -m 64K -- sh -c "$burst"
	assert_match "$err" 'a ring overflowed; record with -m ([0-9]+K)'
	run "${limited[@]}" "${record[@]}" --direct -m "${BASH_REMATCH[1]}" -- sh -c "$burst"
	assert_contains "$err" '5000 marks, 0 samples, 0 lost'
}

run_tests
