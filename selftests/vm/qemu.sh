# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# The guest's hardware: QEMU's command line for the kernel that look_up_kernel
# has chosen.

# shellcheck source=selftests/vm/cache.sh
source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

# Inside another virtual machine /dev/kvm may open and yet run no ordinary
# kernel. One that works reaches the panic for want of a root in a moment.
probe_kvm()
{
	if timeout 5 qemu-system-x86_64 -accel kvm -cpu host -m 256 -nodefaults -display none \
		-no-reboot -kernel "$1" -append 'console=ttyS0 quiet panic=-1' \
		-serial file:console 2>errors && grep -q 'Unable to mount root' console; then
		touch works
	fi
}

kvm_works()
{
	[[ ${KVM:-} != 0 && -w /dev/kvm ]] &&
		[[ -e $(cached "kvm-$(uname -nr | digest)" probe_kvm "$1")/works ]]
}

describe_x86()
{
	local newer

	if kvm_works "$1"; then
		qemu=(qemu-system-x86_64 -accel kvm -cpu host)
	elif [[ $cpus == parallel || ${PARALLEL:-} ]]; then
		# QEMU 7.2's parallel CPUs crash a guest that patches its own code.
		newer=$("$vm/userland.sh" trixie-backports qemu-system-x86)
		qemu=("$newer/usr/bin/qemu-system-x86_64" -L "$newer/usr/share/seabios"
			-accel 'tcg,thread=multi' -cpu "$emulated_cpu")
	else
		qemu=(qemu-system-x86_64 -accel 'tcg,thread=single' -cpu "$emulated_cpu")
	fi
	qemu+=(-machine q35)
	arguments+=(console=ttyS0 no_timer_check)
}

# With icount the emulated PMU counts instructions exactly. Idle time stays real:
# were it skipped, a guest that waits for a file would run into its time-outs.
describe_arm64()
{
	qemu=(qemu-system-aarch64 -machine virt -cpu "${ARM64_CPU:-cortex-a57}"
		-icount 'shift=0,sleep=on')
	arguments+=(console=ttyAMA0)
}

# share TAG DIRECTORY [OPTION]
share()
{
	local options=security_model=none,multidevs=remap${3:+,$3}

	qemu+=(-virtfs "local,mount_tag=$1,path=${2//,/,,},$options")
}

# describe_machine IMAGE INITRAMFS
describe_machine()
{
	local emulated_cpu=qemu64,+rdtscp,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand
	local arguments=(loglevel=5 panic=-1 oops=panic mitigations=off cryptomgr.notests)
	local extra port

	if [[ $arch == amd64 ]]; then
		describe_x86 "$1"
	else
		describe_arm64
	fi
	read -ra extra <<<"${KARGS:-}"
	arguments+=("${extra[@]}")
	qemu+=(-nodefaults -display none -no-reboot -smp "${CPUS:-2}" -m "${MEMORY:-2G}"
		-kernel "$1" -initrd "$2" -append "${arguments[*]}" -serial chardev:console
		-device virtio-serial-pci -device 'virtconsole,chardev=shell')
	for port in start out err; do
		qemu+=(-device "virtserialport,chardev=$port,name=$port")
	done
}

# Connects the machine to the host's files, and to those of this run in $1.
connect_machine()
{
	mkfifo "$1"/start.{in,out}
	exec 6<>"$1/start.in" 7<>"$1/start.out"
	touch "$1/console"
	qemu+=(-chardev "file,id=console,path=$1/console,append=on"
		-chardev "pipe,id=start,path=$1/start")
	share host / readonly=on
	share checkout "$top"
	share run "$1"
}

# Boots until init is about to mount the host's files, and saves that state.
take_snapshot()
(
	connect_machine "$PWD"
	mkfifo monitor
	exec 5<>monitor
	"${qemu[@]}" -chardev null,id=out -chardev null,id=err -chardev null,id=shell \
		-monitor stdio <&5 >/dev/null &
	trap 'kill $! 2>/dev/null || true' EXIT
	SECONDS=0
	until read -r -t 1 -u 7; do
		if ((SECONDS > 600)) || ! kill -0 $! 2>/dev/null; then
			tail -n 40 console
			die "the guest did not boot"
		fi
	done
	printf '%s\n' 'migrate_set_parameter max-bandwidth 100G' \
		'migrate "exec:cat >state"' quit >&5
	wait $!
)

# prepare_machine IMAGE INITRAMFS RUN_DIRECTORY: sets the array $qemu, which
# lacks only the character devices "out", "err" and "shell".
#
# An emulated boot takes seconds, so each machine boots once and is then resumed.
prepare_machine()
{
	local recipe snapshot

	describe_machine "$1" "$2"
	if [[ ${qemu[2]} != kvm ]]; then
		recipe=$({
			echo "${qemu[@]}"
			stat -L -c %y "$(command -v "${qemu[0]}")" "$2"
			grep -m 1 'model name' /proc/cpuinfo
		} | digest)
		snapshot=$(cached "snapshot-$name-$recipe" take_snapshot)
		cp "$snapshot/console" "$3"
		# They are large, and every new set of kernel arguments leaves one.
		touch "$snapshot"
		find "$cache" -maxdepth 1 -name 'snapshot-*' -mtime +7 -exec rm -rf {} +
		qemu+=(-incoming "exec:cat ${snapshot@Q}/state")
	fi
	connect_machine "$3"
	date +%s >&6
}
