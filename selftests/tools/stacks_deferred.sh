#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Call chains whose user part the kernel writes later.
#
# test-kernels: newest

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

test_deferred_call_chains_keep_their_stacks()
{
	perf record -q -B -N -e cpu-clock -F 500 --call-graph fp,defer -- "$PERFMARK_PROGS/burner" kernel
	assert_contains "$(perf report --stats)" CALLCHAIN_DEFERRED
	perfmark export --format folded -o folded
	assert_between "$(share_of folded 'main;.*vfs_read')" 50 100
	assert_eq "$(weight_of folded '^.unknown. ')" 0
}

run_tests
