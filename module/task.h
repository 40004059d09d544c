/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_TASK_H
#define PERFMARK_TASK_H

#include <linux/hashtable.h>
#include <linux/perfmark.h>
#include <linux/refcount.h>
#include <linux/rwsem.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#include "ids.h"

/*
 * Guards the tables of tasks and processes, their reference counts and their lists.
 * It is raw because tracepoint probes take it. Interrupts, the scheduler and the path
 * of a mark never take it: they read under RCU.
 */
extern raw_spinlock_t perfmark_lock;

/*
 * Guards the counts of listeners, all that is published from them, and the pointers
 * to the pages that it is published in. It is a leaf, taken with interrupts off
 * inside perfmark_lock or the runqueue's lock.
 */
extern raw_spinlock_t perfmark_status_lock;

#define PERFMARK_BUFFER_SIZE	PAGE_ALIGN(SZ_32K)

/**
 * struct perfmark_gates - the gates of a thread, or of a process
 * @open: a bit for each that is open; changed under perfmark_lock
 * @uid: the effective user of the last switch
 * @pid: their owner, from its first switch on; referenced
 * @holder: among all gates that have been used, for CPU-wide groups to look at
 * @depth: how often each is open; under the process's switching lock
 */
struct perfmark_gates {
	u64 open;
	kuid_t uid;
	struct pid *pid;
	struct hlist_node holder;
	u32 depth[PERFMARK_NR_GATES];
};

/**
 * struct perfmark_sleeper - a thread's last time off the CPU
 * @switches: its context switches, at the last add or del
 * @nvcsw: the voluntary ones among them
 * @running: an add came after the last switch
 * @left: the next four describe that switch
 * @left_ns: when it left the CPU
 * @runtime_ns: its CPU time then
 * @flags: PERFMARK_SLEEP_FLAG_IOWAIT, or 0
 * @preempted: the switch was not voluntary
 * @asleep_ns: @left_ns if it was, until the thread is back; else 0. Wakers read it.
 * @woken_ns: when it was last woken
 * @state: from what
 * @waker_flags: by what, as PERFMARK_SLEEP_FLAG_*; 0 for a thread of its own process
 * @waker: by whom
 *
 * It is the thread's, not an event's: perf opens an event for each CPU, and the
 * sleep may end on another. The waker writes the last four before the thread can
 * run; the rest is used only on the thread's CPU, with interrupts off.
 */
struct perfmark_sleeper {
	unsigned long switches;
	unsigned long nvcsw;
	bool running;
	bool left;
	bool preempted;
	u32 flags;
	u64 left_ns;
	u64 runtime_ns;
	u64 asleep_ns;
	u64 woken_ns;
	u32 state;
	u32 waker_flags;
	struct perfmark_ids waker;
};

/**
 * struct perfmark_task_buffer - the module's side of a thread's buffer
 * @shared: the side that user space writes; nothing in it is trusted
 * @tail: how much of it has been drained
 * @era: what last changed the shared one, apart from the thread's own listeners
 * @floor_ns: when it was last drained
 * @ticks: a reading of the cycle counter that is no later than the next slot
 * @ticks_ns: the raw time of that
 * @refs: one for the thread and one for each mapping
 * @uid: the user that it counts against
 * @rcu: frees it
 *
 * @tail to @ticks_ns are used only on the thread's CPU, with interrupts off.
 */
struct perfmark_task_buffer {
	struct perfmark_buffer *shared;
	u32 tail;
	u32 era;
	u64 floor_ns;
	u64 ticks;
	u64 ticks_ns;
	refcount_t refs;
	kuid_t uid;
	struct rcu_head rcu;
} ____cacheline_aligned;

/**
 * struct perfmark_process - a process that has mapped the status or used a gate
 * @hash: in perfmark_processes
 * @signal: the key. Unlike the leader or the mm, it lasts through exec().
 * @refs: one for each of @tasks, and one while @alive
 * @alive: until its last thread exits
 * @tasks: those of its threads that have a struct perfmark_task
 * @audience: the sum over @tasks
 * @status: the page that it maps to read
 * @mailbox: the page that it maps to write, or NULL; nothing in it is trusted
 * @old_mailbox: that of its program before exec(), until it can be freed
 * @fatal_calls: what that one had as fatal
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
	unsigned int audience[PERFMARK_MODE_DIRECT + 1];
	struct perfmark_status *status;
	struct perfmark_mailbox *mailbox;
	struct perfmark_mailbox *old_mailbox;
	u32 fatal_calls;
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
 * @lock: guards @queue's contents, and is held besides perfmark_lock to change
 *	@listeners. It is taken with interrupts off, also inside a runqueue's or a pi_lock.
 * @listeners: the perf events that are bound to the thread. RCU keeps a listener,
 *	but only a lock keeps its event: perf frees one that it refuses at once.
 * @audience: those of them that take marks, by the enum perfmark_mode that they want
 * @buffer: its buffer; changed only by the thread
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
	raw_spinlock_t lock;
	struct list_head listeners;
	unsigned int audience[PERFMARK_MODE_DIRECT + 1];
	struct perfmark_task_buffer *buffer;
	struct perfmark_queue *queue;
	u64 seq ____cacheline_aligned;
	struct perfmark_sleeper sleeper;
	struct perfmark_gates gates;
	struct rcu_head rcu;
};

/* The CPU-wide listeners to programs' marks, and one for the tracepoint. */
extern unsigned int perfmark_nr_global;

extern DECLARE_HASHTABLE(perfmark_tasks, 12);
extern DECLARE_HASHTABLE(perfmark_processes, 10);

/* These two run under RCU, with interrupts or preemption off, or under perfmark_lock. */
struct perfmark_process *perfmark_process_find(const struct signal_struct *signal);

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

/* The caller of these holds perfmark_lock. */
void perfmark_task_join_locked(struct perfmark_task *task);
void perfmark_task_put_locked(struct perfmark_task *task);
void perfmark_process_put_locked(struct perfmark_process *process);

/* The caller holds perfmark_status_lock. */
void perfmark_process_publish(struct perfmark_process *process);

/* Tells the current thread, @task, that a listener may lack its earlier marks. */
static inline void perfmark_task_new_era(struct perfmark_task *task)
{
	if (task->buffer)
		task->buffer->shared->era++;
}

#endif /* PERFMARK_TASK_H */
