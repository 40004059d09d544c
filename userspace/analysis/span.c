// SPDX-License-Identifier: MIT
#include "pairing.h"

static bool is_chosen(const struct pm_span_set *set, uint64_t serial)
{
	return set && serial / 64 < set->nr_words && set->words[serial / 64] >> serial % 64 & 1;
}

struct pm_span *pm_span_new(struct pm_spans *spans, const struct perfmark_mark *mark,
			    uint32_t flags)
{
	size_t bytes = sizeof(struct pm_span) + mark->name_size + 1;
	struct pm_span *span = malloc(bytes);
	char *name;

	if (!span) {
		pm_spans_note(spans, -ENOMEM);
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
		.known_until = UINT64_MAX,
		.number = spans->nr_items,
		.older = spans->newest,
	};
	name[mark->name_size] = '\0';
	memcpy(span->comm, mark->comm, strnlen(mark->comm, sizeof(span->comm) - 1));
	if (is_chosen(spans->chosen, span->serial)) {
		span->flags |= PM_SPAN_CHOSEN | PM_SPAN_IN_CHOSEN;
		pm_spans_note(spans, pm_spans_open_chosen(spans, span->begin_time));
	}
	*(spans->newest ? &spans->newest->newer : &spans->oldest) = span;
	spans->newest = span;
	spans->bytes += bytes;
	return span;
}

void pm_span_index(struct pm_spans *spans, struct pm_dict *dict, struct pm_span *span, uint64_t tag,
		   const char *key, size_t key_size)
{
	span->entry = pm_dict_get(dict, tag, key, key_size) ?:
		      pm_dict_add(dict, tag, key, key_size, sizeof(*span->entry));
	if (!span->entry) {
		pm_spans_note(spans, -ENOMEM);
		return;
	}
	span->outer_namesake = span->entry->span;
	if (span->outer_namesake)
		span->outer_namesake->inner_namesake = span;
	span->entry->span = span;
}

static void unindex(struct pm_spans *spans, struct pm_span *span)
{
	struct pm_span *inner = span->inner_namesake, *outer = span->outer_namesake;

	*(inner ? &inner->outer_namesake : &span->entry->span) = outer;
	if (outer)
		outer->inner_namesake = inner;
	if (!span->entry->span)
		pm_dict_remove(span->flags & PM_SPAN_ASYNC ? &spans->asyncs : &spans->parents,
			       span->entry);
}

/* Raw time measures a whole span: it never steps, and is the same on all CPUs. */
void pm_span_set_end(struct pm_span *span, const struct perfmark_mark *end, uint64_t time)
{
	span->end_time = pm_max(end ? time : pm_min(time, span->known_until), span->begin_time);
	span->duration_ns = end ? pm_sub(end->raw_ns, span->begin_raw_ns) :
				  span->end_time - span->begin_time;
	span->flags |= end ? 0 : PM_SPAN_NO_END;
}

void pm_span_retire(struct pm_spans *spans, struct pm_span *span)
{
	pm_spans_tell(spans, end, span);
	if (span->flags & PM_SPAN_CHOSEN)
		pm_spans_close_chosen(spans, span->end_time);
	*(span->older ? &span->older->newer : &spans->oldest) = span->newer;
	*(span->newer ? &span->newer->older : &spans->newest) = span->older;
	if (span->entry)
		unindex(spans, span);
	pm_span_free(spans, span);
}

struct pm_split pm_split_since(const struct pm_span_thread *thread, const struct pm_split *before,
			       uint64_t length_ns)
{
	struct pm_split split;

	split.blocked_ns = pm_min(thread->waited.blocked_ns - before->blocked_ns, length_ns);
	split.runnable_ns = pm_min(thread->waited.runnable_ns - before->runnable_ns,
				   length_ns - split.blocked_ns);
	split.sleep_ns = pm_min(thread->waited.sleep_ns - before->sleep_ns, length_ns);
	split.running_ns = length_ns - split.blocked_ns - split.runnable_ns;
	return split;
}

void pm_spans_before_change(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time)
{
	uint64_t length_ns = pm_sub(time, thread->change_time);

	if (!spans->wants_running)
		return;
	if (thread->top || thread->entered)
		pm_spans_tell(spans, ran, thread,
			      pm_split_since(thread, &thread->waited_at_change,
					     length_ns).running_ns);
	thread->change_time += length_ns;
	thread->waited_at_change = thread->waited;
}
