// SPDX-License-Identifier: MIT
#include <sys/prctl.h>

#include "totals.h"

static size_t row_size(unsigned int nr_events, size_t name_size)
{
	return (pmc_row_name_offset(nr_events) + name_size + PMC_ROW_ALIGN - 1) & -PMC_ROW_ALIGN;
}

struct pmc_row *pmc_ledger_add(struct pmc_ledger *ledger, size_t size, unsigned int nr_events,
			       const char *name, size_t name_size)
{
	uint32_t needed = row_size(nr_events, name_size), used = ledger->used;
	struct pmc_row *row;

	do {
		if (sizeof(*ledger) + (uint64_t)used + needed > size)
			return NULL;
	} while (!atomic_compare_exchange_weak(&ledger->used, &used, used + needed));

	row = (struct pmc_row *)(ledger->rows + used);
	row->size = needed;
	atomic_signal_fence(memory_order_seq_cst);
	row->pid = getpid();
	row->tid = gettid();
	prctl(PR_GET_NAME, row->comm);
	row->name_size = name_size;
	/* It is zero already, but its pages must not first be touched inside a span. */
	memset(row->readings, 0, 2 * nr_events * sizeof(row->readings[0]));
	memcpy((char *)row + pmc_row_name_offset(nr_events), name, name_size);
	return row;
}

static int collect_row(const struct pmc_row *row, size_t size, struct pmc_totals *totals)
{
	unsigned int nr_events = totals->events->nr;
	uint64_t calls = row->calls, begun = row->begun;
	struct pmc_sample sample = {
		.span = (const char *)row + pmc_row_name_offset(nr_events),
		.span_size = row->name_size,
		.pid = row->pid,
		.tid = row->tid,
		.serial = row->serial,
		.calls = calls,
		.unfinished = begun > calls ? begun - calls : 0,
		.total = row->readings,
		.self = row->readings + nr_events,
	};

	if (!sample.serial || sample.span_size > PMC_MAX_NAME ||
	    row_size(nr_events, sample.span_size) != size ||
	    (totals->is_wanted && !totals->is_wanted(sample.span, sample.span_size)))
		return 0;
	memcpy(sample.comm, row->comm, sizeof(sample.comm) - 1);
	return pmc_totals_add(totals, &sample);
}

/* The row at or after *@at, which it steps over, and its @step; or NULL at the end. */
static const struct pmc_row *next_row(const struct pmc_ledger *ledger, size_t size, size_t *at,
				      size_t *step)
{
	size_t used = pm_min(ledger->used, size - sizeof(*ledger));

	/* A process that died while adding a row has left zeros. */
	for (; *at + sizeof(struct pmc_row) <= used; *at += PMC_ROW_ALIGN) {
		const struct pmc_row *row = (const struct pmc_row *)(ledger->rows + *at);

		*step = row->size;
		if (*step && !(*step % PMC_ROW_ALIGN) && *step <= used - *at) {
			*at += *step;
			return row;
		}
	}
	return NULL;
}

int pmc_ledger_collect(const struct pmc_ledger *ledger, size_t size, struct pmc_totals *totals)
{
	const struct pmc_row *row;
	size_t at = 0, step;
	int err = 0;

	for (int i = 0; i < PMC_NR_LOSSES; i++)
		totals->lost[i] += ledger->lost[i];
	totals->thread_error = ledger->error ?: totals->thread_error;
	while (!err && (row = next_row(ledger, size, &at, &step)))
		err = collect_row(row, step, totals);
	return err;
}

void pmc_ledger_cost(const struct pmc_ledger *ledger, size_t size, unsigned int nr_events,
		     uint64_t *costs)
{
	const struct pmc_row *row;
	size_t at = 0, step;

	memset(costs, 0, nr_events * sizeof(*costs));
	while ((row = next_row(ledger, size, &at, &step))) {
		if (row->open != PMC_ROW_IS_COST || step != row_size(nr_events, 0))
			continue;
		for (unsigned int i = 0; i < nr_events; i++)
			costs[i] += pmc_reading_scaled(&row->readings[i]);
	}
}
