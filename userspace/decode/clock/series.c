// SPDX-License-Identifier: MIT
#include "series.h"

/* Between equally good readings, drop those that leave the shorter gap. */
#define COST_PER_NS_OF_GAP 1e-7
#define NR_COST_CLASSES 256

/*
 * A latecomer between two readings that stand for more must not narrow their
 * band. Its y is measured against their own rate.
 */
static void keep_band(const struct pm_series *series, struct pm_reading *reading)
{
	const struct pm_reading *first = series->readings, *left, *right;
	double rate;

	right = pm_first_above(first, first + series->nr_sorted, x, reading->x);
	left = right - (right > first);
	if (!left->stands_for_more || !right->stands_for_more || right->y <= left->y)
		return;
	rate = pm_span(left->y, right->y) / pm_span(left->x, right->x);
	reading->error = fmax(reading->error, pm_reading_bulge(left, reading, right) / rate +
					      pm_reading_band(left, right, reading->x));
	reading->stands_for_more = true;
	reading->longest_gap = left->longest_gap;
}

int pm_series_add(struct pm_series *series, struct pm_reading reading)
{
	bool is_early = series->nr_sorted && reading.x < series->readings[series->nr_sorted - 1].x;

	if (is_early)
		keep_band(series, &reading);
	if (pm_append(series->readings, series->count, series->capacity, reading))
		return -ENOMEM;
	series->nr_sorted += !is_early && series->nr_sorted + 1 == series->count;
	series->nr_added++;
	return 0;
}

static int compare_readings(const void *first, const void *second)
{
	const struct pm_reading *a = first, *b = second;

	return PM_COMPARE(a->x, b->x) ?: PM_COMPARE(a->y, b->y);
}

void pm_series_sort(struct pm_series *series)
{
	if (series->nr_sorted < series->count)
		qsort(series->readings, series->count, sizeof(*series->readings), compare_readings);
	series->nr_sorted = series->count;
}

/* The error that @reading's neighbours need in order to stand for it. */
static double error_without(const struct pm_reading *reading, double scale)
{
	return pm_reading_bulge(reading - 1, reading, reading + 1) / scale + reading->error;
}

/* Four classes to each doubling. */
static unsigned int cost_class(const struct pm_reading *reading, double scale)
{
	double cost = fmax(error_without(reading, scale),
			   fmaxf(reading[-1].error, reading[1].error));

	cost += COST_PER_NS_OF_GAP * pm_span(reading[-1].x, reading[1].x);
	return (unsigned int)fmin(4 * log2f(1 + cost), NR_COST_CLASSES - 1);
}

static unsigned int median_class(const struct pm_series *series, double scale)
{
	size_t counts[NR_COST_CLASSES] = {}, below = 0;
	unsigned int class = 0;

	for (size_t i = 1; i + 1 < series->count; i++)
		counts[cost_class(&series->readings[i], scale)]++;
	while ((below += counts[class]) < (series->count - 1) / 2)
		class++;
	return class;
}

static void stand_for(struct pm_reading *reading, double error)
{
	reading->error = fmax(reading->error, error);
	reading->stands_for_more = true;
}

static float gap_after(const struct pm_reading *reading)
{
	return reading->longest_gap ?: pm_span(reading->x, reading[1].x);
}

void pm_series_thin(struct pm_series *series, double scale)
{
	struct pm_reading *readings = series->readings;
	size_t kept = 1, i = 1;
	unsigned int limit;

	if (series->count < 3)
		return;
	limit = median_class(series, scale);
	for (; i < series->count; i++) {
		if (i + 1 < series->count && cost_class(&readings[i], scale) <= limit) {
			float gap = fmaxf(gap_after(&readings[i - 1]), gap_after(&readings[i]));
			double error = error_without(&readings[i], scale);

			readings[kept - 1].longest_gap = gap;
			stand_for(&readings[kept - 1], error);
			stand_for(&readings[++i], error);
		}
		readings[kept++] = readings[i];
	}
	series->count = kept;
	series->nr_sorted = kept;
	readings = realloc(readings, kept * sizeof(*readings));
	if (readings) {
		series->readings = readings;
		series->capacity = kept;
	}
}
