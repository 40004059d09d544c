// SPDX-License-Identifier: MIT
/*
 * Async spans. Programs reuse their ids, and any thread may end one. So if marks were
 * lost while it was open, those may have ended it and begun another, and it is cut off.
 */
#include "pairing.h"

void pm_async_leave(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	struct pm_span *span = thread->entered;
	struct pm_span_thread **link;
	struct pm_split split;

	pm_spans_before_change(spans, thread, time);
	if (!span)
		return;
	split = pm_split_since(thread, &thread->waited_at_entry,
			       pm_sub(time, thread->entered_time));
	pm_split_add(&span->split, &split);
	pm_span_adopt_open(spans, span, thread, thread->entered_number, time);
	link = &span->thread;
	while (*link != thread)
		link = &(*link)->next_entered;
	*link = thread->next_entered;
	thread->entered = NULL;
	if (!span->thread)
		span->served_ns = pm_add(span->served_ns, pm_sub(time, span->served_since));
}

void pm_async_enter(struct pm_spans *spans, struct pm_span_thread *thread, struct pm_span *span,
		    uint64_t time)
{
	pm_async_leave(spans, thread, time);
	if (!span->thread)
		span->served_since = time;
	thread->entered = span;
	thread->entered_number = spans->nr_items;
	thread->entered_time = time;
	thread->waited_at_entry = thread->waited;
	thread->next_entered = span->thread;
	span->thread = thread;
	span->flags |= PM_SPAN_ENTERED;
}

static struct pm_span_process *process_of(const struct pm_spans *spans, int32_t pid)
{
	return pm_table_get(&spans->processes, (uint32_t)pid);
}

/* Several threads in it at once may have spent more time than passed. Running then comes first. */
static void fit_split(struct pm_split *split, uint64_t served_ns, uint64_t duration_ns)
{
	served_ns = pm_min(served_ns, duration_ns);
	split->queued_ns = duration_ns - served_ns;
	split->running_ns = pm_min(split->running_ns, served_ns);
	split->runnable_ns = pm_min(split->runnable_ns, served_ns - split->running_ns);
	split->blocked_ns = served_ns - split->running_ns - split->runnable_ns;
	split->sleep_ns = pm_min(split->sleep_ns, served_ns - split->running_ns);
}

void pm_async_end(struct pm_spans *spans, struct pm_span *span, const struct perfmark_mark *end,
		  uint64_t time)
{
	struct pm_span_process *process = process_of(spans, span->pid);
	struct pm_span_thread *beginner = pm_table_get(&spans->threads, span->thread_key);
	uint64_t served_ns = span->served_ns;

	if (beginner && beginner->begun == span)
		beginner->begun = NULL;
	if ((!end || span->flags & PM_SPAN_NO_BEGIN) && time > span->begin_time &&
	    pm_hindsight_finds_loss(spans->hindsight, span->begin_time, &time))
		end = NULL;
	pm_span_set_end(span, end, time);
	if (span->thread)
		served_ns = pm_add(served_ns, pm_sub(span->end_time, span->served_since));
	/* One that is still in it may be in a sleep that we have yet to hear of. */
	while (span->thread)
		pm_async_leave(spans, span->thread, span->thread->last_time);
	fit_split(&span->split, served_ns, span->duration_ns);
	if (!--process->nr_asyncs && !process->nr_threads)
		free(pm_table_remove(&spans->processes, (uint32_t)span->pid));
	pm_span_retire(spans, span);
}

void pm_async_end_process(struct pm_spans *spans, int32_t pid, uint64_t time)
{
	const struct pm_span_process *process = process_of(spans, pid);
	uint64_t left = process ? process->nr_asyncs : 0;

	for (struct pm_span *span = spans->newest, *older; left; span = older) {
		older = span->older;
		if (span->pid == pid && span->flags & PM_SPAN_ASYNC) {
			left--;
			pm_async_end(spans, span, NULL, time);
		}
	}
}

/* A tracer gives each of its spans a new id. */
static bool may_be_another(struct pm_spans *spans, const struct pm_span *span,
			   const struct perfmark_mark *mark)
{
	uint64_t time = mark->time_ns;

	return !(span->flags & PM_SPAN_NO_BEGIN) && mark->source != PERFMARK_SOURCE_SENT &&
	       pm_hindsight_finds_loss(spans->hindsight, span->begin_time, &time);
}

/* ATrace's spans on a track are known by that instead of their names, and may nest. */
struct pm_span *pm_async_find(struct pm_spans *spans, const struct perfmark_mark *mark)
{
	bool begins = mark->kind == PERFMARK_KIND_ASYNC_BEGIN;
	const char *key = mark->track ?: mark->name;
	size_t key_size = mark->track ? mark->track_size : mark->name_size;
	uint64_t space = (uint32_t)mark->pid * 2ULL + !!mark->track;
	uint64_t tag = mark->id + space * 0x9e3779b97f4a7c15ULL;
	struct pm_span_entry *entry;
	struct pm_span *span;

	/* If two processes' ids should give one tag, the second takes the next. */
	while ((entry = pm_dict_get(&spans->asyncs, tag, key, key_size)) &&
	       entry->span->id != mark->id)
		tag++;
	span = entry ? entry->span : NULL;
	if (span && !begins && !may_be_another(spans, span, mark))
		return span;
	if (span && !(begins && mark->track))
		pm_async_end(spans, span, NULL, mark->time_ns);
	/* A thread that slept through a tracer's span gets its marks too late. */
	if (!begins && mark->source == PERFMARK_SOURCE_SENT)
		return NULL;
	span = pm_span_new(spans, mark, PM_SPAN_ASYNC | (begins ? 0 : PM_SPAN_NO_BEGIN));
	if (!span)
		return NULL;
	process_of(spans, span->pid)->nr_asyncs++;
	span->thread_key = pm_thread_key(mark);
	pm_span_index(spans, &spans->asyncs, span, tag, key, key_size);
	pm_spans_tell(spans, begin, span);
	return span;
}
