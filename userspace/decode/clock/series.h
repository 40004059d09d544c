/* SPDX-License-Identifier: MIT */
/* The readings of one clock against another, and how to keep fewer of them. */
#ifndef PERFMARK_CLOCK_SERIES_H
#define PERFMARK_CLOCK_SERIES_H

#include <math.h>

#include "base/util.h"

/* The clock showed @y when its reference was within @error of @x. */
struct pm_reading {
	int64_t x;
	int64_t y;
	float error;
	/* @error has grown, so that the band between neighbours holds those that were dropped. */
	bool stands_for_more;
	/* If some after it were dropped: the longest gap in x that there was up to the next. */
	float longest_gap;
};

/* All zero is empty. ->readings is freed with free(). */
struct pm_series {
	struct pm_reading *readings;
	size_t count;
	size_t capacity;
	/* The first so many are in order of x. */
	size_t nr_sorted;
	uint64_t nr_added;
};

int pm_series_add(struct pm_series *series, struct pm_reading reading);
void pm_series_sort(struct pm_series *series);
/* Of a sorted one, drops the third that say least. @scale is y's usual rate against x. */
void pm_series_thin(struct pm_series *series, double scale);

/* In an array that is in order of @member: the first from @first on where it exceeds @value. */
#define pm_first_above(first, end, member, value) ({ \
	typeof(*(first)) *low_ = (first), *high_ = (end); \
	while (low_ < high_) { \
		typeof(low_) middle_ = low_ + (high_ - low_) / 2; \
		if (middle_->member > (value)) \
			high_ = middle_; \
		else \
			low_ = middle_ + 1; \
	} \
	low_; \
})

/* Times come from a file, so arithmetic on them stops at the ends of the range. */
static inline double pm_span(int64_t from, int64_t to)
{
	return to >= from ? (double)((uint64_t)to - from) : -(double)((uint64_t)from - to);
}

static inline int64_t pm_offset(int64_t ns, int64_t by)
{
	int64_t sum;

	if (__builtin_add_overflow(ns, by, &sum))
		return by < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}

static inline int64_t pm_shift(int64_t ns, double by)
{
	if (!(fabs(by) < 0x1p63))
		return by < 0 ? INT64_MIN : INT64_MAX;
	return pm_offset(ns, (int64_t)(by < 0 ? by - 0.5 : by + 0.5));
}

/* How far @x is on the way from @from to @to, from 0 to 1. */
static inline double pm_share(int64_t from, int64_t to, int64_t x)
{
	return from == to ? 0 : pm_span(from, x) / pm_span(from, to);
}

/* How far @middle's y is from the straight line between the other two. */
static inline double pm_reading_bulge(const struct pm_reading *left,
				      const struct pm_reading *middle,
				      const struct pm_reading *right)
{
	return fabs(pm_span(left->y, middle->y) -
		    pm_span(left->y, right->y) * pm_share(left->x, right->x, middle->x));
}

/* The error of that line at @x. */
static inline double pm_reading_band(const struct pm_reading *left, const struct pm_reading *right,
				     int64_t x)
{
	return left->error + (right->error - left->error) * pm_share(left->x, right->x, x);
}

#endif
