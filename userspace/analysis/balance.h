/* SPDX-License-Identifier: MIT */
/*
 * Makes the stacks under each nest of spans add up to the time that it ran, which the
 * marks and sleeps give exactly. Samples that claim more share what there is; what they
 * leave is time that could not be sampled.
 */
#ifndef PERFMARK_BALANCE_H
#define PERFMARK_BALANCE_H

#include "base/dict.h"

/* Beyond this, a further nest of spans has its samples as they are. */
#define PM_BALANCE_BUDGET (32 << 20)

/* Its key is the frames of the spans. */
struct pm_balance {
	struct pm_dict_entry entry;
	/* These three are added up during the pass. */
	uint64_t running_ns;
	uint64_t throttled_ns;
	uint64_t weight;

	uint64_t claimed_ns;
	uint64_t given_ns;
};

/* Finds or adds one. NULL beyond the budget, or if memory is short. */
struct pm_balance *pm_balance_get(struct pm_dict *balances, const char *root, size_t size);
/* After the pass: the share of a sample or throttle that claims @ns. */
uint64_t pm_balance_share(struct pm_balance *balance, uint64_t ns, double unit_ns);
/* After all the shares. */
uint64_t pm_balance_rest(const struct pm_balance *balance, double unit_ns);

#endif
