#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Gates under stock perf, as an ordinary user.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

gated=$PERFMARK_PROGS/gated
group='{perfmark/gate/,page-faults}'

# faults FILE: the count in the output of "perf stat -x,".
faults()
{
	awk -F, '$3 ~ /^page-faults/ { print $1 }' "$1"
}

test_perf_stat_counts_exactly_the_300_faults_of_the_region()
{
	as_user perf stat -x, -o counts -e "$group" "$gated" alone
	assert_eq "$(faults counts)" 300
}

test_of_eight_threads_yielding_on_one_cpu_only_one_is_counted()
{
	as_user perf stat -x, -o counts -e "$group" "$gated" crowd
	assert_eq "$(faults counts)" 300
}

test_perf_record_samples_only_the_region()
{
	as_user "${quick_record[@]}" -c 1 -e "$group" "$gated" crowd
	assert_eq "$(json_number "$(perfmark info --format json)" samples)" 300
}

test_attaching_with_p_does_not_open_the_gate()
{
	local pid perf line

	mkfifo -m 666 input output control ack
	# shellcheck disable=SC2016 # for the inner shell
	as_user sh -c 'echo $$; exec "$0" attach' "$gated" <input >output &
	exec 3>input 4<output 5<>control 6<>ack
	read -r pid <&4
	read -r line <&4
	as_user perf stat -x, -o counts -e "$group" -p "$pid" --control fifo:control,ack &
	perf=$!
	echo enable >&5
	read -r line <&6
	assert_eq "$line" ack
	echo >&3
	wait $perf
	assert_eq "$(faults counts)" 300
}

# This guest has no hardware counter, but perf says what it asks the kernel for.
test_spelling_of_perfmark_events_keeps_a_hardware_event_in_the_group()
{
	local gate

	gate=$(perfmark events gate)
	run perf stat -vv -e "{$gate,instructions}" true
	assert_match "$(grep sys_perf_event_open: <<<"$err" | tail -n 1)" 'group_fd [0-9]'
	as_user perf stat -x, -o counts -e "{$gate,page-faults}" "$gated" alone
	assert_eq "$(faults counts)" 300
}

run_tests
