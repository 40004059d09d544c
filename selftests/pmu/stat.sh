#!/bin/bash
# SPDX-License-Identifier: MIT
#
# perfmark stat against an exact instruction counter. The emulator's CPUs take turns
# and share that counter, so it is exact only while there is one.
#
# test-boot: nr_cpus=1

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"

# value SPAN
value()
{
	jq --arg span "$1" 'select(.span == $span).value' counts.json
}

test_a_program_of_1004_instructions_counts_1004()
{
	stat_json -e instructions:u -- "$PERFMARK_PROGS/exact"
	assert_eq "$(whole .value,.user,.kernel)" 1004:true:false
}

# The least of three, because a timer interrupt may fall into any run.
test_the_overhead_in_the_kernel_is_under_a_quarter_of_perfs()
{
	local ours theirs

	stat_json -e instructions -r 3 -- "$PERFMARK_PROGS/exact"
	ours=$(($(whole .min) - 1004))
	for _ in 1 2 3; do
		perf stat -x, -e instructions -- "$PERFMARK_PROGS/exact" 2>&1
	done >perf.csv
	theirs=$(($(sort -n perf.csv | sed 's/,.*//;q') - 1004))
	assert_between $ours 1 $((theirs / 4))
}

check_spans()
{
	stat_json -e instructions:u -- "$PERFMARK_PROGS/instructions"
	assert_eq "$(value empty)" 0
	# A few instructions depend on how the compiler lays out the two calls.
	assert_between "$(value thousand)" 995 1000
	assert_between "$(value inner)" 190 200
	# Its own 30, and the passing of the inner names.
	assert_between "$(value outer)" 220 300
}

test_a_span_counts_none_of_its_own_instructions()
{
	check_spans
}

test_nor_does_it_with_rdpmc()
{
	defer sysctl -q kernel.perf_user_access=0
	sysctl -q kernel.perf_user_access=1
	check_spans
}

test_multiplexed_counts_are_scaled_by_each_spans_own_times()
{
	local events=instructions:u

	for _ in {1..8}; do
		events+=,instructions:u
	done
	stat_json -e $events -- "$PERFMARK_PROGS/instructions" spin
	assert_eq "$(jq -s 'map(select(.span == "spin" and .status == "scaled" and
		.running_pct > 0 and .running_pct < 90 and (.value - 1e8 | fabs) < 2e6)) | length' \
		counts.json)" 9
	# Far shorter than a turn, so unless one ends inside, it had a counter or had none.
	assert_match "$(spans .running_pct,.status,.value)" \
		'(empty|thousand):(100:counted:[0-9]+|0:not counted:null)'
}

test_the_whole_leaves_out_the_counting_of_spans()
{
	local bare

	stat_json -e instructions:u --no-spans -- "$PERFMARK_PROGS/service" naps 1 2000
	bare=$(whole .value)
	stat_json -e instructions:u -- "$PERFMARK_PROGS/service" naps 1 2000
	assert_between "$(whole .value)" $((bare * 9 / 10)) $((bare * 11 / 10))
}

test_from_main_leaves_out_the_dynamic_linker()
{
	stat_json -e instructions:u -- true
	assert_between "$(whole .value)" 50000 1000000
	stat_json -e instructions:u --from main -- true
	assert_between "$(whole .value)" 1 5000
}

run_tests
