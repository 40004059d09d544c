/* SPDX-License-Identifier: MIT */
/*
 * One clock, y, as a function of another, x: straight from reading to reading,
 * in pieces that end where the clock stepped. fit.c makes a curve and curve.c reads it.
 */
#ifndef PERFMARK_CLOCK_CURVE_H
#define PERFMARK_CLOCK_CURVE_H

#include "series.h"

/* The kernel slews by a tenth at most, and a little more for the frequency. */
#define PM_MAX_SLEW 0.11

/* What is assumed of a kind of clock where no reading speaks. Rates are fractions. */
struct pm_clock_model {
	/* How far from its nominal rate it may run. */
	double tolerance;
	/* How much its rate may change unseen between two readings, and beyond the last. */
	double wander;
	double wander_outside;
	/* It has stepped if it gained or lost this share of an interval, and @min_step ns more. */
	double step_share;
	double min_step;
	/* It is x plus a whole number of nanoseconds. */
	bool is_offset;
	/* NTP steers it. */
	bool is_slewed;
	/* It is smooth, and its rate is within PM_MAX_SLEW. Others have their jitter measured. */
	bool is_smooth;
	/* Its readings come from several CPUs that disagree. */
	bool is_mixed;
};

/* Errors and rates are in y's units from here on. */
struct pm_knot {
	struct pm_reading at;
	/* The greatest y up to here and the least from here on, within the piece. */
	int64_t high;
	int64_t low;
	uint32_t piece;
	float jitter;
	/* By how much the rate before this knot, and after the next, differs from that between. */
	float change_before;
	float change_after;
};

/* How a piece goes on beyond one of its ends. */
struct pm_edge {
	double rate;
	double doubt;
};

struct pm_piece {
	const struct pm_knot *first;
	const struct pm_knot *last;
	struct pm_edge head;
	struct pm_edge tail;
};

struct pm_interval {
	int64_t low;
	int64_t high;
};

/* Set the first group and zero the rest. */
struct pm_curve {
	const struct pm_clock_model *model;
	/* y's usual rate, and how far off that may be as a fraction. */
	double scale;
	double scale_doubt;
	/* The least by which y moves. */
	double tick;
	/* When, in x and in order, the machine was suspended. */
	const struct pm_interval *suspends;
	size_t nr_suspends;
	/* For one CPU's curve: that of all, which knows more of how the clock behaves. */
	const struct pm_curve *whole;

	uint64_t nr_readings;
	struct pm_knot *knots;
	size_t nr_knots;
	struct pm_piece *pieces;
	size_t nr_pieces;
	/* The most that a reading disagrees with its neighbours, beyond their errors. */
	double jitter;
	/* The greatest change of rate that was seen. */
	double swing;
	/* Within a piece it never goes back. */
	bool is_monotonic;
};

/* The truth is in ->bounds. The flags are PERFMARK_INSTANT_*. */
struct pm_estimate {
	int64_t ns;
	int64_t other_ns;
	struct pm_interval bounds;
	unsigned int flags;
};

/* @series is not empty. Returns 0 or -ENOMEM. */
int pm_curve_fit(struct pm_curve *curve, struct pm_series *series);
/* Leaves it all zero. */
void pm_curve_clear(struct pm_curve *curve);

/* The rate that a sorted series shows, and its doubt. False if it shows none. */
bool pm_series_scale(const struct pm_series *series, double *scale, double *doubt);

bool pm_intervals_touch(const struct pm_interval *intervals, size_t count, int64_t low,
			int64_t high);

/* y from x, and x from y. */
struct pm_estimate pm_curve_at(const struct pm_curve *curve, int64_t x);
struct pm_estimate pm_curve_when(const struct pm_curve *curve, int64_t y);

static inline void pm_interval_cover(struct pm_interval *interval, struct pm_interval other)
{
	if (other.low < interval->low)
		interval->low = other.low;
	if (other.high > interval->high)
		interval->high = other.high;
}

#endif
