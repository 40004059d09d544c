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
