// SPDX-License-Identifier: MIT
#include <math.h>

#include "numbers.h"

/* About so many ranges of one width, at the most. */
#define MAX_EVEN_RANGES 20

void pm_numbers_add(struct pm_numbers *numbers, long double value)
{
	if (!isfinite(value))
		return;
	if (!numbers->count || value < numbers->min)
		numbers->min = value;
	if (!numbers->count++ || value > numbers->max)
		numbers->max = value;
	numbers->last = value;
	if (fabsl(value) < 0x1p64L && value == (__int128)value) {
		numbers->whole_sum += (__int128)value;
	} else {
		numbers->other_sum += value;
		numbers->has_fractions = true;
	}
}

long double pm_numbers_mean(const struct pm_numbers *numbers)
{
	__int128 count = numbers->count ?: 1, whole = numbers->whole_sum / count;

	return whole + (numbers->whole_sum % count + numbers->other_sum) / count;
}

void pm_ranges_survey(struct pm_ranges *ranges, long double value)
{
	pm_numbers_add(&ranges->numbers, value);
	if (ranges->count > PM_RANGES_MAX_VALUES)
		return;
	for (size_t i = 0; i < ranges->count; i++)
		if (ranges->at[i] == value)
			return;
	ranges->at[ranges->count++] = value;
}

/* @times a step of ..., 0.5, 1, 2, 5, 10, ..., in which step 0 is 1. Rounded as --where does. */
static long double round_number(long double times, int step)
{
	static const int digits[] = { 1, 2, 5 };
	int place = (step % 3 + 3) % 3, exponent = (step - place) / 3;

	times *= digits[place];
	times = exponent < 0 ? times / powl(10, -exponent) : times * powl(10, exponent);
	return times == truncl(times) && fabsl(times) < 0x1p65L ? times : (double)times;
}

static int step_above(long double value)
{
	int step = 3 * (int)floorl(log10l(value));

	while (round_number(1, step) <= value)
		step++;
	return step;
}

/* Where a few are far greater than most, as sizes are, even ranges would put most into one. */
bool pm_ranges_set(struct pm_ranges *ranges)
{
	const struct pm_numbers *numbers = &ranges->numbers;
	long double extent = numbers->max - numbers->min, first;
	int count = ARRAY_SIZE(ranges->at), step;

	if (ranges->are_set || ranges->count <= PM_RANGES_MAX_VALUES)
		return false;
	ranges->are_set = true;
	if (numbers->min >= 0 && pm_numbers_mean(numbers) < numbers->max / 5) {
		step = step_above(numbers->max) - count + 1;
		step = step < -1 && !numbers->has_fractions ? -1 : step;
		for (int i = 0; i < count; i++)
			ranges->at[i] = i ? round_number(1, step + i) : 0;
		return true;
	}
	step = step_above(extent / MAX_EVEN_RANGES);
	first = floorl(numbers->min / round_number(1, step)) - 1;
	for (int i = 0; i < count; i++)
		ranges->at[i] = round_number(first + i, step);
	return true;
}

size_t pm_ranges_find(const struct pm_ranges *ranges, long double value)
{
	size_t i = 0;

	while (i + 2 < ranges->count && ranges->at[i + 1] <= value)
		i++;
	return i;
}
