/* SPDX-License-Identifier: MIT */
/* Makes the records that the kernel would have written for an event. */
#ifndef PERFMARK_COMPOSE_H
#define PERFMARK_COMPOSE_H

#include "base/strbuf.h"
#include "record.h"

/*
 * Appends a record with the type, event, ids, time and fields of @record, which is a
 * sample with a period and raw data, a COMM, an EXIT, a FORK from itself or a LOST_SAMPLES.
 * What else the event asks for is empty. It must not read counters.
 */
void pm_record_compose(struct strbuf *out, const struct pm_record *record);
/* Makes such a @record one of @event, in @room. Returns 0 or -ENOMEM. */
int pm_record_move(struct pm_record *record, struct pm_event *event, struct strbuf *room);

#endif
