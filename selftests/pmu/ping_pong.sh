#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The sleep event's ping-pong at full length.
#
# test-tier: all
# test-timeout: 900

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

test_100000_rounds_lose_no_sleep_and_add_up_to_wall_time()
{
	PERFMARK_TEST_ROUNDS=100000 run "$PERFMARK_BUILD/selftests/module/sleep" \
		-t two_threads_on_one_cpu_lose_none
	assert_contains "$out" 'Totals: pass:1 fail:0'
}

run_tests
