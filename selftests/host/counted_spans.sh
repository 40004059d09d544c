#!/bin/bash
# SPDX-License-Identifier: MIT
#
# PERFMARK_EVENTS and its report. stat.sh has the counting that the two share.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"

# count_into PATH COMMAND...
count_into()
{
	need_counters
	run env PERFMARK_EVENTS=page-faults PERFMARK_OUTPUT="$1" "${@:2}"
	assert_status 0
}

test_a_span_counts_exactly_its_300_faults()
{
	count_into counts.json "$counted" region
	assert_eq "$(spans .event,.value,.calls,.status)" region:page-faults:300:1:counted
	assert_eq "$out$err" ''
}

test_one_of_eight_yielding_threads_counts_only_its_own()
{
	count_into counts.json "$counted" threads 3
	assert_eq "$(spans .value)" turns:300
}

test_eight_threads_in_one_span_have_their_own_counts()
{
	count_into counts.json "$counted" threads
	assert_eq "$(jq -sc 'sort_by(.value) | map(.value)' counts.json)" \
		'[100,200,300,400,500,600,700,800]'
}

test_the_table_goes_to_standard_error_at_exit()
{
	need_counters
	run env PERFMARK_EVENTS=page-faults:u,nowhere// "$counted" nested
	assert_eq "$out" ''
	assert_match "$err" '^Counts for the spans of counted, process [0-9]+:'
	assert_match "$err" 'outer +[0-9]+ counted +page-faults:u +user +1 +630 +30 +630'
	assert_match "$err" 'outer +[0-9]+ counted +nowhere// +- +1 +not available'
	assert_contains "$err" 'nowhere// is not available: this machine has no PMU'
}

test_each_process_has_a_file_of_its_own()
{
	mkdir directory
	count_into counts.json "$counted" forks
	assert_match "$(spans .value)" '^before:5 around:3[0-9][0-9] after:300$'
	assert_eq "$(spans .value counts.json.*)" child:50
	count_into 'each-%p.json' "$counted" forks
	count_into directory "$counted" forks
	for file in each-*.json directory/perfmark-*.json; do
		assert_contains "$file" "-$(jq -s '.[0].pid' "$file").json"
		echo "$file"
	done >files
	assert_eq "$(wc -l <files)" 4
}

test_a_path_in_use_is_not_overwritten()
{
	need_counters
	mkfifo in out
	PERFMARK_EVENTS=faults PERFMARK_OUTPUT=counts.json "$counted" waits <in >out &
	exec 5>in 6<out
	read -r _ <&6
	count_into counts.json "$counted" region
	exec 5>&-
	wait $!
	assert_match "$(spans .calls)" '^waiting:1 '
	assert_eq "$(spans .value counts.json.*)" region:300
}

test_a_crash_leaves_an_earlier_result_as_it_was()
{
	count_into counts.json "$counted" region
	count_into counts.json "$counted" ends _exit
	assert_eq "$(spans .value)" region:300
}

test_json_can_go_to_standard_output()
{
	count_into /dev/stdout "$counted" region
	assert_eq "$(jq .value <<<"$out")" 300
}

test_the_nth_call_can_be_chosen()
{
	count_into counts.json PERFMARK_SKIP=1 PERFMARK_COUNT=1 "$counted" nested
	assert_eq "$(spans .calls,.value)" 'outer:0:null inner:1:200 empty:0:null'
}

test_a_bad_setting_is_named_and_the_program_runs()
{
	run env PERFMARK_EVENTS=page-fault "$counted" region
	assert_status 0
	assert_contains "$err" "nothing is counted: unknown event 'page-fault'"
	run env PERFMARK_EVENTS=faults PERFMARK_OUTPUT=absent/file "$counted" region
	assert_status 0
	assert_contains "$err" 'cannot write to absent/file: No such file'
	run env PERFMARK_EVENTS=faults PERFMARK_SKIP=-1 "$counted" region
	assert_contains "$err" 'PERFMARK_SKIP is not a whole number'
}

test_an_observer_that_is_gone_changes_nothing()
{
	echo own >own
	run env PERFMARK_LEDGER="$$:5:$(stat -c %i own)" "$counted" region 5<>own
	assert_status 0
	assert_eq "$err$(<own)" own
}

test_static_and_32_bit_programs_count_too()
{
	local program

	for program in "$PERFMARK_PROGS"/counted_{static,32}; do
		count_into counts.json "$program" region
		assert_eq "$(spans .value)" region:300
		stat_json -e page-faults -- "$program" nested
		assert_eq "$(spans .value)" 'outer:630 inner:600 empty:0'
	done
}

run_tests
