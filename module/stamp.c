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

static __always_inline void stamp_with(struct perfmark_stamp *best, u64 (*clock)(void))
{
	struct perfmark_stamp now;
	unsigned int i = 0;

	do {
		now.raw_ns = ktime_get_raw_fast_ns();
		now.sched_ns = clock();
		now.width_ns = perfmark_width_since(now.raw_ns);
		if (!i || now.width_ns < best->width_ns)
			*best = now;
	} while (unlikely(best->width_ns > NARROW_NS) && ++i < PERFMARK_STAMP_TRIES);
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
