// SPDX-License-Identifier: MIT
/* The windows that triggers open, which the keeper counts. */
#include "stat.h"

static struct trigger_session session = { .tell = cli_note };

static int prepare(struct stat_job *job)
{
	session.plan = &job->triggers;
	return job->triggers.list.nr ? trigger_begin(&session) : 0;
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
