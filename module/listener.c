// SPDX-License-Identifier: GPL-2.0
/*
 * What is known of listeners: what they watch, on which CPU they are active, and whether
 * their owner wants them to run.
 */

#include <linux/fs.h>
#include <linux/kprobes.h>

#include "listener.h"
#include "probe.h"

DEFINE_PER_CPU(struct hlist_head[PERFMARK_NR_EVENTS], perfmark_active);
LIST_HEAD(perfmark_cpu_listeners);

/* The root gates by the thread that opened them; under perfmark_lock, and read under RCU. */
static DEFINE_HASHTABLE(owned_gates, 8);

/* By event, and by whether they watch a thread. */
static DEFINE_PER_CPU(unsigned int[PERFMARK_NR_EVENTS][2], nr_active);

/* What is_one_too_many() counts in; under perfmark_lock. */
static DEFINE_PER_CPU(unsigned int, nr_bound);

/* Opens by several users at once can pass the limit together, so it is checked here again. */
void perfmark_listener_activate(struct perfmark_listener *listener)
{
	enum perfmark_event which = perfmark_event_of(listener->event);

	listener->surplus = __this_cpu_inc_return(nr_active[which][!!listener->task]) >
			    PERFMARK_MAX_WRITERS;
	hlist_add_head_rcu(&listener->active, this_cpu_ptr(&perfmark_active[which]));
}

void perfmark_listener_deactivate(struct perfmark_listener *listener)
{
	hlist_del_init_rcu(&listener->active);
	__this_cpu_dec(nr_active[perfmark_event_of(listener->event)][!!listener->task]);
}

/*
 * Between related threads perf switches by swapping their contexts, without a
 * call to add or del, and events end up on a thread that is not their target.
 * One side of every swap is an inherited context, and a pinned one is left alone.
 */
static void context_pin(struct perf_event_context *ctx, int delta)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ctx->lock, flags);
	ctx->pin_count += delta;
	raw_spin_unlock_irqrestore(&ctx->lock, flags);
}

/*
 * perf may yet refuse an event that is being opened, so until then it takes up room
 * only among those of its own user.
 */
static bool competes(const struct perfmark_listener *other, const struct perfmark_listener *fresh)
{
	return other->kind == fresh->kind &&
	       (other->event->parent || perfmark_is_installed(other) ||
		uid_eq(other->uid, fresh->uid));
}

/* Each active event costs time with interrupts off, and perf's throttling does not see it. */
static bool is_one_too_many(const struct perfmark_listener *fresh)
{
	struct list_head *list = fresh->task ? &fresh->task->listeners : &perfmark_cpu_listeners;
	unsigned int everywhere = 0, most = 0;
	const struct perfmark_listener *other;
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(nr_bound, cpu) = 0;
	list_for_each_entry(other, list, node) {
		if (!competes(other, fresh))
			continue;
		cpu = other->event->cpu;
		if (cpu < 0)
			everywhere++;
		else if (fresh->event->cpu < 0 || fresh->event->cpu == cpu)
			most = max(most, ++per_cpu(nr_bound, cpu));
	}
	return everywhere + most >=
	       (fresh->kind->writes ? PERFMARK_MAX_WRITERS : PERFMARK_MAX_LISTENERS);
}

int perfmark_listener_link(struct perfmark_listener *listener)
{
	struct perf_event *event = listener->event;
	struct perfmark_task *task = NULL;
	int err = 0;

	/* perf looks only at the upper bound. */
	if (event->cpu >= 0 && !cpu_possible(event->cpu))
		return -ENODEV;
	if (event->attach_state & PERF_ATTACH_TASK)
		task = perfmark_task_get(event->hw.target, event->parent);
	if (IS_ERR(task))
		return PTR_ERR(task);
	listener->task = task;
	if (event->parent) {
		listener->pinned = perfmark_inheriting_context(event);
		context_pin(listener->pinned, 1);
	}

	raw_spin_lock(&perfmark_lock);
	/* A new thread inherits no more than its parent was allowed. */
	if (!event->parent && is_one_too_many(listener)) {
		err = -EBUSY;
		if (task)
			perfmark_task_put_locked(task);
	} else if (task) {
		raw_spin_lock_irq(&task->lock);
		list_add_tail_rcu(&listener->node, &task->listeners);
		raw_spin_unlock_irq(&task->lock);
	} else {
		list_add_tail(&listener->node, &perfmark_cpu_listeners);
	}
	raw_spin_unlock(&perfmark_lock);
	return err;
}

void perfmark_listener_unlink(struct perfmark_listener *listener)
{
	struct perfmark_task *task = listener->task;

	raw_spin_lock(&perfmark_lock);
	if (task) {
		raw_spin_lock_irq(&task->lock);
		list_del_rcu(&listener->node);
		raw_spin_unlock_irq(&task->lock);
		perfmark_task_put_locked(task);
	} else {
		list_del(&listener->node);
	}
	raw_spin_unlock(&perfmark_lock);
	if (listener->pinned)
		context_pin(listener->pinned, -1);
}

/*
 * A closed gate is a disabled event, and perf returns at once when it is told to disable
 * such a one, without a trace. So these probes look at the ioctl() and the prctl() with
 * which its listener says so.
 */
static int ioctl_probe(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct file *file = (const struct file *)regs_get_kernel_argument(regs, 0);
	unsigned int request = regs_get_kernel_argument(regs, 1);
	struct perf_event *event = file->private_data;
	struct perfmark_listener *root;
	const struct pmu *pmu;

	if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE)
		return 0;
	if (regs_get_kernel_argument(regs, 2) & PERF_IOC_FLAG_GROUP)
		event = READ_ONCE(event->group_leader);

	pmu = READ_ONCE(event->pmu);
	if (pmu && pmu->module == THIS_MODULE && perfmark_event_of(event) == PERFMARK_EVENT_GATE) {
		root = event->pmu_private;
		WRITE_ONCE(root->gate.disabled, request == PERF_EVENT_IOC_DISABLE);
	}
	return 0;
}

/* The opener may be dead and its address reused, which perf's own pointer knows. */
static void set_all_of_current(bool disabled)
{
	struct perfmark_listener *root;

	hash_for_each_possible_rcu_notrace(owned_gates, root, gate.owned, (unsigned long)current)
		if (root->gate.opener == current && READ_ONCE(root->event->owner) == current)
			WRITE_ONCE(root->gate.disabled, disabled);
}

static int enable_probe(struct kprobe *kprobe, struct pt_regs *regs)
{
	set_all_of_current(false);
	return 0;
}

static int disable_probe(struct kprobe *kprobe, struct pt_regs *regs)
{
	set_all_of_current(true);
	return 0;
}

/* The probes are kept: on some machines each change of a kprobe stops all CPUs. */
int perfmark_listener_follow(struct perfmark_listener *root)
{
	int err = perfmark_probe_keep(PERFMARK_PROBE_PERF_IOCTL, ioctl_probe);

	/* The compiler may have put a copy of the first into this one. */
	if (!err && IS_ENABLED(CONFIG_COMPAT))
		err = perfmark_probe_keep(PERFMARK_PROBE_PERF_COMPAT_IOCTL, ioctl_probe);
	if (!err)
		err = perfmark_probe_keep(PERFMARK_PROBE_PERF_ENABLE, enable_probe);
	if (!err)
		err = perfmark_probe_keep(PERFMARK_PROBE_PERF_DISABLE, disable_probe);
	if (err)
		return err;

	root->gate.opener = current;
	raw_spin_lock(&perfmark_lock);
	hash_add_rcu(owned_gates, &root->gate.owned, (unsigned long)current);
	raw_spin_unlock(&perfmark_lock);
	return 0;
}

void perfmark_listener_forget(struct perfmark_listener *root)
{
	raw_spin_lock(&perfmark_lock);
	hash_del_rcu(&root->gate.owned);
	raw_spin_unlock(&perfmark_lock);
}
