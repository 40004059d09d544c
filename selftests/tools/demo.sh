#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The example that "make demo" records tells the truth about its work.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

test_an_ordinary_user_records_every_mark_of_compress()
{
	local kinds

	head -c 300000 /dev/zero >two-blocks
	echo text >one-block
	: >empty
	as_user perf record -q -N -R -e perfmark/mark/ \
		"$PERFMARK_BUILD/examples/compress" two-blocks one-block empty >sizes
	assert_eq "$(awk '{ print $1, $4 }' sizes | xargs)" \
		"300000 two-blocks 5 one-block 0 empty"

	as_user perfmark decode --format json >marks
	kinds=$(jq -r 'select(.kind == "begin") | .name' marks | sort | uniq -c | xargs)
	assert_eq "$kinds" "3 deflate 3 file 4 read"
	assert_eq "$(grep -c '"kind": *"end"' marks)" 10
	assert_eq "$(grep -c '"kind": *"async_end"' marks)" 3
	assert_contains "$(head -n 1 marks)" "compressing 3 files on 3 threads"
}

run_tests
