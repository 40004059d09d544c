/* SPDX-License-Identifier: MIT */
/*
 * libperfmark-decode: converts instants between the clocks of a recording, and
 * says how sure each answer is. See perfmark_correlator_new(3).
 *
 *	struct perfmark_correlator *clocks = perfmark_correlator_new();
 *	const struct perfmark_instant *real;
 *
 *	if (perfmark_correlator_load(clocks, "perf.data") ||
 *	    perfmark_correlator_convert(clocks, PERFMARK_CLOCK_PERF, PERFMARK_CLOCK_REAL,
 *					sample_time, sample_cpu, &real))
 *		puts(perfmark_correlator_error(clocks));
 *	else
 *		use(real->ns, real->error_ns);
 *	perfmark_correlator_free(clocks);
 *
 * Failures are negative errnos, and nothing is printed. A correlator is for one
 * thread at a time. It owns every structure here, each valid until the next call
 * of the function that gave it; later versions add fields at their ends.
 */
#ifndef PERFMARK_CORRELATOR_H
#define PERFMARK_CORRELATOR_H

#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum perfmark_clock {
	PERFMARK_CLOCK_PERF,	/* whichever the recording's samples use */
	PERFMARK_CLOCK_SCHED,	/* perf's default, and the kernel log's */
	PERFMARK_CLOCK_RAW,	/* CLOCK_MONOTONIC_RAW */
	PERFMARK_CLOCK_MONO,	/* CLOCK_MONOTONIC */
	PERFMARK_CLOCK_BOOT,	/* CLOCK_BOOTTIME */
	PERFMARK_CLOCK_REAL,	/* CLOCK_REALTIME */
	PERFMARK_CLOCK_TAI,	/* CLOCK_TAI */
	PERFMARK_CLOCK_NAMED,	/* the first of the programs' own; the others follow */
};

#define PERFMARK_MAX_NAMED_CLOCKS	256
#define PERFMARK_ANY_CPU		(-1)

/* It lies before the first reading or after the last, where a step would go unseen. */
#define PERFMARK_INSTANT_EXTRAPOLATED	(1U << 0)
/* A clock stepped, and there is a second answer. */
#define PERFMARK_INSTANT_AMBIGUOUS	(1U << 1)
/* The clock jumped over this value, or the machine was suspended. The answer is when. */
#define PERFMARK_INSTANT_SKIPPED	(1U << 2)

/**
 * struct perfmark_instant - the answer to a conversion
 * @ns: the best estimate
 * @error_ns: the truth is at most this far from @ns, whichever side of a step it is on
 * @other_ns: with PERFMARK_INSTANT_AMBIGUOUS the second answer; else @ns
 * @flags: PERFMARK_INSTANT_*
 */
struct perfmark_instant {
	int64_t ns;
	uint64_t error_ns;
	int64_t other_ns;
	uint64_t flags;
};

/**
 * struct perfmark_step - a jump of one clock
 * @after_ns: it came after this instant of the fit's reference
 * @before_ns: and before this one
 * @size_ns: how far the clock jumped
 * @is_suspend: not 0 if the machine was suspended then
 */
struct perfmark_step {
	int64_t after_ns;
	int64_t before_ns;
	int64_t size_ns;
	uint64_t is_suspend;
};

/* sched_clock wobbles or differs between CPUs, so each CPU has a fit of its own. */
#define PERFMARK_FIT_UNSTABLE	(1U << 0)
/* A named clock whose rate was not declared: a tick counts as a nanosecond. */
#define PERFMARK_FIT_UNSCALED	(1U << 1)

/**
 * struct perfmark_fit - how one clock ran against another
 * @reference: the other: PERFMARK_CLOCK_RAW, or the samples' clock if that is all there is
 * @flags: PERFMARK_FIT_*
 * @readings: how many were taken
 * @first_ns: the first, in the reference
 * @last_ns: the last
 * @offset_ns: the clock less the reference, at @first_ns
 * @drift_ppm: how much faster it ran on average, steps aside
 * @residual_ns: the furthest that a reading lies from a straight line between
 *	steps. Conversions follow the readings, so this is not their error.
 * @hz: a named clock's measured ticks a second; else 0
 * @nr_steps: for perfmark_correlator_step()
 */
struct perfmark_fit {
	int32_t reference;
	uint32_t flags;
	uint64_t readings;
	int64_t first_ns;
	int64_t last_ns;
	int64_t offset_ns;
	double drift_ppm;
	uint64_t residual_ns;
	double hz;
	uint64_t nr_steps;
};

struct perfmark_correlator;
struct perfmark_snapshot;

/* NULL if memory is short; perfmark_correlator_load() and _error() take that too. */
struct perfmark_correlator *perfmark_correlator_new(void);
/* NULL is fine. */
void perfmark_correlator_free(struct perfmark_correlator *correlator);

/* The cause of the last failure, in English and without the file's name. */
const char *perfmark_correlator_error(const struct perfmark_correlator *correlator);

/*
 * Takes all that a recording says about clocks, in bounded memory. @path is as
 * for perfmark_reader_open(). After a failure, what came before it is kept.
 */
int perfmark_correlator_load(struct perfmark_correlator *correlator, const char *path);

/* A reading from elsewhere, outside any time namespace. Readings may come in any order. */
int perfmark_correlator_add_snapshot(struct perfmark_correlator *correlator,
				     const struct perfmark_snapshot *snapshot);

/*
 * Likewise, with the arguments of perfmark_clock_report(). -EINVAL for the name
 * of a clock above, a reversed interval or another @hz than before; -ENOSPC for
 * more than PERFMARK_MAX_NAMED_CLOCKS.
 */
int perfmark_correlator_add_reading(struct perfmark_correlator *correlator, const char *name,
				    uint64_t hz, uint64_t ticks, uint64_t before_ns,
				    uint64_t after_ns);

/*
 * Makes raw, mono and boot mean what they do in the time namespace of process
 * @pid, or outside any for 0. Until then they mean what they do to the threads
 * that marked, if those agree, and else what they do outside.
 */
void perfmark_correlator_view_as(struct perfmark_correlator *correlator, pid_t pid);

/* The clock called "perf", "sched", ..., "tai" or as a program named it; or -ENOENT. */
int perfmark_correlator_find(const struct perfmark_correlator *correlator, const char *name);
/* NULL beyond the last clock. */
const char *perfmark_correlator_name(const struct perfmark_correlator *correlator, int clock);

/*
 * Conversions take and give nanoseconds. These two scale a named clock's ticks
 * by its declared rate; for any other clock they change nothing.
 */
int64_t perfmark_correlator_to_ns(const struct perfmark_correlator *correlator, int clock,
				  uint64_t ticks);
uint64_t perfmark_correlator_to_ticks(const struct perfmark_correlator *correlator, int clock,
				      int64_t ns);

/*
 * @cpu is where sched_clock is read, or PERFMARK_ANY_CPU; it narrows the bound
 * where that clock is unstable. -ENODATA if no readings join the two clocks;
 * -ERANGE if the answer does not fit.
 */
int perfmark_correlator_convert(struct perfmark_correlator *correlator, int from, int to,
				int64_t ns, int cpu, const struct perfmark_instant **instant);

/* -ENODATA if the clock is the reference itself, or it or @cpu has no fit. */
int perfmark_correlator_fit(struct perfmark_correlator *correlator, int clock, int cpu,
			    const struct perfmark_fit **result);
/* In time order; -ENOENT beyond the last. */
int perfmark_correlator_step(struct perfmark_correlator *correlator, int clock, int cpu,
			     uint64_t index, const struct perfmark_step **step);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PERFMARK_CORRELATOR_H */
