#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage, in a guest: clone.sh CHECKOUT
#
# The life of "make install". Each case builds on those before it.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/install/machine.sh
source "$(dirname "$0")/machine.sh"

clone=$1

test_make_install_has_dkms_build_the_module()
{
	make -C "$clone" install
	assert_dkms_built_and_loaded_it
}

test_ordinary_user_builds_records_and_reads_the_example()
{
	assert_example_builds_and_is_reported /usr/local
}

test_systemd_loads_it()
{
	wait_for rmmod perfmark
	/lib/systemd/systemd-modules-load
	[[ -c /dev/perfmark ]]
}

test_uninstall_leaves_nothing()
{
	make -C "$clone" uninstall
	assert_nothing_is_left
}

run_tests
