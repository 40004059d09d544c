/* SPDX-License-Identifier: MIT */
/*
 * The list behind enum cause and its words. Each has its name, its id, whether marks can be
 * recorded in spite of it, the problem, and the command that mends it.
 */
#define SIGN_MODULE \
	"sudo /lib/modules/$(uname -r)/build/scripts/sign-file sha256 KEY CERTIFICATE $(/sbin/modinfo -n perfmark)  # with a key that the kernel trusts, and load it; or boot without lockdown, module.sig_enforce and Secure Boot"

CAUSE(NOT_ON_HOST, "not_on_host", false,
	"the module is not loaded, and a container cannot load it",
	"sudo modprobe perfmark  # on the host; then run with --device /dev/perfmark")
CAUSE(NO_HEADERS, "no_headers", false,
	"the module is not loaded, and this kernel's headers are missing to build it",
	"sudo apt install linux-headers-$(uname -r)")
CAUSE(NOT_INSTALLED, "not_installed", false,
	"the module is not loaded, nor installed",
	"sudo make install-module  # in perfmark's source; or install perfmark-dkms")
CAUSE(NOT_BUILT, "not_built", false,
	"the module is not loaded, nor built for this kernel",
	"sudo dkms install perfmark/" PERFMARK_VERSION_STRING " && sudo modprobe perfmark")
CAUSE(SECURE_BOOT, "secure_boot", false,
	"the module is not loaded, and Secure Boot rejects it unless its key is enrolled",
	"sudo modprobe perfmark || sudo mokutil --import /var/lib/dkms/mok.pub  # then reboot")
CAUSE(LOCKDOWN, "lockdown", false,
	"the module is not loaded, and this kernel is locked down: it needs a signature by a key that the kernel trusts",
	SIGN_MODULE)
CAUSE(UNSIGNED, "unsigned", false,
	"the module has no signature, and this kernel, by lockdown or Secure Boot, loads none without",
	SIGN_MODULE)
CAUSE(NOT_LOADED, "not_loaded", false,
	"the module is not loaded",
	"sudo modprobe perfmark")
CAUSE(NO_DEVICE, "no_device", false,
	"the module is loaded, but /dev/perfmark is not its device, so nothing here can mark",
	"sudo rm -f /dev/perfmark && sudo mknod -m 666 /dev/perfmark c $(tr : ' ' </sys/class/misc/perfmark/dev)  # in a container: run with --device /dev/perfmark")
CAUSE(DEVICE_DENIED, "device_denied", false,
	"this user may not open /dev/perfmark, so their programs run as if unmarked",
	"sudo chmod 666 /dev/perfmark  # or join its group, if a udev rule restricts it")
CAUSE(DEVICE_RESTRICTED, "device_restricted", true,
	"a program whose user may not open /dev/perfmark runs as if unmarked, and not all users may",
	"sudo chmod 666 /dev/perfmark  # or add its user to the device's group; then restart it")
CAUSE(DEVICE_HIDDEN, "device_hidden", true,
	"a program has no /dev/perfmark in its container or sandbox, and runs as if unmarked",
	"docker run --device /dev/perfmark ...  # for a systemd service: BindPaths=/dev/perfmark and DeviceAllow=/dev/perfmark")
CAUSE(BEGAN_EARLY, "began_early", true,
	"a program began before the module was loaded or the device open to it, and runs as if unmarked",
	"sudo systemctl restart SERVICE  # or however it is restarted; or have it call perfmark_connect()")
CAUSE(SWITCHED_OFF, "switched_off", true,
	"a program has PERFMARK=off in its environment, and runs as if unmarked",
	"unset PERFMARK  # where it is started; then restart it")
CAUSE(VERSIONS, "versions", true,
	"the module, the library and the command are not of one version",
	"sudo reboot  # after installing one version of all")
CAUSE(PARANOID, "paranoid", false,
	"perf_event_paranoid is above 2, as Debian's 3 and Ubuntu's 4 are, so an ordinary user may not use perf",
	"sudo sysctl kernel.perf_event_paranoid=2  # for good: a line in /etc/sysctl.d")
CAUSE(PERF_FORBIDDEN, "perf_forbidden", false,
	"perf events are refused here, by seccomp, a security module or the kernel's build",
	"docker run --cap-add PERFMON ...  # or record from outside the container")
CAUSE(NO_PERF, "no_perf", false,
	"there is no perf on the PATH",
	"sudo apt install linux-perf")
CAUSE(PERF_STUB, "perf_stub", false,
	"the perf on the PATH does not run, as when it is a wrapper and this kernel's own perf is not installed",
	"sudo apt install --reinstall linux-perf")
CAUSE(NO_PMU, "no_pmu", true,
	"there is no PMU, so there are no hardware events such as cycles",
	"perfmark stat -e task-clock,page-faults -- COMMAND  # or give the VM one: qemu -cpu host")
CAUSE(LOCKED_MEMORY, "locked_memory", true,
	"the limit on locked memory leaves little room for perf's rings",
	"sudo prlimit --pid $$ --memlock=unlimited  # for good: memlock in limits.conf(5)")
CAUSE(UNSTABLE_CLOCK, "unstable_clock", true,
	"the kernel does not trust the TSC: perf's clock may differ between CPUs, and marks cost more",
	"perfmark record -k raw -- COMMAND  # or, if the TSC is sound, boot with tsc=reliable")
CAUSE(MARK_LOST, "mark_lost", false,
	"a mark was sent and did not come back",
	"sudo modprobe -r perfmark && sudo modprobe perfmark  # dmesg may say why")
