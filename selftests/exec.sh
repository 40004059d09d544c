#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: exec.sh [NAME SECONDS PROGRAM]...
#
# Runs tests one after the other, on the host or in a guest, and frames their
# output for tally.awk.

while (($#)); do
	echo "== start $1"
	SECONDS=0
	arguments=()
	[[ $1 == *.sh || ! ${PERFMARK_TEST_CASE:-} ]] || arguments=(-t "$PERFMARK_TEST_CASE")
	timeout --kill-after 5 "$2" "$3" "${arguments[@]}" </dev/null 2>&1
	printf '\n== exit %d %d\n' $? "$SECONDS"
	shift 3
done
