// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark/gate/: a group leader that is enabled while a program holds its gate
 * open. The group is really disabled otherwise, so perf scales nothing.
 *
 * Locks, outermost first:
 *
 *	process->switching
 *	  cpu_gates_mutex, or another thread's perf_event_mutex
 *	    the context mutex of an inherited event's root
 *	      the event's own context mutex, inside perf_event_enable()
 *
 * perf holds context mutexes around init and destroy, which thus take none of these.
 */

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/nospec.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "gate.h"

/* perf uses the subclasses 0 and 1 of a context's mutex. */
#define ROOT_CONTEXT_SUBCLASS	2

#define ANY_GATE	U64_MAX

/* Both under perfmark_lock; the holders are read under RCU. */
static LIST_HEAD(cpu_gates);
static HLIST_HEAD(holders);

/* Serializes the switching of cpu_gates, so that the last to look has the last word. */
static DEFINE_MUTEX(cpu_gates_mutex);

static DECLARE_WAIT_QUEUE_HEAD(unclaimed);

static u64 gate_bit(const struct perfmark_listener *listener)
{
	return BIT_ULL((listener->event->attr.config & PERFMARK_CONFIG_ID) >>
		       PERFMARK_CONFIG_ID_SHIFT);
}

static bool in_event_cgroup(const struct perf_event *event, struct pid *pid)
{
#ifdef CONFIG_CGROUP_PERF
	struct perf_cgroup *cgroup = READ_ONCE(event->cgrp);
	struct task_struct *thread = pid_task(pid, PIDTYPE_PID);

	if (cgroup)
		return thread && cgroup_is_descendant(task_css(thread, perf_event_cgrp_id)->cgroup,
						      cgroup->css.cgroup);
#endif
	return true;
}

static bool obeys(const struct perfmark_listener *listener, const struct perfmark_gates *gates)
{
	return (perfmark_listener_has(listener, PERFMARK_CONFIG_ANY_USER) ||
		uid_eq(gates->uid, listener->gate.uid)) &&
	       in_event_cgroup(listener->event, gates->pid);
}

static bool cpu_gate_is_open(const struct perfmark_listener *listener)
{
	struct perfmark_gates *gates;
	bool open = false;

	rcu_read_lock();
	hlist_for_each_entry_rcu(gates, &holders, holder) {
		open = (READ_ONCE(gates->open) & gate_bit(listener)) && obeys(listener, gates);
		if (open)
			break;
	}
	rcu_read_unlock();
	return open;
}

static bool gate_is_open(const struct perfmark_listener *listener)
{
	struct perfmark_task *task = listener->task;
	struct perfmark_process *process;

	if (!task)
		return cpu_gate_is_open(listener);
	/* Pairs with perfmark_task_join_locked(). */
	process = smp_load_acquire(&task->process);
	return (READ_ONCE(task->gates.open) | (process ? READ_ONCE(process->gates.open) : 0)) &
	       gate_bit(listener);
}

/* Not while perf is still building the event, nor before its listener enables it. */
static bool is_ours_to_switch(const struct perfmark_listener *listener)
{
	return READ_ONCE(listener->root->gate.armed) &&
	       (READ_ONCE(listener->event->attach_state) & PERF_ATTACH_CONTEXT);
}

/*
 * When its root is closed, an inherited event leaves its context but can still be
 * enabled, and perf warns. The root dies first, under its own context's mutex.
 */
static void event_enable(struct perf_event *event)
{
	struct perf_event_context *ctx;

	if (!event->parent) {
		perf_event_enable(event);
		return;
	}
	ctx = perfmark_lock_context(event->parent, ROOT_CONTEXT_SUBCLASS);
	if (event->parent->state != PERF_EVENT_STATE_DEAD)
		perf_event_enable(event);
	mutex_unlock(&ctx->mutex);
}

static void listener_switch(struct perfmark_listener *listener)
{
	struct perf_event *event = listener->event;
	bool was_off;

	if (!is_ours_to_switch(listener))
		return;
	if (!gate_is_open(listener)) {
		perf_event_disable(event);
		return;
	}

	was_off = READ_ONCE(event->state) == PERF_EVENT_STATE_OFF;
	event_enable(event);
	/* A veto from just before the opening may be on its way: carry it out first. */
	if (READ_ONCE(listener->gate.vetoed)) {
		WRITE_ONCE(listener->gate.vetoed, false);
		if (!was_off) {
			perf_event_disable(event);
			event_enable(event);
		}
	}
}

/* Trades the claim on @prev, or NULL, for one on the next of @gates in @list, or NULL. */
static struct perfmark_listener *claim_next(struct list_head *list, u64 gates,
					    struct perfmark_listener *prev)
{
	struct perfmark_listener *next = NULL, *listener = list_prepare_entry(prev, list, node);
	bool awaited;

	raw_spin_lock(&perfmark_lock);
	list_for_each_entry_continue(listener, list, node) {
		if (listener->kind == &perfmark_gate_kind && !listener->gate.dying &&
		    (gate_bit(listener) & gates)) {
			next = listener;
			next->gate.users++;
			break;
		}
	}
	awaited = prev && !--prev->gate.users && prev->gate.dying;
	raw_spin_unlock(&perfmark_lock);

	if (awaited)
		wake_up_all(&unclaimed);
	return next;
}

static void switch_list(struct list_head *list, u64 gates)
{
	struct perfmark_listener *listener = NULL;

	while ((listener = claim_next(list, gates, listener)))
		listener_switch(listener);
}

static void switch_cpu_gates(u64 gates)
{
	if (list_empty(&cpu_gates))
		return;
	mutex_lock(&cpu_gates_mutex);
	switch_list(&cpu_gates, gates);
	mutex_unlock(&cpu_gates_mutex);
}

/*
 * An exiting thread destroys its events under the context mutex that a claim would
 * be waiting for. It sets PF_EXITING and passes its perf_event_mutex before that.
 */
static void switch_other_threads(struct perfmark_process *process, u64 gates)
{
	struct perfmark_task *task = NULL;

	while ((task = perfmark_process_next_task(process, task))) {
		if (task->thread == current)
			continue;
		mutex_lock(&task->thread->perf_event_mutex);
		if (!(READ_ONCE(task->thread->flags) & PF_EXITING))
			switch_list(&task->listeners, gates);
		mutex_unlock(&task->thread->perf_event_mutex);
	}
}

/* The caller's own groups start last and stop first: they count least of this. */
static void switch_groups(struct perfmark_task *task, u64 gate, bool whole_process, bool open)
{
	if (!open)
		switch_list(&task->listeners, gate);
	if (whole_process)
		switch_other_threads(task->process, gate);
	switch_cpu_gates(gate);
	if (open)
		switch_list(&task->listeners, gate);
}

static void gates_flip(struct perfmark_gates *gates, u64 gate, struct pid *owner)
{
	raw_spin_lock(&perfmark_lock);
	gates->uid = current_euid();
	if (!gates->pid) {
		gates->pid = get_pid(owner);
		hlist_add_head_rcu(&gates->holder, &holders);
	}
	WRITE_ONCE(gates->open, gates->open ^ gate);
	raw_spin_unlock(&perfmark_lock);
	/* Pairs with gate_add(): it sees the gate, or the switch sees it armed. */
	smp_mb();
}

static int gate_switch_locked(struct perfmark_task *task, unsigned int id, bool whole_process,
			      bool open)
{
	struct perfmark_gates *gates = whole_process ? &task->process->gates : &task->gates;
	u32 *depth = &gates->depth[array_index_nospec(id, PERFMARK_NR_GATES)];

	if (*depth == (open ? U32_MAX : 0))
		return open ? -EOVERFLOW : -EALREADY;
	if (open ? (*depth)++ : --(*depth))
		return 0;

	gates_flip(gates, BIT_ULL(id), whole_process ? task_tgid(current) : task_pid(current));
	switch_groups(task, BIT_ULL(id), whole_process, open);
	return 0;
}

int perfmark_gate_switch(unsigned int id, bool whole_process, bool open)
{
	struct perfmark_process *process = perfmark_process_current();
	struct perfmark_task *task;
	int err;

	if (IS_ERR(process))
		return PTR_ERR(process);
	task = perfmark_task_current();
	if (IS_ERR(task))
		return PTR_ERR(task);

	if (whole_process) {
		down_write(&process->switching);
		err = gate_switch_locked(task, id, true, open);
		up_write(&process->switching);
	} else {
		down_read(&process->switching);
		err = gate_switch_locked(task, id, false, open);
		up_read(&process->switching);
	}
	return err;
}

/* perf gave the new thread's events its parent's state; give them their own. */
void perfmark_gates_inherit(struct perfmark_task *task)
{
	struct perfmark_listener *listener;
	unsigned long flags;

	list_for_each_entry_rcu(listener, &task->listeners, node) {
		struct perf_event *event = listener->event;

		if (listener->kind != &perfmark_gate_kind || !listener->pinned)
			continue;
		raw_spin_lock_irqsave(&listener->pinned->lock, flags);
		if (is_ours_to_switch(listener) && event->state >= PERF_EVENT_STATE_OFF)
			event->state = gate_is_open(listener) ? PERF_EVENT_STATE_INACTIVE :
								PERF_EVENT_STATE_OFF;
		raw_spin_unlock_irqrestore(&listener->pinned->lock, flags);
	}
}

static void close_abandoned(struct work_struct *work)
{
	switch_cpu_gates(ANY_GATE);
}

static DECLARE_WORK(abandoned_work, close_abandoned);

void perfmark_gates_abandon(struct perfmark_gates *gates)
{
	if (!gates->pid)
		return;
	hlist_del_rcu(&gates->holder);
	if (gates->open && !list_empty(&cpu_gates))
		schedule_work(&abandoned_work);
}

void perfmark_gate_exit(void)
{
	cancel_work_sync(&abandoned_work);
}

static int gate_init(struct perfmark_listener *listener)
{
	struct perf_event *event = listener->event;

	/* As a member it would switch nothing but itself. */
	if (event->group_leader != event)
		return -EINVAL;
	/* An early PREEMPT_RT kernel leaves a veto to a thread, which may be long in coming. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !irq_work_is_hard(&event->pending_disable_irq))
		return -EOPNOTSUPP;
	if (event->parent)
		return 0;

	listener->gate.uid = current_euid();
	/* exec() would only enable it to be vetoed, and some kernel time would count. */
	if (event->attr.enable_on_exec && listener->task && !gate_is_open(listener)) {
		event->attr.enable_on_exec = 0;
		listener->gate.armed = true;
	}
	if (!listener->task) {
		raw_spin_lock(&perfmark_lock);
		list_add_tail(&listener->node, &cpu_gates);
		raw_spin_unlock(&perfmark_lock);
	}
	return 0;
}

/* Returns true once the listener is nobody's, and never will be again. */
static bool gate_retire(struct perfmark_listener *listener)
{
	bool unused;

	raw_spin_lock(&perfmark_lock);
	listener->gate.dying = true;
	unused = !listener->gate.users;
	if (unused && !listener->task)
		list_del(&listener->node);
	raw_spin_unlock(&perfmark_lock);
	return unused;
}

static void gate_destroy(struct perfmark_listener *listener)
{
	wait_event(unclaimed, gate_retire(listener));
}

/*
 * The listener has enabled the event, or it would not be here, and from now on it
 * follows its gate. If that is closed, it disables itself as soon as interrupts are
 * on. Failing instead would hold up the thread's other groups.
 */
static void gate_add(struct perfmark_listener *listener)
{
	struct perf_event *event = listener->event;

	if (!READ_ONCE(listener->root->gate.armed))
		WRITE_ONCE(listener->root->gate.armed, true);
	/* Pairs with gates_flip(). */
	smp_mb();
	if (gate_is_open(listener))
		return;

	WRITE_ONCE(listener->gate.vetoed, true);
	event->pending_disable = 1;
	irq_work_queue(&event->pending_disable_irq);
}

const struct perfmark_kind perfmark_gate_kind = {
	.config = PERFMARK_CONFIG_ID | PERFMARK_CONFIG_ANY_USER,
	.init = gate_init,
	.destroy = gate_destroy,
	.add = gate_add,
};
