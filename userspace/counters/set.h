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
	/*
	 * One group for each kind of core, which is never multiplexed. Others may join it,
	 * and hand the set what they have read with pmc_set_take().
	 */
	PMC_ONE_GROUP		= 1 << 4,
	/* It is closed again at once. */
	PMC_ON_TRIAL		= 1 << 5,
};

#define PMC_NO_EVENT PERFMARK_MAX_EVENTS
#define PMC_ANY PMC_MAX_CORES

/* One descriptor. An event has one for each kind of core on which it counts. */
struct pmc_counter {
	struct pmc_reading last;
	/* For rdpmc, or NULL. */
	const volatile struct perf_event_mmap_page *page;
	uint64_t id;
	/* Bits by event: those for which this one's time counts, since they lack its core. */
	uint64_t stands_in_for;
	int fd;
	/* Or PMC_NO_EVENT. */
	unsigned int event;
	/* Or PMC_ANY. */
	unsigned int core;
	/* The next of its group. */
	struct pmc_counter *next;
	/* In a leader. */
	bool is_pinned;
	unsigned int nr_members;
	struct pmc_counter *next_leader;
};

/* In a child of fork() it is all zero. */
struct pmc_set {
	unsigned int nr;
	unsigned int flags;
	size_t size;
	pid_t pid;
	pid_t tid;
	/* It counts only there; or -1. */
	int cpu;
	pthread_t owner;
	bool started;
	uint64_t starts;
	/* Bits by event: those that are duration_time, and those last read by rdpmc. */
	uint64_t wall_clocks;
	uint64_t read_directly;
	/* And those in a pinned group, which never waits for counters. */
	uint64_t pinned;
	/* The wall time counted; while started, less the clock's value at the start. */
	uint64_t wall_ns;
	/* A group as the kernel gives it: its size, two times, and the values with the head's. */
	uint64_t buffer[3 + 1 + PERFMARK_MAX_EVENTS];
	/* The last opened first. */
	struct pmc_counter *leaders;
	unsigned int nr_counters;
	struct pmc_counter counters[];
};

/* Opens those of the @events that are @wanted, which has a bit for each. */
int pmc_set_open_some(struct pmc_set **result, const struct pmc_events *events, uint64_t wanted,
		      pid_t tid, int cpu, unsigned int flags);

/* Opens the @events that pmc_events_try() found, stopped. @tid 0 is the caller. */
static inline int pmc_set_open(struct pmc_set **result, const struct pmc_events *events, pid_t tid,
			       unsigned int flags)
{
	return pmc_set_open_some(result, events, UINT64_MAX, tid, -1, flags);
}

void pmc_set_close(struct pmc_set *set);
int pmc_set_start(struct pmc_set *set);
int pmc_set_stop(struct pmc_set *set);
/* One reading per event; those of events that are not available are left alone. */
int pmc_set_read(struct pmc_set *set, struct pmc_reading *readings);

/* Its two halves, less duration_time. @group is as in ->buffer. */
void pmc_set_take(struct pmc_counter *leader, const uint64_t *group);
void pmc_set_sum(const struct pmc_set *set, struct pmc_reading *readings);

/* Opens a member for a set's group, or with -1 a leader. Returns a descriptor or -errno. */
int pmc_open_member(struct perf_event_attr attr, pid_t tid, int cpu, int leader);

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
	uint64_t running = pm_sub(now->running, then->running);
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
