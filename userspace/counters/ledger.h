/* SPDX-License-Identifier: MIT */
/*
 * The ledger holds what counted spans have counted: a row per thread and name.
 * Under "perfmark stat" it lies in a file that the command's processes map, so
 * neither side ever waits for the other, and either may die at any time.
 *
 * The layout is the same for 32 and 64 bits. All zero is an empty ledger.
 */
#ifndef PERFMARK_COUNTERS_LEDGER_H
#define PERFMARK_COUNTERS_LEDGER_H

#include <stdatomic.h>

#include "base/handover.h"
#include "set.h"

#define PMC_LEDGER_SIZE		(256U << 20)
#define PMC_ROW_ALIGN		64
#define PMC_MAX_DEPTH		256
#define PMC_MAX_NAME		32768

/* What to count: of each name on each thread, ->count calls after the first ->skip. */
struct pmc_plan {
	uint64_t skip;
	uint64_t count;
	struct pmc_events events;
	/* Each span's counts go into marks, as its arguments, and the ledger gets no rows. */
	uint64_t is_recorded;
};

/* Why a span was not counted. */
enum pmc_loss {
	PMC_LOST_THREAD,
	PMC_LOST_DEEP,
	PMC_LOST_FULL,
	PMC_LOST_SIGNAL,
	PMC_NR_LOSSES,
};

struct pmc_ledger {
	_Atomic uint32_t used;
	/* The cause of the last PMC_LOST_THREAD. */
	_Atomic int32_t error;
	uint64_t lost[PMC_NR_LOSSES];
	_Atomic uint32_t nr_threads;
	uint32_t reserved[5];
	char rows[];
};

/* Only its thread writes to a row. */
struct pmc_row {
	uint32_t size;
	/* Tells its thread from others with the same ids. 0 keeps the row out of the totals. */
	_Atomic uint32_t serial;
	int32_t pid;
	int32_t tid;
	char comm[16];
	/* All calls, then of the chosen ones those that began and those that ended. */
	uint64_t seen;
	uint64_t begun;
	uint64_t calls;
	uint32_t name_size;
	/* The chosen calls that are open: more than one in a recursion. */
	uint32_t open;
	/* The thread's next row with this hash, as an address of its own. */
	uint64_t next;
	/* The totals by event, the same without the spans inside, and then the name. */
	struct pmc_reading readings[];
};

/* As ->open: the row has no span, but what counting its thread's spans has cost. */
#define PMC_ROW_IS_COST UINT32_MAX

/* The start of the observer's file. */
struct pmc_ledger_file {
	struct pm_handover_head head;
	struct pmc_plan plan;
};

#define PMC_LEDGER_OFFSET (64U << 10)
_Static_assert(sizeof(struct pmc_ledger_file) <= PMC_LEDGER_OFFSET, "the ledger comes after it");

#define PMC_LEDGER_HANDOVER ((struct pm_handover_kind){	\
	.name = "perfmark-ledger",			\
	.variable = "PERFMARK_LEDGER",			\
	.version = 1,					\
	.least_size = 2 * PMC_LEDGER_OFFSET,		\
	.most_size = PMC_LEDGER_SIZE,			\
})

static inline size_t pmc_row_name_offset(unsigned int nr_events)
{
	return sizeof(struct pmc_row) + 2 * nr_events * sizeof(struct pmc_reading);
}

/* A new row for the calling thread, with no ->serial yet; NULL if @size bytes of ledger are full. */
struct pmc_row *pmc_ledger_add(struct pmc_ledger *ledger, size_t size, unsigned int nr_events,
			       const char *name, size_t name_size);

struct pmc_totals;

/* Adds the rows and the losses to @totals. It trusts nothing in @ledger. */
int pmc_ledger_collect(const struct pmc_ledger *ledger, size_t size, struct pmc_totals *totals);
/* What counting the spans has cost so far, by event. */
void pmc_ledger_cost(const struct pmc_ledger *ledger, size_t size, unsigned int nr_events,
		     uint64_t *costs);

#endif
