// SPDX-License-Identifier: MIT
#include <math.h>
#include <search.h>

#include "totals.h"

static int compare_samples(const void *left, const void *right)
{
	const struct pmc_sample *a = left, *b = right;

	return PM_COMPARE(a->tid, b->tid) ?: PM_COMPARE(a->pid, b->pid) ?:
	       PM_COMPARE(a->serial, b->serial) ?:
	       PM_COMPARE(!a->span, !b->span) ?: PM_COMPARE(a->span_size, b->span_size) ?:
	       (a->span && b->span ? memcmp(a->span, b->span, a->span_size) : 0);
}

static struct pmc_total *get_row(struct pmc_totals *totals, const struct pmc_sample *key)
{
	size_t size = sizeof(struct pmc_total) + totals->events->nr * sizeof(struct pmc_cell);
	struct pmc_total **found = tfind(key, &totals->tree, compare_samples), *row;

	if (found)
		return *found;
	row = calloc(1, size + key->span_size + 1);
	if (!row)
		return NULL;
	row->of = *key;
	if (key->span)
		row->of.span = memcpy((char *)row + size, key->span, key->span_size);
	for (unsigned int i = 0; i < totals->events->nr; i++)
		row->cells[i].runs = totals->runs;
	if (!tsearch(row, &totals->tree, compare_samples)) {
		free(row);
		return NULL;
	}
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers */
	return pm_append(totals->rows, totals->nr_rows, totals->capacity, row) ? NULL : row;
}

int pmc_totals_add(struct pmc_totals *totals, const struct pmc_sample *sample)
{
	struct pmc_sample key = { .span = sample->span, .span_size = sample->span_size };
	struct pmc_total *row;

	if (totals->per_thread) {
		key.pid = sample->pid;
		key.tid = sample->tid;
		key.serial = sample->serial;
		memcpy(key.comm, sample->comm, sizeof(key.comm));
	}
	row = get_row(totals, &key);
	if (!row)
		return -ENOMEM;
	row->of.calls += sample->calls;
	row->of.unfinished += sample->unfinished;
	for (unsigned int i = 0; sample->total && i < totals->events->nr; i++) {
		pmc_reading_add(&row->cells[i].total, &sample->total[i]);
		pmc_reading_add(&row->cells[i].self, &(sample->self ?: sample->total)[i]);
	}
	return 0;
}

/* Welford's method, which keeps a small spread among large counts. */
static void add_run(struct pmc_cell *cell)
{
	double value = (double)pmc_reading_scaled(&cell->total), step = value - cell->mean;

	if (!cell->runs || value < cell->min)
		cell->min = value;
	if (value > cell->max)
		cell->max = value;
	cell->runs++;
	cell->mean += step / (double)cell->runs;
	cell->squares += step * (value - cell->mean);
	cell->self_sum += (double)pmc_reading_scaled(&cell->self);
}

void pmc_totals_end_run(struct pmc_totals *totals)
{
	for (size_t row = 0; row < totals->nr_rows; row++) {
		for (unsigned int i = 0; i < totals->events->nr; i++) {
			struct pmc_cell *cell = &totals->rows[row]->cells[i];

			if (pmc_reading_status(&cell->total) != PERFMARK_NOT_COUNTED)
				add_run(cell);
			pmc_reading_add(&cell->times, &cell->total);
			cell->total = (struct pmc_reading){ 0 };
			cell->self = cell->total;
		}
	}
	totals->runs++;
}

void pmc_totals_free(struct pmc_totals *totals)
{
	tdestroy(totals->tree, free);
	free(totals->rows);
}

/* By Newton's method, since libperfmark does without libm. */
static double square_root(double square)
{
	double root = square + 1;

	if (square <= 0)
		return 0;
	for (;;) {
		double better = (root + square / root) / 2;

		if (better >= root)
			return root;
		root = better;
	}
}

static void find_status(struct pmc_line *line, const struct pmc_cell *cell)
{
	line->status = PERFMARK_NOT_COUNTED;
	if (line->event->error) {
		line->status = PERFMARK_NOT_AVAILABLE;
		line->reason = line->event->reason;
	} else if (!line->of->calls) {
		line->reason = !line->of->span ? "it was never started" :
			       line->of->unfinished ? "the span never ended" : "the span never ran";
	} else if (pmc_reading_status(&cell->times) == PERFMARK_NOT_COUNTED) {
		line->reason = PMC_NO_TURN;
		line->running_pct = 0;
	} else {
		line->status = pmc_reading_status(&cell->times);
	}
}

struct pmc_line pmc_totals_line(const struct pmc_totals *totals, size_t row, unsigned int event)
{
	const struct pmc_cell *cell = &totals->rows[row]->cells[event];
	const struct pmc_sample *of = &totals->rows[row]->of;
	struct pmc_line line = {
		.of = of,
		.event = &totals->events->event[event],
		.calls = (double)of->calls / (double)totals->runs,
		.unfinished = (double)of->unfinished / (double)totals->runs,
		.value = NAN, .self = NAN, .mean = NAN, .stddev = NAN, .min = NAN, .max = NAN,
		.running_pct = NAN,
	};

	find_status(&line, cell);
	if (line.reason)
		return line;
	line.value = cell->mean;
	line.mean = line.value / line.calls;
	if (of->span)
		line.self = cell->self_sum / (double)cell->runs;
	if (cell->runs > 1) {
		line.stddev = square_root(cell->squares / (double)(cell->runs - 1));
		line.min = cell->min;
		line.max = cell->max;
	}
	line.running_pct = line.status == PERFMARK_COUNTED ? 100 :
			   100 * (double)cell->times.running / (double)cell->times.enabled;
	return line;
}

bool pmc_totals_loss(const struct pmc_totals *totals, enum pmc_loss why, struct pm_error *words)
{
	static const char *const causes[] = {
		[PMC_LOST_THREAD] = "their threads got no counters: ",
		[PMC_LOST_DEEP] = "they were nested more than 256 deep",
		[PMC_LOST_FULL] = "there was no room for more names and threads",
		[PMC_LOST_SIGNAL] =
			"they were in signal handlers that interrupted a begin or an end",
	};
	const char *detail = "";

	if (why == PMC_LOST_THREAD)
		detail = totals->thread_error == -EMFILE ?
			 "each event on each thread takes a file descriptor; raise 'ulimit -n'" :
			 strerror(abs(totals->thread_error % 4096));
	pm_error_set(words, "%" PRIu64 " spans were not counted, because %s%s", totals->lost[why],
		     causes[why], detail);
	return totals->lost[why];
}
