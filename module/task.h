/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_TASK_H
#define PERFMARK_TASK_H

#include <linux/hashtable.h>
#include <linux/rwsem.h>
#include <linux/spinlock.h>

#include "gate.h"
#include "sleep.h"

/*
 * Guards the tables of tasks and processes, their reference counts and lists,
 * the counts of listeners and all that is published from them. It is raw because
 * tracepoint probes take it, and a leaf. Interrupts, the scheduler and the path of
 * a mark never take it: they read under RCU.
 */
extern raw_spinlock_t perfmark_lock;

/* The listeners to marks, by how they take them. */
struct perfmark_audience {
	unsigned int direct;
	unsigned int buffered;
};

/**
 * struct perfmark_process - a process that has mapped the status or used a gate
 * @hash: in perfmark_processes
 * @signal: the key. Unlike the leader or the mm, it lasts through exec().
 * @refs: one for each of @tasks, and one while @alive
 * @alive: until its last thread exits
 * @tasks: those of its threads that have a struct perfmark_task
 * @audience: the sum over @tasks
 * @status: the page that it maps
 * @gates: its process gates
 * @switching: held for writing to switch those, and for reading to switch a thread's
 * @rcu: frees it
 */
struct perfmark_process {
	struct hlist_node hash;
	const struct signal_struct *signal;
	unsigned int refs;
	bool alive;
	struct list_head tasks;
	struct perfmark_audience audience;
	struct perfmark_status *status;
	struct perfmark_gates gates;
	struct rw_semaphore switching;
	struct rcu_head rcu;
};

/**
 * struct perfmark_task - a thread that is watched, or has used the device
 * @hash: in perfmark_tasks
 * @thread: the key. Referenced once there is a @process; until then each of @refs
 *	keeps it alive by other means.
 * @refs: one for each of @listeners, one while @kept, and passing ones
 * @kept: until the thread exits
 * @process: set once, as soon as both exist and the thread's fork() is complete
 * @sibling: in @process->tasks
 * @listeners: the perf events that are bound to the thread
 * @audience: those of them that take marks
 * @ring: its buffer; changed only by the thread
 * @queue: marks sent to it; set once
 * @seq: its next mark's place; used only on its CPU, with interrupts off
 * @sleeper: its last sleep
 * @gates: its thread gates
 * @rcu: frees it
 */
struct perfmark_task {
	struct hlist_node hash;
	struct task_struct *thread;
	unsigned int refs;
	bool kept;
	struct perfmark_process *process;
	struct list_head sibling;
	struct list_head listeners;
	struct perfmark_audience audience;
	struct perfmark_ring *ring;
	struct perfmark_queue *queue;
	u64 seq ____cacheline_aligned;
	struct perfmark_sleeper sleeper;
	struct perfmark_gates gates;
	struct rcu_head rcu;
};

extern DECLARE_HASHTABLE(perfmark_tasks, 12);
extern DECLARE_HASHTABLE(perfmark_processes, 10);

/* Under RCU, with interrupts or preemption off, or under perfmark_lock. */
static inline struct perfmark_task *perfmark_task_find(const struct task_struct *thread)
{
	struct perfmark_task *task;

	hash_for_each_possible_rcu_notrace(perfmark_tasks, task, hash, (unsigned long)thread)
		if (task->thread == thread)
			return task;
	return NULL;
}

/* These sleep, and return an ERR_PTR() if they fail. */
struct perfmark_task *perfmark_task_get(struct task_struct *thread, bool forking);
struct perfmark_task *perfmark_task_current(void);
struct perfmark_process *perfmark_process_current(void);

void perfmark_task_put(struct perfmark_task *task);
int perfmark_task_keep(struct perfmark_task *task);
struct perfmark_task *perfmark_process_next_task(struct perfmark_process *process,
						 struct perfmark_task *prev);

int perfmark_task_init(void);
void perfmark_task_exit(void);

#endif /* PERFMARK_TASK_H */
