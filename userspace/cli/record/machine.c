// SPDX-License-Identifier: MIT
/* What this user may record on this machine, found by trying rather than from settings. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/doctor/cause.h"
#include "cli/run/spelling.h"
#include "cli/ui/cli.h"
#include "plan.h"

/* A perf that has capabilities of its own may succeed where we cannot, so it gets its try. */
static void warn_of_limits(const struct record_request *request)
{
	enum cause cause = diagnose_perf_events();

	cause_warn(diagnose_device());
	if (cause)
		cause_warn(cause);
	else if (record_is_cpu_wide(request) && perf_try_clock(false, true) == -EACCES)
		cli_warn("recording whole CPUs or a cgroup needs root, CAP_PERFMON or kernel.perf_event_paranoid=0");
}

int record_probe(const struct record_request *request, struct record_machine *machine)
{
	enum cause no_module = diagnose_module();

	*machine = (struct record_machine){
		.perf_version = installed_perf_version(),
		.has_module = !no_module,
		.has_cycles = !perf_try_cycles(),
		.may_see_kernel = !perf_try_clock(true, false),
		.has_sched_tracepoints =
			!access("/sys/kernel/tracing/events/sched/sched_waking/id", R_OK),
	};
	machine->ring_mb = perf_largest_ring_mb(machine->may_see_kernel);
	if (!machine->perf_version)
		return cli_error("%s", cause_advice(CAUSE_NO_PERF));
	if (!machine->has_module && !request->sleeps)
		return cli_error("%s", cause_advice(no_module));
	if (!machine->has_module)
		cli_warn("no marks, and sleeps come from context switches alone: %s",
			 cause_advice(no_module));
	warn_of_limits(request);
	return 0;
}
