// SPDX-License-Identifier: MIT
#include "histogram.h"

#define STEPS (1U << HISTOGRAM_STEP_BITS)

/* Octave 0 has the values below STEPS, and like octave 1 has a step for each. */
static unsigned int step_shift(size_t octave)
{
	return octave ? octave - 1 : 0;
}

int histogram_add(struct histogram *histogram, uint64_t value)
{
	size_t octave = value < STEPS ? 0 : 64 - HISTOGRAM_STEP_BITS - __builtin_clzll(value);
	uint64_t **steps = &histogram->octaves[octave];

	*steps = *steps ?: calloc(STEPS, sizeof(**steps));
	if (!*steps)
		return -ENOMEM;
	(*steps)[(value >> step_shift(octave)) % STEPS]++;
	histogram->min = histogram->count ? pm_min(histogram->min, value) : value;
	histogram->max = pm_max(histogram->max, value);
	histogram->sum += value;
	histogram->count++;
	return 0;
}

static uint64_t middle_of(const struct histogram *histogram, size_t octave, uint64_t step)
{
	uint64_t width = 1ULL << step_shift(octave);
	uint64_t middle = ((octave ? STEPS : 0) + step) * width + width / 2;

	return pm_max(histogram->min, pm_min(middle, histogram->max));
}

uint64_t histogram_count_from(const struct histogram *histogram, uint64_t value)
{
	uint64_t count = 0;

	for (size_t octave = 0; octave < ARRAY_SIZE(histogram->octaves); octave++)
		for (uint64_t step = 0; histogram->octaves[octave] && step < STEPS; step++)
			if (middle_of(histogram, octave, step) >= value)
				count += histogram->octaves[octave][step];
	return count;
}

uint64_t histogram_quantile(const struct histogram *histogram, uint64_t millionths)
{
	uint64_t rank = ((__uint128_t)histogram->count * millionths + 999999) / 1000000, seen = 0;

	for (size_t octave = 0; rank < histogram->count && octave < ARRAY_SIZE(histogram->octaves);
	     octave++) {
		for (uint64_t step = 0; histogram->octaves[octave] && step < STEPS; step++) {
			seen += histogram->octaves[octave][step];
			if (seen >= rank)
				return middle_of(histogram, octave, step);
		}
	}
	return histogram->max;
}

void histogram_clear(struct histogram *histogram)
{
	for (size_t i = 0; i < ARRAY_SIZE(histogram->octaves); i++)
		free(histogram->octaves[i]);
	*histogram = (struct histogram){};
}
