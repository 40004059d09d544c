/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_DELIVER_H
#define PERFMARK_DELIVER_H

#include "emit.h"

/* The one thing that the module knows of payloads. */
static inline bool perfmark_payload_is_valid(u32 type, const char *data, size_t size)
{
	return type != PERFMARK_TYPE_TEXT || (size && !data[size - 1]);
}

/* A CPU-wide listener is served directly, so no program can hand it false times. */
static inline bool perfmark_is_buffered(const struct perfmark_listener *listener)
{
	return listener->task && perfmark_listener_has(listener, PERFMARK_CONFIG_BUFFERED);
}

static inline bool perfmark_takes(const struct perfmark_listener *listener,
				  enum perfmark_source source)
{
	const struct perf_event_attr *attr = &listener->event->attr;

	if (source == PERFMARK_SOURCE_KERNEL)
		return !attr->exclude_kernel;
	/* What is in a buffer is older than any direct listener. */
	if (source == PERFMARK_SOURCE_BUFFER && !perfmark_is_buffered(listener))
		return false;
	return !attr->exclude_user;
}

/* Both are called with interrupts off, and reach each listener that takes such marks. */
void perfmark_deliver(const struct perfmark_record *record);
void perfmark_deliver_loss(enum perfmark_source source, u64 nr_marks);

void perfmark_tracepoint_init(void);
int perfmark_tracepoint_enable(void);
void perfmark_tracepoint_disable(void);

#endif /* PERFMARK_DELIVER_H */
