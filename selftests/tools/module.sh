#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The module as a whole: unloading, late loading and 32-bit callers.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

enable=/sys/kernel/tracing/events/perfmark/mark/enable

needs_a_guest()
{
	[[ ${PERFMARK_MODULES:-} ]] || skip "only a guest's module may be unloaded"
}

reload()
{
	[[ -e /dev/perfmark ]] || insmod "$PERFMARK_MODULES/perfmark.ko"
}

test_module_cannot_be_unloaded_while_in_use()
{
	needs_a_guest
	defer reload

	run rmmod perfmark 3>/dev/perfmark
	assert_contains "$err" 'in use'
	run perf stat -e perfmark/raw_time/ rmmod perfmark
	assert_contains "$err" 'in use'
	echo 1 >$enable
	run rmmod perfmark
	echo 0 >$enable
	assert_contains "$err" 'in use'

	# This shell lives on, and the module remembers it.
	echo hello >/dev/perfmark
	wait_for rmmod perfmark
	[[ ! -e /dev/perfmark ]] || fail "the device is still there"
}

test_program_finds_a_device_that_appears_late()
{
	needs_a_guest
	defer reload
	wait_for rmmod perfmark

	run "$PERFMARK_PROGS/late" "$PERFMARK_BUILD/lib/libperfmark.so" \
		"insmod $PERFMARK_MODULES/perfmark.ko && echo 1 >$enable"
	echo 0 >$enable
	assert_eq "$out" '0 -2 0 0'
	assert_eq "$(grep -oE 'size=.* (before|after)$' /sys/kernel/tracing/trace)" 'size=6 after'
}

test_program_without_permission_runs_as_if_unmarked()
{
	defer chmod "$(stat -c %a /dev/perfmark)" /dev/perfmark
	chmod 600 /dev/perfmark
	assert_eq "$(as_user "$PERFMARK_PROGS/late" "$PERFMARK_BUILD/lib/libperfmark.so" true)" \
		'0 -13 -13 0'
}

test_32_bit_program_marks_on_both_paths()
{
	local event

	for event in "$direct" "$buffered"; do
		as_user "${quick_record[@]}" -R -e "{perfmark/gate/,$event}" \
			"$PERFMARK_PROGS/caller_32"
		decoded perf.data >marks
		assert_eq "$(grep -c '^counter n=' marks)" 2000
		assert_contains "$(tail -n 2 marks)" 'text heavy [weight 1099511627776]'
		assert_contains "$(tail -n 1 marks)" 'text sent'
	done
}

run_tests
