/* SPDX-License-Identifier: MIT */
/*
 * Why one set of spans took longer than another: the chosen ones than the rest, or those of a
 * new recording than those of an old one.
 *
 *	calls.c names the stacks, history.c charges each span's time to a tree of rows,
 *	and causes.c makes a few causes of the rows that differ.
 */
#ifndef PERFMARK_EXPLAIN_H
#define PERFMARK_EXPLAIN_H

#include "analysis/selector.h"
#include "arguments.h"
#include "calls.h"
#include "change.h"

enum pm_side { PM_BASE, PM_CHOSEN, PM_NR_SIDES };

/* What a thread did. Those from PM_DISK on are sleeps, by what ended them. */
enum pm_doing {
	PM_RUNNING,
	/* The time that samples leave over: in a recording with sleeps, and in one without. */
	PM_UNSAMPLED,
	PM_UNSEEN,
	PM_CPU_WAIT,
	PM_QUEUED,
	/* The time of a span inside, less that of its own children. It counts twice. */
	PM_CHILD,
	PM_DISK,
	PM_KERNEL,
	PM_THREAD,
	PM_TIMER,
	PM_PEER,
	PM_NETWORK,
	PM_STOPPED,
	PM_ASLEEP,
	PM_NR_DOINGS,
};

struct pm_who {
	int32_t pid;
	int32_t tid;
	char name[PM_COMM_SIZE];
};

/* The time spent on one thing. Below a wait are the rows of the threads that it waited for. */
struct pm_row {
	struct pm_row *first, *next;
	const struct pm_calls *calls;
	enum pm_doing doing;
	uint32_t index;
	double ns[PM_NR_SIDES];
	/* Its shares of the base spans, added up: a few slow ones among those weigh little. */
	double usual;
	/* Of its longest time: whose that was, and where that thread then ended the wait above. */
	struct pm_who who;
	const struct pm_calls *woke_in;
	double longest_ns;

	/* These belong to causes.c. */
	double extra_ns;
	struct pm_row *next_peer;
	struct pm_cause *cause;
};

struct pm_cause {
	/* The next smaller one, and the greatest of those that the waited-for threads had. */
	struct pm_cause *next, *meanwhile;
	enum pm_doing doing;
	/* For each chosen span. */
	double extra_ns;
	/* The chosen spans that spent any time on it; known for a subject's own causes. */
	uint64_t nr_spans;
	/* Its greatest row, and those of that row's frames that most of the others have too. */
	const struct pm_row *row;
	const struct pm_frame **frames;
	size_t nr_frames;
	/* Which of them sets the chosen spans apart. */
	size_t telling;

	/* The rest is private. */
	const struct pm_frame *key;
	struct pm_row *rows;
	double variance;
	uint64_t last_span;
	struct pm_cause *older;
};

/* The spans that are compared with each other. Its key is their name. */
struct pm_subject {
	struct pm_dict_entry entry;
	struct pm_durations durations[PM_NR_SIDES];
	/* Those that have lost an end, and the async ones that no thread has entered. */
	uint64_t nr_cut_off, nr_unentered;
	/* Only then does pm_explain_read() take its spans. */
	bool is_wanted;
	struct pm_row root;

	/* From pm_explain_finish(). The causes and ->unknown_ns add up to ->extra_ns. */
	double extra_ns, unknown_ns;
	struct pm_cause *causes, *children;
	/* The part of it that ran, or may have, in functions that too few samples cannot tell. */
	double unnamed_ns;
	struct pm_change change;
};

struct pm_interval_ns {
	uint64_t begin, end;
};

#define PM_MAX_SUBJECTS 4096

/* Set the first group, and zero the rest. */
struct pm_explain {
	/* It has chosen its spans. */
	const struct pm_selector *selector;
	/* Compares the chosen spans of two recordings, name by name. */
	bool is_diff;
	/* Fills in a struct pm_stacks; NULL leaves the stacks out. */
	void (*prepare)(struct pm_stacks *stacks, struct pm_recording *recording);

	struct pm_dict subjects;
	/* Unless ->is_diff. */
	struct pm_arguments arguments;
	struct pm_interval_ns *chosen;
	size_t nr_chosen, chosen_capacity;
	/* The time that a sample stands for, on average; 0 if there is none. */
	double period_ns[PM_NR_SIDES];
	bool excludes_kernel;
	/* Some waits were not followed, for lack of time or memory. */
	bool has_given_up;

	/* The rest is private. */
	struct pm_catalog catalog;
	struct pm_table rows;
	/* The rows of each chosen span, and then NULL. */
	FILE *visits;
	struct pm_cause *newest;
};

/* These take @recording and, for a diff, the one that follows it. Call them in this order. */
int pm_explain_count(struct pm_explain *explain, struct pm_recording *recording);
int pm_explain_read(struct pm_explain *explain, struct pm_recording *recording);
int pm_explain_finish(struct pm_explain *explain, struct pm_error *error);
void pm_explain_clear(struct pm_explain *explain);

/* Between the files of this folder. The first returns an enum pm_side, or -1 for neither. */
int pm_explain_side(const struct pm_explain *explain, const struct pm_recording *recording,
		    const struct pm_span *span);

static inline struct pm_subject *pm_explain_subject(const struct pm_explain *explain,
						    const struct pm_span *span)
{
	return pm_dict_get(&explain->subjects, 0, span->name, explain->is_diff ? span->name_size : 0);
}

#endif
