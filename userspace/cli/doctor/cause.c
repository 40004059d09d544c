// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "cli/ui/cli.h"
#include "cause.h"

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
	[CAUSE_VERSIONS] = {
		"versions",
		"the module, the library and the command are not of one version",
		"sudo reboot  # after installing one version of all",
		.is_minor = true,
	},
	[CAUSE_PARANOID] = {
		"paranoid",
		"perf_event_paranoid is above 2, so an ordinary user may not use perf",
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

const char *cause_advice(enum cause cause)
{
	static char text[512];

	snprintf(text, sizeof(text), "%s; try:\n  %s", causes[cause].problem, causes[cause].mend);
	return text;
}

void cause_warn(enum cause cause)
{
	if (cause)
		cli_warn("%s", cause_advice(cause));
}
