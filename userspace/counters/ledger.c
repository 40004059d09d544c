// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "ledger.h"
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
		.calls = calls,
		.unfinished = begun > calls ? begun - calls : 0,
		.total = row->readings,
		.self = row->readings + nr_events,
	};

	if (!row->ready || sample.span_size > PMC_MAX_NAME ||
	    row_size(nr_events, sample.span_size) != size)
		return 0;
	memcpy(sample.comm, row->comm, sizeof(sample.comm) - 1);
	return pmc_totals_add(totals, &sample);
}

int pmc_ledger_collect(const struct pmc_ledger *ledger, size_t size, struct pmc_totals *totals)
{
	size_t used = ledger->used, room = size - sizeof(*ledger), step;
	int err = 0;

	for (int i = 0; i < PMC_NR_LOSSES; i++)
		totals->lost[i] += ledger->lost[i];
	totals->thread_error = ledger->error ?: totals->thread_error;
	if (used > room)
		used = room;
	for (size_t at = 0; !err && at + sizeof(struct pmc_row) <= used; at += step) {
		const struct pmc_row *row = (const struct pmc_row *)(ledger->rows + at);

		step = row->size;
		/* A process that died while adding a row has left zeros. */
		if (!step || step % PMC_ROW_ALIGN || step > used - at)
			step = PMC_ROW_ALIGN;
		else
			err = collect_row(row, step, totals);
	}
	return err;
}
