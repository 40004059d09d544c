// SPDX-License-Identifier: MIT
/* The windows that triggers open, which the keeper counts. */
#include "stat.h"

static struct trigger_session session = { .tell = cli_note };

static int join(void)
{
	struct pm_error error;

	return trigger_join(session.plan, session.requests, &error) ? cli_error("%s", error.text) : 0;
}

static int prepare(struct stat_job *job)
{
	struct pm_error error;

	if (!job->triggers.list.nr)
		return 0;
	child_before_exec = job->nr_targets ? NULL : join;
	session.plan = &job->triggers;
	return trigger_start(&session, &error) ? cli_error("%s", error.text) : 0;
}

static int attach(struct stat_job *job)
{
	struct pm_error error;

	for (size_t i = 0; session.keeper && i < job->nr_targets; i++)
		if (trigger_attach(&session, job->targets[i].id, job->targets[i].is_process, &error))
			return cli_error("%s", error.text);
	return 0;
}

static int collect(struct stat_job *job)
{
	struct pm_error error;

	if (session.keeper && trigger_finish(&session, &job->totals, &job->incomplete, &error))
		return cli_error("%s", error.text);
	return 0;
}

static void release(void)
{
	trigger_cancel(&session);
}

const struct stat_source stat_triggers = {
	.prepare = prepare,
	.attach = attach,
	.collect = collect,
	.release = release,
};
