/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_STAMP_H
#define PERFMARK_STAMP_H

#include <linux/nsproxy.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <linux/time_namespace.h>
#include <linux/timekeeping.h>

#define PERFMARK_STAMP_TRIES	3

/* sched_ns was read between raw_ns and raw_ns + width_ns. */
struct perfmark_stamp {
	u64 raw_ns;
	u64 sched_ns;
	u32 width_ns;
};

static inline u32 perfmark_width_since(u64 raw_ns)
{
	return clamp_t(s64, ktime_get_raw_fast_ns() - raw_ns, 0, U32_MAX);
}

/* Both are called with interrupts off. */
void perfmark_stamp(struct perfmark_stamp *stamp);
u64 perfmark_stamp_in_event_clock(const struct perfmark_stamp *stamp, struct perf_event *event);

/* What the current thread's time namespace adds to its clocks. */
static inline struct perfmark_timens perfmark_time_offsets(void)
{
	struct perfmark_timens sum = {};

#ifdef CONFIG_TIME_NS
	/* A thread gives up its namespaces as it exits. */
	if (current->nsproxy) {
		const struct timens_offsets *offsets = &current->nsproxy->time_ns->offsets;

		sum.mono_ns = timespec64_to_ns(&offsets->monotonic);
		sum.boot_ns = timespec64_to_ns(&offsets->boottime);
	}
#endif
	return sum;
}

#endif /* PERFMARK_STAMP_H */
