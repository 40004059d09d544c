// SPDX-License-Identifier: GPL-2.0
/*
 * What perfmark remembers of threads and processes. A module cannot add to
 * task_struct, so these are tables, kept true by probes on fork, exec and exit.
 */

#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "buffer.h"
#include "probe.h"
#include "send.h"
#include "status.h"
#include "task.h"

DEFINE_RAW_SPINLOCK(perfmark_lock);
typeof(perfmark_tasks) perfmark_tasks;
typeof(perfmark_processes) perfmark_processes;

static struct perfmark_process *process_find(const struct signal_struct *signal)
{
	struct perfmark_process *process;

	hash_for_each_possible_rcu_notrace(perfmark_processes, process, hash,
					   (unsigned long)signal)
		if (process->signal == signal)
			return process;
	return NULL;
}

static void process_free(struct rcu_head *rcu)
{
	struct perfmark_process *process = container_of(rcu, typeof(*process), rcu);

	perfmark_gates_free(&process->gates);
	free_page((unsigned long)process->status);
	kfree(process);
}

static void process_put_locked(struct perfmark_process *process)
{
	if (--process->refs)
		return;
	hash_del_rcu(&process->hash);
	call_rcu(&process->rcu, process_free);
}

static void process_end_locked(struct perfmark_process *process)
{
	if (!process->alive)
		return;
	process->alive = false;
	perfmark_gates_abandon(&process->gates);
	process_put_locked(process);
}

static void task_join_locked(struct perfmark_task *task)
{
	struct perfmark_process *process = process_find(task->thread->signal);

	if (!process || task->process)
		return;
	/* No sooner: a fork() that fails frees its task_struct, whoever holds it. */
	get_task_struct(task->thread);
	process->refs++;
	list_add_tail(&task->sibling, &process->tasks);
	/* Gates follow this pointer from the scheduler. */
	smp_store_release(&task->process, process);
	perfmark_status_join(task);
}

static void process_insert_locked(struct perfmark_process *process)
{
	struct perfmark_task *task;
	struct task_struct *thread;

	hash_add_rcu(perfmark_processes, &process->hash, (unsigned long)process->signal);
	perfmark_status_start(process);

	rcu_read_lock();
	/* for_each_thread() names tasklist_lock to lockdep, and that is not exported. */
	list_for_each_entry_rcu(thread, &current->signal->thread_head, thread_node) {
		task = perfmark_task_find(thread);
		if (task)
			task_join_locked(task);
	}
	rcu_read_unlock();
}

static struct perfmark_process *process_alloc(void)
{
	struct perfmark_process *process = kzalloc(sizeof(*process), GFP_KERNEL_ACCOUNT);

	if (!process)
		return NULL;
	process->status = perfmark_status_alloc();
	if (!process->status) {
		kfree(process);
		return NULL;
	}
	process->signal = current->signal;
	process->refs = 1;
	process->alive = true;
	INIT_LIST_HEAD(&process->tasks);
	init_rwsem(&process->switching);
	return process;
}

/* The result needs no reference: it lives for as long as the caller does. */
struct perfmark_process *perfmark_process_current(void)
{
	struct perfmark_process *process, *fresh;

	/* The exit probe may have come and gone. */
	if (current->flags & PF_EXITING)
		return ERR_PTR(-ESRCH);

	rcu_read_lock();
	process = process_find(current->signal);
	rcu_read_unlock();
	if (process)
		return process;

	fresh = process_alloc();
	if (!fresh)
		return ERR_PTR(-ENOMEM);

	raw_spin_lock(&perfmark_lock);
	process = process_find(current->signal);
	if (!process)
		process_insert_locked(fresh);
	raw_spin_unlock(&perfmark_lock);

	if (process)
		process_free(&fresh->rcu);
	return process ?: fresh;
}

static void task_free(struct rcu_head *rcu)
{
	struct perfmark_task *task = container_of(rcu, typeof(*task), rcu);

	perfmark_queue_free(task->queue);
	perfmark_gates_free(&task->gates);
	if (task->process)
		put_task_struct(task->thread);
	kfree(task);
}

static void task_put_locked(struct perfmark_task *task)
{
	if (--task->refs)
		return;
	hash_del_rcu(&task->hash);
	if (task->process) {
		list_del(&task->sibling);
		process_put_locked(task->process);
	}
	call_rcu(&task->rcu, task_free);
}

void perfmark_task_put(struct perfmark_task *task)
{
	raw_spin_lock(&perfmark_lock);
	task_put_locked(task);
	raw_spin_unlock(&perfmark_lock);
}

/* Takes a reference to @thread's entry, which becomes @fresh if there is none. */
static struct perfmark_task *task_get_or_insert(struct task_struct *thread,
						struct perfmark_task *fresh, bool forking)
{
	struct perfmark_task *task;

	raw_spin_lock(&perfmark_lock);
	task = perfmark_task_find(thread);
	if (!task && fresh) {
		task = fresh;
		task->thread = thread;
		INIT_LIST_HEAD(&task->listeners);
		hash_add_rcu(perfmark_tasks, &task->hash, (unsigned long)thread);
		if (!forking)
			task_join_locked(task);
	}
	if (task)
		task->refs++;
	raw_spin_unlock(&perfmark_lock);
	return task;
}

/* While it is @forking, nothing tells yet which process @thread will belong to. */
struct perfmark_task *perfmark_task_get(struct task_struct *thread, bool forking)
{
	struct perfmark_task *task, *fresh;

	task = task_get_or_insert(thread, NULL, forking);
	if (task)
		return task;

	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	task = task_get_or_insert(thread, fresh, forking);
	if (task != fresh)
		kfree(fresh);
	return task;
}

/* Keeps @task until its thread exits; -ESRCH if it is too late for that. */
int perfmark_task_keep(struct perfmark_task *task)
{
	bool exiting;

	raw_spin_lock(&perfmark_lock);
	/* Either exit_probe() finds the entry, or this finds the flag. */
	smp_mb();
	exiting = READ_ONCE(task->thread->flags) & PF_EXITING;
	if (!exiting && !task->kept) {
		WRITE_ONCE(task->kept, true);
		task->refs++;
	}
	raw_spin_unlock(&perfmark_lock);
	return exiting ? -ESRCH : 0;
}

/* The result needs no reference: it lives for as long as the caller does. */
struct perfmark_task *perfmark_task_current(void)
{
	struct perfmark_task *task;
	bool kept;
	int err;

	rcu_read_lock();
	task = perfmark_task_find(current);
	kept = task && READ_ONCE(task->kept);
	rcu_read_unlock();
	if (likely(kept))
		return task;

	task = perfmark_task_get(current, false);
	if (IS_ERR(task))
		return task;
	err = perfmark_task_keep(task);
	perfmark_task_put(task);
	return err ? ERR_PTR(err) : task;
}

/* Trades the reference to @prev, or NULL, for one to the next task, or NULL. */
struct perfmark_task *perfmark_process_next_task(struct perfmark_process *process,
						 struct perfmark_task *prev)
{
	struct perfmark_task *task = NULL;
	struct list_head *next;

	raw_spin_lock(&perfmark_lock);
	next = prev ? prev->sibling.next : process->tasks.next;
	if (next != &process->tasks) {
		task = list_entry(next, typeof(*task), sibling);
		task->refs++;
	}
	if (prev)
		task_put_locked(prev);
	raw_spin_unlock(&perfmark_lock);
	return task;
}

static void task_end_locked(struct perfmark_task *task)
{
	if (!task->kept)
		return;
	WRITE_ONCE(task->kept, false);
	perfmark_buffer_release(task);
	perfmark_gates_abandon(&task->gates);
	task_put_locked(task);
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
			task_join_locked(task);
		raw_spin_unlock(&perfmark_lock);
		if (task)
			perfmark_gates_inherit(task);
	}
	rcu_read_unlock();
}

/* The new program must not share a buffer with whoever still maps the old one. */
static void exec_probe(void *unused, struct task_struct *thread, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	struct perfmark_task *task;

	rcu_read_lock();
	task = perfmark_task_find(thread);
	if (task && task->ring) {
		perfmark_drain(task);
		raw_spin_lock(&perfmark_lock);
		perfmark_buffer_release(task);
		raw_spin_unlock(&perfmark_lock);
	}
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
		process = process_find(thread->signal);
	/* In newer kernels the thread's events are still there. */
	if (task)
		perfmark_drain(task);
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

int __init perfmark_task_init(void)
{
	int err;

	err = perfmark_probe_get(PERFMARK_PROBE_EXIT, exit_probe);
	if (err)
		return err;
	err = perfmark_probe_get(PERFMARK_PROBE_EXEC, exec_probe);
	if (err)
		goto err_exit;
	err = perfmark_probe_get(PERFMARK_PROBE_NEWTASK, newtask_probe);
	if (err)
		goto err_exec;
	return 0;

err_exec:
	perfmark_probe_put(PERFMARK_PROBE_EXEC);
err_exit:
	perfmark_probe_put(PERFMARK_PROBE_EXIT);
	tracepoint_synchronize_unregister();
	return err;
}

void perfmark_task_exit(void)
{
	struct perfmark_process *process;
	struct perfmark_task *task;
	struct hlist_node *next;
	unsigned int i;

	perfmark_probe_put(PERFMARK_PROBE_NEWTASK);
	perfmark_probe_put(PERFMARK_PROBE_EXEC);
	perfmark_probe_put(PERFMARK_PROBE_EXIT);
	tracepoint_synchronize_unregister();

	/* What is left is of threads that have closed the device, and live on. */
	raw_spin_lock(&perfmark_lock);
	hash_for_each_safe(perfmark_tasks, i, next, task, hash)
		task_end_locked(task);
	hash_for_each_safe(perfmark_processes, i, next, process, hash)
		process_end_locked(process);
	raw_spin_unlock(&perfmark_lock);

	perfmark_gate_exit();
	rcu_barrier();
}
