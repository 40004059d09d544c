/* SPDX-License-Identifier: MIT */
/* The values of arguments that the chosen spans have far more often than the rest. */
#ifndef PERFMARK_ARGUMENTS_H
#define PERFMARK_ARGUMENTS_H

#include "analysis/spans.h"

/* Of each side, a fair sample of this many spans is looked at, while they fit in the budget. */
#define PM_ARGUMENTS_SAMPLE 8192
#define PM_ARGUMENTS_BUDGET (8 << 20)

/* All zero is empty. */
struct pm_arguments {
	struct pm_sampled {
		struct pm_span_arg *args;
		size_t bytes;
	} *sampled[2];
	uint64_t counts[2];
	size_t sizes[2], bytes[2];
	unsigned short random[3];
};

struct pm_distinction {
	/* It has the key and the value. */
	const struct pm_span_arg *arg;
	/* "=", ">=" or "<=". */
	const char *relation;
	/* The part of the base spans, and of the chosen ones, for which that holds. */
	double shares[2];
	double evidence;
};

/* @side is an enum pm_side. Returns 0 or -ENOMEM. */
int pm_arguments_add(struct pm_arguments *arguments, const struct pm_span *span, int side);
/* Returns their number, or -ENOMEM. Each key has at most one, and the clearest is first. */
int pm_arguments_compare(const struct pm_arguments *arguments, struct pm_distinction *found,
			 size_t room);
void pm_arguments_clear(struct pm_arguments *arguments);

#endif
