#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage, in a guest: clone.sh CHECKOUT
#
# The life of "make install". Each case builds on those before it.
# The one that unloads the module comes before it is first used, while Linux 6.1 lets it go.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/install/machine.sh
source "$(dirname "$0")/machine.sh"

clone=$1

test_make_install_has_dkms_build_the_module_in_place_of_an_older_one()
{
	mkdir /usr/src/perfmark-0.0.1
	sed s/@VERSION@/0.0.1/ "$clone/module/package/dkms.conf" >/usr/src/perfmark-0.0.1/dkms.conf
	dkms add perfmark/0.0.1
	make -C "$clone" install
	assert_dkms_built_and_loaded_it
	assert_lacks "$(dkms status perfmark)" 0.0.1
	rm -r /usr/src/perfmark-0.0.1
}

test_systemd_loads_it()
{
	wait_for rmmod perfmark
	/lib/systemd/systemd-modules-load
	[[ -c /dev/perfmark ]]
}

test_ordinary_user_builds_records_and_reads_the_example()
{
	assert_example_builds_and_is_reported /usr/local
}

test_uninstall_leaves_no_file()
{
	assert_removal_leaves_no_file make -C "$clone" uninstall
}

run_tests
