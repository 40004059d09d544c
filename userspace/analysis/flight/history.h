/* SPDX-License-Identifier: MIT */
/*
 * The records that still matter long after their time: what is mapped where, the births, names
 * and deaths of threads, and the last reading of each clock. Over days most of them cease to.
 */
#ifndef PERFMARK_HISTORY_H
#define PERFMARK_HISTORY_H

#include "reel.h"

/* All zero is empty. An int result is 0 or -ENOMEM. */
struct pm_history {
	/* Of all its records, and of those that were last found to be needed. */
	size_t size;
	size_t needed_size;

	struct pm_fact *newest;
};

/* Gives @item to the history or to the reel, or to both. */
int pm_history_take(struct pm_history *history, struct pm_reel *reel, const struct pm_item *item);
/*
 * Finds what is needed for the pieces that @reel holds, and for the times from @since on. The
 * next two then forget all the rest, and write what is needed.
 */
int pm_history_judge(struct pm_history *history, const struct pm_reel *reel, uint64_t since);
void pm_history_prune(struct pm_history *history);
void pm_history_write(struct pm_history *history, struct pm_writer *writer);
void pm_history_clear(struct pm_history *history);

#endif
