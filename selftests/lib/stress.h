/* SPDX-License-Identifier: MIT */
/* What the parts of the stress run share. */
#ifndef SELFTESTS_STRESS_H
#define SELFTESTS_STRESS_H

#include <stdlib.h>

#include "watch.h"

#define STRESS_TYPE		0x53747265
#define STRESS_MAX_WRITERS	1024
/* Only the workers' gated marks are made behind this thread gate. */
#define STRESS_GATE		1

/* The rest of the payload follows from these: see stress_fill(). */
struct stress_mark {
	uint32_t writer;
	uint32_t number;
	uint32_t gated;
};

/* One thread's marks, or its signal handler's, or those that it sends. */
struct stress_writer {
	/* They differ by the one call that SIGKILL interrupted, if any. */
	uint32_t begun, accepted;
	uint32_t gated;
	/* Sends whose target was exiting: they may have arrived or not. */
	uint32_t doubtful;
};

/* In memory that all processes of a round share, across exec() too. */
struct stress {
	uint32_t seed, goal;
	uint32_t total, nr_writers;
	uint32_t nr_noisy_calls, nr_recorders, nr_failed_calls;
	bool stop;
	struct stress_writer writers[STRESS_MAX_WRITERS];
};

extern struct stress *stress;

static inline unsigned int below(unsigned int *seed, unsigned int limit)
{
	return ((unsigned int)rand_r(seed) >> 4) % limit;
}

static inline bool stress_stopped(void)
{
	return __atomic_load_n(&stress->stop, __ATOMIC_RELAXED);
}

#define STRESS_COUNT(field) __atomic_fetch_add(&stress->field, 1, __ATOMIC_RELAXED)

/* The byte at @offset of a mark's payload. Every other mark has a tail that repeats. */
static inline char stress_fill(const struct stress_mark *mark, size_t offset)
{
	return (char)(offset * 7 + (mark->number % 2 ? mark->writer + mark->number : 0));
}

/* Allocations fail now and then for this task and its children. */
void stress_fail_allocations(void);

/* Each runs until the round stops. */
void stress_work(unsigned int seed) __attribute__((noreturn));
void stress_record(unsigned int seed, const pid_t *pids, unsigned int nr_pids);
void stress_hotplug(unsigned int seed);
void stress_make_noise(unsigned int seed);

/* Aborts unless each record is sound. */
void stress_check_records(const struct watch *watch);

#endif
