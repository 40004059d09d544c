#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "perfmark time" and --clock on what stock perf records.
#
# test-timeout: 600

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/clocks.sh
source "$PERFMARK_SRC/selftests/lib/clocks.sh"

marks=("$PERFMARK_PROGS/clock_marks" 200 100 calm brackets)
events=(-R -e perfmark/mark/ -e perfmark/clock/)

# assert_printed CLOCK KEY < JSON
assert_printed()
{
	assert_contains "$("$PERFMARK_PROGS/clock_check" brackets "$1" "$2")" '"marks":200,"misses":0,'
}

test_recordings_with_k_give_the_same_answers()
{
	local clock

	for clock in mono raw; do
		check_marks 200 100 calm -k $clock "${events[@]}"
		assert_between "$(figure perf_median_ns)" 0 50000
		assert_eq "$(perfmark time convert --from perf --to $clock 5)" "5.000000000 +-0ns"
	done
}

test_buffered_marks_convert_too()
{
	check_marks 200 100 calm -k mono -e perfmark/mark,buffered=1/ -e perfmark/clock/
	perfmark decode --clock real --format json | assert_printed real time_ns
}

test_a_k_recording_needs_no_perfmark_event()
{
	local now answer

	"${quick_record[@]}" -k mono -e cpu-clock -- perfmark time now --format json >reading
	now=$(<reading)
	answer=$(perfmark time convert --format json "$(figure mono_ns "$now")ns")
	assert_between "$(figure error_ns "$answer")" 1 10000000
	# The pair that perf stores is two calls, which a loaded host can stretch at will.
	assert_between $(($(figure real_ns "$now") - $(figure ns "$answer"))) 0 1000000000
}

test_a_time_namespace_gets_its_own_clocks()
{
	"${quick_record[@]}" "${events[@]}" -- \
		unshare --fork --time --monotonic 100000 --boottime 200000 "${marks[@]}"
	perfmark decode --clock boot --format json | assert_printed boot time_ns
	perfmark decode | cut -d' ' -f1 >stamps
	perfmark time convert --to mono --format json <stamps | assert_printed mono ns
	assert_between "$(perfmark time convert --pid 0 --to mono <stamps | sed -n '1s/\..*//p')" 0 99999
}

test_watch_converts_as_marks_come()
{
	as_user perfmark watch --clock real --format json -- "${marks[@]}" >lines
	assert_printed real time_ns <lines
}

test_a_log_and_dmesg_merge_with_marks_in_true_order()
{
	# shellcheck disable=SC2016 # for that shell
	TZ=EST5 "${quick_record[@]}" "${events[@]}" -- sh -c '
		for i in 1 2 3; do echo "$(date -Ins) log$i" >>app.log; echo mark$i >/dev/perfmark; done
		echo kernel >/dev/kmsg'
	dmesg | grep ' kernel$' >kernel.log
	assert_eq "$(perfmark time merge app.log | awk '{ print $NF }' | xargs)" \
		"log1 mark1 log2 mark2 log3 mark3"
	assert_match "$(perfmark time merge kernel.log)" 'Z kernel.log:1: \[.*\] kernel'
}

test_the_examples_spans_fall_inside_their_frames()
{
	as_user "${quick_record[@]}" "${events[@]}" -- "$PERFMARK_BUILD/examples/own_clock"
	assert_between "$(figure hz "$(fit_of gpu)")" 19180000 19220000
	assert_eq "$(perfmark decode --clock mono --format json | jq -s '
		[map(select(.kind == ("begin", "end", "track_span"))) | _nwise(3) |
		 select(.[0].time_ns - .[0].error_ns <= .[2].begin_ns + .[2].span_error_ns and
			.[2].end_ns - .[2].span_error_ns <= .[1].time_ns + .[1].error_ns)] |
		length')" 10
}

# assert_stamps_relate_perf_to_raw: "now" was read while perf.data was recorded.
assert_stamps_relate_perf_to_raw()
{
	local now answer error

	now=$(<now)
	answer=$(perfmark time convert --to raw --format json "$(figure sched_ns "$now")ns")
	error=$(($(figure error_ns "$answer") + $(figure width_ns "$now")))
	assert_between $(($(figure ns "$answer") - $(figure raw_ns "$now"))) -$error $error
	assert_between "$(figure readings "$(fit_of sched)")" 1 100000
}

test_raw_time_stamps_cpu_clock_and_missed_threads_are_told()
{
	local follows

	as_user "${quick_record[@]}" -c 1000000 -e '{cpu-clock,perfmark/raw_time/}:S' -- \
		bash -c 'for ((i = 0; i < 1000; i++)); do :; done; perfmark time now --format json
			 for ((i = 0; i < 1000; i++)); do :; done' >now
	assert_stamps_relate_perf_to_raw
	follows=$(perf evlist -f -v | matching -c 'inherit: 1')
	run perfmark info
	if ((follows > 1)); then
		assert_lacks "$err" missed
	else
		assert_contains "$err" '":S" group missed the threads'
		run as_user perfmark record "${quick_record[@]:3}" --sample none \
			-e '{cpu-clock,perfmark/raw_time/}:S' -- sh -c '/bin/true; :'
		assert_contains "$err" '":S" group missed the threads'
	fi
}

test_raw_time_stamps_a_tracepoint_on_every_cpu()
{
	"${quick_record[@]}" -a -e '{sched:sched_switch,perfmark/raw_time/}:S' -- \
		sh -c 'sleep 0.01; perfmark time now --format json; sleep 0.01; :' >now
	assert_stamps_relate_perf_to_raw
	run perfmark info
	assert_lacks "$err" missed
}

run_tests
