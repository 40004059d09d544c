// SPDX-License-Identifier: GPL-2.0
/*
 * Hands a record of marks, or a count of lost ones, to all who listen on this CPU.
 */

#include "deliver.h"
#include "tracepoint.h"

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
		perfmark_tracepoint(record);
}

void perfmark_deliver_loss(enum perfmark_source source, u64 nr_marks)
{
	struct perfmark_listener *listener;

	perfmark_for_each_active(listener, PERFMARK_EVENT_MARK)
		if (perfmark_takes(listener, source))
			perfmark_emit_lost(listener, nr_marks);
}
