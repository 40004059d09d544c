#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Unwinding with DWARF on an arm64 CPU that has SVE, where perf asks for one more register.
#
# test-tier: all
# test-timeout: 900

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

test_dwarf_records_with_the_cpus_event_and_with_a_software_one()
{
	local record='perfmark record -B --no-bpf-event -F 100 --call-graph dwarf --direct --sleep'
	local command="-- sh -c 'echo hello >/dev/perfmark' 2>&1"

	run env -u PERFMARK_BUILD -u PERFMARK_PROGS -u VARIANT -u MAKEFLAGS \
		ARM64_CPU=max,pauth-impdef=on make -s -C "$PERFMARK_SRC" vm KERNEL=arm64 TIMEOUT=800 \
		CMD="cd /tmp; grep -om 1 sve /proc/cpuinfo; $record $command; $record --sample cpu-clock $command"
	assert_status 0
	assert_match "$out" 'sve.*record: 1 mark, [^;]* 0 lost.*record: 1 mark, [^;]* 0 lost'
}

run_tests
