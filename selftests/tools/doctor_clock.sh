#!/bin/bash
# SPDX-License-Identifier: MIT
#
# test-kernels: 6.12
# test-boot: tsc=unstable
# test-boot: tsc=reliable

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$(dirname "$0")/../lib/doctor.sh"

# With KVM the kernel has a sound clock either way.
test_clock_is_reported_as_the_kernel_has_it()
{
	if [[ $(</proc/cmdline) == *tsc=unstable* ]] &&
		! grep -q kvm /sys/devices/system/clocksource/*/current_clocksource; then
		assert_finds warning unstable_clock
	else
		assert_match "$(as_user perfmark doctor)" 'ok +clock'
	fi
}

run_tests
