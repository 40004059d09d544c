// SPDX-License-Identifier: MIT
/*
 * A thread's nested spans. A signal handler's own spans may come between any two
 * steps here, so the depth rises before a begin is written and falls after an end.
 */

#include <perfmark.h>

#include "emit.h"

static uint32_t innermost_id(const struct perfmark_thread *thread)
{
	uint32_t level = thread->depth - 1;

	return level < PERFMARK_SPAN_IDS ? thread->ids[level] : 0;
}

static struct perfmark_span_begin span_push(struct perfmark_thread *thread)
{
	struct perfmark_span_begin span = { .depth = ++thread->depth };

	perfmark_barrier();
	if (span.depth <= PERFMARK_SPAN_IDS) {
		span.id = ++thread->last_id ?: ++thread->last_id;
		thread->ids[span.depth - 1] = span.id;
	}
	return span;
}

int perfmark_do_begin(const char *name, size_t size)
{
	struct perfmark_thread *thread = perfmark_thread();
	/* Even one that cannot be written, because its end will come. */
	const struct perfmark_span_begin span = span_push(thread);
	const struct perfmark_piece pieces[] = { { &span, sizeof(span) }, { name, size } };

	return name ? perfmark_emit(thread, PERFMARK_TYPE_BEGIN, pieces, 2) : -EINVAL;
}

int perfmark_do_end(void)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_span_end span = { .id = innermost_id(thread) };
	const struct perfmark_piece payload = { &span, sizeof(span) };
	int err = perfmark_emit(thread, PERFMARK_TYPE_END, &payload, 1);

	perfmark_barrier();
	if (thread->depth)
		thread->depth--;
	return err;
}

int perfmark_do_arg(uint32_t type, const char *key, size_t key_size, const void *value,
		    size_t value_size)
{
	struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_span_arg arg = {
		.id = innermost_id(thread),
		.key_size = (uint32_t)key_size,
	};
	const struct perfmark_piece pieces[] = {
		{ &arg, sizeof(arg) }, { key, key_size }, { value, value_size },
	};

	return key && value ? perfmark_emit(thread, type, pieces, 3) : -EINVAL;
}
