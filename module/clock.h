/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_CLOCK_H
#define PERFMARK_CLOCK_H

#include <linux/nsproxy.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <linux/time_namespace.h>

/* sched_ns was read between raw_ns and raw_ns + width_ns. */
struct perfmark_stamp {
	u64 raw_ns;
	u64 sched_ns;
	u32 width_ns;
};

/* Both with interrupts off. */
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

/* All clocks as the caller sees them. With @record, the marks' listeners get them too. */
int perfmark_clock_read(struct perfmark_snapshot *now, bool record);

void perfmark_clock_tick(void);

#endif /* PERFMARK_CLOCK_H */
