// SPDX-License-Identifier: MIT
/*
 * Spans that have no begin and end marks: the time from one mark to its thread's next of that
 * name, and what a device has timed on a named track. Neither nests with a thread's other spans.
 */
#include "base/match.h"
#include "decode/clock/clock.h"
#include "pairing.h"

void pm_between_end(struct pm_spans *spans, struct pm_span_thread *thread,
		    const struct perfmark_mark *end, uint32_t flags)
{
	struct pm_span *span = thread->between;

	if (!span)
		return;
	span->flags |= flags;
	pm_span_set_end(span, end, end ? end->time_ns : thread->own_time);
	pm_span_adopt_open(spans, span, thread, span->number, span->end_time);
	pm_span_stop_on_thread(spans, span);
	thread->between = NULL;
	pm_span_retire(spans, span);
}

void pm_between_take(struct pm_spans *spans, struct pm_span_thread *thread,
		     const struct perfmark_mark *mark)
{
	struct perfmark_mark begin = *mark;
	struct pm_span *span;
	size_t size;
	const char *label = pm_mark_label(mark, &size);

	if (!label || !pm_name_match(spans->between, label, size))
		return;
	pm_between_end(spans, thread, mark, 0);
	begin.name = spans->between;
	begin.name_size = strlen(begin.name);
	span = pm_span_new(spans, &begin, PM_SPAN_BETWEEN);
	if (!span)
		return;
	pm_span_start_on_thread(spans, span, thread);
	thread->between = span;
	pm_spans_tell(spans, begin, span);
}

/* It takes a serial in every pass, also while the clocks are not yet fitted. */
void pm_track_take(struct pm_spans *spans, const struct pm_span_thread *thread,
		   const struct pm_item *item)
{
	struct pm_clock_view perf = { .clock = PERFMARK_CLOCK_PERF };
	struct pm_clock_view raw = { .clock = PERFMARK_CLOCK_RAW };
	struct perfmark_mark begin = *item->mark;
	struct perfmark_instant ends[2];
	struct pm_span *span;

	spans->has_tracks = true;
	if (!spans->correlator || pm_clocks_track_span(spans->correlator, item, perf, ends)) {
		spans->left_out.unplaced += !!spans->correlator;
		spans->nr_spans++;
		pm_spans_tell(spans, item, item, thread);
		return;
	}
	begin.time_ns = ends[0].ns > 0 ? ends[0].ns : 0;
	span = pm_span_new(spans, &begin, PM_SPAN_ASYNC | PM_SPAN_TRACK);
	if (!span)
		return;
	span->end_time = pm_max(begin.time_ns, ends[1].ns > 0 ? ends[1].ns : 0);
	span->duration_ns = span->end_time - span->begin_time;
	if (!pm_clocks_track_span(spans->correlator, item, raw, ends))
		span->duration_ns = pm_sub(pm_signed_key(ends[1].ns), pm_signed_key(ends[0].ns));
	pm_span_set_arg(spans, span, &(struct pm_span_arg){
		.key = "track", .key_size = strlen("track"),
		.text = begin.track, .text_size = begin.track_size });
	pm_spans_tell(spans, begin, span);
	spans->subject = span->flags & PM_SPAN_CHOSEN ? span : NULL;
	pm_spans_tell(spans, item, item, thread);
	spans->subject = NULL;
	pm_span_retire(spans, span);
}
