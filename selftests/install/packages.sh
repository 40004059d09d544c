#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage, in a guest: packages.sh UDEV_ROOT
#
# The life of the packages in build/deb. Each case builds on those before it.
# Those that unload the module come before it is first used, while Linux 6.1 lets it go.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/install/machine.sh
source "$(dirname "$0")/machine.sh"

shopt -s extglob
udev=$1

test_dpkg_installs_them_and_dkms_builds_the_module()
{
	dpkg -i "$PERFMARK_SRC"/build/deb/!(*-dbgsym_*).deb
	assert_dkms_built_and_loaded_it
}

test_systemd_loads_it_and_udev_opens_it_to_all()
{
	wait_for rmmod perfmark
	/lib/systemd/systemd-modules-load
	chmod 600 /dev/perfmark
	"$udev/usr/bin/udevadm" test --action add /sys/class/misc/perfmark
	assert_eq "$(stat -c %a /dev/perfmark)" 666
}

# Mock headers: of two kernels for which the build fails, and of one without perf events.
test_kernel_that_is_not_supported_is_skipped_by_the_hook_that_apt_runs()
{
	local release headers

	for release in 99.1.0-new 6.12.200-vendor 6.1.0-small; do
		headers=/lib/modules/$release/build
		mkdir -p "$headers/include"
		defer rm -r "/lib/modules/$release"
		printf 'modules:\n\tfalse\n' >"$headers/Makefile"
		printf 'CONFIG_%s=y\n' 64BIT EVENT_TRACING >"$headers/.config"
		[[ $release == *small ]] || echo CONFIG_PERF_EVENTS=y >>"$headers/.config"
		run /etc/kernel/postinst.d/dkms $release
		assert_status 0
		assert_contains "$err" "perfmark does not support Linux $release"
		run dkms build "perfmark/$(</sys/module/perfmark/version)" -k $release
		assert_status 77
	done
}

test_hook_installs_it_for_a_kernel_that_lacks_it()
{
	wait_for rmmod perfmark
	dkms uninstall "perfmark/$(modinfo -F version perfmark)"
	assert_match "$(as_newcomer perfmark doctor || true)" 'nor built for this kernel'
	/etc/kernel/postinst.d/dkms "$(uname -r)"
	modprobe perfmark
	assert_dkms_built_and_loaded_it
}

test_ordinary_user_builds_records_and_reads_the_example()
{
	assert_example_builds_and_is_reported /usr
	assert_contains "$(as_newcomer perfmark watch -- /usr/share/doc/perfmark/examples/spans.py)" \
		'counter sum=42'
}

test_removal_leaves_no_file()
{
	assert_removal_leaves_no_file dpkg --purge perfmark{,-dkms} libperfmark{1,-decode1,-dev} \
		python3-perfmark
}

run_tests
