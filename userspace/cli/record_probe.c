// SPDX-License-Identifier: MIT
/* What this user may record on this machine, found by trying rather than from settings. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cause.h"
#include "cli.h"
#include "record_plan.h"
#include "spelling.h"

#define MAX_RING_MB 8
#define MAX_ALL_RINGS_MB 256

int record_try_event(uint32_t type, uint64_t config, bool with_kernel, bool is_cpu_wide)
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
	long fd = syscall(SYS_perf_event_open, &attr, is_cpu_wide ? -1 : 0, is_cpu_wide ? 0 : -1,
			  -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno;
	close((int)fd);
	return 0;
}

static int try_clock(bool with_kernel, bool is_cpu_wide)
{
	return record_try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
				with_kernel, is_cpu_wide);
}

static bool may_lock_any_memory(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, data) && data[0].effective & 1U << CAP_IPC_LOCK;
}

/* perf_event_mlock_kb is left out, since the user's other recordings may have used it up. */
unsigned int record_largest_ring_mb(bool may_see_kernel)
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

/* A perf that has capabilities of its own may succeed where we cannot, so it gets its try. */
static void warn_of_limits(const struct record_request *request)
{
	enum cause cause = diagnose_perf_events();

	cause_warn(diagnose_device());
	if (cause)
		cause_warn(cause);
	else if (record_is_cpu_wide(request) && try_clock(false, true) == EACCES)
		cli_warn("recording whole CPUs or a cgroup needs root, CAP_PERFMON or kernel.perf_event_paranoid=0");
}

int record_probe(const struct record_request *request, struct record_machine *machine)
{
	*machine = (struct record_machine){
		.perf_version = installed_perf_version(),
		.has_module = !diagnose_module(),
		.has_cycles = !record_try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false,
						false),
		.may_see_kernel = !try_clock(true, false),
		.has_sched_tracepoints =
			!access("/sys/kernel/tracing/events/sched/sched_waking/id", R_OK),
	};
	machine->ring_mb = record_largest_ring_mb(machine->may_see_kernel);
	if (!machine->perf_version)
		return cli_error("%s", cause_advice(CAUSE_NO_PERF));
	if (!machine->has_module && !request->sleeps)
		return cli_error("%s", cause_advice(diagnose_module()));
	if (!machine->has_module)
		cli_warn("the module is not loaded: no marks, and sleeps come from context switches alone");
	warn_of_limits(request);
	return 0;
}
