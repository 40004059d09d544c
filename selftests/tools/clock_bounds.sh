#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each of 10,000 marks converts to between the readings that its program took
# around it, whatever happens to the clocks.
#
# test-kernels: 6.12 newest
# test-boot: tsc=reliable
# test-boot: tsc=unstable
# test-timeout: 600

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/clocks.sh
source "$PERFMARK_SRC/selftests/lib/clocks.sh"

events=(-e perfmark/mark/ -e perfmark/clock/)

test_steady_clocks()
{
	check_marks 10000 0 calm "${events[@]}"
	assert_between "$(figure own_median_ns)" 1 50000
	if grep -q tsc=unstable /proc/cmdline; then
		# It wobbles when a tick is late, which may not happen in a third of a second.
		check_marks 10000 400 calm "${events[@]}"
		assert_contains "$(fit_of sched)" '"unstable":true'
	else
		assert_contains "$(fit_of sched)" '"unstable":false,"steps":[]'
		assert_between "$(figure any_cpu_median_ns)" 1 50000
	fi
}

test_across_two_steps()
{
	check_marks 10000 0 step "${events[@]}"
	assert_between "$(figure own_median_ns)" 1 50000
	assert_eq "$(fit_of real | jq -c '[.steps[].size_ns / 3600e9 | round]')" "[1,-1]"
}

test_across_slews()
{
	local fit

	check_marks 10000 50 slew "${events[@]}"
	fit=$(fit_of mono)
	assert_between "$(figure drift_ppm "$fit")" 100 83300
	assert_contains "$fit" '"steps":[]'
}

run_tests
