// SPDX-License-Identifier: MIT
/*
 * A thread's nested spans. Their ids keep a lost mark from pairing the wrong two.
 *
 * A bare end takes the innermost span. If longjmp() has skipped that one's own end, it
 * gets the time of the span around it, which in turn never ends. The sign of this is a
 * span whose name begins again inside it and that stays open for good. The ends in it
 * are then in doubt, up to that begin. So is its last, if that one showed the same sign.
 */
#include "pairing.h"

static void close_nested(struct pm_spans *spans, struct pm_span *span,
			 const struct perfmark_mark *end, uint64_t time)
{
	struct pm_span_thread *thread = span->thread;

	pm_span_set_end(span, end, time);
	pm_span_stop_on_thread(spans, span);
	pm_span_adopt(spans, span);
	*(span->parent ? &span->parent->child : &thread->bottom) = span->child;
	*(span->child ? &span->child->parent : &thread->top) = span->parent;
	thread->nr_open--;
	thread->args_version += span->child && span->is_holder;
	pm_span_retire(spans, span);
}

void pm_nested_cut_off(struct pm_spans *spans, struct pm_span *span, uint64_t time)
{
	const struct pm_leak leak = {
		.before = span->first_end && span->first_end < span->begun_again ?
			  span->begun_again : 0,
		.last = span->doubtful_end,
	};

	if (!span->has_gap && (leak.before || leak.last))
		pm_spans_note(spans, pm_hindsight_add_leak(spans->hindsight, span->number, leak));
	/* Its end may be among the thread's last marks, whose loss leaves no gap. */
	if (span->known_until > span->thread->own_time && time > span->thread->own_time)
		pm_hindsight_finds_loss(spans->hindsight, span->thread->own_time, &time);
	close_nested(spans, span, NULL, time);
}

/* Cuts off all that is inside @outer, or with NULL all that @thread has open. */
static void cut_inside(struct pm_spans *spans, struct pm_span_thread *thread,
		       const struct pm_span *outer, uint64_t time)
{
	while (thread->top != outer)
		pm_nested_cut_off(spans, thread->top, time);
}

struct pm_span *pm_span_namesake(const struct pm_spans *spans, const struct pm_span *span)
{
	const struct pm_span_entry *entry;

	if (!span->parent || span->thread->interleaves)
		return NULL;
	if (span->entry)
		return span->outer_namesake;
	entry = pm_dict_get(&spans->parents, span->thread->key, span->name, span->name_size);
	return entry ? entry->span : NULL;
}

static void look_for_leak(struct pm_spans *spans, const struct pm_span *span)
{
	struct pm_span *outer = span->parent, *namesake;

	if (!outer->entry)
		pm_span_index(spans, &spans->parents, outer, span->thread->key, outer->name,
			      outer->name_size);
	outer->doubtful_end = 0;
	namesake = span->flags & PM_SPAN_NO_BEGIN ? NULL : pm_span_namesake(spans, span);
	for (; namesake && outer != namesake->parent && !outer->begun_again;
	     outer = outer->parent) {
		outer->begun_again = span->number;
		outer->known_until = pm_min(outer->known_until, span->thread->mark_time);
	}
}

static struct pm_span *open_nested(struct pm_spans *spans, struct pm_span_thread *thread,
				   const struct perfmark_mark *mark, uint32_t flags)
{
	struct pm_span *span;

	if (thread->nr_open == PM_SPANS_MAX_DEPTH) {
		spans->left_out.evicted++;
		pm_nested_cut_off(spans, thread->bottom, mark->time_ns);
	}
	span = pm_span_new(spans, mark, flags);
	if (!span)
		return NULL;
	pm_span_start_on_thread(spans, span, thread);
	span->depth = mark->depth;
	span->parent = thread->top;
	span->flags |= thread->top ? thread->top->flags & PM_SPAN_IN_CHOSEN : 0;
	*(thread->top ? &thread->top->child : &thread->bottom) = span;
	thread->top = span;
	thread->nr_open++;
	if (span->parent)
		look_for_leak(spans, span);
	pm_spans_tell(spans, begin, span);
	return span;
}

struct pm_span *pm_nested_begin(struct pm_spans *spans, struct pm_span_thread *thread,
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
	return open_nested(spans, thread, mark, 0);
}

struct pm_span *pm_nested_find(const struct pm_span_thread *thread, uint64_t id)
{
	struct pm_span *span = thread->top;

	while (span && id && span->id != id)
		span = span->parent;
	return span && span->id == id ? span : NULL;
}

bool pm_nested_is_end(const struct pm_spans *spans, const struct pm_span *span,
		      const struct perfmark_mark *end)
{
	if (end->value & (PERFMARK_END_CUT_OFF | PERFMARK_END_EXACT))
		return !(end->value & PERFMARK_END_CUT_OFF);
	return !span->parent ||
	       !pm_hindsight_doubts(spans->hindsight, span->parent->number, spans->nr_items);
}

/* Those that began inside @span and outlast it are chosen or not for their own sake. */
static void release_inside(struct pm_span *span)
{
	uint32_t inherited = span->parent ? span->parent->flags & PM_SPAN_IN_CHOSEN : 0;

	span->thread->interleaves |= !!span->child;
	for (span = span->child; span && !inherited && !(span->flags & PM_SPAN_CHOSEN) &&
	     span->flags & PM_SPAN_IN_CHOSEN; span = span->child)
		span->flags &= ~PM_SPAN_IN_CHOSEN;
}

void pm_nested_end(struct pm_spans *spans, struct pm_span_thread *thread, struct pm_span *span,
		   const struct perfmark_mark *mark)
{
	bool is_bare = !(mark->value & (PERFMARK_END_CUT_OFF | PERFMARK_END_EXACT));

	span = span ?: open_nested(spans, thread, mark, PM_SPAN_NO_BEGIN);
	if (!span)
		return;
	if (is_bare)
		cut_inside(spans, thread, span, mark->time_ns);
	else
		release_inside(span);
	if (is_bare && span->parent) {
		span->parent->first_end = span->parent->first_end ?: spans->nr_items;
		span->parent->doubtful_end = span->begun_again ? spans->nr_items : 0;
	}
	if (pm_nested_is_end(spans, span, mark))
		close_nested(spans, span, mark, mark->time_ns);
	else
		close_nested(spans, span, NULL, span->begin_time);
}

/* Nothing can tell whether spans without ids have outlived the missing marks. */
void pm_nested_take_gap(struct pm_spans *spans, struct pm_span_thread *thread)
{
	for (struct pm_span *span = thread->top, *parent; span && !span->has_gap; span = parent) {
		parent = span->parent;
		span->has_gap = true;
		span->known_until = pm_min(span->known_until, thread->own_time);
		if (!span->id)
			close_nested(spans, span, NULL, thread->own_time);
	}
}
