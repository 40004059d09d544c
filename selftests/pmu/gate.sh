#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Gates in front of a hardware counter.
#
# test-boot: nr_cpus=1

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

test_a_gate_adds_a_constant_of_at_most_40_instructions()
{
	local counts

	as_user perf stat -x, -o counts -e '{perfmark/gate/,instructions}:u' \
		-e '{perfmark/gate,id=1/,instructions}:u' "$PERFMARK_PROGS/gated_nops"
	mapfile -t counts < <(awk -F, '$3 ~ /^instructions/ { print $1 }' counts)
	assert_between "${counts[0]}" 1 40
	assert_eq "${counts[1]}" $((counts[0] + 1000))
}

run_tests
