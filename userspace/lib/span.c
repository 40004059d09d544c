// SPDX-License-Identifier: MIT
/*
 * A thread's nested spans. A signal handler's own spans may come between any two
 * steps here, so a span is counted before its begin is written and until after its end.
 *
 * Fibers share their thread, so its spans need not end in order. A scope knows its span.
 * A bare end takes the innermost that began near it on the stack, and so on its own.
 */

#include <perfmark.h>

#include "counted_spans.h"
#include "emit.h"

/* Places that are farther apart may be on different stacks. */
#define NEAR		8192
#define IS_SCOPE	1

/* A scope's token holds its id, whether it was deep, and what tells its thread and epoch. */
#define TOKEN_DEEP	(1ULL << 32)
#define TOKEN_OWNER	(~0ULL << 33)

/* The caller's stack pointer, which takes no frame to find and survives a tail call. */
#define HERE		((uintptr_t)__builtin_dwarf_cfa())

static uint64_t owner(const struct perfmark_thread *thread)
{
	return ((uintptr_t)thread + (thread->epoch << 48)) * 0x9e3779b97f4a7c15ULL & TOKEN_OWNER;
}

static bool is_near(uint64_t a, uint64_t b)
{
	return a - b + NEAR < 2ULL * NEAR;
}

static uint32_t new_id(struct perfmark_spans *spans)
{
	if (++spans->last_id == PERFMARK_INNERMOST_ID)
		spans->last_id = 1;
	return spans->last_id;
}

static bool top_is_deep(const struct perfmark_spans *spans)
{
	return spans->nr_deep && (spans->nr == PERFMARK_SPAN_IDS || !spans->nr);
}

static int emit_end(struct perfmark_thread *thread, uint32_t id, uint32_t flags)
{
	const uint32_t end[] = { id, flags };
	const struct perfmark_piece payload = { end, flags ? sizeof(end) : sizeof(id) };

	return perfmark_emit(thread, PERFMARK_TYPE_END, &payload, 1);
}

/* No begin has this id, so the reader counts a span that is cut off, and closes no other. */
static int end_unknown(struct perfmark_thread *thread)
{
	return emit_end(thread, new_id(thread->spans), PERFMARK_END_EXACT);
}

static int end_at(struct perfmark_thread *thread, uint32_t at, uint32_t flags)
{
	int err = emit_end(thread, thread->spans->ids[at], flags);
	struct perfmark_spans *spans = thread->spans;

	perfmark_barrier();
	for (; at + 1 < spans->nr; at++) {
		spans->ids[at] = spans->ids[at + 1];
		spans->places[at] = spans->places[at + 1];
		spans->interleaves = true;
	}
	/* A signal handler may look at this slot before the next begin has filled it. */
	spans->places[at] = 0;
	perfmark_barrier();
	spans->nr = at;
	spans->interleaves &= at || spans->nr_deep;
	return err;
}

static int end_deep(struct perfmark_thread *thread, uint32_t id, uint32_t flags)
{
	int err = emit_end(thread, id, flags);

	perfmark_barrier();
	thread->spans->nr_deep -= !!thread->spans->nr_deep;
	thread->spans->has_deep_scope &= !!thread->spans->nr_deep;
	return err;
}

/* longjmp() has left a scope whose variable lies just below the stack that is in use. */
static bool was_left(uint64_t place, uintptr_t here)
{
	return place & IS_SCOPE && here - place < NEAR;
}

static ALWAYS_INLINE void drop_left_scopes(struct perfmark_thread *thread, uintptr_t here)
{
	const struct perfmark_spans *spans = thread->spans;

	while (spans->nr && was_left(spans->places[spans->nr - 1], here))
		end_at(thread, spans->nr - 1, PERFMARK_END_CUT_OFF);
}

/* And one whose variable is a new scope's. */
static void drop_scope_at(struct perfmark_thread *thread, uint64_t place)
{
	const struct perfmark_spans *spans = thread->spans;

	for (uint32_t at = spans->nr; at--;)
		if (spans->places[at] == place)
			end_at(thread, at, PERFMARK_END_CUT_OFF);
}

/* Returns the new span's id. */
static ALWAYS_INLINE uint32_t push(struct perfmark_spans *spans, uint32_t at, uint64_t place)
{
	spans->nr = at + 1;
	perfmark_barrier();
	spans->places[at] = place;
	return spans->ids[at] = new_id(spans);
}

/* @token is NULL unless it is a scope. */
static int mark_begin(const char *name, size_t size, uint64_t *token, uintptr_t here)
{
	struct perfmark_thread *thread = perfmark_thread();
	struct perfmark_spans *spans = thread->spans;
	uint64_t place = token ? (uintptr_t)token | IS_SCOPE : here;
	struct perfmark_span_begin span = { 0 };
	const struct perfmark_piece pieces[] = { { &span, sizeof(span) }, { name, size } };
	bool is_deep;

	drop_left_scopes(thread, here);
	if (token)
		drop_scope_at(thread, place);
	/* Even one that cannot be written, because its end will come. */
	is_deep = spans->nr == PERFMARK_SPAN_IDS;
	if (is_deep) {
		spans->nr_deep++;
		spans->interleaves |= spans->nr_deep > 1 && !is_near(place, spans->deep_place);
		spans->deep_place = place;
		spans->has_deep_scope |= !!token;
		span.id = token ? new_id(spans) : 0;
	} else {
		span.id = push(spans, spans->nr, place);
	}
	/* A depth would say that the spans of other fibers have lost their ends. */
	span.depth = spans->interleaves ? 0 : spans->nr + spans->nr_deep;
	if (token)
		*token = owner(thread) | (is_deep ? TOKEN_DEEP : 0) | span.id;
	return name ? perfmark_emit(thread, PERFMARK_TYPE_BEGIN, pieces, 2) : -EINVAL;
}

/*
 * Returns one more than the index of the innermost span that began near @here, or 0.
 * A deep span may have begun nearer, and then only the very same place will do.
 */
static uint32_t find_near(const struct perfmark_spans *spans, uintptr_t here)
{
	uint32_t count = spans->nr;

	while (count && !(spans->nr_deep ? spans->places[count - 1] == here :
					   is_near(spans->places[count - 1], here)))
		count--;
	return count;
}

static int end_with_care(struct perfmark_thread *thread, uintptr_t here)
{
	struct perfmark_spans *spans = thread->spans;
	uint32_t count = find_near(spans, here);

	if (top_is_deep(spans) && !spans->interleaves && is_near(spans->deep_place, here)) {
		spans->deep_place = here;
		return end_deep(thread, 0, 0);
	}
	spans->interleaves |= spans->nr_deep;
	if (count)
		return end_at(thread, count - 1, spans->interleaves || count < spans->nr ?
			      PERFMARK_END_EXACT : 0);
	if (spans->nr_deep)
		return end_deep(thread, 0, PERFMARK_END_CUT_OFF);
	if (spans->interleaves)
		return end_unknown(thread);
	return spans->nr ? end_at(thread, spans->nr - 1, 0) : end_deep(thread, 0, 0);
}

static int mark_end(uintptr_t here)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_spans *spans = thread->spans;

	drop_left_scopes(thread, here);
	if (spans->nr && !spans->nr_deep && !spans->interleaves &&
	    is_near(spans->places[spans->nr - 1], here))
		return end_at(thread, spans->nr - 1, 0);
	return end_with_care(thread, here);
}

static int mark_scope_end(uint64_t token, uintptr_t here)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_spans *spans = thread->spans;

	drop_left_scopes(thread, here);
	/* It began on another thread, or before this listener came. */
	if (!token || (token & TOKEN_OWNER) != owner(thread))
		return end_unknown(thread);
	if (token & TOKEN_DEEP)
		return end_deep(thread, (uint32_t)token, PERFMARK_END_EXACT);
	for (uint32_t at = spans->nr; at--;)
		if (spans->ids[at] == (uint32_t)token)
			return end_at(thread, at, PERFMARK_END_EXACT);
	/* A bare end has closed it, and a bare begin may have taken its place. */
	if (spans->nr && spans->ids[spans->nr - 1] > (uint32_t)token &&
	    !(spans->places[spans->nr - 1] & IS_SCOPE))
		return end_at(thread, spans->nr - 1, 0);
	return end_unknown(thread);
}

static uint32_t innermost_id(const struct perfmark_spans *spans)
{
	uint32_t count = spans->nr;

	if (top_is_deep(spans))
		return spans->has_deep_scope ? PERFMARK_INNERMOST_ID : 0;
	if (count && !is_near(spans->places[count - 1], HERE) && spans->interleaves)
		count = find_near(spans, HERE) ?: count;
	return count ? spans->ids[count - 1] : 0;
}

static bool needs_mark(const struct pmc_thread *counted)
{
	return perfmark_anyone_listens() && !(counted && pmc_span_is_calibration(counted));
}

/* A compiler may leave the public calls out of line, which takes a few instructions more. */
static __attribute__((noinline)) void call_begin(const char *name, size_t size)
{
	perfmark_begin_n(name, size);
}

static __attribute__((noinline)) void call_end(void)
{
	perfmark_end();
}

/* Through the public calls, so that it takes the very instructions that a program's do. */
static __attribute__((noinline)) void calibrate(void)
{
	static const char name[] = "calibrate";

	call_begin(name, sizeof(name) - 1);
	call_begin(name, sizeof(name) - 1);
	call_end();
	call_begin(name, sizeof(name) - 1);
	call_end();
	call_end();
	/* The last must not become a tail call. */
	perfmark_barrier();
}

/* The name is measured and the marks are made while the counters stand still. */
static __attribute__((noinline)) int begin_any(const char *name, size_t size, uint64_t *token,
					       uintptr_t here, bool ends_at_nul)
{
	struct pmc_thread *counted = pmc_counting ? pmc_span_before_begin(calibrate) : NULL;
	bool marking = !pmc_counting || needs_mark(counted);
	int err;

	if (ends_at_nul)
		size = PERFMARK_LENGTH(name);
	err = marking ? mark_begin(name, size, token, here) : 0;
	if (counted)
		pmc_span_begin(counted, name, size,
			       marking ? innermost_id(perfmark_thread()->spans) : 0, marking);
	return err;
}

/* The counters know only nesting, so the span of a fiber that ends out of turn has no counts. */
static void mark_counts(struct pmc_thread *counted, const uint64_t *token, uintptr_t here)
{
	const struct perfmark_spans *spans = perfmark_thread()->spans;
	uint32_t id = innermost_id(spans);

	if (token ? (uint32_t)*token == id : (find_near(spans, here) ?: spans->nr) == spans->nr)
		pmc_span_mark_counts(counted, id, perfmark_arg_int_n);
}

static __attribute__((noinline)) int end_any(const uint64_t *token, uintptr_t here)
{
	struct pmc_thread *counted = pmc_counting ? pmc_span_before_end() : NULL;
	bool marking = !pmc_counting || needs_mark(counted);
	int err;

	if (counted && marking)
		mark_counts(counted, token, here);
	err = !marking ? 0 : token ? mark_scope_end(*token, here) : mark_end(here);
	if (counted)
		pmc_span_end(counted, marking);
	return err;
}

/*
 * The usual span nests plainly, has a short name, and is stamped with the cycle counter.
 * begin() and end() write that one without calling any function, and pass on all others.
 */
static ALWAYS_INLINE bool is_usual(const struct perfmark_thread *thread)
{
	return likely(!pmc_counting) && likely(perfmark_thread_is_current(thread)) &&
	       likely(perfmark_is_buffering(thread->buffer)) &&
	       likely(perfmark_has_counter(thread->buffer));
}

static ALWAYS_INLINE int begin(const char *name, size_t size, uint64_t *token, uintptr_t here)
{
	struct perfmark_thread *thread = &perfmark_this_thread;
	uint64_t place = token ? (uintptr_t)token | IS_SCOPE : here;
	struct perfmark_span_begin span;
	const struct perfmark_piece pieces[] = { { &span, sizeof(span) }, { name, size } };
	struct perfmark_buffer *buffer;
	struct perfmark_spans *spans;
	uint32_t at, head;
	uint64_t time;

	if (!is_usual(thread) || !likely(name) || !likely(size <= PERFMARK_SHORT))
		return begin_any(name, size, token, here, false);
	buffer = thread->buffer;
	spans = thread->spans;
	time = perfmark_now(true);
	at = spans->nr;
	for (uint32_t i = 0; token && i < at; i++)
		if (spans->places[i] == place)
			return begin_any(name, size, token, here, false);
	if (at == PERFMARK_SPAN_IDS || spans->nr_deep | spans->interleaves ||
	    (at && was_left(spans->places[at - 1], here)) ||
	    !perfmark_buffer_enter(buffer, sizeof(span) + size, &head))
		return begin_any(name, size, token, here, false);

	span = (struct perfmark_span_begin) { push(spans, at, place), at + 1 };
	if (token)
		*token = owner(thread) | span.id;
	perfmark_buffer_put(buffer, head, time, PERFMARK_TYPE_BEGIN, sizeof(span) + size, pieces, 2);
	perfmark_buffer_leave(buffer);
	return 0;
}

static ALWAYS_INLINE int end(const uint64_t *token, uintptr_t here)
{
	struct perfmark_thread *thread = &perfmark_this_thread;
	uint32_t mark[] = { 0, PERFMARK_END_EXACT }, at, head;
	const struct perfmark_piece payload = { mark, token ? sizeof(mark) : sizeof(*mark) };
	struct perfmark_buffer *buffer;
	struct perfmark_spans *spans;
	uint64_t time;

	if (!is_usual(thread))
		return end_any(token, here);
	buffer = thread->buffer;
	spans = thread->spans;
	time = perfmark_now(true);
	if (!likely(spans->nr) || spans->nr_deep | spans->interleaves)
		return end_any(token, here);
	at = spans->nr - 1;
	mark[0] = spans->ids[at];
	if (!likely(token ? *token == (owner(thread) | mark[0]) && !was_left(spans->places[at], here) :
			    !(spans->places[at] & IS_SCOPE) && is_near(spans->places[at], here)) ||
	    !perfmark_buffer_enter(buffer, payload.size, &head))
		return end_any(token, here);

	perfmark_buffer_put(buffer, head, time, PERFMARK_TYPE_END, payload.size, &payload, 1);
	perfmark_buffer_leave(buffer);
	spans->places[at] = 0;
	perfmark_barrier();
	spans->nr = at;
	return 0;
}

int perfmark_do_begin(const char *name, size_t size)
{
	return begin(name, size, NULL, HERE);
}

/* @token is NULL unless it is a scope. */
int perfmark_do_begin_string(const char *name, uint64_t *token)
{
	if (pmc_counting)
		return begin_any(name, 0, token, HERE, true);
	return begin(name, PERFMARK_LENGTH(name), token, HERE);
}

int perfmark_do_end(void)
{
	return end(NULL, HERE);
}

int perfmark_do_scope_begin(const char *name, size_t size, uint64_t *token)
{
	return begin(name, size, token, HERE);
}

int perfmark_do_scope_end(const uint64_t *token)
{
	return end(token, HERE);
}

int perfmark_do_arg(uint32_t type, const char *key, size_t key_size, const void *value,
		    size_t value_size)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_span_arg arg = {
		.id = innermost_id(thread->spans),
		.key_size = (uint32_t)key_size,
	};
	const struct perfmark_piece pieces[] = {
		{ &arg, sizeof(arg) }, { key, key_size }, { value, value_size },
	};

	return key && value ? perfmark_emit(thread, type, pieces, 3) : -EINVAL;
}
