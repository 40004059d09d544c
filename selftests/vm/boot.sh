#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: boot.sh KERNEL [COMMAND]
#
# Boots a guest with the module loaded and runs COMMAND with bash, as root in the
# checkout; without COMMAND, a shell. Exits with the command's status, 124 after
# TIMEOUT seconds, or 125 if the kernel warned or the guest did not finish.
# KARGS, CPUS, MEMORY, PARALLEL and KVM shape the guest.

# shellcheck source=selftests/vm/qemu.sh
source "$(dirname "$0")/qemu.sh"

# Where a report of the kernel starts.
warning='^(\[[^]]*\])* ?(WARNING:|BUG:|Oops|Kernel panic|UBSAN:|INFO: task|Internal error'
warning+='|rcu: INFO:|watchdog: BUG|general protection|kernel BUG|Unable to handle'
warning+='|kmemleak: [0-9]+ new|-+\[ cut here)'

write_settings()
{
	local build=$top/build caching=loose terminal='' perf_root='' variable

	[[ $arch == amd64 ]] || build+=/arm64
	[[ $perf == - ]] || perf_root=$("$vm/userland.sh" "$perf" linux-perf)
	# A person edits and builds on the host while the guest runs.
	[[ $command ]] || caching=mmap terminal=$(stty size 2>/dev/null || echo 24 80)

	for variable in root cache top kernel; do
		quote "$variable" "${!variable}"
	done
	quote caching "$caching"
	quote terminal "$terminal"
	quote perf "${perf_root:+$perf_root/usr/bin/perf}"
	echo set -a
	for variable in "${!PERFMARK_TEST_@}" SEED TERM; do
		[[ ! -v $variable ]] || quote "$variable" "${!variable}"
	done
	quote PERFMARK_CACHE "$cache"
	quote PERFMARK_KERNEL "$name"
	quote PERFMARK_MODULES "$modules"
	quote PERFMARK_SRC "$top"
	quote PERFMARK_BUILD "$build"
	quote PERFMARK_PROGS "$build/selftests/progs"
	quote PATH "$build/bin:$top/selftests/lib:/usr/bin:/usr/sbin:/usr/local/bin"
	quote PS1 "$name:\\w\\$ "
	# The host's /root is closed to a QEMU that an ordinary user runs.
	echo HOME=/run/root LANG=C.UTF-8
	echo set +a
}

quote()
{
	printf "%s='%s'\n" "$1" "${2//\'/\'\\\'\'}"
}

# QEMU reopens the files that it is given, so it gets pipes to ours.
run_command()
{
	printf '%s\n' "$command" >"$run/command"
	{
		timeout --foreground --kill-after 10 "${TIMEOUT:-0}" "${qemu[@]}" \
			-chardev file,id=out,path=/dev/fd/3 -chardev file,id=err,path=/dev/fd/4 \
			-chardev null,id=shell 4>&1 >&2 </dev/null | cat >&2
	} 3>&1 | cat
}

run_shell()
{
	"${qemu[@]}" -chardev null,id=out -chardev null,id=err -chardev stdio,id=shell,signal=off
}

# give_up STATUS REASON
give_up()
{
	local console=$top/build/console-$name.log

	tr -d '\r' <"$run/console" >"$console"
	if grep -Eq "$warning" "$console"; then
		grep -E -m 1 -B 5 -A 150 "$warning" "$console"
	else
		tail -n 20 "$console"
	fi
	echo "$name: $2; the kernel's messages are in ${console#"$top"/}"
	exit "$1"
} >&2

look_up_kernel "$1"
command=${2:-}
kernel=$("$vm/kernel.sh" "$1")
modules=$("$vm/modules.sh" "$1")
root=
[[ $arch == amd64 ]] || root=$("$vm/userland.sh" arm64)
initramfs=$("$vm/initramfs.sh" "$kernel" "$root")

run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
write_settings >"$run/settings"
prepare_machine "$kernel/image" "$initramfs" "$run"

status=0
if [[ $command ]]; then
	run_command || status=$?
else
	run_shell || status=$?
fi

((status != 124 && status != 137)) || give_up 124 "timed out after $TIMEOUT s"
! grep -Eq "$warning" "$run/console" || give_up 125 "the kernel warned"
[[ -s $run/status ]] || give_up 125 "the guest did not finish"
exit "$(<"$run/status")"
