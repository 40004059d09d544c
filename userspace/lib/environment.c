// SPDX-License-Identifier: MIT
/*
 * Switches counted spans on before main(), for "perfmark stat" or for
 * PERFMARK_EVENTS. The latter asks for a report, so here the library does print.
 */
#include "counters/totals.h"
#include "counted_spans.h"
#include "device.h"
#include "output.h"

bool pmc_counting;

static struct pmc_plan plan;

static struct {
	/* NULL unless a report is due. */
	struct pmc_ledger *ledger;
	/* The process that read the environment. */
	pid_t pid;
} report;

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value && !pm_is_switched_off() ? value : NULL;
}

static void say(const char *subject, const char *text)
{
	dprintf(STDERR_FILENO, "perfmark: %s: %s\n", subject, text);
}

static void join_observer(union pm_handover_address address)
{
	size_t size;
	struct pmc_ledger_file *file =
		pm_handover_take(&PMC_LEDGER_HANDOVER, perfmark_is_in_plugin(), address, &size);
	int err = -EPROTONOSUPPORT;

	if (!file)
		return;
	/* Pages that are brought in ahead are not among the program's page faults. */
	madvise(file, PMC_LEDGER_OFFSET + 1, MADV_POPULATE_WRITE);
	if (file->plan.events.nr <= PERFMARK_MAX_EVENTS)
		err = pmc_spans_start(&file->plan, (void *)((char *)file + PMC_LEDGER_OFFSET),
				      size - PMC_LEDGER_OFFSET);
	if (err)
		file->head.error = err;
	pmc_counting = !err;
}

static int read_number(const char *name, uint64_t *value, struct pm_error *error)
{
	if (variable(name) && !pmc_parse_number(variable(name), 10, value))
		return pm_fail(error, -EINVAL, "%s is not a whole number", name);
	return 0;
}

static int count_alone(const char *list, struct pm_error *error)
{
	const char *path = variable("PERFMARK_OUTPUT");
	void *ledger;
	int err;

	plan.count = UINT64_MAX;
	err = pmc_events_parse(&plan.events, list, error) ?:
	      read_number("PERFMARK_SKIP", &plan.skip, error) ?:
	      read_number("PERFMARK_COUNT", &plan.count, error);
	if (!err && path)
		err = pmc_output_choose(path, error);
	if (err)
		return err;
	pmc_events_try(&plan.events);
	ledger = mmap(NULL, PMC_LEDGER_SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (ledger == MAP_FAILED || madvise(ledger, PMC_LEDGER_SIZE, MADV_WIPEONFORK) ||
	    pmc_spans_start(&plan, ledger, PMC_LEDGER_SIZE))
		return pm_out_of_memory(error);
	/* Merging its pages would unmap them for a moment, and so cause faults. */
	madvise(ledger, PMC_LEDGER_SIZE, MADV_NOHUGEPAGE);
	report.ledger = ledger;
	report.pid = getpid();
	pmc_counting = true;
	return 0;
}

/* Ahead of the device's constructor, and of the program's own, which may have spans. */
static __attribute__((constructor(101))) void read_environment(void)
{
	PM_KEEP_ERRNO;
	const char *list = variable("PERFMARK_EVENTS");
	union pm_handover_address address;
	bool is_observed = pm_handover_find(&PMC_LEDGER_HANDOVER, &address);
	struct pm_error error;

	if (!is_observed && !list)
		return;
	/* A plug-in may be loaded into a sandbox, of which only the device can tell. */
	perfmark_device_always_enter();
	perfmark_device_start();
	if (perfmark_forbids(UINT32_MAX))
		return;
	if (is_observed)
		join_observer(address);
	if (list && !pmc_counting && count_alone(list, &error))
		say("PERFMARK_EVENTS: nothing is counted", error.text);
}

static void say_what_is_missing(const struct pmc_totals *totals)
{
	struct pm_error words;

	for (unsigned int i = 0; i < plan.events.nr; i++)
		if (plan.events.event[i].error)
			dprintf(STDERR_FILENO, "perfmark: %s is not available: %s\n",
				plan.events.event[i].name, plan.events.event[i].reason);
	for (int why = 0; why < PMC_NR_LOSSES; why++)
		if (pmc_totals_loss(totals, why, &words))
			say("PERFMARK_EVENTS", words.text);
}

static void write_report(void)
{
	struct pmc_totals totals = { .events = &plan.events, .per_thread = true };
	struct pm_error error;

	/* A child of fork() that has run no span has nothing to say. */
	if (getpid() != report.pid && !report.ledger->used && !report.ledger->error)
		return;
	if (pmc_ledger_collect(report.ledger, PMC_LEDGER_SIZE, &totals))
		say("PERFMARK_EVENTS", "out of memory; some spans are left out");
	pmc_totals_end_run(&totals);
	if (!totals.nr_rows)
		say("PERFMARK_EVENTS", "no span was counted");
	else if (pmc_output_write(&totals, &error))
		say("PERFMARK_OUTPUT", error.text);
	say_what_is_missing(&totals);
	pmc_totals_free(&totals);
}

static __attribute__((destructor(101))) void finish(void)
{
	if (report.ledger && !perfmark_forbids(~PERFMARK_CALL_PERF))
		write_report();
	if (pmc_counting && perfmark_is_in_plugin() && pmc_spans_stop() && report.ledger) {
		pmc_counting = false;
		munmap(report.ledger, PMC_LEDGER_SIZE);
	}
}
