// SPDX-License-Identifier: MIT
/* What this user may record on this machine, found by trying rather than from settings. */
#include <sys/xattr.h>

#include "base/proc.h"
#include "cli/doctor/cause.h"
#include "cli/run/perf.h"
#include "cli/ui/cli.h"
#include "plan.h"

#define FIRST_PERF_WITH_PING PERF_VERSION(5, 12)
/* More than any machine would lock. */
#define MAX_RING_KB (1U << 30)
/* A recorder that stays on should be small, and writes to no disk that could hold it up. */
#define FLIGHT_RING_KB 2048

/* A perf that has capabilities of its own may succeed where we cannot, so it gets its try. */
static void warn_of_limits(const struct record_request *request)
{
	enum cause cause = diagnose_perf_events();

	if (!request->no_module)
		cause_warn(diagnose_device());
	for (const char *at = request->pids; at;)
		cause_warn_of_program(record_next_id(&at));
	if (cause)
		cause_warn(cause);
	else if (record_is_cpu_wide(request) && perf_try_clock(false, true) == -EACCES)
		cli_warn("recording whole CPUs or a cgroup needs root, CAP_PERFMON or kernel.perf_event_paranoid=0");
}

static unsigned int count_rings(const struct record_request *request)
{
	const char *tids = record_value(request, 't', "--tid");
	unsigned int count = 0;

	if (!record_passes(request, 0, "--per-thread") || record_is_cpu_wide(request))
		return sysconf(_SC_NPROCESSORS_ONLN);
	for (; tids; count++)
		record_next_id(&tids);
	for (const char *at = request->pids; at;) {
		struct pm_tids threads;

		pm_proc_tids(&threads, record_next_id(&at));
		free(threads.tids);
		/* Some more may be born before perf looks. */
		count += threads.nr + threads.nr / 8;
	}
	return count ?: 1;
}

/* perf rounds a size up to a power of two. */
static unsigned int asked_ring_kb(const struct record_request *request)
{
	uint64_t asked = record_asked_ring_kb(request) ?: record_is_flight(request) ? FLIGHT_RING_KB : 0;
	unsigned int kb = !!asked;

	while (kb < pm_min(asked, MAX_RING_KB))
		kb *= 2;
	return kb;
}

/* A perf that has capabilities of its own is not held to our limits. */
static enum cause why_no_perf(const struct record_machine *machine)
{
	char path[PATH_MAX];

	if (!machine->perf_version)
		return diagnose_perf();
	if (child_find("perf", path) && getxattr(path, "security.capability", NULL, 0) > 0)
		return CAUSE_NONE;
	return diagnose_perf_events();
}

static void tell_what_is_missing(const struct record_request *request, enum cause no_module,
				 enum cause no_perf)
{
	if (no_perf)
		cli_note("marks only, without stacks%s: %s; for those:  %s",
			 request->sleeps ? " or sleeps" : "", causes[no_perf].problem,
			 cause_mend(no_perf));
	else if (!request->no_module)
		cli_note("without the module, so no %smarks from /dev/perfmark; for those:  %s",
			 request->sleeps ? "stacks of sleeps and no " : "", cause_mend(no_module));
}

/* The module is of no use without perf, and the arena takes over then too. */
static int choose_transport(const struct record_request *request, struct record_machine *machine)
{
	enum cause no_module = diagnose_transport(), no_perf = why_no_perf(machine);
	const char *need = record_needs_module(request);

	machine->has_arena = !need && (request->no_module || no_module || no_perf);
	machine->has_module = !machine->has_arena && !request->no_module && !no_module;
	machine->has_perf = !machine->has_arena || !no_perf;
	if (machine->has_arena) {
		tell_what_is_missing(request, no_module, no_perf);
		return 0;
	}
	if (!machine->perf_version)
		return cli_error("%s", cause_advice(no_perf));
	if (machine->has_module)
		return 0;
	if (!request->sleeps || request->direct || record_is_flight(request) ||
	    (request->no_module && request->has_triggers))
		return cause_needs_module(need, no_module);
	cli_warn("no marks, and sleeps come from context switches alone: %s",
		 no_module ? cause_advice(no_module) : "--no-module is given");
	return 0;
}

int record_probe(const struct record_request *request, struct record_machine *machine)
{
	int status;

	*machine = (struct record_machine){
		.perf_version = installed_perf_version(),
		.has_cycles = !perf_try_cycles(),
		.has_sve = !access("/proc/sys/abi/sve_default_vector_length", F_OK),
		.may_see_kernel = !perf_try_clock(true, false),
		.has_sched_tracepoints =
			!access("/sys/kernel/tracing/events/sched/sched_waking/id", R_OK),
		.nr_rings = count_rings(request),
	};
	machine->ring_kb = perf_largest_ring_kb(machine->nr_rings, asked_ring_kb(request));
	status = choose_transport(request, machine);
	if (status || !machine->has_perf)
		return status;
	if (machine->perf_version < FIRST_PERF_WITH_PING)
		return cli_error("this perf is older than 5.12, and cannot say when it records; install a newer one");
	if (!strcmp(request->call_graph, "lbr") && !machine->has_cycles)
		return cli_error("--call-graph lbr needs a PMU, and this machine has none; use fp or dwarf");
	warn_of_limits(request);
	return 0;
}
