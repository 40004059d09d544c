/* SPDX-License-Identifier: MIT */
/* Whether two sets of durations differ by more than chance. */
#ifndef PERFMARK_CHANGE_H
#define PERFMARK_CHANGE_H

#include "analysis/histogram.h"

/* With fewer on either side there is no verdict. */
#define PM_LEAST_SPANS 8

/* All zero is empty. */
struct pm_durations {
	struct histogram histogram;
	double squares;
};

struct pm_change {
	enum pm_verdict { PM_TOO_FEW, PM_SAME, PM_SLOWER, PM_FASTER } verdict;
	/* What the verdict rests on. The last two show a change in a few of the spans. */
	enum pm_measure { PM_TYPICAL, PM_P99, PM_MEAN } measure;
	/* New to old, and an interval that has the true ratio in at least 99 cases of 100. */
	double ratio, low, high;
};

static inline int pm_durations_add(struct pm_durations *durations, uint64_t ns)
{
	durations->squares += (double)ns * (double)ns;
	return histogram_add(&durations->histogram, ns);
}

static inline double pm_durations_mean(const struct pm_durations *durations)
{
	return (double)durations->histogram.sum / (double)pm_max(durations->histogram.count, 1);
}

struct pm_change pm_change_of(const struct pm_durations *old, const struct pm_durations *new);

/* One stall can move a tail a long way, so there it is the interval that must be beyond @ratio. */
static inline bool pm_change_exceeds(const struct pm_change *change, double ratio)
{
	return change->verdict == PM_SLOWER &&
	       (change->measure == PM_TYPICAL ? change->ratio : change->low) > ratio;
}

#endif
