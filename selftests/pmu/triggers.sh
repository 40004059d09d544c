#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Triggers in front of an exact instruction counter.
#
# test-boot: nr_cpus=1

# shellcheck source=selftests/lib/triggers.sh
source "$(dirname "$0")/../lib/triggers.sh"

test_window_holds_exactly_its_own_instructions()
{
	stat_json -e instructions:u --during func:spin --during syscall:getppid \
		-- "$PERFMARK_PROGS/exact_call"
	assert_status 0
	assert_eq "$(windows)" "3:3006 3:0"
}

test_recursion_is_one_window()
{
	faults --during func:descend -- "$unaware" recursion
	assert_eq "$(windows)" 1:50
}

test_usdt_spans_have_their_arguments()
{
	check_orders env
	check_orders as_user
}

run_tests
