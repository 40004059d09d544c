#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What the packages and "make uninstall" do with the module that is loaded.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

activate=$PERFMARK_SRC/module/package/activate.sh

# mock COMMAND SCRIPT
mock()
{
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
	PATH=$PWD:$PATH
}

test_a_module_that_declines_to_go_is_said_to_stay()
{
	run "$activate" unload 3>/dev/perfmark
	assert_status 0
	assert_contains "$err" 'stays until the next boot'
}

test_release_0_1_0_is_never_unloaded_before_linux_6_2()
{
	local release

	echo 0.1.0 >version
	mount --bind version /sys/module/perfmark/version
	defer umount /sys/module/perfmark/version
	mock modinfo true
	mock modprobe true
	for release in 6.1.0-9-amd64 6.1.187 6.2.0 6.12.9 7.1.0; do
		mock uname "echo $release"
		mock rmmod "echo $release >>unloaded"
		"$activate" load 2>>said
		"$activate" unload 2>>said
	done
	assert_eq "$(xargs <unloaded)" '6.2.0 6.2.0 6.12.9 6.12.9 7.1.0 7.1.0'
	assert_eq "$(grep -c 'stays until the next boot' said)" 4
}

run_tests
