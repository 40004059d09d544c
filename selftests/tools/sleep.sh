#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Sleeps and weights as stock perf shows them to an ordinary user.
#
# test-timeout: 900

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

sleeper=$PERFMARK_PROGS/sleeper
ms=1000000

# The periods of the samples in the file "stacks" that are in nanosleep below function $1.
sleeps_under()
{
	awk -v RS= -v name="$1" '/nanosleep/ && $0 ~ name { print $1 }' stacks
}

two_sleeps_are_one_sample_each()
{
	local measured ran

	as_user "${quick_record[@]}" --user-callchains --call-graph "$1" -e perfmark/sleep/ \
		"$sleeper" two >took
	perf script -f -F period,ip,sym --no-inline >stacks
	mapfile -t measured < <(cut -d ' ' -f 2 took)
	# The timer is set on the way into a sleep, while the thread still runs.
	mapfile -t ran < <(cut -d ' ' -f 3 took)
	assert_between "$(sleeps_under short_sleep)" $((100 * ms - ran[0])) "${measured[0]}"
	assert_between "$(sleeps_under long_sleep)" $((300 * ms - ran[1])) "${measured[1]}"
}

test_each_sleep_is_one_sample_under_its_function_with_frame_pointers()
{
	two_sleeps_are_one_sample_each fp
}

test_each_sleep_is_one_sample_under_its_function_with_dwarf()
{
	two_sleeps_are_one_sample_each dwarf
	assert_eq "$(grep -cw nap stacks)" 2
}

test_perf_stat_gives_the_total()
{
	local start=${EPOCHREALTIME/./}

	as_user perf stat -x , -o counts -e perfmark/sleep/ "$sleeper" two >took
	assert_between "$(awk -F , '/sleep/ { printf "%.0f", $1 * ($2 == "msec" ? 1e6 : 1) }' counts)" \
		$((400 * ms - $(awk '{ ran += $3 } END { print ran }' took))) \
		$(((${EPOCHREALTIME/./} - start) * 1000))
}

test_perf_report_ranks_call_sites_by_weight()
{
	as_user "${quick_record[@]}" --user-callchains -g -e perfmark/mark/ "$sleeper" weights
	assert_eq "$(perf report -f --stdio --children -g none -s sym 2>/dev/null |
		     awk '/_heavy|_middling|_light/ { print $1, $4 }' | xargs)" \
		"60.00% one_heavy 30.00% few_middling 10.00% many_light"
}

test_a_weight_of_2_to_the_62_is_one_sample_and_throttles_nothing()
{
	as_user "${quick_record[@]}" -R -e perfmark/mark/ "$sleeper" huge
	perf script -f -D -F period >dump
	assert_eq "$(grep -o 'period: [0-9]*' dump | uniq -c | xargs)" \
		"1 period: $((1 << 62)) 100 period: 1"
	assert_eq "$(matching -c THROTTLE dump)" 0
}

# Two recorders watch one run, so that neither method can borrow from the other.
# perf's switch records lie outside the module's, by the cost of writing them.
test_switches_and_the_module_agree_within_2_percent()
{
	local module switches

	as_user "${quick_record[@]}" -o switches.data -e dummy --switch-events -- \
		"${quick_record[@]}" -o module.data -R -e perfmark/sleep/ "$sleeper" threads
	module=$(total_sleep module.data)
	switches=$(total_sleep switches.data)
	assert_between "$module" $((7900 * ms)) $((1 << 62))
	assert_between "$switches" $((module * 98 / 100)) $((module * 102 / 100))
}

total_sleep()
{
	perfmark report -i "$1" --format json --show threads |
		awk -F '"sleep_ns":' '/"thread":"sleeper"/ { sum += $2 } END { printf "%.0f\n", sum }'
}

test_sched_switch_serves_a_whole_machine_with_stacks()
{
	local measured

	"${quick_record[@]}" --synth task -a -g -e sched:sched_switch "$sleeper" two >took
	perfmark export --format folded --stacks sleep -o folded
	measured=$(awk '/long/ { print $2 }' took)
	assert_between "$(weight_of folded 'long_sleep;.*nanosleep')" $((270 * ms)) "$measured"
}

is_asleep()
{
	[[ $(<"/proc/$1/stat") == *"(sleep) S "* ]]
}

test_a_sleep_across_the_whole_recording_counts_for_its_length()
{
	local start

	sleep 600 &
	wait_for is_asleep $!
	start=${EPOCHREALTIME/./}
	run "${perfmark_record[@]}" --sleep -p $! --duration 1s
	assert_status 0
	assert_match "${err##*$'\n'}" '0 marks, 0 samples, 1 sleep \([0-9.]+ s\), 0 lost'
	assert_between "$(json_number "$(perfmark report --format json --show threads)" sleep_ns)" \
		$((1000 * ms)) $(((${EPOCHREALTIME/./} - start) * 1000))
	assert_match "$(perfmark export --format folded --stacks sleep)" '^sleep;\[asleep\] [0-9]+$'
}

test_by_default_a_long_sleeps_stack_reaches_the_programs_function()
{
	as_user "${perfmark_record[@]}" --sleep -- "$sleeper" two >took
	perfmark export --format folded --stacks sleep -o folded
	assert_between "$(weight_of folded ';long_sleep;.*nanosleep')" $((270 * ms)) \
		"$(awk '/long/ { print $2 }' took)"
}

test_a_mark_for_a_thread_that_outsleeps_the_recording_is_lost()
{
	sleep 600 &
	wait_for is_asleep $!
	"${quick_record[@]}" -R -e perfmark/mark/ -p $! -- "$sleeper" tell $!
	assert_match "$(perfmark info --format json)" '"marks":0,.*"lost":1,'
}

run_tests
