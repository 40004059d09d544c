// SPDX-License-Identifier: GPL-2.0
/*
 * Readings of all clocks at once, and the events perfmark/clock/ and
 * perfmark/raw_time/.
 */

#include <linux/sched/clock.h>
#include <linux/timekeeping.h>

#include "clock.h"
#include "mark.h"
#include "tick.h"

/* With interrupts off, but not from an NMI. */
static void snapshot(struct perfmark_snapshot *best)
{
	struct perfmark_snapshot now;
	unsigned int i;

	for (i = 0; i < PERFMARK_STAMP_TRIES; i++) {
		now.raw_ns = ktime_get_raw_fast_ns();
		now.sched_ns = local_clock();
		now.mono_ns = ktime_get_ns();
		now.width_ns = perfmark_width_since(now.raw_ns);
		if (!i || now.width_ns < best->width_ns)
			*best = now;
	}
	best->raw_ns += best->width_ns / 2;
	/* These differ from CLOCK_MONOTONIC by known offsets: reading them would add error. */
	best->boot_ns = ktime_mono_to_any(best->mono_ns, TK_OFFS_BOOT);
	best->real_ns = ktime_mono_to_any(best->mono_ns, TK_OFFS_REAL);
	best->tai_ns = ktime_mono_to_any(best->mono_ns, TK_OFFS_TAI);
	best->cpu = smp_processor_id();
}

static struct perfmark_record snapshot_record(const struct perfmark_snapshot *now)
{
	return (struct perfmark_record) {
		.source = PERFMARK_SOURCE_MODULE,
		.nr_marks = 1,
		.type = PERFMARK_TYPE_SNAPSHOT,
		.size = sizeof(*now),
		.data = now,
	};
}

int perfmark_clock_read(struct perfmark_snapshot *now, bool record)
{
	struct perfmark_timens offsets = perfmark_time_offsets();
	struct perfmark_record sync_point = snapshot_record(now);
	int err;

	local_irq_disable();
	snapshot(now);
	local_irq_enable();

	err = record ? perfmark_mark_direct(&sync_point) : 0;
	now->raw_ns += offsets.mono_ns;
	now->mono_ns += offsets.mono_ns;
	now->boot_ns += offsets.boot_ns;
	return err;
}

/*
 * The deadline is the root's. perf opens one for each CPU, so each CPU that runs
 * the program is read once an interval, however many threads pass through it.
 */
static void clock_emit(struct perfmark_listener *listener)
{
	u64 interval_ms = listener->event->attr.config1 ?: PERFMARK_CLOCK_INTERVAL_MS;
	struct perfmark_snapshot now;
	struct perfmark_record record = snapshot_record(&now);

	snapshot(&now);
	perfmark_stamp(&record.stamp);
	WRITE_ONCE(listener->root->clock.due_ns, now.mono_ns + interval_ms * NSEC_PER_MSEC);
	local64_inc(&listener->event->count);
	perfmark_emit(listener, &record);
}

/* Returns the time until the next snapshot. */
static u64 clock_tick(struct perfmark_listener *listener)
{
	const u64 *due_ns = &listener->root->clock.due_ns;
	u64 now_ns = ktime_get_mono_fast_ns();

	if (now_ns >= READ_ONCE(*due_ns))
		clock_emit(listener);
	return max_t(s64, READ_ONCE(*due_ns) - now_ns, NSEC_PER_MSEC);
}

/* perf adds a cgroup's events while the thread that is leaving, an outsider, is current. */
static void clock_add(struct perfmark_listener *listener)
{
	s64 wait_ns;

	if (perfmark_cgroup_of(listener))
		wait_ns = READ_ONCE(listener->clock.due_ns) - ktime_get_mono_fast_ns();
	else
		wait_ns = clock_tick(listener);
	perfmark_tick_within(max_t(s64, wait_ns, 0));
}

/* One at the very end, so that a short program's life lies between two. */
static void clock_del(struct perfmark_listener *listener)
{
	if (listener->task && (current->flags & PF_EXITING))
		clock_emit(listener);
}

const struct perfmark_kind perfmark_clock_kind = {
	.config1 = U32_MAX,
	.writes = true,
	.add = clock_add,
	.del = clock_del,
	.tick = clock_tick,
};

static void raw_time_read(struct perfmark_listener *listener)
{
	local64_set(&listener->event->count, ktime_get_raw_fast_ns());
}

/* perf adds an inherited event's last count to its root's, which is no time at all. */
static void raw_time_del(struct perfmark_listener *listener)
{
	if (listener->event->parent)
		local64_set(&listener->event->count, 0);
	else
		raw_time_read(listener);
}

const struct perfmark_kind perfmark_raw_time_kind = {
	.del = raw_time_del,
	.read = raw_time_read,
};
