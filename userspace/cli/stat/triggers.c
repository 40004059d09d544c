// SPDX-License-Identifier: MIT
/* The windows that triggers open, which the keeper counts. */
#include "cli/trigger/trigger.h"
#include "stat.h"

static int join(void)
{
	return trigger_join(trigger_door());
}

static int prepare(struct stat_job *job)
{
	if (!trigger_plan.list.nr)
		return 0;
	child_before_exec = job->nr_targets ? NULL : join;
	return trigger_start();
}

static int attach(struct stat_job *job)
{
	int status = 0;

	for (size_t i = 0; trigger_plan.list.nr && !status && i < job->nr_targets; i++)
		status = trigger_attach(job->targets[i].id, job->targets[i].is_process);
	return status;
}

static int collect(struct stat_job *job)
{
	int status;

	if (!trigger_plan.list.nr)
		return 0;
	/* --span chooses among the program's own spans. */
	job->totals.only = NULL;
	status = trigger_finish(&job->totals, &job->incomplete);
	job->totals.only = job->spans.at;
	return status;
}

const struct stat_source stat_triggers = {
	.prepare = prepare,
	.attach = attach,
	.collect = collect,
	.release = trigger_cancel,
};
