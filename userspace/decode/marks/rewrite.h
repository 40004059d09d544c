/* SPDX-License-Identifier: MIT */
/*
 * Writes some of a recording's marks to another. Each stays in a copy of the sample that
 * carried it, and the sequences are renumbered, so that only true losses leave gaps.
 */
#ifndef PERFMARK_REWRITE_H
#define PERFMARK_REWRITE_H

#include "base/queue.h"
#include "decode/perfdata/writer.h"
#include "reader.h"

enum pm_rewrite {
	PM_REWRITE_KEEP,
	/* An async enter still ends the thread's stay in a span that was kept. */
	PM_REWRITE_DROP,
	/* It becomes an async leave, which holds its place and says nothing. */
	PM_REWRITE_AS_LEAVE,
};

struct pm_rewriter {
	struct pm_writer *writer;
	struct pm_table threads;
	/* A batch is later than its marks, and waits here for its time. */
	struct pm_queue waiting;
	uint64_t nr_batches;
};

void pm_rewriter_start(struct pm_rewriter *rewriter, struct pm_writer *writer,
		       struct pm_error *error);
/* These return 0 or a negative errno. Call the first before anything is written for @item. */
int pm_rewriter_advance(struct pm_rewriter *rewriter, const struct pm_item *item);
int pm_rewriter_take(struct pm_rewriter *rewriter, const struct pm_item *item, enum pm_rewrite how);
/* Also frees what it holds. */
int pm_rewriter_finish(struct pm_rewriter *rewriter);

#endif
