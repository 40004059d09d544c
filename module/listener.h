/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_LISTENER_H
#define PERFMARK_LISTENER_H

#include <linux/perf_event.h>
#include <linux/perfmark.h>

#include "task.h"

#define PERFMARK_NR_EVENTS	(PERFMARK_EVENT_SLEEP + 1)

/* Of one kind that writes records, for one thread and one value of perf's cpu. */
#define PERFMARK_MAX_LISTENERS	16

/**
 * struct perfmark_listener - one perf event of this PMU
 * @event: the event
 * @kind: what it listens to
 * @root: the listener of the event that it was inherited from, or itself. The
 *	root owns the ring, and outlives the others.
 * @task: the thread that it watches, or NULL if it watches a CPU
 * @pinned: the context that it keeps with that thread
 * @node: in @task->listeners; without a task, its kind's to use
 * @active: in this CPU's perfmark_active, between add and del
 * @lost: in the root: the marks that did not reach the ring
 * @waiting: in the root: those that were sent to its threads, and not written for it
 * @wakeups: in the root: brings perf's own count of losses up to those two
 * @mark: for a mark event
 * @clock: for a clock event
 * @gate: for a gate
 * @sleep: for a sleep event
 * @rcu: frees it
 */
struct perfmark_listener {
	struct perf_event *event;
	const struct perfmark_kind *kind;
	struct perfmark_listener *root;
	struct perfmark_task *task;
	struct perf_event_context *pinned;
	struct list_head node;
	struct hlist_node active;
	atomic64_t lost;
	atomic64_t waiting;
	struct wait_queue_entry wakeups;
	union {
		struct {
			u64 waiting;		/* its share; the thread's queue's lock guards it */
		} mark;
		struct {
			u64 due_ns;		/* in the root */
		} clock;
		struct {
			kuid_t uid;		/* in the root: who opened it */
			bool armed;		/* in the root: it is ours to switch */
			bool vetoed;		/* add found it closed */
			bool dying;		/* perfmark_lock guards this and the next */
			unsigned int users;
		} gate;
		struct {
			u64 since_ns;		/* in the root: when it was opened */
			pid_t opener;		/* in the root */
			bool privileged;	/* in the root */
			u64 reported_ns;
			u64 skipped_ns;
			u64 nr_skipped;
		} sleep;
	};
	struct rcu_head rcu;
};

/**
 * struct perfmark_kind - one value of enum perfmark_event
 * @config: the bits of attr.config that it takes, besides PERFMARK_CONFIG_EVENT
 * @config1: those of attr.config1
 * @config2: those of attr.config2
 * @writes: its events write records
 * @init: may sleep, and may hold the context mutex of a forking thread
 * @destroy: undoes @init; may sleep, and may hold that of an exiting thread
 * @add: the event is about to be active on this CPU
 * @del: it is about to stop being so
 * @read: brings the count up to date; may run in an NMI
 * @tick: runs for an active event at a tick; returns the time until it wants the next
 *
 * All are optional. @add and @del may run under the runqueue's lock, and if the
 * event watches a thread, that is current.
 */
struct perfmark_kind {
	u64 config;
	u64 config1;
	u64 config2;
	bool writes;
	int (*init)(struct perfmark_listener *listener);
	void (*destroy)(struct perfmark_listener *listener);
	void (*add)(struct perfmark_listener *listener);
	void (*del)(struct perfmark_listener *listener);
	void (*read)(struct perfmark_listener *listener);
	u64 (*tick)(struct perfmark_listener *listener);
};

/* These lists are changed and walked with interrupts off. An NMI may walk one during a change. */
DECLARE_PER_CPU(struct hlist_head[PERFMARK_NR_EVENTS], perfmark_active);

#define perfmark_for_each_active(listener, which) \
	hlist_for_each_entry_rcu_notrace(listener, this_cpu_ptr(&perfmark_active[which]), active)

static inline bool perfmark_listener_has(const struct perfmark_listener *listener, u64 flag)
{
	return listener->event->attr.config & flag;
}

static inline enum perfmark_event perfmark_event_of(const struct perf_event *event)
{
	return event->attr.config & PERFMARK_CONFIG_EVENT;
}

/* These two may sleep. Linking fails with -EBUSY if there would be too many listeners. */
int perfmark_listener_link(struct perfmark_listener *listener);
void perfmark_listener_unlink(struct perfmark_listener *listener);

#endif /* PERFMARK_LISTENER_H */
