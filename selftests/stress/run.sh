#!/bin/bash
# SPDX-License-Identifier: MIT
#
# In the debug guest, as root: 200 rounds of round.c, or PERFMARK_TEST_ROUNDS,
# each with the module loaded anew, while allocations fail for the tasks that ask.

set -euo pipefail

rounds=${PERFMARK_TEST_ROUNDS:-200}
marks=$((rounds * 5000))
module=$PERFMARK_MODULES/perfmark.ko
programs=$(mktemp -d)
total=0

# inject_faults NAME PERCENT
inject_faults()
{
	local dir=/sys/kernel/debug/$1

	echo Y >"$dir/task-filter"
	echo N >"$dir/ignore-gfp-wait"
	echo 0 >"$dir/verbose"
	echo -1 >"$dir/times"
	echo "$2" >"$dir/probability"
}

# The last thread of a killed process may hold the device a moment longer.
unload()
{
	local tries

	for ((tries = 0; tries < 100; tries++)); do
		! rmmod perfmark 2>/dev/null || return 0
		sleep 0.1
	done
	rmmod perfmark
}

inject_faults failslab 2
inject_faults fail_page_alloc 20
# Out of the host's file system, which is slow to start a program from.
cp "$PERFMARK_BUILD/selftests/stress/round" "$module" "$programs"

for ((round = 1; round <= rounds || total < marks; round++)); do
	unload
	insmod "$programs/perfmark.ko"
	result=$("$programs/round" $((SEED + round)) $((marks / rounds))) || {
		echo "round $round failed: $result"
		exit 1
	}
	total=$((total + ${result%% *}))
	echo "round $round: $result"
done
echo "stress: $total marks in $((round - 1)) loads of the module, all accounted for"
