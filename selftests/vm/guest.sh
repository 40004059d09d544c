# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2154 # the settings come from boot.sh
#
# Makes the guest look like a machine with perfmark installed, runs the command
# and powers off. Busybox's shell runs this as process 1, with its own applets.

set -e
trap 'poweroff -f' EXIT
# shellcheck source=/dev/null
. /run/vm/settings

set_up_system()
{
	mkdir -p /dev/pts /dev/shm /run/root
	mount -t devpts devpts /dev/pts
	mount -t tmpfs tmpfs /dev/shm
	mount -t tracefs tracefs /sys/kernel/tracing
	# A user's own kernel may lack these.
	mount -t debugfs debugfs /sys/kernel/debug || true
	mount -t cgroup2 cgroup2 /sys/fs/cgroup || true
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	read -r release </proc/sys/kernel/osrelease
	# Without the kernel's modules, all of which every "perf record" would visit.
	mkdir -p "/lib/modules/$release"
	ln -sfn "$kernel/build" "/lib/modules/$release/build"
	[ ! "$perf" ] || ln -sf "$perf" /usr/bin/perf
	ip link set lo up
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	# Emulated interrupts are slow, and perf would lower its sample rate for that.
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
}

load_module()
{
	[ -e "$PERFMARK_MODULES/perfmark.ko" ] || return 0
	insmod "$PERFMARK_MODULES/perfmark.ko"
}

# A port opens only once, so standard error is a pipe, which /dev/stderr can
# reopen. Standard output is not, or "perf record" would write its file there.
run_command()
{
	mkfifo -m 666 /run/err
	cat /run/err >/dev/virtio-ports/err &
	setsid /bin/bash /run/vm/command </dev/null >/dev/virtio-ports/out 2>/run/err || status=$?

	# What it left running would hold the pipe open.
	kill -STOP -1
	for process in /proc/[0-9]*; do
		[ "$process" = /proc/$! ] || kill -KILL "${process#/proc/}" 2>/dev/null || true
	done
	kill -CONT $! 2>/dev/null || true
	wait
}

run_shell()
{
	stty -F /dev/hvc0 rows "${terminal% *}" cols "${terminal#* }" || true
	setsid -c /bin/bash --norc -i <>/dev/hvc0 >&0 2>&0 || status=$?
}

set_up_system
load_module
cd "$top"
status=0
if [ -e /run/vm/command ]; then
	run_command
else
	run_shell
fi
echo "$status" >/run/vm/status
