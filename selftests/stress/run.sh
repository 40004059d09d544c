#!/bin/bash
# SPDX-License-Identifier: MIT
#
# In a guest, as root: 20 rounds of round.c, or PERFMARK_TEST_ROUNDS, with the module
# reloaded between them. On the debug kernel, allocations fail for the tasks that ask for it.

set -euo pipefail

rounds=${PERFMARK_TEST_ROUNDS:-20}
marks_a_round=50100
loads_a_round=10
programs=$(mktemp -d)
total=0 loads=0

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

# The module goes while it remembers a thread that has marked, and while processes live on
# that it has watched. The last thread of a killed process may hold it a moment longer.
reload()
{
	echo "load $((loads += 1))" >/dev/perfmark
	timeout 120 "$programs/survivors" 'until rmmod perfmark 2>/dev/null; do sleep 0.1; done'
	insmod "$programs/perfmark.ko"
}

if [[ $PERFMARK_KERNEL == debug ]]; then
	inject_faults failslab 5
	inject_faults fail_page_alloc 30
fi
# Out of the host's file system, which is slow to start a program from.
cp "$PERFMARK_BUILD"/selftests/{stress/round,progs/survivors} "$PERFMARK_MODULES/perfmark.ko" \
	"$programs"

for ((round = 1; round <= rounds; round++)); do
	result=$("$programs/round" $((SEED + round)) $marks_a_round) || {
		echo "round $round failed: $result"
		exit 1
	}
	total=$((total + ${result%% *}))
	echo "round $round at $SECONDS s: $result"
	while ((loads < round * loads_a_round)); do
		reload
	done
done
echo "stress: $total marks, all accounted for, and $loads loads of the module"
