// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark:mark, for tools that know nothing of perfmark.
 */

#include <linux/module.h>

#include "status.h"
#include "tracepoint.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

void perfmark_tracepoint(const struct perfmark_record *record)
{
	u32 kept = min_t(u32, record->size, PERFMARK_MAX_TRACEPOINT_PAYLOAD);
	bool text = record->type == PERFMARK_TYPE_TEXT;

	trace_mark(record, text ? kept : 1, text ? 0 : kept);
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
	perfmark_status_listen(NULL, false, 1);
	return 0;
}

void perfmark_tracepoint_disable(void)
{
	perfmark_status_listen(NULL, false, -1);
	module_put(THIS_MODULE);
}
