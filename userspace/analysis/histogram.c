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

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int per_mille)
{
	uint64_t rank = (histogram->count * per_mille + 999) / 1000, seen = 0;

	for (size_t octave = 0; rank < histogram->count && octave < ARRAY_SIZE(histogram->octaves);
	     octave++) {
		for (uint64_t step = 0; histogram->octaves[octave] && step < STEPS; step++) {
			uint64_t width = 1ULL << step_shift(octave);
			uint64_t middle = ((octave ? STEPS : 0) + step) * width + width / 2;

			seen += histogram->octaves[octave][step];
			if (seen >= rank)
				return pm_max(histogram->min, pm_min(middle, histogram->max));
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
