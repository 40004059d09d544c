// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark/sleep/: one sample for each sleep, when it ends. perf calls del as a
 * thread leaves the CPU and add as it returns, on the stack that it slept on.
 */

#include "emit.h"
#include "probe.h"
#include "sleep.h"

/* Skipped sleeps are reported this often, if no longer one takes them along. */
#define SKIPPED_INTERVAL_NS	(100 * NSEC_PER_MSEC)

static enum perfmark_sleep_state sleep_state(unsigned int state)
{
	if (state & (__TASK_STOPPED | __TASK_TRACED))
		return PERFMARK_SLEEP_STOPPED;
	if ((state & TASK_UNINTERRUPTIBLE) && !(state & TASK_NOLOAD))
		return PERFMARK_SLEEP_UNINTERRUPTIBLE;
	return PERFMARK_SLEEP_INTERRUPTIBLE;
}

/*
 * Runs in the waker with preemption off, for every wake-up on the machine: others
 * pay for one lookup.
 */
static void waking_probe(void *unused, struct task_struct *thread)
{
	struct perfmark_task *task = perfmark_task_find(thread);
	struct perfmark_sleeper *sleeper;

	if (!task)
		return;
	sleeper = &task->sleeper;
	sleeper->woken_ns = ktime_get_raw_fast_ns();
	sleeper->state = sleep_state(READ_ONCE(thread->__state));
	sleeper->by_sibling = same_thread_group(current, thread);
	/* An interrupt has nothing to do with the thread that it came over. */
	if (in_task())
		perfmark_ids_of_current(&sleeper->waker);
	else
		memset(&sleeper->waker, 0, sizeof(sleeper->waker));
}

static unsigned long nr_switches(void)
{
	return current->nvcsw + current->nivcsw;
}

/*
 * When perf began to switch the thread's events, in raw time. task-clock stops and
 * starts at these very instants, so sleeps and it add up to wall time.
 */
static u64 switch_ns(const struct perfmark_listener *listener, const struct perfmark_stamp *now)
{
	s64 ago = now->sched_ns - perfmark_context_stamp(listener->event->ctx);

	return now->raw_ns - max_t(s64, ago, 0);
}

static void sleeper_leave(struct perfmark_listener *listener)
{
	struct perfmark_sleeper *sleeper = &listener->task->sleeper;
	struct perfmark_stamp now;

	/* perf also calls del to rearrange events, and once for each of them. */
	if (sleeper->switches == nr_switches()) {
		sleeper->left &= !sleeper->running;
		return;
	}
	sleeper->switches = nr_switches();
	sleeper->running = false;
	sleeper->left = true;
	/* The thread's state would not do: it can be preempted on its way to sleep. */
	sleeper->preempted = sleeper->nvcsw == current->nvcsw;
	sleeper->flags = current->in_iowait ? PERFMARK_SLEEP_FLAG_IOWAIT : 0;
	perfmark_stamp(&now);
	sleeper->left_ns = switch_ns(listener, &now);
	sleeper->runtime_ns = current->se.sum_exec_runtime;
}

/* Returns true if the thread is just back from the switch that sleeper_leave() saw. */
static bool sleeper_return(struct perfmark_sleeper *sleeper)
{
	if (sleeper->switches != nr_switches() ||
	    sleeper->runtime_ns != current->se.sum_exec_runtime)
		sleeper->left = false;
	sleeper->switches = nr_switches();
	sleeper->nvcsw = current->nvcsw;
	sleeper->running = true;
	return sleeper->left;
}

static noinline void emit_with_kernel_stack(struct perfmark_listener *listener,
					    struct perfmark_record *record)
{
	struct pt_regs regs = {};

	perf_fetch_caller_regs(&regs);
	record->regs = &regs;
	perfmark_emit(listener, record);
	record->regs = NULL;
}

static void sleep_emit(struct perfmark_listener *listener, struct perfmark_sleep *sleep,
		       const struct perfmark_stamp *now)
{
	struct perfmark_record record = {
		.stamp = *now,
		.source = PERFMARK_SOURCE_MODULE,
		.nr_marks = 1,
		.type = PERFMARK_TYPE_SLEEP,
		.size = sizeof(*sleep),
		.data = sleep,
		.weight = sleep->blocked_ns + sleep->runnable_ns,
		.weighted = true,
	};

	sleep->skipped_ns = listener->sleep.skipped_ns;
	sleep->nr_skipped = listener->sleep.nr_skipped;
	listener->sleep.skipped_ns = 0;
	listener->sleep.nr_skipped = 0;
	listener->sleep.reported_ns = now->raw_ns;

	if (perfmark_listener_has(listener, PERFMARK_CONFIG_KSTACK))
		emit_with_kernel_stack(listener, &record);
	else
		perfmark_emit(listener, &record);
}

/* Without the record, this would be a sample that stands for no sleep. */
static void report_skipped(struct perfmark_listener *listener, const struct perfmark_stamp *now)
{
	struct perfmark_sleep none = { .state = PERFMARK_SLEEP_NONE };

	if (listener->sleep.nr_skipped && (listener->event->attr.sample_type & PERF_SAMPLE_RAW))
		sleep_emit(listener, &none, now);
}

static void describe(struct perfmark_sleep *sleep, const struct perfmark_listener *listener,
		     u64 start_ns, u64 end_ns)
{
	const struct perfmark_sleeper *sleeper = &listener->task->sleeper;
	const struct perfmark_listener *root = listener->root;
	u64 woken_ns = sleeper->preempted ? start_ns : clamp(sleeper->woken_ns, start_ns, end_ns);

	*sleep = (struct perfmark_sleep) {
		.blocked_ns = woken_ns - start_ns,
		.runnable_ns = end_ns - woken_ns,
		.state = sleeper->preempted ? PERFMARK_SLEEP_PREEMPTED : sleeper->state,
		.flags = sleeper->flags,
	};
	if (!sleeper->preempted && (sleeper->by_sibling || root->privileged))
		perfmark_ids_in(&sleeper->waker, root->event->ns, &sleep->waker_pid,
				&sleep->waker_tid);
}

static void sleep_add(struct perfmark_listener *listener)
{
	struct perfmark_sleeper *sleeper = &listener->task->sleeper;
	struct perfmark_sleep sleep;
	struct perfmark_stamp now;
	u64 start_ns, end_ns, length_ns;

	if (!sleeper_return(sleeper) ||
	    (sleeper->preempted && !perfmark_listener_has(listener, PERFMARK_CONFIG_PREEMPT)))
		return;

	perfmark_stamp(&now);
	end_ns = switch_ns(listener, &now);
	/* It may have been another listener that saw the thread leave. */
	start_ns = min(max(sleeper->left_ns, listener->root->sleep.since_ns), end_ns);
	length_ns = end_ns - start_ns;
	local64_add(length_ns, &listener->event->count);

	if (length_ns >= listener->event->attr.config1 * NSEC_PER_USEC) {
		describe(&sleep, listener, start_ns, end_ns);
		sleep_emit(listener, &sleep, &now);
		return;
	}
	listener->sleep.skipped_ns += length_ns;
	listener->sleep.nr_skipped++;
	if (now.raw_ns - listener->sleep.reported_ns >= SKIPPED_INTERVAL_NS)
		report_skipped(listener, &now);
}

/* The same event of the same recorder, on another CPU. */
static bool is_twin(const struct perfmark_listener *one, const struct perfmark_listener *other)
{
	return other->kind == one->kind && other->event->cpu != one->event->cpu &&
	       other->root->sleep.opener == one->root->sleep.opener &&
	       other->event->attr.config == one->event->attr.config &&
	       other->event->attr.config1 == one->event->attr.config1;
}

/* The thread will not be on the other CPUs again, so report for those as well. */
static void report_last(struct perfmark_listener *listener)
{
	struct perfmark_listener *other;
	struct perfmark_stamp now;

	raw_spin_lock(&listener->task->lock);
	list_for_each_entry(other, &listener->task->listeners, node) {
		if (!is_twin(listener, other))
			continue;
		listener->sleep.skipped_ns += other->sleep.skipped_ns;
		listener->sleep.nr_skipped += other->sleep.nr_skipped;
		other->sleep.skipped_ns = 0;
		other->sleep.nr_skipped = 0;
	}
	raw_spin_unlock(&listener->task->lock);

	perfmark_stamp(&now);
	report_skipped(listener, &now);
}

static void sleep_del(struct perfmark_listener *listener)
{
	sleeper_leave(listener);
	if (current->flags & PF_EXITING)
		report_last(listener);
}

static int sleep_init(struct perfmark_listener *listener)
{
	struct perf_event *event = listener->event;

	/* A CPU's events get no call at a context switch. */
	if (!listener->task)
		return -EINVAL;
	if (perfmark_listener_has(listener, PERFMARK_CONFIG_KSTACK) && event->attr.exclude_kernel)
		return -EACCES;

	listener->sleep.reported_ns = ktime_get_raw_fast_ns();
	if (event->parent)
		return 0;
	listener->sleep.since_ns = listener->sleep.reported_ns;
	listener->sleep.opener = task_tgid_nr(current);
	return perfmark_probe_get(PERFMARK_PROBE_WAKING, waking_probe);
}

static void sleep_destroy(struct perfmark_listener *listener)
{
	if (listener->root == listener)
		perfmark_probe_put(PERFMARK_PROBE_WAKING);
}

const struct perfmark_kind perfmark_sleep_kind = {
	.config = PERFMARK_CONFIG_PREEMPT | PERFMARK_CONFIG_KSTACK,
	.config1 = U32_MAX,
	.writes = true,
	.init = sleep_init,
	.destroy = sleep_destroy,
	.add = sleep_add,
	.del = sleep_del,
};
