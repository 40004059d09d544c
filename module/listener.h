/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_LISTENER_H
#define PERFMARK_LISTENER_H

#include <linux/perf_event.h>
#include <linux/perfmark.h>

#include "task.h"

#define PERFMARK_NR_EVENTS	(PERFMARK_EVENT_WAKE + 1)

/*
 * The most events of one kind that can be active together for a thread, and as many
 * for a whole CPU: of a kind that writes records, and of any other.
 */
#define PERFMARK_MAX_WRITERS	16
#define PERFMARK_MAX_LISTENERS	64

/**
 * struct perfmark_listener - one perf event of this PMU
 * @event: the event
 * @kind: what it listens to
 * @root: the listener of the event that it was inherited from, or itself. The
 *	root owns the ring, and outlives the others if their threads have run.
 * @task: the thread that it watches, or NULL if it watches a CPU
 * @pinned: the context that it keeps with that thread
 * @node: in @task->listeners, or in perfmark_cpu_listeners
 * @uid: in the root: the effective user who opened it
 * @privileged: in the root: that user had CAP_PERFMON
 * @prepared: its thread has been given a context; see compat.h
 * @surplus: too many were active when it was added, so it writes nothing
 * @active: in this CPU's perfmark_active, between add and del
 * @lost: in the root: the marks that did not reach the ring
 * @waiting: in the root: those that were sent to its threads, and not written for it
 * @wakeups: in the root: brings perf's own count of losses up to those two
 * @mark: for a mark event
 * @clock: for a clock event
 * @gate: for a gate
 * @sleep: for a sleep or wake event
 * @rcu: frees it
 */
struct perfmark_listener {
	struct perf_event *event;
	const struct perfmark_kind *kind;
	struct perfmark_listener *root;
	struct perfmark_task *task;
	struct perf_event_context *pinned;
	struct list_head node;
	kuid_t uid;
	bool privileged;
	bool prepared;
	bool surplus;
	struct hlist_node active;
	atomic64_t lost;
	atomic64_t waiting;
	struct wait_queue_entry wakeups;
	union {
		struct {
			u64 waiting;		/* its share; the task's lock guards it */
			s64 undelivered;	/* for a CPU: send.c's count at its start */
			u64 next_seq;		/* plus one, at its last stop; 0 until it has run */
			bool announced;		/* programs have been told of it */
		} mark;
		struct {
			u64 due_ns;		/* in the root */
		} clock;
		struct {
			struct hlist_node owned;	/* in the root: by its opener */
			const struct task_struct *opener;
			bool disabled;		/* in the root: by its listener */
			bool armed;		/* in the root: it is ours to switch */
			bool awaits_exec;	/* in the root: exec() arms it */
			bool counted;		/* for a CPU: switches look for it */
			bool vetoed;		/* add found it closed */
			bool open;		/* for a CPU: as the last switch found the gate */
			bool knows_cgroup;	/* that switch saw the event's cgroup */
			bool live;		/* perfmark_lock guards this and the next */
			unsigned int users;
		} gate;
		struct {
			u64 since_ns;		/* in the root: when it was opened */
			u64 opener;		/* in the root: its process, for all time */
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
 * @init: may sleep, and may hold the context mutex of a forking thread. perf has yet to
 *	check the opener's rights, so it must change nothing for anyone else.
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

extern const struct perfmark_kind perfmark_mark_kind, perfmark_gate_kind, perfmark_clock_kind,
	perfmark_raw_time_kind, perfmark_sleep_kind, perfmark_wake_kind;

/* All that watch a CPU or a cgroup; under perfmark_lock. */
extern struct list_head perfmark_cpu_listeners;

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

/* perf has accepted the event, and has not removed it yet. */
static inline bool perfmark_is_installed(const struct perfmark_listener *listener)
{
	return READ_ONCE(listener->event->attach_state) & PERF_ATTACH_CONTEXT;
}

/* NULL if it watches no cgroup, and also while its kind's init runs. */
static inline struct perf_cgroup *perfmark_cgroup_of(const struct perfmark_listener *listener)
{
#ifdef CONFIG_CGROUP_PERF
	return READ_ONCE(listener->event->cgrp);
#else
	return NULL;
#endif
}

/* With interrupts off: these put it on this CPU's list, and take it off. */
void perfmark_listener_activate(struct perfmark_listener *listener);
void perfmark_listener_deactivate(struct perfmark_listener *listener);

/* These two may sleep, and hold ->task in between. -EBUSY means too many listeners. */
int perfmark_listener_link(struct perfmark_listener *listener);
void perfmark_listener_unlink(struct perfmark_listener *listener);

/* Between these two, a root gate's gate.disabled is kept true. Both may sleep. */
int perfmark_listener_follow(struct perfmark_listener *root);
void perfmark_listener_forget(struct perfmark_listener *root);

#endif /* PERFMARK_LISTENER_H */
