/* SPDX-License-Identifier: MIT */
/*
 * What the library keeps for each thread.
 */
#ifndef PERFMARK_LIB_THREAD_H
#define PERFMARK_LIB_THREAD_H

#include <stdint.h>

#include "device.h"

#pragma GCC visibility push(hidden)

/* Spans beyond these are only counted, and unless they are scopes go without an id. */
#define PERFMARK_SPAN_IDS	32

/**
 * struct perfmark_spans - a thread's open spans
 * @epoch: the status page's, when the rest was last true
 * @last_id: of any span
 * @nr: the spans in @ids and @places, which were opened while someone listened
 * @nr_deep: those for which there was no room
 * @has_deep_scope: one of those has an id
 * @interleaves: since none was last open, one has ended before a later one
 * @deep_place: where on the stack a deep one last began or ended
 * @ids: of the open ones, the oldest first
 * @places: where on the stack each began; for a scope, its variable and bit 0
 *
 * It lies at the end of the thread's buffer, where every copy of the library in the
 * process finds the same one. They may be of different releases, so it only ever grows.
 */
struct perfmark_spans {
	uint64_t epoch;
	uint32_t last_id;
	uint32_t nr;
	uint32_t nr_deep;
	bool has_deep_scope;
	bool interleaves;
	uint64_t deep_place;
	uint32_t ids[PERFMARK_SPAN_IDS];
	uint64_t places[PERFMARK_SPAN_IDS];
};

/**
 * struct perfmark_thread - one thread's state
 * @epoch: the status page's, when the rest was last true
 * @buffer: or NULL
 * @spans: in @buffer, or else @spare_spans
 * @process: the status page's, when @buffer was mapped
 * @entry: where the module's @buffer is listed, or NULL
 * @arena_entry: without the module: what @buffer is part of
 * @unbuffered: mapping @buffer has failed
 * @mapping: it is being mapped, or the thread is exiting; marks must do without
 * @spare_spans: see @spans
 */
struct perfmark_thread {
	uint64_t epoch;
	struct perfmark_buffer *buffer;
	struct perfmark_spans *spans;
	uint64_t process;
	struct perfmark_buffer **entry;
	struct pm_arena_thread *arena_entry;
	bool unbuffered;
	bool mapping;
	struct perfmark_spans spare_spans;
};

/* The build chooses its TLS model; see userspace/build.mk. */
extern __thread struct perfmark_thread perfmark_this_thread;

void perfmark_thread_renew(struct perfmark_thread *thread);
int perfmark_thread_map_buffer(struct perfmark_thread *thread);

static inline bool perfmark_thread_is_current(const struct perfmark_thread *thread)
{
	/* The caller has seen that someone listens; the epoch was written before that. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return thread->epoch == perfmark_status->epoch;
}

static inline struct perfmark_thread *perfmark_thread(void)
{
	struct perfmark_thread *thread = &perfmark_this_thread;

	if (__builtin_expect(!perfmark_thread_is_current(thread), 0))
		perfmark_thread_renew(thread);
	return thread;
}

/* For a caller whom perfmark_page may have let in for another reason. */
static inline bool perfmark_anyone_listens(void)
{
	/* The status of the arena is blank after clone(), until this fills it in. */
	if (!perfmark_status->epoch)
		perfmark_thread();
	return __atomic_load_n(&perfmark_status->listening, __ATOMIC_RELAXED);
}

/* Orders this thread against its signal handlers, and the module's interrupts. */
static inline void perfmark_barrier(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_THREAD_H */
