#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Counters on CPUs that we do not have, as selftests/kmod/mock_pmu.c plays them. Its
# hardware events count page faults.
#
# test-kernels: 6.12 newest
# test-timeout: 600

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

migrant=$PERFMARK_PROGS/migrant
three=instructions,branches,branch-misses

# use_pmu MODEL
use_pmu()
{
	! compgen -G '/sys/bus/event_source/devices/cpu*' || skip 'this guest has a PMU'
	insmod "$PERFMARK_MODULES/selftests/kmod/mock_pmu.ko" model="$1"
	defer wait_for rmmod mock_pmu
}

# counts EVENTS: as the counter API gives them to an ordinary user; "?" if scaled.
counts()
{
	as_user "$migrant" "$1" | xargs
}

test_marks_of_a_multiplexed_group_are_received_or_counted_as_lost()
{
	local group="{perfmark/mark/,$three,cache-misses}:S" info

	use_pmu plain
	group=$(perfmark events "$group")
	"${perfmark_record[@]}" -e "$group" --per-thread -- "$migrant" --paced 300
	info=$(perfmark info --format json)
	assert_between "$(json_number "$info" marks)" 1 599
	assert_eq $(($(json_number "$info" marks) + $(json_number "$info" lost))) 600

	"${quick_record[@]}" -R -e "$group" -e cycles --per-thread -- "$migrant" --paced 300
	assert_match "$(perfmark info --format json)" '"lost":[1-9][0-9]*,"lost_is_exact":false'
}

test_a_span_whose_counters_took_turns_has_no_exact_counts()
{
	local group

	use_pmu plain
	as_user "${perfmark_record[@]}" --sample none --counters "$three" -- "$migrant"
	assert_match "$(perfmark report --format json)" '"instructions":300,.*"counts_are_exact":true'
	"${perfmark_record[@]}" --sample none --counters "$three,cycles,cache-misses" -- \
		"$migrant" --paced 50
	assert_match "$(perfmark report --format json)" '"calls":50,'
	assert_lacks "$(perfmark report --format json)" '"counts_are_exact":true'

	group=$(perfmark events "{perfmark/mark/,$three,cache-misses}:S")
	"${perfmark_record[@]}" -e "$group" --per-thread -- "$migrant" --paced 100
	assert_contains "$(perfmark report --format json)" '"counts_are_exact":false'
}

test_kfunc_misses_no_call_beside_hardware_events()
{
	use_pmu plain
	stat_json -e "page-faults,$three" --during kfunc:__x64_sys_getppid -- "$migrant" --paced 300
	assert_status 0
	assert_eq "$(jq -s 'map(select(.span // "" | startswith("kfunc")).calls) | unique[]' counts.json)" 300
}

test_kfunc_tells_of_calls_that_it_missed_for_want_of_counters()
{
	use_pmu plain
	run perf stat -a -e cycles:D,cycles:D -- \
		perfmark stat -e "$three" --no-spans --during kfunc:__x64_sys_getppid -- \
		"$migrant" --paced 20
	assert_contains "$err" '20 calls on thread'
}

test_lbr_goes_with_direct_marks_and_sleeps()
{
	use_pmu plain
	run "${perfmark_record[@]}" --call-graph lbr --direct --sleep -- "$migrant" --paced 10
	assert_status 0
	assert_match "$err" 'record: 20 marks, .* 0 lost'
}

test_a_thread_that_moves_between_two_kinds_of_core_is_counted_on_both()
{
	use_pmu intel
	assert_eq "$(counts instructions,rc0)" 'instructions=300 rc0=300'
	assert_eq "$(counts cpu_core/instructions/,cpu_atom/branches/)" \
		'cpu_core/instructions/=100 cpu_atom/branches/=200'
	assert_eq "$(counts '{perfmark/gate/,instructions,page-faults}')" \
		'perfmark/gate/=0 instructions=300 page-faults=300'
	stat_json -e instructions -- "$migrant"
	assert_eq "$(spans .value,.status) $(whole .status)" 'move:300:counted counted'
	stat_json -e '{perfmark/gate/,instructions}' --no-spans -- "$migrant"
	assert_eq "$(whole .value,.status)" '0:counted 300:counted'
	stat_json -e instructions,page-faults --no-spans --start kfunc:__x64_sys_getppid \
		--stop kfunc:__x64_sys_getpgid -- "$migrant"
	assert_eq "$(jq -s -c 'map(select(.span).value)' counts.json)" '[300,300]'
}

test_topdown_events_get_slots_for_a_leader()
{
	use_pmu intel
	assert_eq "$(counts topdown-retiring)" topdown-retiring=300
	assert_match "$(counts 'topdown-retiring,slots')" '^topdown-retiring=300 cpu_core/slots/=[0-9]+$'
	assert_match "$(counts '{slots,cpu_core/topdown-retiring/}')" ' cpu_core/topdown-retiring/=100$'
}

test_no_spelling_lets_perf_count_ungated_on_a_hybrid_cpu()
{
	use_pmu intel
	run perfmark events '{perfmark/gate/,instructions}'
	assert_status 1
	assert_contains "$err" 'perfmark stat -e'
	run perfmark events gate
	assert_status 1
	assert_match "$(perf stat -x , -e "$(perfmark events '{perfmark/gate/,page-faults}')" "$migrant" 2>&1)" \
		$'\n300,,page-faults'
}

test_a_gate_holds_a_hardware_event_under_perf()
{
	use_pmu plain
	assert_match "$(perf stat -x , -e "$(perfmark events '{perfmark/gate/,instructions}')" "$migrant" 2>&1)" \
		$'\n300,,instructions'
}

test_apples_pmus_count_and_are_found()
{
	use_pmu apple
	assert_eq "$(counts instructions)" instructions=300
	assert_match "$(perfmark doctor)" 'ok +pmu'
}

run_tests
