// SPDX-License-Identifier: MIT
#include "analysis/spans.h"
#include "counters.h"
#include "counters/totals.h"

static struct pmc_plan plan = { .is_recorded = true };
static struct pm_handover ledger;

void counters_take_option(const struct cli_option *option, const char *list)
{
	struct pm_error error;

	if (pmc_events_parse(&plan.events, list, &error))
		cli_usage_error("%s", error.text);
	if (plan.events.nr > PM_SPAN_MAX_COUNTERS)
		cli_usage_error("--%s takes at most %d events", option->name, PM_SPAN_MAX_COUNTERS);
}

int counters_offer(void)
{
	int err;

	if (!plan.events.nr)
		return 0;
	pmc_events_try(&plan.events);
	for (unsigned int i = 0; i < plan.events.nr; i++)
		if (plan.events.event[i].error)
			return cli_error("cannot count %s: %s", plan.events.event[i].name,
					 plan.events.event[i].reason);
	err = pm_handover_offer(&ledger, &PMC_LEDGER_HANDOVER);
	if (err)
		return cli_error("cannot hand the counters to the command: %s", strerror(-err));
	((struct pmc_ledger_file *)ledger.memory)->plan = plan;
	return 0;
}

int counters_finish(void)
{
	struct pmc_totals totals = { .events = &plan.events };
	const char *failure = pm_handover_failure(&ledger);
	struct pm_error words;

	if (!ledger.memory)
		return 0;
	pmc_ledger_collect((void *)((char *)ledger.memory + PMC_LEDGER_OFFSET),
			   ledger.size - PMC_LEDGER_OFFSET, &totals);
	for (int why = 0; why < PMC_NR_LOSSES; why++)
		if (pmc_totals_loss(&totals, why, &words))
			cli_warn("%s", words.text);
	if (totals.nr_rows)
		failure = "its libperfmark is too old";
	pmc_totals_free(&totals);
	return failure ? cli_error("a process's spans were not counted: %s", failure) : 0;
}
