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
static inline struct perfmark_time_ns perfmark_time_offsets(void)
{
	struct timespec64 mono = {}, boot = {};

	/* A thread gives up its namespaces as it exits. */
	if (current->nsproxy) {
		timens_add_monotonic(&mono);
		timens_add_boottime(&boot);
	}
	return (struct perfmark_time_ns) {
		.mono_ns = mono.tv_sec * NSEC_PER_SEC + mono.tv_nsec,
		.boot_ns = boot.tv_sec * NSEC_PER_SEC + boot.tv_nsec,
	};
}

/* All clocks as the caller sees them. With @record, the marks' listeners get them too. */
int perfmark_clock_read(struct perfmark_snapshot *now, bool record);

void perfmark_clock_tick(void);

#endif /* PERFMARK_CLOCK_H */
