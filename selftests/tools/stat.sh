#!/bin/bash
# SPDX-License-Identifier: MIT
#
# perfmark stat where the kernel, the user and the module matter.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"

# span_fields LIST: those columns of the spans' lines in $out. jq is slow in a guest.
span_fields()
{
	grep '^"' <<<"$out" | cut -d, -f"$1" | xargs
}

test_an_ordinary_user_counts_user_mode_and_is_told_what_is_missing()
{
	run as_user perfmark stat --format csv -e page-faults,context-switches "$counted" threads 3
	assert_status 1
	assert_eq "$(span_fields 3,5,11)" '300,counted,false ,not available,'
	assert_contains "$err" "context-switches is not available: counting in the kernel needs"
}

test_a_set_user_id_command_is_refused_rather_than_counted_as_0()
{
	install -m 4755 /bin/true privileged
	run as_user perfmark stat --from exec -- ./privileged
	assert_status 1
	assert_contains "$err" 'only root can count it'
}

test_cycles_without_a_pmu_are_not_available()
{
	! compgen -G '/sys/bus/event_source/devices/cpu*' || skip "this guest has a PMU"
	run perfmark stat --format json -e cycles -- true
	assert_status 1
	assert_contains "$out" '"event":"cycles","value":null,"calls":1,"status":"not available"'
	assert_contains "$err" 'this machine has no hardware counter for it'
}

test_a_span_counts_tracepoints_but_not_its_own_reads()
{
	run perfmark stat --format csv -e syscalls:sys_enter_mmap,syscalls:sys_enter_read -- "$counted" nested
	assert_eq "$(span_fields 1,3)" 'outer,6 outer,0 inner,3 inner,0 empty,1 empty,0'
}

test_a_recorder_gets_the_marks_and_changes_no_count()
{
	run env PERFMARK_EVENTS=page-faults perfmark watch --format json -- "$counted" nested
	assert_eq "$(grep -c '"kind":"begin"' <<<"$out")" 5
	assert_match "$err" 'outer .* 630 +30 +630.inner .* 600 +600 +200.empty .* 0 +0 +0'
}

test_the_example_shows_what_prefaulting_saves()
{
	run perfmark stat --format csv -e 'page-faults,{perfmark/gate,id=1/,minor-faults}' \
		-- "$PERFMARK_BUILD/examples/memcpy"
	assert_match "$out" 'cold +4096 page-faults.*prefaulted +0 page-faults'
	assert_match "$out" '"cold","page-faults",4096,.*"prefaulted","page-faults",0,'
	assert_match "$out" $'\n,"minor-faults",4096,'
}

test_threads_that_reuse_an_id_stay_apart()
{
	stat_json -e page-faults --per-thread -- "$PERFMARK_PROGS/service" twins 9001
	assert_eq "$(spans .tid,.value)" 'load:9001:10 load:9001:30'
	stat_json -e page-faults --per-thread --no-spans --during func:work -- \
		"$PERFMARK_PROGS/service" twins 9001
	assert_match "$(spans .tid,.value)" '^func:work:9001:3[0-2] func:work:9001:1[0-2]$'
}

run_tests
