#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What is released stays: the ABI against the lists in selftests/abi.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

abi=$PERFMARK_SRC/selftests/abi

assert_unchanged()
{
	"$abi/dump.sh" "$1" >now
	diff "$abi/$1" now ||
		fail "a line with < breaks the ABI. To add those with >: make abi"
}

test_exported_symbols_are_those_of_the_list()
{
	assert_unchanged symbols
}

test_ioctl_numbers_constants_and_layout_of_the_uapi_are_those_of_the_list()
{
	assert_unchanged uapi
	assert_contains "$(<now)" 'PERFMARK_IOC_MARK 0xc030d901 '
}

test_uapi_is_the_same_for_32_and_64_bits()
{
	assert_eq "$(awk '$2 "" != $3 ""' "$abi/uapi")" ''
}

test_constants_and_layout_of_the_libraries_are_those_of_the_list()
{
	assert_unchanged public
}

test_committed_recordings_have_marks_of_every_source_sleeps_and_snapshots()
{
	local value

	for value in direct buffered sent module; do
		grep -q "\"source\":\"$value\"" "$PERFMARK_SRC"/selftests/recordings/*.jsonl
	done
	for value in sleep snapshot; do
		grep -q "\"kind\":\"$value\"" "$PERFMARK_SRC"/selftests/recordings/*.jsonl
	done
}

run_tests
