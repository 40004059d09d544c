// SPDX-License-Identifier: MIT
/*
 * Failures collect in ->failure, so that whatever happens every span that began
 * also ends, and the caller gets to free what it hung on it.
 */
#include <errno.h>
#include <perfmark/types.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/perf.h"
#include "spans.h"

/* An open async span, under its name and a tag of its process and id. */
struct pm_async_entry {
	struct pm_dict_entry entry;
	struct pm_span *span;
};

static void note(struct pm_spans *spans, int err)
{
	spans->failure = spans->failure ?: err;
}

#define tell(spans, what, ...) \
	for (const struct pm_consumer *each = (spans)->consumers; each; each = each->next) \
		note(spans, each->what ? each->what(each->context, __VA_ARGS__) : 0)

static bool is_chosen(const struct pm_span_set *set, uint64_t serial)
{
	return set && serial / 64 < set->nr_words && set->words[serial / 64] >> serial % 64 & 1;
}

static struct pm_span *new_span(struct pm_spans *spans, const struct perfmark_mark *mark,
				uint32_t flags)
{
	size_t bytes = sizeof(struct pm_span) + mark->name_size + 1;
	struct pm_span *span = malloc(bytes);
	char *name;

	if (!span) {
		note(spans, -ENOMEM);
		return NULL;
	}
	name = (char *)(span + 1);
	*span = (struct pm_span){
		.name = memcpy(name, mark->name ?: "", mark->name_size),
		.name_size = mark->name_size,
		.id = mark->id,
		.serial = spans->nr_spans++,
		.flags = flags,
		.pid = mark->pid,
		.tid = mark->tid,
		.begin_time = mark->time_ns,
		.begin_raw_ns = mark->raw_ns,
		.bytes = bytes,
		.older = spans->newest,
	};
	name[mark->name_size] = '\0';
	memcpy(span->comm, mark->comm, strnlen(mark->comm, sizeof(span->comm) - 1));
	if (is_chosen(spans->chosen, span->serial)) {
		span->flags |= PM_SPAN_CHOSEN | PM_SPAN_IN_CHOSEN;
		note(spans, pm_spans_open_chosen(spans, span->begin_time));
	}
	*(spans->newest ? &spans->newest->newer : &spans->oldest) = span;
	spans->newest = span;
	spans->bytes += bytes;
	return span;
}

/* Raw time measures a whole span: it never steps, and is the same on all CPUs. */
static void set_end(struct pm_span *span, const struct perfmark_mark *end, uint64_t time)
{
	span->end_time = pm_max(time, span->begin_time);
	span->duration_ns = end ? pm_sub(end->raw_ns, span->begin_raw_ns) :
				  span->end_time - span->begin_time;
	span->flags |= end ? 0 : PM_SPAN_NO_END;
}

static void retire(struct pm_spans *spans, struct pm_span *span)
{
	tell(spans, end, span);
	if (span->flags & PM_SPAN_CHOSEN)
		pm_spans_close_chosen(spans, span->end_time);
	*(span->older ? &span->older->newer : &spans->oldest) = span->newer;
	*(span->newer ? &span->newer->older : &spans->newest) = span->older;
	pm_span_free(spans, span);
}

/* How a thread spent the @length_ns since its waits added up to @before. */
static struct pm_split split_since(const struct pm_span_thread *thread,
				   const struct pm_split *before, uint64_t length_ns)
{
	struct pm_split split;

	split.blocked_ns = pm_min(thread->waited.blocked_ns - before->blocked_ns, length_ns);
	split.runnable_ns = pm_min(thread->waited.runnable_ns - before->runnable_ns,
				   length_ns - split.blocked_ns);
	split.sleep_ns = pm_min(thread->waited.sleep_ns - before->sleep_ns, length_ns);
	split.running_ns = length_ns - split.blocked_ns - split.runnable_ns;
	return split;
}

/* Call it before any change to the spans that @thread is in. */
static void before_change(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	uint64_t length_ns = pm_sub(time, thread->change_time);

	if (!spans->wants_running)
		return;
	if (thread->top || thread->entered)
		tell(spans, ran, thread,
		     split_since(thread, &thread->waited_at_change, length_ns).running_ns);
	thread->change_time += length_ns;
	thread->waited_at_change = thread->waited;
}

/* @end is NULL to cut it off at @time. */
static void close_nested(struct pm_spans *spans, struct pm_span *span,
			 const struct perfmark_mark *end, uint64_t time)
{
	struct pm_span_thread *thread = span->thread;

	/* Its end may be among the marks that went missing. */
	if (!end && span->serial < thread->gap_serial)
		time = pm_min(time, thread->gap_time);
	set_end(span, end, time);
	before_change(spans, thread, span->end_time);
	span->split = split_since(thread, &span->split, span->duration_ns);
	pm_span_stop_counts(spans, span);
	if (span->parent)
		span->parent->children_ns = pm_add(span->parent->children_ns, span->duration_ns);
	*(span->parent ? &span->parent->child : &thread->bottom) = span->child;
	*(span->child ? &span->child->parent : &thread->top) = span->parent;
	thread->nr_open--;
	retire(spans, span);
}

/* Cuts off all that is inside @outer, or with NULL all that @thread has open. */
static void cut_inside(struct pm_spans *spans, struct pm_span_thread *thread,
		       const struct pm_span *outer, uint64_t time)
{
	while (thread->top != outer)
		close_nested(spans, thread->top, NULL, time);
}

static struct pm_span *open_nested(struct pm_spans *spans, struct pm_span_thread *thread,
				   const struct perfmark_mark *mark, uint32_t flags)
{
	struct pm_span *span;

	if (thread->nr_open == PM_SPANS_MAX_DEPTH) {
		spans->nr_evicted++;
		close_nested(spans, thread->bottom, NULL, mark->time_ns);
	}
	span = new_span(spans, mark, flags);
	if (!span)
		return NULL;
	before_change(spans, thread, mark->time_ns);
	span->depth = mark->depth;
	span->thread = thread;
	span->split = thread->waited;
	span->parent = thread->top;
	span->flags |= thread->top ? thread->top->flags & PM_SPAN_IN_CHOSEN : 0;
	*(thread->top ? &thread->top->child : &thread->bottom) = span;
	thread->top = span;
	thread->nr_open++;
	note(spans, pm_span_start_counts(spans, span));
	tell(spans, begin, span);
	return span;
}

static void take_begin(struct pm_spans *spans, struct pm_span_thread *thread,
		       const struct perfmark_mark *mark)
{
	const struct pm_span *outer = thread->top;

	for (const struct pm_span *span = thread->top; span && mark->depth; span = span->parent) {
		if (span->depth >= mark->depth)
			outer = span->parent;
		else if (span->depth)
			break;
	}
	cut_inside(spans, thread, outer, mark->time_ns);
	open_nested(spans, thread, mark, 0);
}

static struct pm_span *find_nested(const struct pm_span_thread *thread, uint64_t id)
{
	struct pm_span *span = thread->top;

	while (span && id && span->id != id)
		span = span->parent;
	return span && span->id == id ? span : NULL;
}

static void take_end(struct pm_spans *spans, struct pm_span_thread *thread,
		     const struct perfmark_mark *mark)
{
	struct pm_span *span = find_nested(thread, mark->id) ?:
			       open_nested(spans, thread, mark, PM_SPAN_NO_BEGIN);

	if (!span)
		return;
	cut_inside(spans, thread, span, mark->time_ns);
	close_nested(spans, span, mark, mark->time_ns);
}

static void leave(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	struct pm_span *span = thread->entered;
	struct pm_span_thread **link;
	struct pm_split split;

	before_change(spans, thread, time);
	if (!span)
		return;
	split = split_since(thread, &thread->waited_at_entry, pm_sub(time, thread->entered_time));
	pm_split_add(&span->split, &split);
	link = &span->thread;
	while (*link != thread)
		link = &(*link)->next_entered;
	*link = thread->next_entered;
	thread->entered = NULL;
}

static void close_async(struct pm_spans *spans, struct pm_span *span,
			const struct perfmark_mark *end, uint64_t time)
{
	set_end(span, end, time);
	/* One that is still in it may be in a sleep that we have yet to hear of. */
	while (span->thread)
		leave(spans, span->thread, span->thread->last_time);
	span->split.blocked_ns = pm_sub(span->duration_ns,
					pm_add(span->split.running_ns, span->split.runnable_ns));
	pm_dict_remove(&spans->asyncs, span->entry);
	retire(spans, span);
}

/* If two processes' ids should give one tag, the second takes the next. */
static struct pm_async_entry *find_async(struct pm_spans *spans, const struct perfmark_mark *mark,
					 uint64_t *tag)
{
	struct pm_async_entry *entry;

	*tag = mark->id + (uint32_t)mark->pid * 0x9e3779b97f4a7c15ULL;
	while ((entry = pm_dict_get(&spans->asyncs, *tag, mark->name, mark->name_size)) &&
	       entry->span->id != mark->id)
		++*tag;
	return entry;
}

static struct pm_span *open_async(struct pm_spans *spans, const struct perfmark_mark *mark,
				  uint64_t tag, uint32_t flags)
{
	struct pm_async_entry *entry = pm_dict_add(&spans->asyncs, tag, mark->name, mark->name_size,
						   sizeof(*entry));
	struct pm_span *span = entry ? new_span(spans, mark, PM_SPAN_ASYNC | flags) : NULL;

	if (!span) {
		note(spans, -ENOMEM);
		return NULL;
	}
	entry->span = span;
	span->entry = entry;
	tell(spans, begin, span);
	return span;
}

static void take_async(struct pm_spans *spans, struct pm_span_thread *thread,
		       const struct perfmark_mark *mark)
{
	uint64_t tag;
	struct pm_async_entry *entry = find_async(spans, mark, &tag);
	struct pm_span *span = entry ? entry->span : NULL;

	if (mark->kind == PERFMARK_KIND_ASYNC_BEGIN) {
		if (span)
			close_async(spans, span, NULL, mark->time_ns);
		open_async(spans, mark, tag, 0);
		return;
	}
	/* A thread that slept through a tracer's span gets its marks too late. */
	if (!span && mark->source != PERFMARK_SOURCE_SENT)
		span = open_async(spans, mark, tag, PM_SPAN_NO_BEGIN);
	if (!span)
		return;
	if (mark->kind == PERFMARK_KIND_ASYNC_END) {
		close_async(spans, span, mark, mark->time_ns);
		return;
	}
	leave(spans, thread, mark->time_ns);
	thread->entered = span;
	thread->entered_time = mark->time_ns;
	thread->waited_at_entry = thread->waited;
	thread->next_entered = span->thread;
	span->thread = thread;
	span->flags |= PM_SPAN_ENTERED;
}

/* With no nested span to describe, it describes the async one. */
static void take_arg(struct pm_spans *spans, struct pm_span_thread *thread,
		     const struct perfmark_mark *mark)
{
	struct pm_span *span = find_nested(thread, mark->id) ?: mark->id ? NULL : thread->entered;

	if (span)
		note(spans, pm_span_set_arg(spans, span, mark));
}

/* Nothing can tell whether spans without ids, or an entry, have outlived the missing marks. */
static void take_gap(struct pm_spans *spans, struct pm_span_thread *thread)
{
	thread->gap_time = thread->mark_time;
	thread->gap_serial = spans->nr_spans;
	for (struct pm_span *span = thread->top, *parent; span; span = parent) {
		parent = span->parent;
		if (!span->id)
			close_nested(spans, span, NULL, thread->mark_time);
	}
	leave(spans, thread, thread->mark_time);
}

static void free_thread(void *thread)
{
	free(((struct pm_span_thread *)thread)->counts);
	free(thread);
}

static void end_thread(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	cut_inside(spans, thread, NULL, time);
	leave(spans, thread, time);
	pm_table_remove(&spans->threads, thread->key);
	free_thread(thread);
}

static struct pm_span_thread *thread_of_mark(struct pm_spans *spans,
					     const struct perfmark_mark *mark)
{
	uint64_t key = pm_thread_key(mark);
	struct pm_span_thread *thread = pm_table_get(&spans->threads, key);

	if (thread)
		return thread;
	if (spans->threads.count >= PM_MAX_LIVE_THREADS) {
		note(spans, pm_too_many_threads(spans->reader));
		return NULL;
	}
	thread = pm_table_add(&spans->threads, key, sizeof(*thread));
	if (!thread) {
		note(spans, -ENOMEM);
		return NULL;
	}
	thread->key = key;
	thread->pid = mark->pid;
	thread->tid = mark->tid;
	return thread;
}

static void take_own_mark(struct pm_spans *spans, struct pm_span_thread *thread,
			  const struct pm_item *item)
{
	const struct perfmark_mark *mark = item->mark;
	bool closes = mark->kind == PERFMARK_KIND_END || mark->kind == PERFMARK_KIND_ASYNC_END ||
		      mark->kind == PERFMARK_KIND_ASYNC_LEAVE;

	if (mark->flags & PERFMARK_IS_AFTER_GAP && mark->source != PERFMARK_SOURCE_SENT)
		take_gap(spans, thread);
	thread->mark_time = mark->time_ns;
	thread->last_time = mark->time_ns;
	note(spans, pm_spans_read_counters(spans, thread, item));
	if (closes)
		tell(spans, item, item, thread);
	switch (mark->kind) {
	case PERFMARK_KIND_BEGIN:
		take_begin(spans, thread, mark);
		break;
	case PERFMARK_KIND_END:
		take_end(spans, thread, mark);
		break;
	case PERFMARK_KIND_ARG_INT:
	case PERFMARK_KIND_ARG_STR:
		take_arg(spans, thread, mark);
		break;
	case PERFMARK_KIND_ASYNC_BEGIN:
	case PERFMARK_KIND_ASYNC_END:
	case PERFMARK_KIND_ASYNC_ENTER:
		take_async(spans, thread, mark);
		break;
	case PERFMARK_KIND_ASYNC_LEAVE:
		leave(spans, thread, mark->time_ns);
		break;
	default:
		break;
	}
	if (!closes)
		tell(spans, item, item, thread);
}

static void take_mark(struct pm_spans *spans, const struct pm_item *item)
{
	struct pm_span_thread *thread;

	/* Only a tracer has any business opening or closing another thread's spans. */
	if ((item->mark->source == PERFMARK_SOURCE_SENT && !(item->mark->id & PERFMARK_SENT_ID)) ||
	    item->mark->source == PERFMARK_SOURCE_MODULE) {
		tell(spans, item, item, pm_table_get(&spans->threads, (uint32_t)item->mark->tid));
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
	struct pm_span *span = thread ? find_nested(thread, mark.id) : NULL;

	if (span && is_return && !span->recursion)
		take_end(spans, thread, &mark);
	else if (span)
		span->recursion += is_return ? -1 : 1;
	else if (thread && !is_return)
		take_begin(spans, thread, &mark);
}

static bool is_probe(const struct pm_record *record, const char *group)
{
	return record->type == PERF_RECORD_SAMPLE && !record->is_damaged && record->event &&
	       record->event->attr.type == PERF_TYPE_TRACEPOINT &&
	       !strncmp(record->event->name, group, strlen(group));
}

static void take_record(struct pm_spans *spans, const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	bool is_exec = record->type == PERF_RECORD_COMM && record->comm.is_exec;
	bool is_exit = record->type == PERF_RECORD_EXIT;
	int32_t tid = is_exec ? record->comm.tid : is_exit ? record->task.tid : record->tid;
	struct pm_span_thread *thread = pm_table_get(&spans->threads, (uint32_t)tid);

	if (thread && record->type == PERF_RECORD_SAMPLE && record->time)
		thread->last_time = record->time;
	tell(spans, item, item, thread);
	if (is_probe(record, PM_KPROBE_ENTRY) || is_probe(record, PM_KPROBE_RETURN))
		take_probe(spans, record, is_probe(record, PM_KPROBE_RETURN));
	if (thread && (is_exec || is_exit))
		end_thread(spans, thread, record->time);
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
	tell(spans, wait, wait, thread);
	return spans->failure;
}

static void cut_off(struct pm_spans *spans, struct pm_span *span)
{
	if (span->flags & PM_SPAN_ASYNC)
		close_async(spans, span, NULL, spans->sleeps.last_time);
	else
		close_nested(spans, span, NULL, spans->sleeps.last_time);
}

void pm_spans_start(struct pm_spans *spans, struct perfmark_reader *reader)
{
	spans->reader = reader;
	spans->sleeps.reader = reader;
	spans->sleeps.handler = take_wait;
	spans->sleeps.context = spans;
}

int pm_spans_take(struct pm_spans *spans, const struct pm_item *item)
{
	note(spans, pm_sleeps_take(&spans->sleeps, item));
	if (spans->failure)
		return spans->failure;
	(item->mark ? take_mark : take_record)(spans, item);
	for (; spans->bytes + spans->asyncs.bytes > PM_SPANS_BUDGET && spans->oldest;
	     spans->nr_evicted++)
		cut_off(spans, spans->oldest);
	return spans->failure;
}

int pm_spans_finish(struct pm_spans *spans)
{
	if (!spans->failure)
		note(spans, pm_sleeps_finish(&spans->sleeps));
	while (spans->newest)
		cut_off(spans, spans->newest);
	return spans->failure;
}

void pm_spans_clear(struct pm_spans *spans)
{
	pm_table_clear(&spans->threads, free_thread);
	pm_dict_clear(&spans->asyncs, NULL);
	free(spans->stretches);
	pm_sleeps_clear(&spans->sleeps);
}
