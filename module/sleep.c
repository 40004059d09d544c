// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark/sleep/: one sample for each sleep, when it ends. perf calls del as a
 * thread leaves the CPU and add as it returns, on the stack that it slept on.
 *
 * perfmark/wake/: one sample of the thread that ends such a sleep.
 */

#include <linux/compat.h>
#include <asm/syscall.h>

#include "emit.h"
#include "probe.h"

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

static unsigned long nr_switches(const struct task_struct *thread)
{
	return READ_ONCE(thread->nvcsw) + READ_ONCE(thread->nivcsw);
}

/* Two events can share the sleeps by their length, and so take stacks of different sizes. */
static bool is_too_long(const struct perf_event *event, u64 length_ns)
{
	return event->attr.config2 && length_ns >= event->attr.config2 * NSEC_PER_USEC;
}

static bool is_too_short(const struct perf_event *event, u64 length_ns)
{
	return length_ns < event->attr.config1 * NSEC_PER_USEC;
}

/* @payload is a struct perfmark_sleep or a struct perfmark_wake, as @type says. */
static void emit_weighted(struct perfmark_listener *listener, const struct perfmark_stamp *now,
			  u32 type, const void *payload, u32 size, u64 weight)
{
	struct perfmark_record record = {
		.stamp = *now,
		.source = PERFMARK_SOURCE_MODULE,
		.nr_marks = 1,
		.type = type,
		.size = size,
		.data = payload,
		.weight = weight,
		.weighted = true,
	};
	struct pt_regs regs __uninitialized;

	if (perfmark_listener_has(listener, PERFMARK_CONFIG_KSTACK)) {
		record.regs = memset(&regs, 0, sizeof(regs));
		perf_fetch_caller_regs(&regs);
	}
	perfmark_emit(listener, &record);
}

/* The same event of the same recorder, perhaps for another CPU or thread. */
static bool is_twin(const struct perfmark_listener *one, const struct perfmark_listener *other)
{
	return other->kind == one->kind && other->root->sleep.opener == one->root->sleep.opener &&
	       uid_eq(other->root->uid, one->root->uid) &&
	       other->event->attr.config == one->event->attr.config &&
	       other->event->attr.config1 == one->event->attr.config1 &&
	       other->event->attr.config2 == one->event->attr.config2;
}

/* That perf has accepted such an event, and not taken it away, is the right to see @task. */
static bool is_watched_by(struct perfmark_task *task, const struct perfmark_listener *listener)
{
	const struct perfmark_listener *other;
	bool found = false;

	raw_spin_lock(&task->lock);
	list_for_each_entry(other, &task->listeners, node) {
		found = other->kind == listener->kind && perfmark_is_installed(other) &&
			is_twin(listener, other);
		if (found)
			break;
	}
	raw_spin_unlock(&task->lock);
	return found;
}

/* Loopback wakes the reader from a software interrupt, before the sender's call returns. */
static bool is_sending(void)
{
	if (!current->mm || in_compat_syscall())
		return false;
	switch (syscall_get_nr(current, task_pt_regs(current))) {
	case __NR_write: case __NR_writev: case __NR_sendfile: case __NR_splice:
	case __NR_sendto: case __NR_sendmsg: case __NR_sendmmsg: case __NR_io_uring_enter:
	case __NR_connect: case __NR_shutdown: case __NR_close:
		return true;
	}
	return false;
}

/* The caller holds the sleeper's pi_lock, with interrupts off. */
static void wake_emit(struct perfmark_task *task, u32 flags)
{
	u64 asleep_ns = READ_ONCE(task->sleeper.asleep_ns);
	struct perfmark_wake wake = { .flags = flags };
	struct perfmark_listener *listener;
	struct perfmark_stamp now;

	/* It has yet to leave the CPU, or it did so while no event was enabled. */
	if (!asleep_ns || READ_ONCE(task->sleeper.switches) != nr_switches(task->thread))
		return;
	perfmark_for_each_active(listener, PERFMARK_EVENT_WAKE) {
		u64 start_ns = max(asleep_ns, listener->root->sleep.since_ns);
		struct perf_event *event = listener->event;

		wake.blocked_ns = max_t(s64, task->sleeper.woken_ns - start_ns, 0);
		if (is_too_short(event, wake.blocked_ns) || is_too_long(event, wake.blocked_ns) ||
		    !is_watched_by(task, listener))
			continue;
		wake.pid = task_tgid_nr_ns(task->thread, listener->root->event->ns);
		wake.tid = task_pid_nr_ns(task->thread, listener->root->event->ns);
		local64_inc(&event->count);
		perfmark_stamp(&now);
		emit_weighted(listener, &now, PERFMARK_TYPE_WAKE, &wake, sizeof(wake),
			      wake.blocked_ns);
	}
}

static u32 waker_flags(struct task_struct *thread)
{
	if (!in_task())
		return in_hardirq() ? PERFMARK_SLEEP_FLAG_HARDIRQ : PERFMARK_SLEEP_FLAG_SOFTIRQ;
	if (current->flags & PF_KTHREAD)
		return PERFMARK_SLEEP_FLAG_KTHREAD;
	return same_thread_group(current, thread) ? 0 : PERFMARK_SLEEP_FLAG_PROCESS;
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
	sleeper->waker_flags = waker_flags(thread);
	/* An interrupt has nothing to do with the thread that it came over. */
	if (in_task())
		perfmark_ids_of_current(&sleeper->waker);
	else
		memset(&sleeper->waker, 0, sizeof(sleeper->waker));
	/* Only a thread that wakes itself does so without its pi_lock. */
	if (thread != current && (in_task() || (!in_hardirq() && is_sending())))
		wake_emit(task, sleeper->waker_flags & PERFMARK_SLEEP_FLAG_SOFTIRQ);
	/* No event may be enabled when the thread returns. */
	WRITE_ONCE(sleeper->asleep_ns, 0);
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
	if (sleeper->switches == nr_switches(current)) {
		sleeper->left &= !sleeper->running;
		return;
	}
	WRITE_ONCE(sleeper->switches, nr_switches(current));
	sleeper->running = false;
	sleeper->left = true;
	/* It can be preempted on its way to sleep, and a signal can keep it runnable. */
	sleeper->preempted = sleeper->nvcsw == current->nvcsw || task_is_running(current);
	sleeper->flags = current->in_iowait ? PERFMARK_SLEEP_FLAG_IOWAIT : 0;
	perfmark_stamp(&now);
	sleeper->left_ns = switch_ns(listener, &now);
	sleeper->runtime_ns = current->se.sum_exec_runtime;
	WRITE_ONCE(sleeper->asleep_ns, sleeper->preempted ? 0 : sleeper->left_ns);
}

/* Leaves ->left set if the thread is just back from the switch that sleeper_leave() saw. */
static void sleeper_return(struct perfmark_listener *listener)
{
	struct perfmark_sleeper *sleeper = &listener->task->sleeper;

	WRITE_ONCE(sleeper->asleep_ns, 0);
	if (sleeper->switches != nr_switches(current) ||
	    sleeper->runtime_ns != current->se.sum_exec_runtime)
		sleeper->left = false;
	WRITE_ONCE(sleeper->switches, nr_switches(current));
	sleeper->nvcsw = current->nvcsw;
	sleeper->running = true;
}

static void sleep_emit(struct perfmark_listener *listener, struct perfmark_sleep *sleep,
		       const struct perfmark_stamp *now)
{
	sleep->skipped_ns = listener->sleep.skipped_ns;
	sleep->nr_skipped = listener->sleep.nr_skipped;
	listener->sleep.skipped_ns = 0;
	listener->sleep.nr_skipped = 0;
	listener->sleep.reported_ns = now->raw_ns;
	emit_weighted(listener, now, PERFMARK_TYPE_SLEEP, sleep, sizeof(*sleep),
		      sleep->blocked_ns + sleep->runnable_ns);
}

/* Without the record, this would be a sample that stands for no sleep. */
static void report_skipped(struct perfmark_listener *listener, const struct perfmark_stamp *now)
{
	struct perfmark_sleep none = { .state = PERFMARK_SLEEP_NONE };

	if (listener->sleep.nr_skipped && (listener->event->attr.sample_type & PERF_SAMPLE_RAW))
		sleep_emit(listener, &none, now);
}

static void report(struct perfmark_listener *listener, u64 start_ns, u64 end_ns,
		   const struct perfmark_stamp *now)
{
	const struct perfmark_sleeper *sleeper = &listener->task->sleeper;
	struct perfmark_sleep sleep = { .state = PERFMARK_SLEEP_PREEMPTED, .flags = sleeper->flags };

	if (!sleeper->preempted) {
		sleep.blocked_ns = clamp(sleeper->woken_ns, start_ns, end_ns) - start_ns;
		sleep.state = sleeper->state;
		sleep.flags |= sleeper->waker_flags;
		if (!sleeper->waker_flags || listener->root->privileged)
			perfmark_ids_in(&sleeper->waker, listener->root->event->ns, &sleep.waker_pid,
					&sleep.waker_tid);
	}
	sleep.runnable_ns = end_ns - start_ns - sleep.blocked_ns;
	sleep_emit(listener, &sleep, now);
}

static void sleep_add(struct perfmark_listener *listener)
{
	struct perfmark_sleeper *sleeper = &listener->task->sleeper;
	struct perfmark_stamp now;
	u64 start_ns, end_ns, length_ns;

	sleeper_return(listener);
	if (!sleeper->left ||
	    (sleeper->preempted && !perfmark_listener_has(listener, PERFMARK_CONFIG_PREEMPT)))
		return;

	perfmark_stamp(&now);
	end_ns = switch_ns(listener, &now);
	/* It may have been another listener that saw the thread leave. */
	start_ns = min(max(sleeper->left_ns, listener->root->sleep.since_ns), end_ns);
	length_ns = end_ns - start_ns;
	if (is_too_long(listener->event, length_ns))
		return;
	local64_add(length_ns, &listener->event->count);

	if (!is_too_short(listener->event, length_ns)) {
		report(listener, start_ns, end_ns, &now);
		return;
	}
	listener->sleep.skipped_ns += length_ns;
	listener->sleep.nr_skipped++;
	if (now.raw_ns - listener->sleep.reported_ns >= SKIPPED_INTERVAL_NS)
		report_skipped(listener, &now);
}

/* The thread will not be on the other CPUs again, so report for those as well. */
static void report_last(struct perfmark_listener *listener)
{
	struct perfmark_listener *other;
	struct perfmark_stamp now;

	raw_spin_lock(&listener->task->lock);
	list_for_each_entry(other, &listener->task->listeners, node) {
		if (other->event->cpu == listener->event->cpu || !is_twin(listener, other))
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
	listener->sleep.opener = (current->group_leader->start_time << 22) + task_tgid_nr(current);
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
	.config2 = U32_MAX,
	.writes = true,
	.init = sleep_init,
	.destroy = sleep_destroy,
	.add = sleep_add,
	.del = sleep_del,
};

const struct perfmark_kind perfmark_wake_kind = {
	.config = PERFMARK_CONFIG_KSTACK,
	.config1 = U32_MAX,
	.config2 = U32_MAX,
	.writes = true,
	.init = sleep_init,
	.destroy = sleep_destroy,
	.add = sleeper_return,
	.del = sleeper_leave,
};
