/* SPDX-License-Identifier: MIT */
/* The threads of a recording: their names, and how far each has got in its marks. */
#ifndef PERFMARK_THREADS_H
#define PERFMARK_THREADS_H

#include <perfmark/decode.h>

#include "decode/perfdata/record.h"

#define PM_COMM_SIZE 16

/* All zero is empty. */
struct pm_threads {
	/* Ask /proc for the name of a thread that no record has named. */
	bool are_live;
	/* Marks that the gaps in all sequences stand for. */
	uint64_t missing;
	/* The pauses and resumptions so far. A sequence is not followed across one. */
	uint64_t nr_cuts;
	bool is_paused;

	struct pm_table by_key;
	struct pm_thread *recent;
};

/* A recorder in a container sees the threads outside it all as 0. */
static inline uint64_t pm_thread_key(const struct perfmark_mark *mark)
{
	return (uint32_t)mark->tid ?: (uint64_t)mark->pidns << 32 | (uint32_t)mark->ns_tid;
}

/* Follows COMM, FORK, EXIT and cuts. Returns 0 or -ENOMEM. */
int pm_threads_take_record(struct pm_threads *threads, const struct pm_record *record);

enum pm_novelty {
	PM_MARK_IS_NEW,
	/* Another listener has brought it already. */
	PM_MARK_IS_COPY,
	/* This one has: perf 6.1 has been seen to store the end of a round again in the next. */
	PM_MARK_IS_REPEAT,
};

/*
 * Returns one of those or -ENOMEM. Sets a new mark's PERFMARK_IS_AFTER_GAP, and its
 * ->comm, of which all PM_COMM_SIZE bytes can be read.
 */
int pm_threads_take_mark(struct pm_threads *threads, struct perfmark_mark *mark, uint64_t listener);

/* "" if unknown. Valid until the next record or mark. */
const char *pm_threads_name(const struct pm_threads *threads, int32_t tid);

void pm_threads_clear(struct pm_threads *threads);

#endif
