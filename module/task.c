// SPDX-License-Identifier: GPL-2.0
/*
 * What perfmark remembers of threads and processes. A module cannot add to
 * task_struct, so these are tables, which lifecycle.c keeps true.
 */

#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "task.h"

DEFINE_RAW_SPINLOCK(perfmark_lock);
DEFINE_RAW_SPINLOCK(perfmark_status_lock);
typeof(perfmark_tasks) perfmark_tasks;
typeof(perfmark_processes) perfmark_processes;
unsigned int perfmark_nr_global __read_mostly;

void perfmark_process_publish(struct perfmark_process *process)
{
	bool buffering = process->audience[PERFMARK_MODE_BUFFER];
	bool listening = perfmark_nr_global || process->audience[PERFMARK_MODE_DIRECT] || buffering;
	struct perfmark_status *status = process->status;

	if (listening && !status->listening) {
		WRITE_ONCE(status->epoch, status->epoch + 1);
		/* What is left there was dropped as the last recording ended. */
		if (process->mailbox)
			WRITE_ONCE(process->mailbox->lost, 0);
	}
	WRITE_ONCE(status->buffering, buffering);
	/* A program that sees this sees the new epoch. */
	smp_store_release(&status->listening, listening);
}

struct perfmark_process *perfmark_process_find(const struct signal_struct *signal)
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

	put_pid(process->gates.pid);
	free_page((unsigned long)process->status);
	free_page((unsigned long)process->mailbox);
	free_page((unsigned long)process->old_mailbox);
	kfree(process);
}

void perfmark_process_put_locked(struct perfmark_process *process)
{
	if (--process->refs)
		return;
	hash_del_rcu(&process->hash);
	call_rcu(&process->rcu, process_free);
}

void perfmark_task_join_locked(struct perfmark_task *task)
{
	struct perfmark_process *process = perfmark_process_find(task->thread->signal);

	if (!process || task->process)
		return;
	/* No sooner: a fork() that fails frees its task_struct, whoever holds it. */
	get_task_struct(task->thread);
	process->refs++;
	list_add_tail(&task->sibling, &process->tasks);

	raw_spin_lock_irq(&perfmark_status_lock);
	/* Gates follow this pointer from the scheduler. */
	smp_store_release(&task->process, process);
	process->audience[PERFMARK_MODE_DIRECT] += task->audience[PERFMARK_MODE_DIRECT];
	process->audience[PERFMARK_MODE_BUFFER] += task->audience[PERFMARK_MODE_BUFFER];
	perfmark_process_publish(process);
	raw_spin_unlock_irq(&perfmark_status_lock);
}

static void process_insert_locked(struct perfmark_process *process)
{
	struct perfmark_task *task;
	struct task_struct *thread;

	hash_add_rcu(perfmark_processes, &process->hash, (unsigned long)process->signal);
	raw_spin_lock_irq(&perfmark_status_lock);
	perfmark_process_publish(process);
	raw_spin_unlock_irq(&perfmark_status_lock);

	rcu_read_lock();
	/* for_each_thread() names tasklist_lock to lockdep, and that is not exported. */
	list_for_each_entry_rcu(thread, &current->signal->thread_head, thread_node) {
		task = perfmark_task_find(thread);
		if (task)
			perfmark_task_join_locked(task);
	}
	rcu_read_unlock();
}

static struct perfmark_process *process_alloc(void)
{
	struct perfmark_process *process = kzalloc(sizeof(*process), GFP_KERNEL_ACCOUNT);

	if (!process)
		return NULL;
	process->status = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!process->status) {
		kfree(process);
		return NULL;
	}
	/* A counter would tell every user how busy the others are. */
	process->status->process = get_random_u64();
	process->status->epoch = process->status->process;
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
	process = perfmark_process_find(current->signal);
	rcu_read_unlock();
	if (process)
		return process;

	fresh = process_alloc();
	if (!fresh)
		return ERR_PTR(-ENOMEM);

	raw_spin_lock(&perfmark_lock);
	process = perfmark_process_find(current->signal);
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

	kvfree(task->queue);
	put_pid(task->gates.pid);
	if (task->process)
		put_task_struct(task->thread);
	kfree(task);
}

void perfmark_task_put_locked(struct perfmark_task *task)
{
	if (--task->refs)
		return;
	hash_del_rcu(&task->hash);
	if (task->process) {
		list_del(&task->sibling);
		perfmark_process_put_locked(task->process);
	}
	call_rcu(&task->rcu, task_free);
}

void perfmark_task_put(struct perfmark_task *task)
{
	raw_spin_lock(&perfmark_lock);
	perfmark_task_put_locked(task);
	raw_spin_unlock(&perfmark_lock);
}

/* While it is @forking, nothing tells yet which process @thread will belong to. */
struct perfmark_task *perfmark_task_get(struct task_struct *thread, bool forking)
{
	struct perfmark_task *task, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);

	raw_spin_lock(&perfmark_lock);
	task = perfmark_task_find(thread);
	if (!task && fresh) {
		swap(task, fresh);
		task->thread = thread;
		raw_spin_lock_init(&task->lock);
		INIT_LIST_HEAD(&task->listeners);
		hash_add_rcu(perfmark_tasks, &task->hash, (unsigned long)thread);
		if (!forking)
			perfmark_task_join_locked(task);
	}
	if (task)
		task->refs++;
	raw_spin_unlock(&perfmark_lock);
	kfree(fresh);
	return task ?: ERR_PTR(-ENOMEM);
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
		perfmark_task_put_locked(prev);
	raw_spin_unlock(&perfmark_lock);
	return task;
}
