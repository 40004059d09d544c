/* SPDX-License-Identifier: MIT */
/* Counted spans: what perfmark_begin() and perfmark_end() do besides marking. */
#ifndef PERFMARK_COUNTERS_SPANS_H
#define PERFMARK_COUNTERS_SPANS_H

#include "counters/ledger.h"

/* From now on spans are counted into @size bytes of @ledger. Once, before any span. */
int pmc_spans_start(const struct pmc_plan *plan, struct pmc_ledger *ledger, size_t size);

/*
 * The library is going, perhaps because of exit(), during which other threads go on. So it
 * frees only what the calling thread has. Returns true if the ledger may be unmapped too.
 */
bool pmc_spans_stop(void);

/* Has pmc_spans_start() been called? The environment decides, before main(). */
extern bool pmc_counting __attribute__((visibility("hidden")));

struct pmc_thread;

/*
 * A begin or an end is two calls, between which the thread's counters stand
 * still if @did_work says that there was something to leave out. The first
 * returns NULL if there is to be no second. All are safe in a signal handler.
 * @calibrate makes a few spans, by which a new thread learns what one costs.
 */
struct pmc_thread *pmc_span_before_begin(void (*calibrate)(void));
void pmc_span_begin(struct pmc_thread *thread, const char *name, size_t size, uint32_t id,
		    bool did_work);
struct pmc_thread *pmc_span_before_end(void);
void pmc_span_end(struct pmc_thread *thread, bool did_work);

/* Between the two calls of an end, for "perfmark record --counters". @id is the ending span's. */
void pmc_span_mark_counts(struct pmc_thread *thread, uint32_t id,
			  int (*mark)(const char *key, size_t size, int64_t value));

/* These spans are our own, to measure what a span costs; they make no marks. */
bool pmc_span_is_calibration(const struct pmc_thread *thread);

#endif
