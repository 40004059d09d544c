// SPDX-License-Identifier: MIT
#include "pairing.h"

static bool is_chosen(const struct pm_span_set *set, uint64_t serial)
{
	return set && serial / 64 < set->nr_words && set->words[serial / 64] >> serial % 64 & 1;
}

/* A span on a track is over when we hear of it. */
static bool makes_stretch(const struct pm_span *span)
{
	return (span->flags & (PM_SPAN_CHOSEN | PM_SPAN_TRACK)) == PM_SPAN_CHOSEN;
}

static void add_number(struct pm_spans *spans, struct pm_span *span, const char *key, uint64_t value)
{
	pm_span_set_arg(spans, span,
			&(struct pm_span_arg){ .key = key, .key_size = strlen(key), .value = value });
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
	if (is_chosen(spans->chosen, span->serial))
		span->flags |= PM_SPAN_CHOSEN | PM_SPAN_IN_CHOSEN;
	if (makes_stretch(span))
		pm_spans_note(spans, pm_spans_open_chosen(spans, span->begin_time));
	*(spans->newest ? &spans->newest->newer : &spans->oldest) = span;
	spans->newest = span;
	spans->bytes += bytes;
	if (spans->kept && spans->kept->counts)
		span->kept = pm_kept_find(spans->kept, span->tid, span->begin_time);
	if (span->kept && pm_kept_is_in_part(span->kept)) {
		add_number(spans, span, "kept_first_ns", span->kept->first_ns);
		add_number(spans, span, "kept_last_ns", span->kept->last_ns);
	}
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
	if (makes_stretch(span))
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
	struct pm_split split = {};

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
	if (pm_thread_next_span(thread, NULL))
		pm_spans_tell(spans, ran, thread,
			      pm_split_since(thread, &thread->waited_at_change,
					     length_ns).running_ns);
	thread->change_time += length_ns;
	thread->waited_at_change = thread->waited;
}

void pm_span_start_on_thread(struct pm_spans *spans, struct pm_span *span,
			     struct pm_span_thread *thread)
{
	pm_spans_before_change(spans, thread, span->begin_time);
	span->thread = thread;
	span->split = thread->waited;
	span->nr_texts = thread->nr_texts;
	pm_spans_note(spans, pm_span_start_counts(spans, span));
}

void pm_span_stop_on_thread(struct pm_spans *spans, struct pm_span *span)
{
	pm_spans_before_change(spans, span->thread, span->end_time);
	span->split = pm_split_since(span->thread, &span->split, span->duration_ns);
	span->nr_texts = span->thread->nr_texts - span->nr_texts;
	pm_span_stop_counts(spans, span);
}

/* Whether it is the outermost of the nested spans that began after item @since. */
static bool is_first_after(const struct pm_span *span, uint64_t since)
{
	return span->number > since && (!span->parent || span->parent->number < since);
}

struct pm_span *pm_span_outer(const struct pm_span *span)
{
	const struct pm_span_thread *thread = span->thread;

	if (span->flags & (PM_SPAN_ASYNC | PM_SPAN_BETWEEN))
		return NULL;
	if (thread->entered && is_first_after(span, thread->entered_number))
		return thread->entered;
	if (thread->between && is_first_after(span, thread->between->number))
		return thread->between;
	return span->parent;
}

void pm_span_adopt(struct pm_spans *spans, const struct pm_span *child)
{
	const struct pm_span_thread *thread = child->thread;

	if (child->parent)
		pm_span_add_child(spans, child->parent, child, child->duration_ns);
	if (thread->entered && is_first_after(child, thread->entered_number))
		pm_span_add_child(spans, thread->entered, child, child->duration_ns);
	if (thread->between && is_first_after(child, thread->between->number))
		pm_span_add_child(spans, thread->between, child, child->duration_ns);
}

void pm_span_adopt_open(struct pm_spans *spans, struct pm_span *span,
			const struct pm_span_thread *thread, uint64_t since, uint64_t time)
{
	for (const struct pm_span *open = thread->top; open && open->number > since;
	     open = open->parent)
		if (is_first_after(open, since))
			pm_span_add_child(spans, span, open, pm_sub(time, open->begin_time));
}
