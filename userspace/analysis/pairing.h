/* SPDX-License-Identifier: MIT */
/*
 * The inside of spans.c. Failures collect in ->failure, so that whatever happens every
 * span that began also ends, and the consumers get to free what they hung on it.
 */
#ifndef PERFMARK_PAIRING_H
#define PERFMARK_PAIRING_H

#include "spans.h"

struct pm_span_entry {
	struct pm_dict_entry entry;
	struct pm_span *span;
};

/* One that has threads which mark, or async spans. */
struct pm_span_process {
	uint64_t nr_threads;
	uint64_t nr_asyncs;
	bool has_lost_leader;
};

static inline void pm_spans_note(struct pm_spans *spans, int err)
{
	spans->failure = spans->failure ?: err;
}

#define pm_spans_tell(spans, what, ...) \
	for (const struct pm_consumer *each = (spans)->consumers; each; each = each->next) \
		pm_spans_note(spans, each->what ? each->what(each->context, __VA_ARGS__) : 0)

/* span_data.c keeps arguments, children, counters and stretches. An int is 0 or -ENOMEM. */
void pm_span_set_arg(struct pm_spans *spans, struct pm_span *span, const struct pm_span_arg *like);
/* Gives @span the arguments that @mark has. */
void pm_span_describe(struct pm_spans *spans, struct pm_span *span,
		      const struct perfmark_mark *mark);
void pm_span_add_child(struct pm_spans *spans, struct pm_span *span, const struct pm_span *child,
		       uint64_t ns);
int pm_spans_read_counters(struct pm_spans *spans, struct pm_span_thread *thread,
			   const struct pm_item *item);
int pm_span_start_counts(struct pm_spans *spans, struct pm_span *span);
int pm_spans_open_chosen(struct pm_spans *spans, uint64_t time);
void pm_spans_close_chosen(struct pm_spans *spans, uint64_t time);
void pm_span_stop_counts(struct pm_spans *spans, struct pm_span *span);
void pm_span_free(struct pm_spans *spans, struct pm_span *span);

/* span.c: what both kinds of span go through. In each end, @end is NULL to cut it off. */
struct pm_span *pm_span_new(struct pm_spans *spans, const struct perfmark_mark *mark,
			    uint32_t flags);
/* Makes @span the innermost of those that have this key in @dict. */
void pm_span_index(struct pm_spans *spans, struct pm_dict *dict, struct pm_span *span, uint64_t tag,
		   const char *key, size_t key_size);
void pm_span_set_end(struct pm_span *span, const struct perfmark_mark *end, uint64_t time);
void pm_span_retire(struct pm_spans *spans, struct pm_span *span);
/* For a span that stays on one thread: the split, the texts and the counts. */
void pm_span_start_on_thread(struct pm_spans *spans, struct pm_span *span,
			     struct pm_span_thread *thread);
void pm_span_stop_on_thread(struct pm_spans *spans, struct pm_span *span);
/* Makes a nested span that has ended a child of each span that it was directly inside. */
void pm_span_adopt(struct pm_spans *spans, const struct pm_span *child);
/* @thread has been in @span from item @since until @time. The same for what is still open. */
void pm_span_adopt_open(struct pm_spans *spans, struct pm_span *span,
			const struct pm_span_thread *thread, uint64_t since, uint64_t time);
/* How a thread spent the @length_ns since its waits added up to @before. */
struct pm_split pm_split_since(const struct pm_span_thread *thread, const struct pm_split *before,
			       uint64_t length_ns);
/* Call it before any change to the spans that @thread is in. */
void pm_spans_before_change(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time);

/* nested.c */
struct pm_span *pm_nested_begin(struct pm_spans *spans, struct pm_span_thread *thread,
				const struct perfmark_mark *mark);
struct pm_span *pm_nested_find(const struct pm_span_thread *thread, uint64_t id);
/* Whether @end is known to be the true end of @span. */
bool pm_nested_is_end(const struct pm_spans *spans, const struct pm_span *span,
		      const struct perfmark_mark *end);
/* @span is what pm_nested_find() gave. */
void pm_nested_end(struct pm_spans *spans, struct pm_span_thread *thread, struct pm_span *span,
		   const struct perfmark_mark *mark);
void pm_nested_cut_off(struct pm_spans *spans, struct pm_span *span, uint64_t time);
void pm_nested_take_gap(struct pm_spans *spans, struct pm_span_thread *thread);

/* async.c. The first gives the span that @mark is about, and opens it if need be; or NULL. */
struct pm_span *pm_async_find(struct pm_spans *spans, const struct perfmark_mark *mark);
void pm_async_end(struct pm_spans *spans, struct pm_span *span, const struct perfmark_mark *end,
		  uint64_t time);
void pm_async_enter(struct pm_spans *spans, struct pm_span_thread *thread, struct pm_span *span,
		    uint64_t time);
void pm_async_leave(struct pm_spans *spans, struct pm_span_thread *thread, uint64_t time);
/* Cuts off the spans of a process that has ended. */
void pm_async_end_process(struct pm_spans *spans, int32_t pid, uint64_t time);

/* derived.c */
void pm_between_take(struct pm_spans *spans, struct pm_span_thread *thread,
		     const struct perfmark_mark *mark);
void pm_between_end(struct pm_spans *spans, struct pm_span_thread *thread,
		    const struct perfmark_mark *end, uint32_t flags);
/* It tells the consumers of @item too. */
void pm_track_take(struct pm_spans *spans, const struct pm_span_thread *thread,
		   const struct pm_item *item);

#endif
