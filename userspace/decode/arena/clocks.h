/* SPDX-License-Identifier: MIT */
/* Readings of all clocks without the module, as they are outside any time namespace. */
#ifndef PERFMARK_ARENA_CLOCKS_H
#define PERFMARK_ARENA_CLOCKS_H

#include <stdint.h>

#include "base/timens.h"

struct pm_own_clocks {
	struct perfmark_timens timens;
	/* What these two add to CLOCK_MONOTONIC, as far as is known. */
	int64_t boot_ns;
	int64_t real_ns;
};

void pm_own_clocks_init(struct pm_own_clocks *clocks);
uint64_t pm_own_raw_ns(const struct pm_own_clocks *clocks);
/* Its sched_ns is 0, since only the kernel can read that clock. */
struct perfmark_snapshot pm_own_snapshot(struct pm_own_clocks *clocks);

#endif
