// SPDX-License-Identifier: MIT
#include "base/proc.h"
#include "cli/ui/cli.h"
#include "cause.h"

#define SIGN_MODULE \
	"sudo /lib/modules/$(uname -r)/build/scripts/sign-file sha256 KEY CERTIFICATE $(/sbin/modinfo -n perfmark)  # with a key that the kernel trusts, and load it; or boot without lockdown, module.sig_enforce and Secure Boot"

const struct cause_words causes[] = {
	[CAUSE_NOT_ON_HOST] = {
		"not_on_host",
		"the module is not loaded, and a container cannot load it",
		"sudo modprobe perfmark  # on the host; then run with --device /dev/perfmark",
	},
	[CAUSE_NO_HEADERS] = {
		"no_headers",
		"the module is not loaded, and this kernel's headers are missing to build it",
		"sudo apt install linux-headers-$(uname -r)",
	},
	[CAUSE_NOT_INSTALLED] = {
		"not_installed",
		"the module is not loaded, nor installed",
		"sudo make install-module  # in perfmark's source; or install perfmark-dkms",
	},
	[CAUSE_NOT_BUILT] = {
		"not_built",
		"the module is not loaded, nor built for this kernel",
		"sudo dkms install perfmark/" PERFMARK_VERSION_STRING " && sudo modprobe perfmark",
	},
	[CAUSE_SECURE_BOOT] = {
		"secure_boot",
		"the module is not loaded, and Secure Boot rejects it unless its key is enrolled",
		"sudo modprobe perfmark || sudo mokutil --import /var/lib/dkms/mok.pub  # then reboot",
	},
	[CAUSE_LOCKDOWN] = {
		"lockdown",
		"the module is not loaded, and this kernel is locked down: it needs a signature by a key that the kernel trusts",
		SIGN_MODULE,
	},
	[CAUSE_UNSIGNED] = {
		"unsigned",
		"the module has no signature, and this kernel, by lockdown or Secure Boot, loads none without",
		SIGN_MODULE,
	},
	[CAUSE_NOT_LOADED] = {
		"not_loaded",
		"the module is not loaded",
		"sudo modprobe perfmark",
	},
	[CAUSE_NO_DEVICE] = {
		"no_device",
		"the module is loaded, but /dev/perfmark is not its device, so nothing here can mark",
		"sudo rm -f /dev/perfmark && sudo mknod -m 666 /dev/perfmark c $(tr : ' ' </sys/class/misc/perfmark/dev)  # in a container: run with --device /dev/perfmark",
	},
	[CAUSE_DEVICE_DENIED] = {
		"device_denied",
		"this user may not open /dev/perfmark, so their programs run as if unmarked",
		"sudo chmod 666 /dev/perfmark  # or join its group, if a udev rule restricts it",
	},
	[CAUSE_DEVICE_RESTRICTED] = {
		"device_restricted",
		"a program whose user may not open /dev/perfmark runs as if unmarked, and not all users may",
		"sudo chmod 666 /dev/perfmark  # or add its user to the device's group; then restart it",
		.is_minor = true,
	},
	[CAUSE_DEVICE_HIDDEN] = {
		"device_hidden",
		"a program has no /dev/perfmark in its container or sandbox, and runs as if unmarked",
		"docker run --device /dev/perfmark ...  # for a systemd service: BindPaths=/dev/perfmark and DeviceAllow=/dev/perfmark",
		.is_minor = true,
	},
	[CAUSE_BEGAN_EARLY] = {
		"began_early",
		"a program began before the module was loaded or the device open to it, and runs as if unmarked",
		"sudo systemctl restart SERVICE  # or however it is restarted; or have it call perfmark_connect()",
		.is_minor = true,
	},
	[CAUSE_SWITCHED_OFF] = {
		"switched_off",
		"a program has PERFMARK=off in its environment, and runs as if unmarked",
		"unset PERFMARK  # where it is started; then restart it",
		.is_minor = true,
	},
	[CAUSE_VERSIONS] = {
		"versions",
		"the module, the library and the command are not of one version",
		"sudo reboot  # after installing one version of all",
		.is_minor = true,
	},
	[CAUSE_PARANOID] = {
		"paranoid",
		"perf_event_paranoid is above 2, as Debian's 3 and Ubuntu's 4 are, so an ordinary user may not use perf",
		"sudo sysctl kernel.perf_event_paranoid=2  # for good: a line in /etc/sysctl.d",
	},
	[CAUSE_PERF_FORBIDDEN] = {
		"perf_forbidden",
		"perf events are refused here, by seccomp, a security module or the kernel's build",
		"docker run --cap-add PERFMON ...  # or record from outside the container",
	},
	[CAUSE_NO_PERF] = {
		"no_perf",
		"there is no perf on the PATH",
		"sudo apt install linux-perf",
	},
	[CAUSE_PERF_STUB] = {
		"perf_stub",
		"the perf on the PATH does not run, as when it is a wrapper and this kernel's own perf is not installed",
		"sudo apt install --reinstall linux-perf",
	},
	[CAUSE_NO_PMU] = {
		"no_pmu",
		"there is no PMU, so there are no hardware events such as cycles",
		"perfmark stat -e task-clock,page-faults -- COMMAND  # or give the VM one: qemu -cpu host",
		.is_minor = true,
	},
	[CAUSE_LOCKED_MEMORY] = {
		"locked_memory",
		"the limit on locked memory leaves little room for perf's rings",
		"sudo prlimit --pid $$ --memlock=unlimited  # for good: memlock in limits.conf(5)",
		.is_minor = true,
	},
	[CAUSE_UNSTABLE_CLOCK] = {
		"unstable_clock",
		"the kernel does not trust the TSC: perf's clock may differ between CPUs, and marks cost more",
		"perfmark record -k raw -- COMMAND  # or, if the TSC is sound, boot with tsc=reliable",
		.is_minor = true,
	},
	[CAUSE_MARK_LOST] = {
		"mark_lost",
		"a mark was sent and did not come back",
		"sudo modprobe -r perfmark && sudo modprobe perfmark  # dmesg may say why",
	},
};

static const struct {
	/* In the ID or ID_LIKE of os-release(5). */
	const char *system;
	enum cause cause;
	const char *mend;
} other_mends[] = {
	{ "ubuntu", CAUSE_NO_PERF, "sudo apt install linux-tools-common linux-tools-$(uname -r)" },
	{ "ubuntu", CAUSE_PERF_STUB, "sudo apt install linux-tools-$(uname -r)" },
	{ "fedora", CAUSE_NO_PERF, "sudo dnf install perf" },
	{ "fedora", CAUSE_PERF_STUB, "sudo dnf reinstall perf" },
	{ "fedora", CAUSE_NO_HEADERS, "sudo dnf install kernel-devel-$(uname -r)" },
};

static bool runs_on(const char *system)
{
	pm_for_each_line(line, fopen("/etc/os-release", "re"))
		if (!strncmp(line.at, "ID", 2) && strstr(line.at, system))
			return true;
	return false;
}

const char *cause_mend(enum cause cause)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_mends); i++)
		if (other_mends[i].cause == cause && runs_on(other_mends[i].system))
			return other_mends[i].mend;
	return causes[cause].mend;
}

const char *cause_advice(enum cause cause)
{
	static char text[512];

	snprintf(text, sizeof(text), "%s; try:\n  %s", causes[cause].problem, cause_mend(cause));
	return text;
}

int cause_needs_module(const char *what, enum cause cause)
{
	if (!cause)
		return cli_error("%s needs the module; leave out --no-module", what);
	return cli_error("%s needs the module, but %s", what, cause_advice(cause));
}

void cause_warn(enum cause cause)
{
	if (cause)
		cli_warn("%s", cause_advice(cause));
}
