/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_MARK_H
#define PERFMARK_MARK_H

#include "emit.h"

/* The one thing that the module knows of payloads. */
static inline bool perfmark_payload_is_valid(u32 type, const char *data, size_t size)
{
	return type != PERFMARK_TYPE_TEXT || (size && !data[size - 1]);
}

/* With interrupts off: to each listener on this CPU that takes such a record. */
void perfmark_mark_deliver(const struct perfmark_record *record);
void perfmark_mark_lose(enum perfmark_source source, u64 nr_marks);

/* Under its queue's lock: one more mark waits for @task, or it has just written them all. */
void perfmark_mark_owe(struct perfmark_task *task);
void perfmark_mark_repay(struct perfmark_task *task);

/* Stamps, numbers and delivers a mark of the calling thread. May sleep. */
int perfmark_mark_direct(struct perfmark_record *record);

void perfmark_mark_tick(void);

#endif /* PERFMARK_MARK_H */
