/* SPDX-License-Identifier: MIT */
/* Readings of all clocks without the module, as they are outside any time namespace. */
#ifndef PERFMARK_ARENA_CLOCKS_H
#define PERFMARK_ARENA_CLOCKS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/timens.h"

struct pm_own_clocks {
	struct perfmark_timens timens;
	/* What these two add to CLOCK_MONOTONIC, as far as is known. */
	int64_t boot_ns;
	int64_t real_ns;
	/* The cycle counter is the kernel's clock source. */
	bool has_counter;
	/* Readings of that, the oldest first. */
	struct pm_anchor {
		uint64_t ticks;
		uint64_t raw_ns;
	} anchors[3];
	/* The nanoseconds in a tick between them, with 32 bits of fraction. */
	int64_t scale;
};

void pm_own_clocks_init(struct pm_own_clocks *clocks);
uint64_t pm_own_raw_ns(const struct pm_own_clocks *clocks);
/* Its sched_ns is 0, since only the kernel can read that clock. */
struct perfmark_snapshot pm_own_snapshot(struct pm_own_clocks *clocks);

/* Prepares for converting the ticks from @since_ns up to now. */
void pm_own_read_counter(struct pm_own_clocks *clocks, uint64_t since_ns);

/* All threads' ticks go through one line, and so keep their order. */
static inline uint64_t pm_own_ticks_to_ns(const struct pm_own_clocks *clocks, uint64_t ticks)
{
	/* The shift drops PERFMARK_SLOT_TICKS. */
	int64_t twice = (int64_t)((ticks - clocks->anchors[2].ticks) << 1);

	return clocks->anchors[2].raw_ns + (uint64_t)((__int128)twice * clocks->scale >> 33);
}

#endif
