// SPDX-License-Identifier: MIT
#include "cli/doctor/cause.h"
#include "cli/ui/cli.h"
#include "stat.h"

static enum cause cause_of(const struct stat_job *job, const struct pmc_event *event)
{
	enum cause cause;

	if (!event->error)
		return CAUSE_NONE;
	cause = diagnose_perf_events();
	if (cause || event->error == -EACCES)
		return cause;
	if (!strncmp(event->name, "perfmark/", strlen("perfmark/")))
		return diagnose_module();
	/* Nobody asked for the default ones. */
	return event->flags & PMC_CORE && job->events_required ? diagnose_pmu() : CAUSE_NONE;
}

void stat_advise(const struct stat_job *job)
{
	enum cause cause = CAUSE_NONE;

	for (unsigned int i = 0; !cause && i < job->plan.events.nr; i++)
		cause = cause_of(job, &job->plan.events.event[i]);
	if (cause)
		cli_note("%s", cause_advice(cause));
}
