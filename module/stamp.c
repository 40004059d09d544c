// SPDX-License-Identifier: GPL-2.0
/*
 * The time of a record. Each reading of a clock lies between two readings of
 * CLOCK_MONOTONIC_RAW, whose distance bounds its error. With interrupts off only
 * an NMI or a hypervisor can make that wide, and then another try is likely to do
 * better.
 */

#include <linux/sched/clock.h>

#include "stamp.h"

#define NARROW_NS	2000

static __always_inline void stamp_once(struct perfmark_stamp *stamp, u64 (*clock)(void))
{
	stamp->raw_ns = ktime_get_raw_fast_ns();
	stamp->sched_ns = clock();
	stamp->width_ns = perfmark_width_since(stamp->raw_ns);
}

static __always_inline void stamp_with(struct perfmark_stamp *best, u64 (*clock)(void))
{
	struct perfmark_stamp now;
	unsigned int i;

	stamp_once(best, clock);
	for (i = 1; i < PERFMARK_STAMP_TRIES && unlikely(best->width_ns > NARROW_NS); i++) {
		stamp_once(&now, clock);
		if (now.width_ns < best->width_ns)
			*best = now;
	}
}

void perfmark_stamp(struct perfmark_stamp *stamp)
{
	stamp_with(stamp, local_clock);
}

u64 perfmark_stamp_in_event_clock(const struct perfmark_stamp *stamp, struct perf_event *event)
{
	struct perfmark_stamp now;

	if (!event->attr.use_clockid)
		return stamp->sched_ns;
	if (event->attr.clockid == CLOCK_MONOTONIC_RAW)
		return stamp->raw_ns;
	stamp_with(&now, event->clock);
	return now.sched_ns - (now.raw_ns - stamp->raw_ns);
}
