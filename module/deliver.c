// SPDX-License-Identifier: GPL-2.0
/*
 * Hands a record of marks, or a count of lost ones, to all who listen on this CPU: the
 * PMU's events, and perfmark:mark, for tools that know nothing of perfmark.
 */

#include <linux/module.h>

#include "deliver.h"
#include "status.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static void deliver_to_tracepoint(const struct perfmark_record *record)
{
	u32 kept = min_t(u32, record->size, PERFMARK_MAX_TRACEPOINT_PAYLOAD);
	bool text = record->type == PERFMARK_TYPE_TEXT;

	trace_mark(record, text ? kept : 1, text ? 0 : kept);
}

void perfmark_deliver(const struct perfmark_record *record)
{
	struct perfmark_listener *listener;

	perfmark_for_each_active(listener, PERFMARK_EVENT_MARK) {
		if (!perfmark_takes(listener, record->source))
			continue;
		local64_add(record->nr_marks, &listener->event->count);
		perfmark_emit(listener, record);
	}
	if (record->source != PERFMARK_SOURCE_BUFFER)
		deliver_to_tracepoint(record);
}

void perfmark_deliver_loss(enum perfmark_source source, u64 nr_marks)
{
	struct perfmark_listener *listener;

	perfmark_for_each_active(listener, PERFMARK_EVENT_MARK)
		if (perfmark_takes(listener, source))
			perfmark_emit_lost(listener, nr_marks);
}

/*
 * perf lets anyone count a tracepoint in their own task, and checks only those who
 * want its data. This one, once on, makes every program's marks system calls.
 */
static int may_enable(struct trace_event_call *call, struct perf_event *event)
{
	if (event->parent || (event->attr.sample_type & PERF_SAMPLE_RAW))
		return 0;
	return perfmon_capable() ? 0 : -EACCES;
}

/* TRACE_EVENT_PERF_PERM() is an initcall, which a module cannot have. */
void __init perfmark_tracepoint_init(void)
{
	event_mark.perf_perm = may_enable;
}

int perfmark_tracepoint_enable(void)
{
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	perfmark_status_listen_to_all(1);
	return 0;
}

void perfmark_tracepoint_disable(void)
{
	perfmark_status_listen_to_all(-1);
	module_put(THIS_MODULE);
}
