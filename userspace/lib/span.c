// SPDX-License-Identifier: MIT
/*
 * A thread's nested spans. A signal handler's own spans may come between any two
 * steps here, so the depth rises before a begin is written and falls after an end.
 */

#include <perfmark.h>

#include "counted_spans.h"
#include "emit.h"

static uint32_t innermost_id(const struct perfmark_spans *spans)
{
	uint32_t level = spans->depth - 1;

	return level < PERFMARK_SPAN_IDS ? spans->ids[level] : 0;
}

static struct perfmark_span_begin span_push(struct perfmark_spans *spans)
{
	struct perfmark_span_begin span = { .depth = ++spans->depth };

	perfmark_barrier();
	if (span.depth <= PERFMARK_SPAN_IDS) {
		span.id = ++spans->last_id ?: ++spans->last_id;
		spans->ids[span.depth - 1] = span.id;
	}
	return span;
}

static inline __attribute__((always_inline)) int mark_begin(const char *name, size_t size)
{
	struct perfmark_thread *thread = perfmark_thread();
	/* Even one that cannot be written, because its end will come. */
	const struct perfmark_span_begin span = span_push(thread->spans);
	const struct perfmark_piece pieces[] = { { &span, sizeof(span) }, { name, size } };

	return name ? perfmark_emit(thread, PERFMARK_TYPE_BEGIN, pieces, 2) : -EINVAL;
}

static inline __attribute__((always_inline)) int mark_end(void)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_span_end span = { .id = innermost_id(thread->spans) };
	const struct perfmark_piece payload = { &span, sizeof(span) };
	int err = perfmark_emit(thread, PERFMARK_TYPE_END, &payload, 1);

	perfmark_barrier();
	if (thread->spans->depth)
		thread->spans->depth--;
	return err;
}

static bool needs_mark(const struct pmc_thread *counted)
{
	return perfmark_anyone_listens() && !(counted && pmc_span_is_calibration(counted));
}

/* The marks are made while the counters stand still, so a recorder changes no count. */
static __attribute__((noinline)) int count_begin(const char *name, size_t size)
{
	struct pmc_thread *counted = pmc_span_before_begin();
	bool marking = needs_mark(counted);
	int err = marking ? mark_begin(name, size) : 0;

	if (counted)
		pmc_span_begin(counted, name, size, marking);
	return err;
}

static __attribute__((noinline)) int count_end(void)
{
	struct pmc_thread *counted = pmc_span_before_end();
	bool marking = needs_mark(counted);
	int err = marking ? mark_end() : 0;

	if (counted)
		pmc_span_end(counted, marking);
	return err;
}

int perfmark_do_begin(const char *name, size_t size)
{
	return __builtin_expect(pmc_counting, 0) ? count_begin(name, size) : mark_begin(name, size);
}

int perfmark_do_end(void)
{
	return __builtin_expect(pmc_counting, 0) ? count_end() : mark_end();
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
