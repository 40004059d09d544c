/* SPDX-License-Identifier: MIT */
/*
 * A list of events, open on one thread. All of this is safe in a signal handler,
 * and may change errno.
 */
#ifndef PERFMARK_COUNTERS_SET_H
#define PERFMARK_COUNTERS_SET_H

#include <pthread.h>

#include "event.h"

/* A count that is not yet scaled, with its times in nanoseconds. */
struct pmc_reading {
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

enum pmc_set_flag {
	PMC_INHERIT_THREADS	= 1 << 0,
	PMC_INHERIT_ALL		= 1 << 1,
	PMC_START_ON_EXEC	= 1 << 2,
	/* The program does not know of our descriptors, and may close or need them. */
	PMC_STOWAWAY		= 1 << 3,
};

struct pmc_counter {
	/* For rdpmc, or NULL. */
	const volatile struct perf_event_mmap_page *page;
	uint64_t id;
	int fd;
	/* The next of its group. */
	struct pmc_counter *next;
};

/* In a child of fork() it is all zero. */
struct pmc_set {
	unsigned int nr;
	unsigned int flags;
	pid_t pid;
	pid_t tid;
	pthread_t owner;
	bool started;
	uint64_t starts;
	/* Bits by event: those that are duration_time, and those last read by rdpmc. */
	uint64_t wall_clocks;
	uint64_t read_directly;
	/* The wall time counted; while started, less the clock's value at the start. */
	uint64_t wall_ns;
	unsigned int nr_groups;
	struct pmc_counter *leaders[PERFMARK_MAX_EVENTS];
	struct pmc_counter counters[PERFMARK_MAX_EVENTS];
	uint64_t buffer[3 + PERFMARK_MAX_EVENTS];
};

/* Opens the @events that pmc_events_try() found, stopped. @tid 0 is the caller. */
int pmc_set_open(struct pmc_set **result, const struct pmc_events *events, pid_t tid,
		 unsigned int flags);
void pmc_set_close(struct pmc_set *set);
int pmc_set_start(struct pmc_set *set);
int pmc_set_stop(struct pmc_set *set);
/* One reading per event; those of events that are not available are left alone. */
int pmc_set_read(struct pmc_set *set, struct pmc_reading *readings);

/* On the counted thread only. False if the kernel does not allow it just now. */
bool pmc_rdpmc(const volatile struct perf_event_mmap_page *page, struct pmc_reading *reading);
/* Asks for that, where the architecture wants asking. False if it has no rdpmc. */
bool pmc_rdpmc_request(struct perf_event_attr *attr);

/*
 * Zeroed memory that never faults, not even after fork(), whose child finds it
 * zero again. NULL if there is none; munmap() frees it.
 */
void *pmc_map_private(size_t size);

static inline void pmc_reading_add(struct pmc_reading *sum, const struct pmc_reading *reading)
{
	sum->value += reading->value;
	sum->enabled += reading->enabled;
	sum->running += reading->running;
}

/*
 * rdpmc's clock may lie a little off the kernel's. The time without a counter is
 * exact by either route, so that is what carries over.
 */
static inline struct pmc_reading pmc_reading_since(const struct pmc_reading *now,
						   const struct pmc_reading *then)
{
	uint64_t running = now->running > then->running ? now->running - then->running : 0;
	int64_t waiting = (now->enabled - now->running) - (then->enabled - then->running);

	return (struct pmc_reading){
		.value = now->value - then->value,
		.enabled = running + (waiting > 0 ? waiting : 0),
		.running = running,
	};
}

#define PMC_NO_TURN "it never got its turn on a counter; ask for fewer events"

static inline enum perfmark_count_status pmc_reading_status(const struct pmc_reading *reading)
{
	if (reading->running >= reading->enabled)
		return PERFMARK_COUNTED;
	return reading->running ? PERFMARK_SCALED : PERFMARK_NOT_COUNTED;
}

static inline uint64_t pmc_reading_scaled(const struct pmc_reading *reading)
{
	double value;

	if (pmc_reading_status(reading) != PERFMARK_SCALED)
		return reading->value;
	value = (double)reading->value * (double)reading->enabled / (double)reading->running;
	return value < 0x1p63 ? (uint64_t)value : INT64_MAX;
}

#endif
