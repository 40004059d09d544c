/* SPDX-License-Identifier: MIT */
/*
 * What a recording that keeps only slow spans says about itself, in two feature sections:
 * which spans it has kept and why, and the totals of all. perfmark(5) has their layout.
 */
#ifndef PERFMARK_KEPT_H
#define PERFMARK_KEPT_H

#include "base/strbuf.h"
#include "decode/perfdata/file.h"

#define PM_KEPT_MAX_SLOW 4096

enum pm_why_kept {
	PM_KEPT_SLOW,
	/* It was drawn at random from the others. */
	PM_KEPT_SAMPLE,
	/* These two are not listed in the file: a span that may yet be slow, and a moment. */
	PM_KEPT_IN_CASE,
	PM_KEPT_MOMENT,
};

struct pm_kept_span {
	uint64_t begin_time;
	uint64_t duration_ns;
	/* How much of its start and of its end the file has. Between them it may have a hole. */
	uint64_t first_ns;
	uint64_t last_ns;
	int32_t tid;
	uint32_t why;
};

/* The first section is this, and then the spans. */
struct pm_kept_counts {
	/* The spans that had the name and arguments, and those of them that were slow. */
	uint64_t nr_matching;
	uint64_t nr_slow;
};

/* All zero is a recording that has everything. */
struct pm_kept {
	/* NULL for such a one. */
	struct pm_kept_counts *counts;
	/* By enum pm_why_kept. */
	uint64_t nr_listed[PM_KEPT_IN_CASE];
	/* NULL also after "perfmark filter". */
	void *totals;
	size_t totals_size;

	struct pm_table by_begin;
};

struct pm_span_row;

/* An int result is 0 or a negative errno. */
int pm_kept_read(struct pm_kept *kept, struct pm_file *file);
void pm_kept_clear(struct pm_kept *kept);
/* NULL for a span that the file has only because it ran near another. */
const struct pm_kept_span *pm_kept_find(const struct pm_kept *kept, int32_t tid, uint64_t begin_time);

/* Appends a row to the second section. */
void pm_kept_put_total(struct strbuf *section, const char *name, size_t name_size,
		       const struct pm_span_row *row);
/* Adds the total of each name, which is terminated, to the row that @find gives, if any. */
int pm_kept_add_totals(const struct pm_kept *kept,
		       struct pm_span_row *(*find)(void *context, const char *name, size_t size),
		       void *context);

static inline bool pm_kept_is_in_part(const struct pm_kept_span *span)
{
	return span->first_ns < span->duration_ns;
}

#endif
