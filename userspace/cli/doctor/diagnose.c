// SPDX-License-Identifier: MIT
/* Finding the causes that cause.c words. It needs no privilege, and changes nothing. */
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/proc.h"
#include "cli/run/perf.h"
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

enum cause diagnose_transport(void)
{
	enum cause cause = diagnose_module();
	struct perfmark_query query;

	if (!cause && !query_module(&query) && !(query.features & PERFMARK_FEATURE_WAKE))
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
