// SPDX-License-Identifier: MIT
/* Finding the causes that cause.c words. It needs no privilege, and changes nothing. */
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/proc.h"
#include "base/perf.h"
#include "cli/run/perf.h"
#include "cli/ui/cli.h"
#include "counters/event.h"
#include "cause.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define SIGNATURE_END "~Module signature appended~\n"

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
	int fd PM_CLOSE = open(PERFMARK_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);

	*query = (struct perfmark_query){};
	return fd < 0 || ioctl(fd, PERFMARK_IOC_QUERY, query) ? -errno : 0;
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

/* The file that modprobe would load, or NULL. Valid until the next kernel_file(). */
static const char *module_file(void)
{
	pm_for_each_line(line, fopen(kernel_file("modules.dep"), "re")) {
		line.at[strcspn(line.at, ":")] = '\0';
		if (!strncmp(basename(line.at), "perfmark.ko", strlen("perfmark.ko")))
			return kernel_file(line.at);
	}
	return NULL;
}

/* False too if that cannot be seen, as in a compressed one. */
static bool is_unsigned(const char *path)
{
	int fd PM_CLOSE = strcmp(basename(path), "perfmark.ko") ? -1 :
			  open(path, O_RDONLY | O_CLOEXEC);
	off_t start = lseek(fd, -(off_t)strlen(SIGNATURE_END), SEEK_END);
	char end[sizeof(SIGNATURE_END)] = "";

	return start >= 0 && !pm_read_at(fd, end, strlen(SIGNATURE_END), start) &&
	       strcmp(end, SIGNATURE_END);
}

static enum cause why_not_loaded(const char *path)
{
	/* An EFI variable's value follows four bytes of attributes. */
	char variable[6] = "", enforced[4], lockdown[64];

	pmc_read_line(variable, sizeof(variable), SECURE_BOOT);
	pmc_read_line(enforced, sizeof(enforced), "/sys/module/module/parameters/sig_enforce");
	pmc_read_line(lockdown, sizeof(lockdown), "/sys/kernel/security/lockdown");
	if (variable[4] != 1 && enforced[0] != 'Y' && (!*lockdown || strstr(lockdown, "[none]")))
		return CAUSE_NOT_LOADED;
	if (is_unsigned(path))
		return CAUSE_UNSIGNED;
	return variable[4] == 1 ? CAUSE_SECURE_BOOT : CAUSE_LOCKDOWN;
}

enum cause diagnose_module(void)
{
	const char *path;

	if (is_loaded())
		return CAUSE_NONE;
	path = module_file();
	if (path)
		return why_not_loaded(path);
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

static int open_event(uint32_t type, uint64_t config, bool with_kernel, bool is_cpu_wide)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.sample_period = 1000000,
		.disabled = 1,
		.exclude_kernel = !with_kernel,
		.exclude_hv = 1,
		/* Apple's PMU refuses an event without it. */
		.exclude_guest = 1,
	};

	return pm_perf_open(&attr, is_cpu_wide ? -1 : 0, is_cpu_wide ? 0 : -1, -1);
}

static int try_event(uint32_t type, uint64_t config, bool with_kernel, bool is_cpu_wide)
{
	int fd = open_event(type, config, with_kernel, is_cpu_wide);

	return fd < 0 ? fd : close(fd);
}

int perf_try_clock(bool with_kernel, bool is_cpu_wide)
{
	return try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, with_kernel, is_cpu_wide);
}

int perf_try_cycles(void)
{
	return try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, false);
}

int perf_open_idle(void)
{
	return open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, false, false);
}

enum cause diagnose_transport(void)
{
	enum cause cause = diagnose_module();
	struct perfmark_query query;

	if (!cause && !query_module(&query) && !(query.features & PERFMARK_FEATURE_MAILBOX))
		return CAUSE_VERSIONS;
	return cause;
}

/* Ubuntu's is a script that runs the perf of the running kernel, if that is installed. */
enum cause diagnose_perf(void)
{
	char path[PATH_MAX];

	if (installed_perf_version())
		return CAUSE_NONE;
	return child_find("perf", path) ? CAUSE_PERF_STUB : CAUSE_NO_PERF;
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
