// SPDX-License-Identifier: MIT
/* Finding the causes that cause.c words. It needs no privilege, and changes nothing. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/perf.h"
#include "cli/ui/cli.h"
#include "counters/event.h"
#include "cause.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

#define MAX_RING_MB 8
#define MAX_ALL_RINGS_MB 256

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

/* A container may have the device and no sysfs. */
static bool is_loaded(void)
{
	struct perfmark_query query;

	return exists("/sys/bus/event_source/devices/perfmark") || !query_module(&query);
}

int query_module(struct perfmark_query *query)
{
	int fd = open(PERFMARK_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY), err;

	*query = (struct perfmark_query){};
	if (fd < 0)
		return -errno;
	err = ioctl(fd, PERFMARK_IOC_QUERY, query) ? -errno : 0;
	close(fd);
	return err;
}

/* A file of the running kernel's. Valid until the next call. */
static const char *kernel_file(const char *name)
{
	static char path[PATH_MAX];
	struct utsname system = {};

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/%s", system.release, name);
	return path;
}

/* Whether modprobe would find it. */
static bool is_built(void)
{
	FILE *file = fopen(kernel_file("modules.dep"), "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, "/perfmark.ko") || strstr(line, "perfmark.ko") == line;
	free(line);
	fclose(file);
	return found;
}

static bool needs_signature(void)
{
	/* An EFI variable's value follows four bytes of attributes. */
	char variable[6] = "", enforced[4];

	pmc_read_line(variable, sizeof(variable), SECURE_BOOT);
	pmc_read_line(enforced, sizeof(enforced), "/sys/module/module/parameters/sig_enforce");
	return variable[4] == 1 || enforced[0] == 'Y';
}

enum cause diagnose_module(void)
{
	if (is_loaded())
		return CAUSE_NONE;
	if (is_built())
		return needs_signature() ? CAUSE_SECURE_BOOT : CAUSE_NOT_LOADED;
	if (!exists(kernel_file("")) && (exists("/.dockerenv") || exists("/run/.containerenv")))
		return CAUSE_NOT_ON_HOST;
	if (!exists(kernel_file("build/Makefile")))
		return CAUSE_NO_HEADERS;
	return exists("/var/lib/dkms/perfmark/" PERFMARK_VERSION_STRING) ? CAUSE_NOT_BUILT :
									   CAUSE_NOT_INSTALLED;
}

enum cause diagnose_device(void)
{
	struct perfmark_query query;
	int err = query_module(&query);

	if (!err || !is_loaded())
		return CAUSE_NONE;
	return err == -EACCES || err == -EPERM ? CAUSE_DEVICE_DENIED : CAUSE_NO_DEVICE;
}

bool perf_is_for_root_only(void)
{
	char level[16];

	pmc_read_line(level, sizeof(level), "/proc/sys/kernel/perf_event_paranoid");
	return strtol(level, NULL, 10) > 2;
}

static int try_event(uint32_t type, uint64_t config, bool with_kernel, bool is_cpu_wide)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.sample_period = 1000000,
		.disabled = 1,
		.exclude_kernel = !with_kernel,
		.exclude_hv = 1,
	};
	int fd = pm_perf_open(&attr, is_cpu_wide ? -1 : 0, is_cpu_wide ? 0 : -1, -1);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int perf_try_clock(bool with_kernel, bool is_cpu_wide)
{
	return try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, with_kernel, is_cpu_wide);
}

int perf_try_cycles(void)
{
	return try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, false);
}

static bool may_lock_any_memory(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, data) && data[0].effective & 1U << CAP_IPC_LOCK;
}

/* perf_event_mlock_kb is left out, since the user's other recordings may have used it up. */
unsigned int perf_largest_ring_mb(bool may_see_kernel)
{
	uint64_t cpus = pm_max(sysconf(_SC_NPROCESSORS_CONF), 1), page = sysconf(_SC_PAGESIZE);
	uint64_t room = (uint64_t)MAX_ALL_RINGS_MB << 20;
	unsigned int mb = MAX_RING_MB;
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (!may_see_kernel || !may_lock_any_memory())
		room = pm_min(room, limit.rlim_cur);
	while (mb && cpus * (((uint64_t)mb << 20) + page) > room)
		mb /= 2;
	return mb;
}

enum cause diagnose_perf_events(void)
{
	int err = perf_try_clock(false, false);

	if (err != -EACCES && err != -EPERM && err != -ENOSYS)
		return CAUSE_NONE;
	return err == -EACCES && perf_is_for_root_only() ? CAUSE_PARANOID : CAUSE_PERF_FORBIDDEN;
}

enum cause diagnose_pmu(void)
{
	int err = perf_try_cycles();

	return err == -ENOENT || err == -ENODEV ? CAUSE_NO_PMU : CAUSE_NONE;
}

enum cause diagnose_locked_memory(void)
{
	bool may_see_kernel = !perf_try_clock(true, false);

	return perf_largest_ring_mb(may_see_kernel) ? CAUSE_NONE : CAUSE_LOCKED_MEMORY;
}

/* Only root is told whether sched_clock is stable. These are what the kernel falls back on. */
enum cause diagnose_clock(void)
{
	static const char *const fallbacks[] = {
		"hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies"
	};
	char source[32];

	pmc_read_line(source, sizeof(source),
		      "/sys/devices/system/clocksource/clocksource0/current_clocksource");
	for (size_t i = 0; i < ARRAY_SIZE(fallbacks); i++)
		if (!strcmp(source, fallbacks[i]))
			return CAUSE_UNSTABLE_CLOCK;
	return CAUSE_NONE;
}
