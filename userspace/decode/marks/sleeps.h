/* SPDX-License-Identifier: MIT */
/* Sleeps from the module's records and from context switches, as one stream. */
#ifndef PERFMARK_DECODE_SLEEPS_H
#define PERFMARK_DECODE_SLEEPS_H

#include <perfmark/sleeps.h>

#include "decode/perfdata/extent.h"
#include "reader.h"
#include "roles.h"

/* Threads that are alive at once. */
#define PM_MAX_LIVE_THREADS (1 << 19)

static inline int pm_too_many_threads(struct perfmark_reader *reader)
{
	return pm_fail(&reader->error, -E2BIG, "more than %d threads at once", PM_MAX_LIVE_THREADS);
}

/* Set the first four and zero the rest. The reader needs PM_READ_RECORDS and PERFMARK_READ_ALL. */
struct pm_sleeps {
	struct perfmark_reader *reader;
	perfmark_wait_handler *handler;
	void *context;
	bool wants_stacks;

	/* During the handler, with ->wants_stacks: the sample that has the stack, or NULL. */
	const struct pm_record *stack;
	struct pm_roles roles;
	/* Of the recording so far. */
	uint64_t first_time;
	uint64_t last_time;

	/* The rest is private. */
	struct pm_table threads;
	size_t nr_exited;
	uint64_t last_loss_time;
	uint64_t cut_time;
	uint64_t nr_cut_threads;
	bool has_list;
	bool has_extent;
	struct pm_extent extent;
};

/*
 * A wait reaches the handler before its thread's next mark or user-mode sample
 * has been taken. These two return 0 or a negative errno.
 */
int pm_sleeps_take(struct pm_sleeps *sleeps, const struct pm_item *item);
/* Gives out the sleeps that have not ended. */
int pm_sleeps_finish(struct pm_sleeps *sleeps);
void pm_sleeps_clear(struct pm_sleeps *sleeps);

static inline uint64_t pm_wait_ns(const struct perfmark_wait *wait)
{
	return pm_add(wait->blocked_ns, wait->runnable_ns);
}

static inline uint64_t pm_item_time(const struct pm_item *item)
{
	return item->mark ? item->mark->time_ns : pm_record_live_time(item->record);
}

#endif
