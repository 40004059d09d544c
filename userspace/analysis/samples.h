/* SPDX-License-Identifier: MIT */
/* Which samples make a profile, and what each stands for. */
#ifndef PERFMARK_SAMPLES_H
#define PERFMARK_SAMPLES_H

#include "spans.h"

/* "cycles" also names "cycles:u" and "cycles/period=1/". */
bool pm_event_has_name(const struct pm_event *event, const char *name);
/* Whether the item is a sample of @event, or with NULL of the CPU's. */
bool pm_is_sample(const struct pm_spans *spans, const struct pm_item *item, const char *event);
/* The time that a sample stands for; 0 if its event does not say. */
uint64_t pm_sample_ns(const struct pm_record *sample);
/* The last frame of a wait's stack. */
const char *pm_wait_leaf(const struct perfmark_wait *wait);

#endif
