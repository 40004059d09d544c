// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the tables of threads and processes true, by probes on fork, exec and exit.
 */

#include <linux/binfmts.h>
#include <linux/sched/signal.h>

#include "buffer.h"
#include "gate.h"
#include "lifecycle.h"
#include "probe.h"
#include "sandbox.h"

static void process_end_locked(struct perfmark_process *process)
{
	if (!process->alive)
		return;
	process->alive = false;
	perfmark_gates_abandon(&process->gates);
	perfmark_process_put_locked(process);
}

static void task_end_locked(struct perfmark_task *task)
{
	if (!task->kept)
		return;
	WRITE_ONCE(task->kept, false);
	perfmark_buffer_release(task);
	perfmark_gates_abandon(&task->gates);
	perfmark_task_put_locked(task);
}

static void newtask_probe(void *unused, PERFMARK_NEWTASK_ARGS)
{
	struct perfmark_task *task;

	rcu_read_lock();
	if (perfmark_task_find(thread)) {
		raw_spin_lock(&perfmark_lock);
		/* Look again: a recorder that leaves now takes the entry with it. */
		task = perfmark_task_find(thread);
		if (task)
			perfmark_task_join_locked(task);
		raw_spin_unlock(&perfmark_lock);
		if (task)
			perfmark_gates_inherit(task);
	}
	rcu_read_unlock();
}

/* Whether perf has yet to give one of the events that are bound to @task a context. */
static bool is_being_opened(struct perfmark_task *task)
{
	struct perfmark_listener *listener;
	bool found = false;

	raw_spin_lock_irq(&task->lock);
	list_for_each_entry(listener, &task->listeners, node)
		found |= listener->prepared && !READ_ONCE(listener->event->ctx);
	raw_spin_unlock_irq(&task->lock);
	return found;
}

/* The new program must not share a page with whoever still maps the old one's. */
static void exec_probe(void *unused, struct task_struct *thread, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	struct perfmark_process *process;
	struct perfmark_task *task;

	rcu_read_lock();
	task = perfmark_task_find(thread);
	perfmark_check_context(thread, task && is_being_opened(task));
	perfmark_drain_all(task);
	if (task) {
		perfmark_buffer_release(task);
		perfmark_gates_exec(task);
	}
	process = perfmark_process_find(thread->signal);
	if (process)
		perfmark_mailbox_retire(process);
	rcu_read_unlock();
}

static void exit_probe(void *unused, PERFMARK_EXIT_ARGS)
{
	struct perfmark_process *process = NULL;
	struct perfmark_task *task;

	/* Pairs with perfmark_task_keep(). */
	smp_mb();
	rcu_read_lock();
	task = perfmark_task_find(thread);
	if (!atomic_read(&thread->signal->live))
		process = perfmark_process_find(thread->signal);
	/* In newer kernels the thread's events are still there. */
	perfmark_drain_all(task);
	if (task || process) {
		raw_spin_lock(&perfmark_lock);
		if (task)
			task_end_locked(task);
		if (process)
			process_end_locked(process);
		raw_spin_unlock(&perfmark_lock);
	}
	rcu_read_unlock();
}

int __init perfmark_lifecycle_init(void)
{
	int err;

	err = perfmark_probe_keep(PERFMARK_PROBE_EXIT, exit_probe);
	if (err)
		return err;
	err = perfmark_probe_keep(PERFMARK_PROBE_EXEC, exec_probe);
	if (err)
		return err;
	return perfmark_probe_keep(PERFMARK_PROBE_NEWTASK, newtask_probe);
}

void perfmark_lifecycle_exit(void)
{
	struct perfmark_process *process;
	struct perfmark_task *task;
	struct hlist_node *next;
	unsigned int i;

	/* What is left is of threads that have closed the device, and live on. */
	raw_spin_lock(&perfmark_lock);
	hash_for_each_safe(perfmark_tasks, i, next, task, hash)
		task_end_locked(task);
	hash_for_each_safe(perfmark_processes, i, next, process, hash)
		process_end_locked(process);
	raw_spin_unlock(&perfmark_lock);
}
