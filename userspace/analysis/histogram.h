/* SPDX-License-Identifier: MIT */
/* Durations in little memory, with percentiles that are within 0.8%. All zero is empty. */
#ifndef PERFMARK_HISTOGRAM_H
#define PERFMARK_HISTOGRAM_H

#include "base/util.h"

#define HISTOGRAM_STEP_BITS 6

struct histogram {
	uint64_t count;
	__uint128_t sum;
	uint64_t min;
	uint64_t max;
	/* For each power of two that has been seen, the counts of its equal steps. */
	uint64_t *octaves[64 - HISTOGRAM_STEP_BITS + 1];
};

/* Returns 0 or -ENOMEM. */
int histogram_add(struct histogram *histogram, uint64_t value);
/* The least value that so many of all are no greater than. */
uint64_t histogram_quantile(const struct histogram *histogram, uint64_t millionths);
/* How many are @value or more. */
uint64_t histogram_count_from(const struct histogram *histogram, uint64_t value);
void histogram_clear(struct histogram *histogram);

static inline uint64_t histogram_percentile(const struct histogram *histogram, unsigned int per_mille)
{
	return histogram_quantile(histogram, 1000ULL * per_mille);
}

static inline uint64_t histogram_mean(const struct histogram *histogram)
{
	return histogram->count ? (uint64_t)(histogram->sum / histogram->count) : 0;
}

#endif
