/* SPDX-License-Identifier: MIT */
/*
 * The table of counts by span, over threads and runs, and its printing. It does
 * not care where the numbers come from.
 */
#ifndef PERFMARK_COUNTERS_TOTALS_H
#define PERFMARK_COUNTERS_TOTALS_H

#include "base/out.h"
#include "ledger.h"

/* What one thread counted in some calls of one span. */
struct pmc_sample {
	/* Any bytes; NULL for the whole command. */
	const char *span;
	size_t span_size;
	/* 0 if it is no one thread's. */
	pid_t pid;
	pid_t tid;
	/* Tells apart the threads that had those ids one after another. */
	uint32_t serial;
	char comm[16];
	uint64_t calls;
	/* Calls that began and never ended. They are in no count. */
	uint64_t unfinished;
	/* By event. Without ->self it is ->total; without ->total there was no call. */
	const struct pmc_reading *total;
	const struct pmc_reading *self;
};

/* One event of one span. */
struct pmc_cell {
	/* Of this run. */
	struct pmc_reading total, self;
	/* Of the runs that have ended. */
	struct pmc_reading times;
	uint64_t runs;
	double mean, squares, min, max, self_sum;
};

struct pmc_total {
	/* Its ->calls and ->unfinished are sums over all runs. */
	struct pmc_sample of;
	struct pmc_cell cells[];
};

/* Set the first four fields and zero the rest. */
struct pmc_totals {
	const struct pmc_events *events;
	bool per_thread;
	/* If not NULL, it chooses among the spans of a ledger. */
	bool (*is_wanted)(const char *span, size_t size);
	/* For JSON and CSV: where the whole command's count starts, or NULL. */
	const char *from;

	/* In the order of their first samples. */
	struct pmc_total **rows;
	size_t nr_rows;
	size_t capacity;
	void *tree;
	uint64_t runs;
	uint64_t lost[PMC_NR_LOSSES];
	int thread_error;
};

/* Copies @sample. Returns 0 or -ENOMEM. */
int pmc_totals_add(struct pmc_totals *totals, const struct pmc_sample *sample);
/* A span that this run lacks counts 0 in it. */
void pmc_totals_end_run(struct pmc_totals *totals);
void pmc_totals_free(struct pmc_totals *totals);

/* A cell as it is shown. The numbers are means over the runs, and NAN if there are none. */
struct pmc_line {
	const struct pmc_sample *of;
	const struct pmc_event *event;
	enum perfmark_count_status status;
	const char *reason;
	double calls, unfinished, value, self, mean, stddev, min, max, running_pct;
};

struct pmc_line pmc_totals_line(const struct pmc_totals *totals, size_t row, unsigned int event);

/* Words the spans that were lost to @why. False if there are none. */
bool pmc_totals_loss(const struct pmc_totals *totals, enum pmc_loss why, struct pm_error *words);

void pmc_print_table(struct out *out, const struct pmc_totals *totals);
/* As JSON Lines or as CSV. */
void pmc_print_fields(struct out *out, const struct pmc_totals *totals, bool is_csv);

/* For those two. */
extern const char *const pmc_status_names[];

#define PMC_NUMBER_SIZE 32

/* With up to three decimals, and a point in any locale. */
const char *pmc_format_number(char text[PMC_NUMBER_SIZE], double value);

#endif
