/* SPDX-License-Identifier: MIT */
/*
 * Pairs begins with ends, and knows at each item which spans every thread is in.
 * Only open spans are in memory. <perfmark/types.h> has the rules of pairing.
 */
#ifndef PERFMARK_SPANS_H
#define PERFMARK_SPANS_H

#include <perfmark/correlator.h>
#include <perfmark/types.h>

#include "base/dict.h"
#include "decode/marks/sleeps.h"
#include "flight/kept.h"
#include "hindsight.h"

/* Beyond these two the oldest open span is cut off. */
#define PM_SPANS_MAX_DEPTH 4096
#define PM_SPANS_BUDGET (96 << 20)
#define PM_SPAN_MAX_ARGS 256
/* So many of an array in a record become arguments, as NAME[0] and so on. */
#define PM_SPAN_MAX_ELEMENTS 16
#define PM_SPAN_MAX_COUNTERS 16
#define PM_SPAN_MAX_ANSWERS 4

#define PM_SPAN_ASYNC		(1U << 0)
/* Cut off: it began before ->begin_time. A nested one then has no name. */
#define PM_SPAN_NO_BEGIN	(1U << 1)
/* Cut off: ->end_time is the last moment at which it is known to have been open. */
#define PM_SPAN_NO_END		(1U << 2)
#define PM_SPAN_CUT_OFF		(PM_SPAN_NO_BEGIN | PM_SPAN_NO_END)
/* An async span that some thread has entered. */
#define PM_SPAN_ENTERED		(1U << 3)
/* It is in pm_spans.chosen; and it or a span around it is. */
#define PM_SPAN_CHOSEN		(1U << 4)
#define PM_SPAN_IN_CHOSEN	(1U << 5)
/* Its ->counts may be too low: its thread moved to another CPU's counters, or those took turns. */
#define PM_SPAN_MIGRATED	(1U << 6)
/* From a mark of pm_spans.between to its thread's next. A tail follows the last, and is no span. */
#define PM_SPAN_BETWEEN		(1U << 7)
#define PM_SPAN_TAIL		(1U << 8)
/* It is async, and comes after the fact. Its one argument is "track". */
#define PM_SPAN_TRACK		(1U << 9)

/* Room for a number as text. */
#define PM_NUMBER_SIZE 32

struct pm_span_arg {
	struct pm_span_arg *next;
	/* In a span, both have a NUL behind them. The text is NULL for a number. */
	const char *key, *text;
	size_t key_size, text_size;
	/* Only in pm_span.children. */
	uint64_t calls;
	/* A long double holds every 64-bit integer, which a double does not. It is finite. */
	long double value;
};

/*
 * Where time went. ->sleep_ns is ->blocked_ns and the wait for a CPU that followed; the others add
 * up to the duration. An async span is queued while no thread has entered it.
 */
struct pm_split {
	uint64_t running_ns;
	uint64_t runnable_ns;
	uint64_t blocked_ns;
	uint64_t sleep_ns;
	uint64_t queued_ns;
};

struct pm_span {
	/* Any bytes, with a NUL behind them. */
	const char *name;
	size_t name_size;
	uint64_t id;
	/* Its place among all spans by their begins: the same in every pass. */
	uint64_t serial;
	uint32_t flags;
	/* Who began it. */
	int32_t pid;
	int32_t tid;
	char comm[PM_COMM_SIZE];
	uint64_t begin_time;
	struct pm_span *parent;
	/* In a recording that keeps only some spans: why it has this one, if for its own sake. */
	const struct pm_kept_span *kept;
	struct pm_span_arg *args;
	/* With ->wants_children, if it is chosen: the time in the spans directly inside, by name. */
	struct pm_span_arg *children;
	/* These belong to statistics.c, detail.c and excerpt.c. */
	void *row;
	void *counted;
	void *notes;
	bool is_copied;

	/* These are known at its end. */
	uint64_t end_time;
	uint64_t duration_ns;
	uint64_t children_ns;
	/* The texts inside it. Until then a nested span has its thread's count here. */
	uint64_t nr_texts;
	struct pm_split split;
	/* What each of pm_spans.counters rose by; NULL if that is unknown. */
	uint64_t *counts;

	/* The rest is private. */
	uint32_t depth;
	/* Of a probed routine: the calls of it that are open inside this one. */
	uint32_t recursion;
	uint64_t begin_raw_ns;
	size_t bytes;
	struct pm_span *child, *older, *newer;
	/* Of a nested span, its thread; of an async one, the first of those in it. */
	struct pm_span_thread *thread;
	/* Of an async one: the key of the thread that began it, and for how long any was in it. */
	uint64_t thread_key, served_ns, served_since;
	/* The open spans that have one key make a list, from the innermost in ->entry outwards. */
	struct pm_span_entry *entry;
	struct pm_span *outer_namesake, *inner_namesake;
	/* Which span, from this one outwards, had an argument that was asked for; or none. */
	struct pm_span_answer {
		const char *key;
		struct pm_span *holder;
		uint64_t version;
	} answers[PM_SPAN_MAX_ANSWERS];
	unsigned int nr_answers;
	bool is_holder;
	/* If it is cut off, that is no later than this. */
	uint64_t known_until;
	bool has_gap;
	/* The numbers of items: its begin, a begin that may show it leaked, and ends inside it. */
	uint64_t number, begun_again, first_end, doubtful_end;
};

struct pm_span_thread {
	int32_t pid;
	int32_t tid;
	/* Its innermost span, the async span that it has entered, and its PM_SPAN_BETWEEN. */
	struct pm_span *top, *entered, *between;
	/* When it last marked, and when it was last known to be running. */
	uint64_t mark_time;
	uint64_t last_time;
	uint64_t nr_texts;

	/* The rest is private. */
	uint64_t key;
	struct pm_span *bottom;
	unsigned int nr_open;
	/* Since it was first seen; ->running_ns is not kept. */
	struct pm_split waited;
	uint64_t change_time;
	struct pm_split waited_at_change;
	/* The async span that it has begun, if it has made no mark since but arguments. */
	struct pm_span *begun;
	uint64_t entered_time, entered_number;
	struct pm_split waited_at_entry;
	struct pm_span_thread *next_entered;
	/* Its last mark of the sequence in which gaps show. */
	uint64_t own_time;
	/* It rises when the ->answers of its spans may have become wrong. */
	uint64_t args_version;
	/* Its spans overlap without nesting, as those of fibers do. */
	bool interleaves;
	struct pm_thread_counts *counts;
};

/* One of those that a pass feeds. Each call may be NULL, and returns 0 or a negative errno. */
struct pm_consumer {
	int (*begin)(void *context, struct pm_span *span);
	/* Once for each begin, inner spans first. The span is freed afterwards. */
	int (*end)(void *context, struct pm_span *span);
	/* @thread is NULL if it has never marked. pm_spans.sleeps.stack is valid. */
	int (*wait)(void *context, const struct perfmark_wait *wait,
		    const struct pm_span_thread *thread);
	/* Every item: after a begin has opened its span, and before an end has closed it. */
	int (*item)(void *context, const struct pm_item *item, const struct pm_span_thread *thread);
	/* With ->wants_running, before @thread's spans change: how long it ran in just those. */
	int (*ran)(void *context, const struct pm_span_thread *thread, uint64_t ns);
	void *context;
	struct pm_consumer *next;
};

/* What the limits above have cost, and the spans on tracks whose clocks could not be related. */
struct pm_left_out {
	uint64_t evicted, args, unplaced;
};

/* A set of serials. Free ->words with free(). */
struct pm_span_set {
	uint64_t *words;
	size_t nr_words;
};

/* Set the first group and ->sleeps.wants_stacks as needed, and zero the rest. */
struct pm_spans {
	struct pm_consumer *consumers;
	const struct pm_span_set *chosen;
	bool wants_running;
	bool wants_children;
	/* The name of the marks between which there are spans, or NULL. */
	const char *between;
	/* The recording's clocks, once they are fitted. Spans on tracks need them. */
	struct perfmark_correlator *correlator;
	const struct pm_kept *kept;

	struct perfmark_reader *reader;
	struct pm_hindsight *hindsight;
	struct pm_sleeps sleeps;
	/* For the consumers' ->item: the span that the mark begins, ends, enters or describes. */
	struct pm_span *subject;
	uint64_t nr_spans;
	uint64_t nr_open_chosen;
	struct pm_left_out left_out;
	bool has_tracks;
	/* What spans' arguments count, and the other members of a group that was read at each mark. */
	struct pm_span_counter {
		const struct pm_event *event;
		char name[];
	} *counters[PM_SPAN_MAX_COUNTERS];
	size_t nr_counters;
	bool has_more_counters;

	/* The rest is private. */
	struct pm_table threads;
	struct pm_table processes;
	/* Async spans by name and id, and nested ones that have had a child by name and thread. */
	struct pm_dict asyncs, parents;
	uint64_t nr_items;
	/* The first span after perf last lost records. */
	uint64_t overflow_serial;
	uint64_t pause_time;
	struct pm_span *oldest, *newest;
	size_t bytes;
	int failure;
	/* A ring of the latest times in which a chosen span was open. */
	struct pm_stretch *stretches;
	uint64_t nr_stretches;
};

#define PM_SPANS_READ (PM_READ_RECORDS | PERFMARK_READ_ALL)

/* @reader is at its start, with PM_SPANS_READ. Without, nothing is known of sleeps and exits. */
void pm_spans_start(struct pm_spans *spans, struct perfmark_reader *reader,
		    struct pm_hindsight *hindsight);
/* Returns 0 or a negative errno. */
int pm_spans_take(struct pm_spans *spans, const struct pm_item *item);
/* Ends all that is open and frees it, also after a failure. Counts and times stay readable. */
int pm_spans_finish(struct pm_spans *spans);
void pm_spans_clear(struct pm_spans *spans);

/* For how much of that past time some chosen span was open, within the last 65,536 such times. */
uint64_t pm_spans_chosen_ns(const struct pm_spans *spans, uint64_t begin, uint64_t end);

/*
 * The span's own argument, or else that of the nearest span around it; NULL if there is none.
 * @key is remembered by its address, so it must not change during the pass.
 */
const struct pm_span_arg *pm_span_find_arg(const struct pm_span *span, const char *key,
					   size_t key_size);

/* Its text, or else its number, which is written to @room. */
const char *pm_arg_text(const struct pm_span_arg *arg, char room[PM_NUMBER_SIZE], size_t *size);
const char *pm_number_text(long double number, char room[PM_NUMBER_SIZE]);
/* The double that is printed as this float is: 0.1, and not 0.100000001490116. */
double pm_widen_float(double single);

static inline long double pm_field_number(const struct perfmark_field *field, size_t i)
{
	if (field->kind == PERFMARK_FIELD_FLOAT)
		return field->values[i].f;
	return field->kind == PERFMARK_FIELD_INT ? (long double)field->values[i].i :
						   (long double)field->values[i].u;
}

static inline bool pm_field_is_float(const struct perfmark_field *field)
{
	return field->kind == PERFMARK_FIELD_FLOAT && field->size == sizeof(float);
}

static inline long double pm_counter_value(const struct perfmark_mark *mark)
{
	return mark->flags & PERFMARK_IS_FRACTION ? mark->real : (long double)mark->value;
}

/* The innermost span of any kind that was around it from its begin until now; or NULL. */
struct pm_span *pm_span_outer(const struct pm_span *span);
/* The nearest span of its name around it, whose recursion it is; or NULL. */
struct pm_span *pm_span_namesake(const struct pm_spans *spans, const struct pm_span *span);

/* For a caller that has taken a span's arguments at its end. */
void pm_span_free_args(struct pm_span_arg *args);

static inline const char *pm_span_name(const struct pm_span *span, size_t *size)
{
	static const char unknown[] = "(no begin)";
	bool is_known = span->flags & PM_SPAN_ASYNC || !(span->flags & PM_SPAN_NO_BEGIN);

	*size = is_known ? span->name_size : sizeof(unknown) - 1;
	return is_known ? span->name : unknown;
}

/* Whether @item is a span on a track that only the next pass can place. */
static inline bool pm_spans_defer(const struct pm_spans *spans, const struct pm_item *item)
{
	return item->mark && item->mark->kind == PERFMARK_KIND_TRACK_SPAN && !spans->correlator;
}

static inline bool pm_key_is_count(const char *key, size_t size)
{
	return size > strlen(PERFMARK_COUNT_PREFIX) &&
	       !memcmp(key, PERFMARK_COUNT_PREFIX, strlen(PERFMARK_COUNT_PREFIX));
}

static inline bool pm_span_has_id(const struct pm_span *span)
{
	return (span->flags & (PM_SPAN_ASYNC | PM_SPAN_TRACK)) == PM_SPAN_ASYNC;
}

/* What a mark of one instant is called; NULL for the marks that make spans. */
static inline const char *pm_mark_label(const struct perfmark_mark *mark, size_t *size)
{
	*size = mark->name_size;
	if (mark->kind == PERFMARK_KIND_INSTANT || mark->kind == PERFMARK_KIND_COUNTER ||
	    mark->kind == PERFMARK_KIND_RECORD)
		return mark->name;
	if (mark->kind != PERFMARK_KIND_TEXT)
		return NULL;
	/* As echo leaves it. */
	*size = mark->text_size - (mark->text_size && mark->text[mark->text_size - 1] == '\n');
	return mark->text;
}

/* No thread's time can be split for an async span that none has entered, or for one with a hole. */
static inline bool pm_span_has_split(const struct pm_span *span)
{
	return (span->flags & (PM_SPAN_ASYNC | PM_SPAN_ENTERED)) != PM_SPAN_ASYNC &&
	       !(span->kept && pm_kept_is_in_part(span->kept));
}

/* Of the spans that @thread is in, the one after @span: nested ones outwards, then the other two. */
static inline struct pm_span *pm_thread_next_span(const struct pm_span_thread *thread,
						  const struct pm_span *span)
{
	if (span && span->flags & (PM_SPAN_ASYNC | PM_SPAN_BETWEEN))
		return span->flags & PM_SPAN_ASYNC ? thread->between : NULL;
	return (span ? span->parent : thread->top) ?: thread->entered ?: thread->between;
}

#define pm_for_each_span(span, thread) \
	for (struct pm_span *span = NULL; (thread) && (span = pm_thread_next_span(thread, span));)

static inline bool pm_thread_is_in_chosen(const struct pm_span_thread *thread)
{
	return thread && ((thread->top && thread->top->flags & PM_SPAN_IN_CHOSEN) ||
			  (thread->entered && thread->entered->flags & PM_SPAN_CHOSEN) ||
			  (thread->between && thread->between->flags & PM_SPAN_CHOSEN));
}

/* Whether it is chosen, or inside a span that is. */
static inline bool pm_span_is_in_chosen(const struct pm_span *span)
{
	if (span->flags & (PM_SPAN_IN_CHOSEN | PM_SPAN_ASYNC | PM_SPAN_BETWEEN))
		return span->flags & PM_SPAN_IN_CHOSEN;
	return (span->thread->entered && span->thread->entered->flags & PM_SPAN_CHOSEN) ||
	       (span->thread->between && span->thread->between->flags & PM_SPAN_CHOSEN);
}

static inline void pm_split_add_wait(struct pm_split *split, const struct perfmark_wait *wait)
{
	split->blocked_ns = pm_add(split->blocked_ns, wait->blocked_ns);
	split->runnable_ns = pm_add(split->runnable_ns, wait->runnable_ns);
	if (wait->state != PERFMARK_SLEEP_PREEMPTED)
		split->sleep_ns = pm_add(split->sleep_ns, pm_wait_ns(wait));
}

static inline void pm_split_add(struct pm_split *sum, const struct pm_split *split)
{
	sum->running_ns = pm_add(sum->running_ns, split->running_ns);
	sum->runnable_ns = pm_add(sum->runnable_ns, split->runnable_ns);
	sum->blocked_ns = pm_add(sum->blocked_ns, split->blocked_ns);
	sum->sleep_ns = pm_add(sum->sleep_ns, split->sleep_ns);
	sum->queued_ns = pm_add(sum->queued_ns, split->queued_ns);
}

#endif
