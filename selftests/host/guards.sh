#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Takes each guard behind Documentation/security.md out of a copy of the module, and
# expects the test of that claim to fail. Whether a user may watch a task or a CPU at all
# is perf's own guard.
#
# test-tier: all
# test-timeout: 3000

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

copy=$PERFMARK_SRC/build/unguarded
programs=$PERFMARK_SRC/build/selftests/module

# without FILE SED_SCRIPT TEST CASE: in a guest, CASE must fail once FILE is edited so.
without()
{
	local kernel

	"$PERFMARK_SRC/selftests/prepare.sh" 6.12 "module/$3.c"
	kernel=$("$PERFMARK_SRC/selftests/vm/kernel.sh" 6.12)
	# The copy's objects stay, so that each case compiles only the files that differ.
	mkdir -p "$copy"
	cp -rpu "$PERFMARK_SRC"/{Kbuild,module,uapi} "$copy"
	defer cp "$PERFMARK_SRC/module/$1" "$copy/module/$1"
	sed -e "$2" "$PERFMARK_SRC/module/$1" >"$copy/module/$1"
	! cmp -s "$PERFMARK_SRC/module/$1" "$copy/module/$1" || fail "$1 has no such guard"
	PATH=$kernel/toolchain:$PATH MAKEFLAGS='' "$copy/module/build.sh" "$kernel/build" \
		"$copy/out" -s -j"$(nproc)" CONFIG_DEBUG_INFO_BTF_MODULES=

	run "$PERFMARK_SRC/selftests/vm/boot.sh" 6.12 \
		"rmmod perfmark && insmod $copy/out/perfmark.ko && $programs/$3 -t $4"
	assert_match "$out" "not ok 1 [a-z]+\.$4"
}

test_the_kernels_marks_are_hidden()
{
	without deliver.h 's/return !attr->exclude_kernel;/return true;/' \
		security kernel_marks_reach_only_those_who_may_see_the_kernel
}

test_the_kernels_stack_is_hidden()
{
	without sleep.c 's/ && event->attr.exclude_kernel)/ \&\& false)/' \
		sleep the_kernel_stack_is_for_those_who_may_see_the_kernel
}

test_a_waker_in_another_process_is_hidden()
{
	without sleep.c 's/listener->root->privileged/true/' \
		sleep names_another_process_only_to_a_privileged_listener
}

test_nobody_sends_to_another_user()
{
	without send.c 's/return same_user || /return same_user || !/' \
		security another_users_recording_cannot_be_seen_written_to_or_switched
}

test_nobody_sees_another_users_recording()
{
	without mark.c '/^static void mark_announce/,/^}/s/if (listener->task)/if (false)/' \
		security another_users_recording_cannot_be_seen_written_to_or_switched
}

test_a_programs_mark_never_passes_for_the_modules()
{
	without device.c 's/PERFMARK_SOURCE_DIRECT/PERFMARK_SOURCE_MODULE/' \
		security ids_stamps_and_source_cannot_be_forged
}

test_a_system_wide_listener_takes_no_buffer()
{
	without deliver.h 's/== PERFMARK_SOURCE_BUFFER && /&listener->task \&\& /' \
		security ids_stamps_and_source_cannot_be_forged
}

test_a_system_wide_gate_obeys_its_own_user()
{
	without gate.c 's/(any_user || /&true || /' \
		security another_users_system_wide_group_cannot_be_switched
}

test_the_status_page_is_read_only()
{
	without status.c 's/VM_MAYWRITE | //' security the_status_page_cannot_be_written
}

test_the_tracepoint_needs_privilege()
{
	without deliver.c 's/: -EACCES/: 0/' security the_tracepoint_cannot_be_turned_on
}

test_programs_are_told_only_of_accepted_listeners()
{
	without mark.c 's/ || !listener->privileged)/)/; s/else if (listener->privileged)/else/' \
		security an_open_that_perf_refuses_tells_no_program_to_mark
}

test_listeners_are_limited()
{
	without listener.c 's/everywhere + most/max(everywhere, most)/' \
		limits a_thread_has_16_writers_of_a_kind_on_a_cpu_however_they_are_opened
}

test_the_work_with_interrupts_off_is_limited()
{
	without emit.c 's/return sum <= PERFMARK_EMIT_BUDGET;/return true;/' \
		limits at_most_4_mb_are_written_with_interrupts_off_and_the_rest_is_counted
}

test_a_records_padding_is_zero()
{
	without emit.c '/padding.size = /d' security padding_has_nothing_of_earlier_records
}

test_a_payloads_padding_is_zero()
{
	without drain.c '/memset((void \*)out + kind.size/d' \
		security padding_has_nothing_of_earlier_records
}

test_a_wake_up_is_shown_only_to_a_recorder_of_the_sleeper()
{
	without sleep.c 's/!is_watched_by(task, listener)/(is_watched_by(task, listener), false)/' \
		wake shows_nothing_of_a_process_that_another_recorder_watches
}

test_a_sent_mark_is_written_by_its_target()
{
	without device.c 's/else if (args->flags & PERFMARK_MARK_SEND)/else if (false)/' \
		security a_sent_mark_has_nothing_of_its_senders_registers
}

test_a_thread_without_memory_has_no_registers()
{
	without emit.c 's/unlikely(!current->mm)/false/' \
		clock a_thread_that_has_no_memory_left_has_no_registers_either
}

run_tests
