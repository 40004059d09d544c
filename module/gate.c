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
 * perf holds context mutexes around destroy and an inherited event's init, which thus
 * take none of these.
 */

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/nospec.h>
#include <linux/wait.h>

#include "defer.h"
#include "gate.h"

/* perf uses the subclasses 0 and 1 of a context's mutex. */
#define ROOT_CONTEXT_SUBCLASS	2

#define ANY_GATE	U64_MAX

/* Under perfmark_lock, and read under RCU. */
static HLIST_HEAD(holders);

static atomic_t nr_cpu_gates;

/* Serializes the switching of CPUs' gates, so that the last to look has the last word. */
static DEFINE_MUTEX(cpu_gates_mutex);

static DECLARE_WAIT_QUEUE_HEAD(unclaimed);

static u64 gate_bit(const struct perfmark_listener *listener)
{
	return BIT_ULL((listener->event->attr.config & PERFMARK_CONFIG_ID) >>
		       PERFMARK_CONFIG_ID_SHIFT);
}

static bool in_cgroup(const struct perf_cgroup *cgroup, struct pid *pid)
{
#ifdef CONFIG_CGROUP_PERF
	struct task_struct *thread = pid_task(pid, PIDTYPE_PID);

	if (cgroup)
		return thread && cgroup_is_descendant(task_css(thread, perf_event_cgrp_id)->cgroup,
						      cgroup->css.cgroup);
#endif
	return true;
}

/*
 * Any number of programs may hold a CPU's gate, which is too many to ask at a context
 * switch. So they are asked here, under cpu_gates_mutex, and add goes by the answer.
 */
static void cpu_gate_update(struct perfmark_listener *listener)
{
	bool any_user = perfmark_listener_has(listener, PERFMARK_CONFIG_ANY_USER);
	const struct perf_cgroup *cgroup = NULL;
	struct perfmark_gates *gates;
	bool open = false;

	rcu_read_lock();
	/* The cgroup lasts for a grace period after the event has left its context. */
	if (perfmark_is_installed(listener))
		cgroup = perfmark_cgroup_of(listener);
	hlist_for_each_entry_rcu(gates, &holders, holder) {
		open = (READ_ONCE(gates->open) & gate_bit(listener)) &&
		       (any_user || uid_eq(gates->uid, listener->uid)) &&
		       in_cgroup(cgroup, gates->pid);
		if (open)
			break;
	}
	rcu_read_unlock();

	WRITE_ONCE(listener->gate.open, open);
	/* Pairs with cpu_gate_is_known(). */
	smp_store_release(&listener->gate.knows_cgroup, cgroup);
	/* Pairs with gate_add(): it sees the answer, or the switch sees it armed. */
	smp_mb();
}

static bool cpu_gate_is_known(const struct perfmark_listener *listener)
{
	if (!READ_ONCE(listener->gate.counted))
		return false;
	/* Pairs with cpu_gate_update(). */
	return !perfmark_cgroup_of(listener) || smp_load_acquire(&listener->gate.knows_cgroup);
}

/* For a listener that has disabled its event, the gate is closed. */
static bool gate_is_open(const struct perfmark_listener *listener)
{
	struct perfmark_task *task = listener->task;
	struct perfmark_process *process;

	if (READ_ONCE(listener->root->gate.disabled))
		return false;
	if (!task)
		return cpu_gate_is_known(listener) && READ_ONCE(listener->gate.open);
	/* Pairs with perfmark_task_join_locked(). */
	process = smp_load_acquire(&task->process);
	return (READ_ONCE(task->gates.open) | (process ? READ_ONCE(process->gates.open) : 0)) &
	       gate_bit(listener);
}

/* Not while perf is still building the event, nor before its listener enables it. */
static bool is_ours_to_switch(const struct perfmark_listener *listener)
{
	return READ_ONCE(listener->root->gate.armed) && perfmark_is_installed(listener);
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

	if (!listener->task)
		cpu_gate_update(listener);
	/* Until then its listener wants it off. A gate that is open lasts through exec(). */
	if (listener->root->gate.awaits_exec && !READ_ONCE(listener->root->gate.armed))
		event->attr.enable_on_exec = gate_is_open(listener);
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
		if (listener->kind == &perfmark_gate_kind && listener->gate.live &&
		    (gate_bit(listener) & gates)) {
			next = listener;
			next->gate.users++;
			break;
		}
	}
	awaited = prev && !--prev->gate.users && !prev->gate.live;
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
	if (!atomic_read(&nr_cpu_gates))
		return;
	mutex_lock(&cpu_gates_mutex);
	switch_list(&perfmark_cpu_listeners, gates);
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
	/* Pairs with cpu_gate_count() and gate_add(): they see the gate, or the switch sees them. */
	smp_mb();
}

/* A new process may not have joined @task yet. It has once gates_flip() has had the lock. */
static int gate_switch_locked(struct perfmark_task *task, struct perfmark_gates *gates,
			      unsigned int id, bool open)
{
	bool whole_process = gates != &task->gates;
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
		err = gate_switch_locked(task, &process->gates, id, open);
		up_write(&process->switching);
	} else {
		down_read(&process->switching);
		err = gate_switch_locked(task, &task->gates, id, open);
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

void perfmark_gates_exec(struct perfmark_task *task)
{
	struct perfmark_listener *listener;

	list_for_each_entry_rcu(listener, &task->listeners, node)
		if (listener->kind == &perfmark_gate_kind && listener->root->gate.awaits_exec)
			WRITE_ONCE(listener->root->gate.armed, true);
}

static void catch_up(struct work_struct *work)
{
	switch_cpu_gates(ANY_GATE);
}

/* Switches the CPUs' gates after a change in a context that cannot sleep. */
static struct perfmark_deferred catching_up = PERFMARK_DEFERRED_INIT(catching_up, catch_up);

void perfmark_gates_abandon(struct perfmark_gates *gates)
{
	if (!gates->pid)
		return;
	hlist_del_rcu(&gates->holder);
	/* Pairs with cpu_gate_count(). */
	smp_mb();
	if (gates->open && atomic_read(&nr_cpu_gates))
		perfmark_defer(&catching_up);
}

void perfmark_gate_exit(void)
{
	perfmark_deferred_cancel(&catching_up);
}

static void cpu_gate_count(struct perfmark_listener *listener)
{
	if (listener->gate.counted)
		return;
	WRITE_ONCE(listener->gate.counted, true);
	atomic_inc(&nr_cpu_gates);
	/* Pairs with gates_flip() and perfmark_gates_abandon(). */
	smp_mb__after_atomic();
}

static int gate_init_root(struct perfmark_listener *listener)
{
	struct perf_event *event = listener->event;

	/* As a member it would switch nothing but itself. */
	if (event->group_leader != event)
		return -EINVAL;
	/* An early PREEMPT_RT kernel leaves a veto to a thread, which may be long in coming. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !irq_work_is_hard(&event->pending_disable_irq))
		return -EOPNOTSUPP;
	/* exec() would only enable it to be vetoed, and some kernel time would count. */
	if (event->attr.enable_on_exec && listener->task && !gate_is_open(listener)) {
		event->attr.enable_on_exec = 0;
		listener->gate.awaits_exec = true;
	}
	return perfmark_listener_follow(listener);
}

static int gate_init(struct perfmark_listener *listener)
{
	int err = listener->root == listener ? gate_init_root(listener) : 0;

	if (err)
		return err;
	raw_spin_lock(&perfmark_lock);
	listener->gate.live = true;
	raw_spin_unlock(&perfmark_lock);

	/* perf may yet refuse an ordinary user's, which therefore waits for its first add. */
	if (!listener->task && listener->privileged) {
		cpu_gate_count(listener);
		mutex_lock(&cpu_gates_mutex);
		cpu_gate_update(listener);
		mutex_unlock(&cpu_gates_mutex);
	}
	return 0;
}

/* Returns true once the listener is nobody's, and never will be again. */
static bool gate_retire(struct perfmark_listener *listener)
{
	bool unused;

	raw_spin_lock(&perfmark_lock);
	listener->gate.live = false;
	unused = !listener->gate.users;
	raw_spin_unlock(&perfmark_lock);
	return unused;
}

static void gate_destroy(struct perfmark_listener *listener)
{
	wait_event(unclaimed, gate_retire(listener));
	if (listener->root == listener)
		perfmark_listener_forget(listener);
	if (listener->gate.counted)
		atomic_dec(&nr_cpu_gates);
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
	/* Pairs with gates_flip() and cpu_gate_update(). */
	smp_mb();
	if (gate_is_open(listener))
		return;
	if (!listener->task && !cpu_gate_is_known(listener)) {
		cpu_gate_count(listener);
		perfmark_defer(&catching_up);
	}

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
