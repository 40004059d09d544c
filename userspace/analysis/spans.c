// SPDX-License-Identifier: MIT
/* Follows the threads of a recording, and hands their marks to nested.c and async.c. */
#include <errno.h>
#include <perfmark/types.h>
#include <stdio.h>
#include <stdlib.h>

#include "pairing.h"

/*
 * Release 0.1 recorded a kfunc: trigger as two tracepoints. The samples of the one in the first
 * group begin spans, and those of the recording's next event, in the other group, end them.
 */
#define KPROBE_ENTRY "perfmark_in_"
#define KPROBE_RETURN "perfmark_out_"

static void free_thread(void *thread)
{
	free(((struct pm_span_thread *)thread)->counts);
	free(thread);
}

static void end_thread(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	struct pm_span_process *process = pm_table_get(&spans->processes, (uint32_t)thread->pid);

	while (thread->top)
		pm_nested_cut_off(spans, thread->top, time);
	pm_async_leave(spans, thread, time);
	pm_between_end(spans, thread, NULL, PM_SPAN_TAIL);
	if (!--process->nr_threads && !process->nr_asyncs)
		free(pm_table_remove(&spans->processes, (uint32_t)thread->pid));
	pm_table_remove(&spans->threads, thread->key);
	free_thread(thread);
}

static struct pm_span_thread *thread_of_mark(struct pm_spans *spans,
					     const struct perfmark_mark *mark)
{
	uint64_t key = pm_thread_key(mark);
	struct pm_span_thread *thread = pm_table_get(&spans->threads, key);
	struct pm_span_process *process;

	if (thread && thread->pid == mark->pid)
		return thread;
	/* Its id has gone to another process, and the record of its exit is missing. */
	if (thread)
		end_thread(spans, thread, thread->last_time);
	if (spans->threads.count >= PM_MAX_LIVE_THREADS) {
		pm_spans_note(spans, pm_too_many_threads(spans->reader));
		return NULL;
	}
	process = pm_table_get(&spans->processes, (uint32_t)mark->pid) ?:
		  pm_table_add(&spans->processes, (uint32_t)mark->pid, sizeof(*process));
	thread = process ? pm_table_add(&spans->threads, key, sizeof(*thread)) : NULL;
	if (!thread) {
		pm_spans_note(spans, -ENOMEM);
		return NULL;
	}
	process->nr_threads++;
	thread->key = key;
	thread->pid = mark->pid;
	thread->tid = mark->tid;
	thread->own_time = mark->time_ns;
	return thread;
}

static void take_gap(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	pm_spans_note(spans, pm_hindsight_add_gap(spans->hindsight, thread->own_time, time));
	pm_nested_take_gap(spans, thread);
	pm_async_leave(spans, thread, thread->own_time);
	pm_between_end(spans, thread, NULL, 0);
	thread->begun = NULL;
}

/* The writer knows only its nested spans, so an argument's id is that of the innermost of those. */
static struct pm_span *described_by(const struct pm_span_thread *thread,
				    const struct perfmark_mark *mark)
{
	struct pm_span *span = thread->top && !thread->top->has_gap ? thread->top : NULL;

	if (mark->id != PERFMARK_INNERMOST_ID && mark->kind != PERFMARK_KIND_RECORD)
		span = pm_nested_find(thread, mark->id);
	if (mark->source == PERFMARK_SOURCE_SENT && !span && thread->entered)
		return thread->entered->id == mark->id ? thread->entered : NULL;
	if (mark->source == PERFMARK_SOURCE_SENT || pm_key_is_count(mark->name, mark->name_size))
		return span;
	if (thread->begun || (!span && mark->id))
		return thread->begun;
	if (thread->entered && (!span || span->number < thread->entered_number))
		return thread->entered;
	return span ?: thread->between;
}

/* All that a mark does before the consumers hear of it. Returns the span that it is about. */
static struct pm_span *apply(struct pm_spans *spans, struct pm_span_thread *thread,
			     const struct perfmark_mark *mark)
{
	struct pm_span *span;

	if (mark->kind == PERFMARK_KIND_ARG_INT || mark->kind == PERFMARK_KIND_ARG_STR ||
	    mark->kind == PERFMARK_KIND_RECORD) {
		span = described_by(thread, mark);
		if (span)
			pm_span_describe(spans, span, mark);
		return span;
	}
	if (mark->kind != PERFMARK_KIND_LAYOUT)
		thread->begun = NULL;
	switch (mark->kind) {
	case PERFMARK_KIND_BEGIN:
		return pm_nested_begin(spans, thread, mark);
	case PERFMARK_KIND_END:
		return pm_nested_find(thread, mark->id);
	case PERFMARK_KIND_ASYNC_BEGIN:
		thread->begun = pm_async_find(spans, mark);
		return thread->begun;
	case PERFMARK_KIND_ASYNC_END:
	case PERFMARK_KIND_ASYNC_ENTER:
		span = pm_async_find(spans, mark);
		if (span && mark->kind == PERFMARK_KIND_ASYNC_ENTER)
			pm_async_enter(spans, thread, span, mark->time_ns);
		return span;
	case PERFMARK_KIND_TEXT:
	case PERFMARK_KIND_INSTANT:
		thread->nr_texts++;
		if (thread->entered)
			thread->entered->nr_texts++;
		return NULL;
	default:
		return NULL;
	}
}

static void take_own_mark(struct pm_spans *spans, struct pm_span_thread *thread,
			  const struct pm_item *item)
{
	const struct perfmark_mark *mark = item->mark;
	bool is_in_sequence = mark->source == PERFMARK_SOURCE_DIRECT ||
			      mark->source == PERFMARK_SOURCE_BUFFER;
	bool ends = mark->kind == PERFMARK_KIND_END;
	struct pm_span *span;

	if (is_in_sequence && mark->flags & PERFMARK_IS_AFTER_GAP)
		take_gap(spans, thread, mark->time_ns);
	if (is_in_sequence)
		thread->own_time = mark->time_ns;
	thread->last_time = mark->time_ns;
	pm_spans_note(spans, pm_spans_read_counters(spans, thread, item));
	if (spans->between)
		pm_between_take(spans, thread, mark);
	span = apply(spans, thread, mark);
	thread->mark_time = mark->time_ns;
	if (mark->kind == PERFMARK_KIND_TRACK_SPAN) {
		pm_track_take(spans, thread, item);
		return;
	}
	spans->subject = span && ends && !pm_nested_is_end(spans, span, mark) ? NULL : span;
	pm_spans_tell(spans, item, item, thread);
	spans->subject = NULL;
	if (ends)
		pm_nested_end(spans, thread, span, mark);
	else if (mark->kind == PERFMARK_KIND_ASYNC_END && span)
		pm_async_end(spans, span, mark, mark->time_ns);
	else if (mark->kind == PERFMARK_KIND_ASYNC_LEAVE)
		pm_async_leave(spans, thread, mark->time_ns);
}

static void take_mark(struct pm_spans *spans, const struct pm_item *item)
{
	struct pm_span_thread *thread;

	/* Only a tracer has any business opening or closing another thread's spans. */
	if ((item->mark->source == PERFMARK_SOURCE_SENT && !(item->mark->id & PERFMARK_SENT_ID)) ||
	    item->mark->source == PERFMARK_SOURCE_MODULE) {
		pm_spans_tell(spans, item, item,
			      pm_table_get(&spans->threads, (uint32_t)item->mark->tid));
		return;
	}
	thread = thread_of_mark(spans, item->mark);
	if (thread)
		take_own_mark(spans, thread, item);
}

/* A kprobe's samples stand for the marks of a span, whose id no mark can have. */
static void take_probe(struct pm_spans *spans, const struct pm_record *record, bool is_return)
{
	const char *symbol = strchrnul(record->event->name, ':');
	char name[80];
	int length = snprintf(name, sizeof(name), "kfunc%.*s",
			      (int)pm_min(strcspn(symbol, "/"), 64), symbol);
	const struct perfmark_mark mark = {
		.name = name,
		.name_size = length,
		.id = (1ULL << 32) + record->event->index - is_return,
		.pid = record->pid,
		.tid = record->tid,
		.comm = pm_threads_name(&spans->reader->threads, record->tid),
		.time_ns = record->time,
		.raw_ns = record->time,
	};
	struct pm_span_thread *thread = thread_of_mark(spans, &mark);
	struct pm_span *span = thread ? pm_nested_find(thread, mark.id) : NULL;

	/* Its return and the next entry may be among the records that perf lost. */
	if (span && span->serial < spans->overflow_serial) {
		pm_nested_cut_off(spans, span, span->begin_time);
		span = NULL;
	}
	if (span && is_return && !span->recursion)
		pm_nested_end(spans, thread, span, &mark);
	else if (span)
		span->recursion += is_return ? -1 : 1;
	else if (thread && !is_return)
		pm_nested_begin(spans, thread, &mark);
}

static bool is_probe(const struct pm_record *record, const char *group)
{
	return record->type == PERF_RECORD_SAMPLE && !record->is_damaged && record->event &&
	       record->event->attr.type == PERF_TYPE_TRACEPOINT &&
	       !strncmp(record->event->name, group, strlen(group));
}

/* A main thread may exit before the others, which can still end the process's async spans. */
static void take_exit(struct pm_spans *spans, int32_t pid, int32_t tid, uint64_t time)
{
	struct pm_span_process *process = pm_table_get(&spans->processes, (uint32_t)pid);

	if (!process)
		return;
	process->has_lost_leader |= tid == pid;
	if (process->has_lost_leader && !process->nr_threads)
		pm_async_end_process(spans, pid, time);
}

static void take_record(struct pm_spans *spans, const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	bool is_exec = record->type == PERF_RECORD_COMM && record->comm.is_exec;
	bool is_exit = record->type == PERF_RECORD_EXIT;
	int32_t tid = is_exec ? record->comm.tid : is_exit ? record->task.tid : record->tid;
	struct pm_span_thread *thread;

	if (record->type == PERF_RECORD_LOST)
		spans->overflow_serial = spans->nr_spans;
	if (is_probe(record, KPROBE_ENTRY))
		take_probe(spans, record, false);
	thread = pm_table_get(&spans->threads, (uint32_t)tid);
	if (thread && record->type == PERF_RECORD_SAMPLE && record->time)
		thread->last_time = record->time;
	pm_spans_tell(spans, item, item, thread);
	if (is_probe(record, KPROBE_RETURN))
		take_probe(spans, record, true);
	if (thread && (is_exec || is_exit))
		end_thread(spans, thread, record->time);
	if (is_exec)
		pm_async_end_process(spans, record->comm.pid, record->time);
	if (is_exit)
		take_exit(spans, record->task.pid, tid, record->time);
}

static int take_wait(const struct perfmark_wait *wait, void *context)
{
	struct pm_spans *spans = context;
	struct pm_span_thread *thread = pm_table_get(&spans->threads, (uint32_t)wait->tid);

	/* Nothing says which spans the skipped sleeps were in. */
	if (thread && !(wait->flags & PERFMARK_WAIT_SKIPPED)) {
		pm_split_add_wait(&thread->waited, wait);
		thread->last_time = pm_max(thread->last_time, wait->end_ns);
	}
	pm_spans_tell(spans, wait, wait, thread);
	return spans->failure;
}

static void cut_off(struct pm_spans *spans, struct pm_span *span, uint64_t time)
{
	if (span->flags & PM_SPAN_ASYNC)
		pm_async_end(spans, span, NULL, time);
	else if (span->flags & PM_SPAN_BETWEEN)
		pm_between_end(spans, span->thread, NULL, PM_SPAN_TAIL);
	else
		pm_nested_cut_off(spans, span, time);
}

/* Only a nested span's id can tell that an end after a pause is its own. */
static bool outlasts(const struct pm_span *span, uint64_t time)
{
	return span->kept && span->kept->last_ns && span->id &&
	       !(span->flags & (PM_SPAN_ASYNC | PM_SPAN_BETWEEN)) &&
	       pm_sub(time, span->begin_time) <= span->kept->duration_ns;
}

static void take_cut(struct pm_spans *spans, enum pm_pause cut, uint64_t time)
{
	if (cut == PM_PAUSE_BEGINS)
		spans->pause_time = time;
	else
		pm_spans_note(spans, pm_hindsight_add_gap(spans->hindsight, spans->pause_time, time));
	for (struct pm_span *span = spans->newest, *older; span; span = older) {
		older = span->older;
		if (!outlasts(span, time))
			cut_off(spans, span, spans->pause_time);
	}
}

void pm_spans_start(struct pm_spans *spans, struct perfmark_reader *reader,
		    struct pm_hindsight *hindsight)
{
	spans->hindsight = hindsight;
	spans->reader = reader;
	spans->sleeps.reader = reader;
	spans->sleeps.handler = take_wait;
	spans->sleeps.context = spans;
}

int pm_spans_take(struct pm_spans *spans, const struct pm_item *item)
{
	if (item->record) {
		pm_spans_note(spans, pm_sleeps_take(&spans->sleeps, item));
		pm_spans_note(spans, pm_hindsight_take(spans->hindsight, spans->reader->meta, item));
	}
	if (spans->failure)
		return spans->failure;
	spans->nr_items++;
	if (item->mark)
		take_mark(spans, item);
	else if (item->record)
		take_record(spans, item);
	if (item->record && pm_record_pause(item->record))
		take_cut(spans, pm_record_pause(item->record), item->record->time);
	for (; spans->bytes + spans->asyncs.bytes + spans->parents.bytes > PM_SPANS_BUDGET &&
	       spans->oldest; spans->left_out.evicted++)
		cut_off(spans, spans->oldest, spans->sleeps.last_time);
	return spans->failure;
}

int pm_spans_finish(struct pm_spans *spans)
{
	if (!spans->failure)
		pm_spans_note(spans, pm_sleeps_finish(&spans->sleeps));
	pm_spans_note(spans, pm_hindsight_finish(spans->hindsight, spans->reader));
	while (spans->newest)
		cut_off(spans, spans->newest, spans->sleeps.last_time);
	spans->hindsight->is_complete = true;
	return spans->failure;
}

void pm_spans_clear(struct pm_spans *spans)
{
	pm_table_clear(&spans->threads, free_thread);
	pm_table_clear(&spans->processes, free);
	pm_dict_clear(&spans->asyncs, NULL);
	pm_dict_clear(&spans->parents, NULL);
	for (size_t i = 0; i < spans->nr_counters; i++)
		free(spans->counters[i]);
	free(spans->stretches);
	pm_sleeps_clear(&spans->sleeps);
}
