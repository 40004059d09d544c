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

#define HERE		((uintptr_t)__builtin_frame_address(0))
#define ALWAYS_INLINE	inline __attribute__((always_inline))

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

static ALWAYS_INLINE int emit_end(struct perfmark_thread *thread, uint32_t id, uint32_t flags)
{
	const uint32_t end[] = { id, flags };
	const struct perfmark_piece payload = { end, flags ? sizeof(end) : sizeof(id) };

	return perfmark_emit(thread, PERFMARK_TYPE_END, &payload, 1);
}

/* No begin has this id, so the reader counts a span that is cut off, and closes no other. */
static __attribute__((noinline)) int end_unknown(struct perfmark_thread *thread)
{
	return emit_end(thread, new_id(thread->spans), PERFMARK_END_EXACT);
}

static ALWAYS_INLINE int end_at(struct perfmark_thread *thread, uint32_t at, uint32_t flags)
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

static __attribute__((noinline)) int end_elsewhere(struct perfmark_thread *thread, uint32_t at,
						   uint32_t flags)
{
	return end_at(thread, at, flags);
}

static __attribute__((noinline)) int end_deep(struct perfmark_thread *thread, uint32_t id,
					      uint32_t flags)
{
	int err = emit_end(thread, id, flags);

	perfmark_barrier();
	thread->spans->nr_deep -= !!thread->spans->nr_deep;
	thread->spans->has_deep_scope &= !!thread->spans->nr_deep;
	return err;
}

/* longjmp() has left a scope whose variable lies just below the stack that is in use. */
static ALWAYS_INLINE void drop_left_scopes(struct perfmark_thread *thread, uintptr_t here)
{
	const struct perfmark_spans *spans = thread->spans;

	while (spans->nr && spans->places[spans->nr - 1] & IS_SCOPE &&
	       here - spans->places[spans->nr - 1] < NEAR)
		end_elsewhere(thread, spans->nr - 1, PERFMARK_END_CUT_OFF);
}

/* And one whose variable is a new scope's. */
static void drop_scope_at(struct perfmark_thread *thread, uint64_t place)
{
	const struct perfmark_spans *spans = thread->spans;

	for (uint32_t at = spans->nr; at--;)
		if (spans->places[at] == place)
			end_elsewhere(thread, at, PERFMARK_END_CUT_OFF);
}

/* @token is NULL unless it is a scope. */
static ALWAYS_INLINE int mark_begin(const char *name, size_t size, uint64_t *token)
{
	struct perfmark_thread *thread = perfmark_thread();
	struct perfmark_spans *spans = thread->spans;
	uint64_t place = token ? (uintptr_t)token | IS_SCOPE : HERE;
	struct perfmark_span_begin span = { 0 };
	const struct perfmark_piece pieces[] = { { &span, sizeof(span) }, { name, size } };
	bool is_deep;

	drop_left_scopes(thread, HERE);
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
		uint32_t at = spans->nr++;

		perfmark_barrier();
		span.id = new_id(spans);
		spans->ids[at] = span.id;
		spans->places[at] = place;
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

static __attribute__((noinline)) int end_with_care(struct perfmark_thread *thread, uintptr_t here)
{
	struct perfmark_spans *spans = thread->spans;
	uint32_t count = find_near(spans, here);

	if (top_is_deep(spans) && !spans->interleaves && is_near(spans->deep_place, here)) {
		spans->deep_place = here;
		return end_deep(thread, 0, 0);
	}
	spans->interleaves |= spans->nr_deep;
	if (count)
		return end_elsewhere(thread, count - 1, spans->interleaves || count < spans->nr ?
				     PERFMARK_END_EXACT : 0);
	if (spans->nr_deep)
		return end_deep(thread, 0, PERFMARK_END_CUT_OFF);
	if (spans->interleaves)
		return end_unknown(thread);
	return spans->nr ? end_elsewhere(thread, spans->nr - 1, 0) : end_deep(thread, 0, 0);
}

static ALWAYS_INLINE int mark_end(void)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_spans *spans = thread->spans;

	drop_left_scopes(thread, HERE);
	if (spans->nr && !spans->nr_deep && !spans->interleaves &&
	    is_near(spans->places[spans->nr - 1], HERE))
		return end_at(thread, spans->nr - 1, 0);
	return end_with_care(thread, HERE);
}

static int mark_scope_end(uint64_t token)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_spans *spans = thread->spans;

	drop_left_scopes(thread, HERE);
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
		return end_elsewhere(thread, spans->nr - 1, 0);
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

/* The marks are made while the counters stand still, so a recorder changes no count. */
static __attribute__((noinline)) int count_begin(const char *name, size_t size, uint64_t *token)
{
	struct pmc_thread *counted = pmc_span_before_begin();
	bool marking = needs_mark(counted);
	int err = marking ? mark_begin(name, size, token) : 0;

	if (counted)
		pmc_span_begin(counted, name, size,
			       marking ? innermost_id(perfmark_thread()->spans) : 0, marking);
	return err;
}

/* The counters know only nesting, so the span of a fiber that ends out of turn has no counts. */
static void mark_counts(struct pmc_thread *counted, const uint64_t *token)
{
	const struct perfmark_spans *spans = perfmark_thread()->spans;
	uint32_t id = innermost_id(spans);

	if (token ? (uint32_t)*token == id : (find_near(spans, HERE) ?: spans->nr) == spans->nr)
		pmc_span_mark_counts(counted, id);
}

static __attribute__((noinline)) int count_end(const uint64_t *token)
{
	struct pmc_thread *counted = pmc_span_before_end();
	bool marking = needs_mark(counted);
	int err;

	if (counted && marking)
		mark_counts(counted, token);
	err = !marking ? 0 : token ? mark_scope_end(*token) : mark_end();
	if (counted)
		pmc_span_end(counted, marking);
	return err;
}

int perfmark_do_begin(const char *name, size_t size)
{
	return __builtin_expect(pmc_counting, 0) ? count_begin(name, size, NULL) :
						   mark_begin(name, size, NULL);
}

int perfmark_do_end(void)
{
	return __builtin_expect(pmc_counting, 0) ? count_end(NULL) : mark_end();
}

int perfmark_do_scope_begin(const char *name, size_t size, uint64_t *token)
{
	return __builtin_expect(pmc_counting, 0) ? count_begin(name, size, token) :
						   mark_begin(name, size, token);
}

int perfmark_do_scope_end(const uint64_t *token)
{
	return __builtin_expect(pmc_counting, 0) ? count_end(token) : mark_scope_end(*token);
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
