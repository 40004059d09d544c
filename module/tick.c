// SPDX-License-Identifier: GPL-2.0
/*
 * One timer a CPU, for draining buffers and for clock snapshots. It is never
 * cancelled, so a context switch rarely has to program the hardware; it stops
 * when a tick finds no listener that asks for another.
 */

#include <linux/cpuhotplug.h>
#include <linux/hrtimer.h>

#include "listener.h"
#include "tick.h"

struct tick {
	struct hrtimer timer;
	u64 due_ns;		/* 0 if it is not running */
};

static DEFINE_PER_CPU(struct tick, ticks);
static int hotplug_state;

void perfmark_tick_within(u64 delay_ns)
{
	struct tick *tick = this_cpu_ptr(&ticks);
	u64 due_ns = ktime_get_mono_fast_ns() + delay_ns;

	if (tick->due_ns && tick->due_ns <= due_ns)
		return;
	tick->due_ns = due_ns;
	hrtimer_start(&tick->timer, ns_to_ktime(due_ns), HRTIMER_MODE_ABS_PINNED_HARD);
}

/* The wait starts when all listeners are done, so however many there are, the CPU gets a rest. */
static void tick_run(void)
{
	struct perfmark_listener *listener;
	u64 delay_ns = U64_MAX;
	unsigned int which;

	this_cpu_ptr(&ticks)->due_ns = 0;
	for (which = 0; which < PERFMARK_NR_EVENTS; which++)
		perfmark_for_each_active(listener, which)
			if (listener->kind->tick)
				delay_ns = min(delay_ns, listener->kind->tick(listener));
	if (delay_ns != U64_MAX)
		perfmark_tick_within(delay_ns);
}

static enum hrtimer_restart tick_expired(struct hrtimer *timer)
{
	/* A CPU that goes offline hands its timers to another, pinned or not. */
	if (timer == &this_cpu_ptr(&ticks)->timer)
		tick_run();
	return HRTIMER_NORESTART;
}

static int tick_online(unsigned int cpu)
{
	hrtimer_cancel(&per_cpu(ticks, cpu).timer);
	local_irq_disable();
	tick_run();
	local_irq_enable();
	return 0;
}

int __init perfmark_tick_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_setup(&per_cpu(ticks, cpu).timer, tick_expired, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "perfmark:online",
						  tick_online, NULL);
	return min(hotplug_state, 0);
}

void perfmark_tick_exit(void)
{
	unsigned int cpu;

	cpuhp_remove_state_nocalls(hotplug_state);
	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu(ticks, cpu).timer);
}
