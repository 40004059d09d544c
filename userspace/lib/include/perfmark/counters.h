/* SPDX-License-Identifier: MIT */
/*
 * Performance counters for a program's own use; see perfmark_counters_open(3).
 * They need neither the module nor perf.
 *
 *	struct perfmark_count counts[2];
 *	int set = perfmark_counters_open("instructions,page-faults", NULL);
 *
 *	perfmark_counters_start(set);
 *	work();
 *	perfmark_counters_stop(set);
 *	perfmark_counters_read(set, counts, 2, sizeof(counts[0]));
 *	perfmark_counters_close(set);
 *
 * Each call returns a negative errno on failure, leaves errno alone and prints
 * nothing. Any thread may use a set, but only one at a time. All calls but open
 * and close are safe in a signal handler. A child of fork() has no sets.
 */
#ifndef PERFMARK_COUNTERS_H
#define PERFMARK_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define PERFMARK_MAX_EVENTS		64

/* Count every thread of the process, those that it starts later too. */
#define PERFMARK_COUNTERS_PROCESS	(1U << 0)
/* Also count the threads and processes that the counted start from now on. */
#define PERFMARK_COUNTERS_INHERIT	(1U << 1)
/* Succeed even if some events are not available; each count's status tells. */
#define PERFMARK_COUNTERS_PARTIAL	(1U << 2)

/**
 * struct perfmark_counters_options - whom to count
 * @size: sizeof(struct perfmark_counters_options)
 * @flags: PERFMARK_COUNTERS_*
 * @pid: a thread, or with PERFMARK_COUNTERS_PROCESS a process; 0 for the caller
 * @error: out: after a failure, its cause in words
 */
struct perfmark_counters_options {
	uint32_t size;
	uint32_t flags;
	int32_t pid;
	char error[500];
};

enum perfmark_count_status {
	PERFMARK_COUNTED	= 0,
	PERFMARK_SCALED		= 1,	/* shared a counter: the value is an estimate */
	PERFMARK_NOT_COUNTED	= 2,	/* was never started, or never got a counter */
	PERFMARK_NOT_AVAILABLE	= 3,	/* cannot be counted here */
};

/* The value of an event that is not counted or not available. */
#define PERFMARK_NO_VALUE		UINT64_MAX

#define PERFMARK_COUNT_USER		(1U << 0)	/* user mode is in */
#define PERFMARK_COUNT_KERNEL		(1U << 1)	/* kernel mode is in */
#define PERFMARK_COUNT_NS		(1U << 2)	/* the unit is nanoseconds */
#define PERFMARK_COUNT_RDPMC		(1U << 3)	/* was read without a system call */

/**
 * struct perfmark_count - one event of a set, since the open or the last reset
 * @value: @raw, scaled by @enabled_ns / @running_ns; or PERFMARK_NO_VALUE
 * @raw: what the counter saw
 * @enabled_ns: how long the tasks ran while the set was started
 * @running_ns: for how much of that the event had a counter
 * @status: enum perfmark_count_status
 * @flags: PERFMARK_COUNT_*
 * @event: its name, as given
 * @reason: why there is no value, or NULL
 *
 * The strings last until the set is closed.
 */
struct perfmark_count {
	uint64_t value;
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint32_t status;
	uint32_t flags;
	const char *event;
	const char *reason;
};

/**
 * perfmark_counters_open() - make a set of counters, stopped and at zero
 * @events: a list, as "perf stat -e" takes it
 * @options: or NULL for the calling thread
 *
 * An event without a u or k modifier includes the kernel where that is allowed.
 *
 * Return: the set's descriptor, which is not a file descriptor; or -EINVAL for
 * a bad list or option, -ENOENT for an unknown event, -EOPNOTSUPP for one that
 * this machine cannot count, -EACCES, -ESRCH, -EMFILE, or -EAGAIN if the process
 * starts and ends threads too fast for all of them to be found.
 */
int perfmark_counters_open(const char *events, struct perfmark_counters_options *options);

/* Counts add up over starts and stops. Starting or stopping twice is harmless. */
int perfmark_counters_start(int set);
int perfmark_counters_stop(int set);
/* Back to zero, started or not. */
int perfmark_counters_reset(int set);

/**
 * perfmark_counters_read() - get the counts, in the order of the list
 * @set: started or not
 * @counts: room for @nr counts; any more are left out
 * @nr: may be 0
 * @size: sizeof(struct perfmark_count), which may grow
 *
 * Return: the number of events in the set, or -EBADF, -EINVAL, or -EBUSY if a
 * pinned event lost its counter.
 */
int perfmark_counters_read(int set, struct perfmark_count *counts, size_t nr, size_t size);

int perfmark_counters_close(int set);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
