/* SPDX-License-Identifier: MIT */
/*
 * The correlator as the command sees it.
 *
 * Clocks form a tree, in which each has a curve against its parent:
 *
 *	raw -+- sched, the named clocks
 *	     +- mono --- boot, real, tai
 *
 * A conversion climbs from one clock and descends to the other. Where a
 * recording has no snapshots, a clock hangs from whichever it was read with.
 */
#ifndef PERFMARK_DECODE_CLOCK_H
#define PERFMARK_DECODE_CLOCK_H

#include <perfmark/correlator.h>

#include "decode/marks/reader.h"
#include "curve.h"

#define PM_NO_CLOCK (-1)
#define PM_MAX_CPUS 8192
#define PM_MAX_CLOCKS (PERFMARK_CLOCK_NAMED + PERFMARK_MAX_NAMED_CLOCKS)
/* mono, boot, real and tai, which differ only by whole steps. */
#define PM_NR_WALL_CLOCKS 4

/* A clock, or what one CPU said of sched_clock. */
struct pm_clock {
	char *name;
	/* Of a named clock, as declared; 0 if it was not. */
	uint64_t hz;
	/* Against raw; but against mono for boot, real and tai, once there is a snapshot. */
	struct pm_series series;

	/* From the last fit. A CPU has a curve only where sched_clock is unstable. */
	int parent;
	struct pm_curve curve;

	/* The least delayed of a CPU's latest raw_time samples; see feed.c. */
	struct pm_reading best_stamp;
	int64_t first_stamp_ns;
	unsigned int nr_stamps;
};

/* A time namespace that a set of threads has in common. */
struct pm_common_view {
	struct perfmark_timens offsets;
	bool is_set;
	bool is_mixed;
};

struct perfmark_correlator {
	/* The most readings that it keeps. */
	size_t budget;
	/* Which clock PERFMARK_CLOCK_PERF is; PM_NO_CLOCK for one that is none of ours. */
	int perf_clock;
	/* Readings of named clocks that were refused. */
	uint64_t nr_refused;
	/* The recording's ends, in perf's clock. */
	struct pm_interval recorded;
	struct pm_error error;

	int nr_clocks;
	int nr_cpus;
	size_t nr_kept;
	/* perf's own pair of the samples' clock and real. */
	struct pm_reading clock_data;
	bool has_clock_data;
	bool has_snapshots;
	/* The first snapshot's, and which two have not kept that difference. */
	int64_t wall_ns[PM_NR_WALL_CLOCKS];
	bool wall_varies[PM_NR_WALL_CLOCKS][PM_NR_WALL_CLOCKS];
	uint64_t last_loss_time;

	/* From a pid to its struct perfmark_timens, where that is not zero. */
	struct pm_table namespaces;
	struct pm_common_view of_marks;
	struct pm_common_view of_snapshots;
	struct pm_common_view chosen;

	bool is_fitted;
	bool is_unstable;
	struct pm_interval *suspends;
	size_t nr_suspends;

	struct perfmark_instant instant;
	struct perfmark_fit fit;
	struct perfmark_step step;

	/* The clocks, and then the CPUs. sched itself has the readings from nobody knows where. */
	struct pm_clock clocks[PM_MAX_CLOCKS + PM_MAX_CPUS];
};

#define pm_for_each_clock(clock, correlator) \
	for (struct pm_clock *clock = (correlator)->clocks; \
	     (clock) < (correlator)->clocks + PM_MAX_CLOCKS + (correlator)->nr_cpus; (clock)++)

/* Reads @reader, which is at its start, to its end. Its failure is also this call's. */
int pm_clocks_read(struct perfmark_correlator *correlator, struct perfmark_reader *reader);
/* Takes what one item says. The next conversion fits anew, in time that grows with ->budget. */
int pm_clocks_feed(struct perfmark_correlator *correlator, const struct pm_meta *meta,
		   const struct pm_item *item);
/* After the last item of a file. */
int pm_clocks_finish(struct perfmark_correlator *correlator, const struct perfmark_reader *reader);

/*
 * As perfmark_correlator_convert(), with each clock as seen in its own time
 * namespace. NULL is outside any, which is how a mark has its raw_ns.
 */
struct pm_clock_view {
	int clock;
	const struct perfmark_timens *offsets;
};

int pm_clocks_convert(struct perfmark_correlator *correlator, struct pm_clock_view from,
		      struct pm_clock_view to, int64_t ns, int cpu,
		      struct perfmark_instant *instant);

/* A mark's time in @to, from its own stamps where it has the right one. */
int pm_clocks_time_of(struct perfmark_correlator *correlator, const struct perfmark_mark *mark,
		      struct pm_clock_view to, struct perfmark_instant *instant);

/* When a PERFMARK_KIND_TRACK_SPAN began and ended, in @to. */
int pm_clocks_track_span(struct perfmark_correlator *correlator, const struct pm_item *item,
			 struct pm_clock_view to, struct perfmark_instant ends[2]);

/* Which clock a recording's samples are timed in; PM_NO_CLOCK for one that is none of ours. */
int pm_clock_of_samples(const struct pm_meta *meta);
extern const char *const pm_clock_names[PERFMARK_CLOCK_NAMED];

/* The time namespace of perfmark_correlator_view_as(), or of the threads that marked. */
const struct pm_common_view *pm_clocks_view(const struct perfmark_correlator *correlator);
/* perfmark_correlator_find() for a name that is not terminated. */
int pm_clocks_find(const struct perfmark_correlator *correlator, const char *name, size_t size);

/* For the files of this folder. */

/* @clock showed @reading.y when raw was @reading.x. */
int pm_clocks_add(struct perfmark_correlator *correlator, int clock, int cpu,
		  struct pm_reading reading);
int pm_clocks_add_named(struct perfmark_correlator *correlator, const char *name, size_t size,
			uint64_t hz, uint64_t ticks, struct pm_interval raw);
struct pm_clock *pm_clocks_cpu(struct perfmark_correlator *correlator, int cpu);
/* Brings the parents and curves up to date. */
int pm_clocks_fit(struct perfmark_correlator *correlator);
void pm_clocks_unfit(struct perfmark_correlator *correlator);
const struct pm_curve *pm_clocks_curve(const struct perfmark_correlator *correlator, int clock,
				       int cpu);
/* The clock behind PERFMARK_CLOCK_PERF, any other as it is, or a negative errno. */
int pm_clocks_resolve(struct perfmark_correlator *correlator, int clock);

static inline struct pm_reading pm_reading_within(struct pm_interval x, int64_t y)
{
	double half = pm_span(x.low, x.high) / 2;

	return (struct pm_reading){ .x = pm_shift(x.low, half), .y = y, .error = ceil(half) };
}

#endif
