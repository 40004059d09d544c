/* SPDX-License-Identifier: MIT */
/* The extent of a series of numbers, and the ranges into which one that has many values is put. */
#ifndef PERFMARK_NUMBERS_H
#define PERFMARK_NUMBERS_H

#include "base/util.h"

/* Numbers with more values than this are put into ranges. */
#define PM_RANGES_MAX_VALUES 32

/* All zero is empty, here and below. */
struct pm_numbers {
	uint64_t count;
	long double min, max, last;
	/* Integers add up exactly. */
	__int128 whole_sum;
	long double other_sum;
	bool has_fractions;
	/* For the printer: they were floats. */
	bool are_single;
};

struct pm_ranges {
	/* The values so far; and once ->are_set, the bounds of the ranges in rising order. */
	long double at[PM_RANGES_MAX_VALUES + 1];
	size_t count;
	bool are_set;
	struct pm_numbers numbers;
};

/* One that is not finite is left out. */
void pm_numbers_add(struct pm_numbers *numbers, long double value);
long double pm_numbers_mean(const struct pm_numbers *numbers);

void pm_ranges_survey(struct pm_ranges *ranges, long double value);
/* After the survey: sets ranges if the values were many, and returns whether it did. */
bool pm_ranges_set(struct pm_ranges *ranges);
/* @value is at least ->at[N], and below the next. */
size_t pm_ranges_find(const struct pm_ranges *ranges, long double value);

#endif
