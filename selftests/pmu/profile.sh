#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Profiles of cycles, whose period the kernel changes from sample to sample.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

test_shares_of_cycles_are_those_of_perf_report()
{
	local name expected

	"${perfmark_record[@]}" --sleep -- "$PERFMARK_PROGS/burner" naps
	perfmark export --format folded -o folded
	perfmark export --format folded --stacks both --span work -o both
	perf report --stdio --no-children -g none -s sym 2>/dev/null |
		awk '/^# Samples/ && seen++ { exit } { print }' >shares
	assert_match "$(<shares)" "event 'cycles"
	for name in hot cold; do
		expected=$(awk -v name=$name '$NF == name { printf "%d", 10 * $1 }' shares)
		assert_between $((1000 * $(weight_of folded ";$name ") / $(weight_of folded .))) \
			$((expected - 10)) $((expected + 10))
	done
	assert_between "$(share_of both ';hot ')" 75 95
	assert_between $((1000 * $(weight_of both .) /
		$(perfmark report --format json | jq .total_ns))) 995 1005
}

run_tests
