// SPDX-License-Identifier: MIT
/* No test here assumes a shape of the durations, which have long tails and several peaks. */
#include <math.h>

#include "change.h"

#define MAX_POINTS 200
/* In standard deviations: for 99%, and for 99.9%, since the tail is asked twice more. */
#define SURE 2.576
#define SURER 3.29
/* Less than these is no change: the histograms' steps are up to 1.6% wide. */
#define LEAST_RATIO 1.03
#define LEAST_TAIL_RATIO 1.05

static double quantile(const struct pm_durations *durations, double per_mille)
{
	return (double)pm_max(histogram_percentile(&durations->histogram, (unsigned int)per_mille), 1);
}

static size_t spread(const struct pm_durations *durations, double *points)
{
	size_t count = pm_min(durations->histogram.count, MAX_POINTS);

	for (size_t i = 0; i < count; i++)
		points[i] = quantile(durations, round(1000 * ((double)i + 0.5) / (double)count));
	return count;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the ratios of all pairs (Hodges and Lehmann), with the rank-sum test's interval. */
static struct pm_change typical(const struct pm_durations *old, const struct pm_durations *new)
{
	static double ratios[MAX_POINTS * MAX_POINTS];
	double olds[MAX_POINTS], news[MAX_POINTS];
	double n = (double)old->histogram.count, m = (double)new->histogram.count;
	size_t nr_olds = spread(old, olds), count = nr_olds * spread(new, news), outside;

	for (size_t i = 0; nr_olds && i < count; i++)
		ratios[i] = news[i / nr_olds] / olds[i % nr_olds];
	qsort(ratios, count, sizeof(*ratios), by_value);
	outside = (size_t)((double)count * fmax(0, 0.5 - SURE * sqrt((n + m + 1) / (12 * n * m))));
	return (struct pm_change){
		.measure = PM_TYPICAL, .ratio = sqrt(ratios[count / 2] * ratios[(count - 1) / 2]),
		.low = ratios[outside], .high = ratios[count - 1 - outside],
	};
}

/* The duration that is @sigmas of its rank's spread from p99. */
static double near_p99(const struct pm_durations *durations, double sigmas)
{
	double count = (double)durations->histogram.count;
	double per_mille = 990 + 1000 * (sigmas * sqrt(0.99 * 0.01 / count) + copysign(3 / count, sigmas));

	return quantile(durations, fmin(1000, fmax(1, sigmas < 0 ? floor(per_mille) : ceil(per_mille))));
}

static struct pm_change tail(const struct pm_durations *old, const struct pm_durations *new)
{
	return (struct pm_change){
		.measure = PM_P99, .ratio = quantile(new, 990) / quantile(old, 990),
		.low = near_p99(new, -SURER) / near_p99(old, SURER),
		.high = near_p99(new, SURER) / near_p99(old, -SURER),
	};
}

static double error_of_mean(const struct pm_durations *durations)
{
	double count = (double)durations->histogram.count, mean = pm_durations_mean(durations);

	return sqrt(fmax(0, durations->squares / count - mean * mean) / (count - 1));
}

static struct pm_change mean(const struct pm_durations *old, const struct pm_durations *new)
{
	double before = fmax(1, pm_durations_mean(old)), after = fmax(1, pm_durations_mean(new));
	double by_old = SURER * error_of_mean(old), by_new = SURER * error_of_mean(new);

	return (struct pm_change){
		.measure = PM_MEAN, .ratio = after / before,
		.low = fmax(1, after - by_new) / (before + by_old),
		.high = (after + by_new) / fmax(1, before - by_old),
	};
}

/* A tail has the last word if it has surely changed more than the typical span. Slower wins. */
struct pm_change pm_change_of(const struct pm_durations *old, const struct pm_durations *new)
{
	struct pm_change change = {}, others[2];

	if (pm_min(old->histogram.count, new->histogram.count) < PM_LEAST_SPANS)
		return change;
	change = typical(old, new);
	change.verdict = PM_SAME;
	if (change.low > 1 && change.ratio >= LEAST_RATIO)
		change.verdict = PM_SLOWER;
	if (change.high < 1 && change.ratio <= 1 / LEAST_RATIO)
		change.verdict = PM_FASTER;
	others[0] = tail(old, new);
	others[1] = mean(old, new);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (others[i].low > fmax(LEAST_TAIL_RATIO, change.high))
			others[i].verdict = PM_SLOWER;
		else if (others[i].high < fmin(1 / LEAST_TAIL_RATIO, change.low) &&
			 change.verdict != PM_SLOWER)
			others[i].verdict = PM_FASTER;
		change = others[i].verdict ? others[i] : change;
	}
	return change;
}
