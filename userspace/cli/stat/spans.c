// SPDX-License-Identifier: MIT
/* The command's own spans, which libperfmark counts into a ledger of ours. */
#include "stat.h"

static struct pm_handover handover;

static const struct pmc_ledger *ledger(void)
{
	return (const void *)((const char *)handover.memory + PMC_LEDGER_OFFSET);
}

static int prepare(struct stat_job *job)
{
	int err;

	if (job->nr_targets || job->no_spans)
		return 0;
	err = pm_handover_offer(&handover, &PMC_LEDGER_HANDOVER);
	if (err)
		return cli_error("cannot make room for the spans' counts: %s; --no-spans does without",
				 strerror(-err));
	((struct pmc_ledger_file *)handover.memory)->plan = job->plan;
	return 0;
}

void stat_spans_cost(unsigned int nr_events, uint64_t *costs)
{
	if (handover.memory)
		pmc_ledger_cost(ledger(), handover.size - PMC_LEDGER_OFFSET, nr_events, costs);
}

static int collect(struct stat_job *job)
{
	const char *failure = pm_handover_failure(&handover);

	if (!handover.memory)
		return 0;
	if (failure) {
		cli_error("a process's spans were not counted: %s", failure);
		job->incomplete = true;
	}
	if (pmc_ledger_collect(ledger(), handover.size - PMC_LEDGER_OFFSET, &job->totals))
		return cli_error("out of memory");
	return 0;
}

static void release(void)
{
	pm_handover_close(&handover);
}

const struct stat_source stat_spans = {
	.prepare = prepare,
	.collect = collect,
	.release = release,
};
