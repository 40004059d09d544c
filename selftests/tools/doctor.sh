#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each cause is brought about, found, and where possible mended as the doctor says.
#
# test-kernels: 6.12

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$(dirname "$0")/../lib/doctor.sh"

modules=/lib/modules/$(uname -r)

# An emulated perf takes seconds to say its version, so all but the first case ask a mock.
mock=$(mktemp -d)
trap 'rm -r "$mock"' EXIT
printf '#!/bin/sh\necho perf version 6.12\n' >"$mock/perf"
chmod -R 755 "$mock"
PATH=$mock:$PATH

# cover DIRECTORY: it is empty until the test ends.
cover()
{
	mkdir -p "$1"
	mount -t tmpfs -o mode=755 tmpfs "$1"
	defer umount "$1"
}

reload()
{
	[[ -d /sys/module/perfmark ]] || insmod "$PERFMARK_MODULES/perfmark.ko"
}

unload()
{
	wait_for rmmod perfmark
	defer reload
	cover "$modules"
}

install_module()
{
	cp "$PERFMARK_MODULES/perfmark.ko" "$modules"
	depmod 2>/dev/null
}

test_a_sound_machine_ends_with_a_mark_read_back()
{
	assert_well
	assert_match "$(PATH=${PATH#*:} perfmark doctor)" 'ok +perf +perf [0-9]+\.[0-9]+'
}

test_module_without_headers_not_installed_not_built_and_not_loaded()
{
	unload
	assert_finds problem no_headers
	assert_contains "$out" '"check":"mark","status":"skipped"'
	mkdir "$modules/build"
	touch "$modules/build/Makefile"
	cover /var/lib/dkms
	assert_finds problem not_installed
	mkdir -p "/var/lib/dkms/perfmark/$(modinfo -F version "$PERFMARK_MODULES/perfmark.ko")"
	assert_finds problem not_built
	install_module
	assert_finds problem not_loaded
	assert_advises perfmark watch -- true
	assert_advises perfmark record -- true
	assert_advises perfmark record --dry-run --sleep -- true
	assert_advises perfmark events
	assert_advises perfmark time now
	assert_advises perfmark stat -e perfmark/gate/ -- true
	apply_mend
	assert_well
}

# The firmware is a mock: a file where efivarfs would have its variable.
test_secure_boot()
{
	local variable=/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c

	unload
	install_module
	cover /sys/firmware
	mkdir -p "${variable%/*}"
	printf '\6\0\0\0\1' >"$variable"
	assert_finds problem unsigned
	echo '~Module signature appended~' >>"$modules/perfmark.ko"
	assert_finds problem secure_boot
	printf '\6\0\0\0\0' >"$variable"
	assert_finds problem not_loaded
}

# A mock too, since a real lockdown lasts until the next boot.
test_lockdown()
{
	unload
	install_module
	cover /sys/kernel/security
	echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown
	assert_finds problem unsigned
	assert_lacks "$mend" modprobe
	echo '~Module signature appended~' >>"$modules/perfmark.ko"
	assert_finds problem lockdown
	echo '[none] integrity confidentiality' >/sys/kernel/security/lockdown
	assert_finds problem not_loaded
}

test_container_on_a_host_without_the_module()
{
	unload
	cover /lib/modules
	touch /run/.containerenv
	defer rm /run/.containerenv
	assert_finds problem not_on_host
}

test_device_that_the_user_may_not_open()
{
	defer chmod 666 /dev/perfmark
	chmod 600 /dev/perfmark
	assert_finds problem device_denied
	assert_advises perfmark time now
	assert_advises perfmark watch -- true
	assert_advises perfmark record --dry-run -- true
	apply_mend
	assert_well
}

test_program_whose_user_may_not_open_the_device()
{
	local hello=(as_user "$PERFMARK_PROGS/service" naps 1 1)

	defer chmod 666 /dev/perfmark
	chmod 660 /dev/perfmark
	assert_match "$(perfmark doctor)" 'warning +device +a program whose user may not open'
	run perfmark watch -- "${hello[@]}"
	assert_contains "$err" 'may not open /dev/perfmark'
	run env PATH="${PATH#*:}" perfmark record --no-buildid --no-bpf-event --sample none -- "${hello[@]}"
	assert_match "$err" $'may not open /dev/perfmark[^\n]*\n  (sudo [^\n]*)'
	mend=${BASH_REMATCH[1]}
	apply_mend
	assert_contains "$(perfmark watch -- "${hello[@]}")" 'begin nap'
}

test_programs_that_began_before_the_module()
{
	local shared static

	unload
	mkfifo input
	as_user "$PERFMARK_PROGS/service" idle 1 >>started &
	shared=$!
	as_user "$PERFMARK_PROGS/marker" echo <>input >>started &
	static=$!
	echo started >input
	wait_for awk 'END { exit NR != 2 }' started
	reload
	wait_for as_user test -w /dev/perfmark
	assert_finds warning began_early
	assert_contains "$out" ": process $shared\""
	assert_advises perfmark watch -p "$static" -- true
	assert_advises perfmark record --dry-run -p "$shared"
	kill "$shared" "$static"
	wait
	assert_match "$(as_user perfmark doctor)" 'ok +programs'
}

test_device_that_is_missing()
{
	mv /dev/perfmark /dev/perfmark.away
	defer mv /dev/perfmark.away /dev/perfmark
	assert_finds problem no_device
	apply_mend
	assert_well
}

test_paranoid_kernel()
{
	defer sysctl -q kernel.perf_event_paranoid=2
	sysctl -q kernel.perf_event_paranoid=4
	assert_finds problem paranoid
	sysctl -q kernel.perf_event_paranoid=3
	assert_finds problem paranoid
	assert_advises perfmark watch -- true
	assert_advises perfmark record --dry-run -- true
	assert_advises perfmark stat -e page-faults -- true
	assert_match "$(perfmark doctor)" 'warning +events +perf_event_paranoid'
	apply_mend
	assert_well
}

# EPERM, as from a container's filter; and ENOSYS, as from a kernel without perf events.
test_perf_events_that_are_forbidden()
{
	local errno refuse

	for errno in 1 38; do
		refuse=("$PERFMARK_PROGS/refuse" perf_event_open "$errno")
		assert_finds problem perf_forbidden "${refuse[@]}"
		assert_contains "$out" '"check":"mark","status":"skipped"'
		assert_advises "${refuse[@]}" perfmark watch -- true
		assert_advises "${refuse[@]}" perfmark record --dry-run -- true
		assert_advises "${refuse[@]}" perfmark stat -e page-faults -- true
	done
}

test_mark_that_does_not_come_back()
{
	assert_finds problem mark_lost "$PERFMARK_PROGS/refuse" write 0
	assert_contains "$out" '"message":"a mark was sent and did not come back"'
}

test_no_perf()
{
	assert_finds problem no_perf env PATH="$PERFMARK_BUILD/bin"
	assert_advises env PATH="$PERFMARK_BUILD/bin" perfmark record -- /bin/true
}

test_ubuntus_wrapper_without_its_perf_and_ubuntus_packages()
{
	printf '#!/bin/sh\necho "WARNING: perf not found for kernel 6.8.0-31" >&2\nexit 2\n' >perf
	chmod 755 perf
	printf 'ID=linuxmint\nID_LIKE="ubuntu debian"\n' >os-release
	mount --bind os-release /etc/os-release
	defer umount /etc/os-release
	assert_finds problem perf_stub env PATH="$PWD:$PATH"
	# shellcheck disable=SC2016 # for the user's shell
	assert_eq "$mend" 'sudo apt install linux-tools-$(uname -r)'
	assert_advises env PATH="$PWD:$PATH" perfmark record -- true
	assert_finds problem no_perf env PATH="$PERFMARK_BUILD/bin"
	assert_contains "$mend" linux-tools-common
}

# With KVM a guest may have one.
test_pmu_is_reported_as_sysfs_has_it()
{
	if compgen -G '/sys/bus/event_source/devices/cpu*'; then
		assert_match "$(as_user perfmark doctor)" 'ok +pmu'
		return
	fi
	assert_finds warning no_pmu
	assert_advises perfmark stat -e cycles -- true
}

test_limit_on_locked_memory()
{
	assert_finds warning locked_memory prlimit --memlock=0
	defer sysctl -q kernel.perf_event_mlock_kb="$(sysctl -n kernel.perf_event_mlock_kb)"
	sysctl -q kernel.perf_event_mlock_kb=0
	assert_finds problem locked_memory prlimit --memlock=0
	assert_advises prlimit --memlock=0 perfmark watch -- true
}

test_library_of_another_version()
{
	local version

	version=$(</sys/module/perfmark/version)
	LC_ALL=C sed "s/${version//./\\.}/${version//[0-9]/9}/" "$PERFMARK_BUILD/lib/libperfmark.so.1" \
		>libperfmark.so.1
	assert_finds warning versions env LD_LIBRARY_PATH="$PWD"
	assert_contains "$out" "module $version, library ${version//[0-9]/9},"
}

run_tests
