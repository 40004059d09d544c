#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Where time is a count of instructions, no bound is above a microsecond.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/clocks.sh
source "$PERFMARK_SRC/selftests/lib/clocks.sh"

test_10000_marks_convert_within_a_microsecond()
{
	local way

	check_marks 10000 0 calm -e perfmark/mark/ -e perfmark/clock/
	assert_eq "$(figure ambiguous)" 0
	for way in own perf any_cpu back; do
		assert_between "$(figure ${way}_max_ns)" 1 1000
	done
}

run_tests
