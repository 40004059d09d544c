/* SPDX-License-Identifier: MIT */
/* Which samples make a profile, and what each stands for. */
#ifndef PERFMARK_SAMPLES_H
#define PERFMARK_SAMPLES_H

#include "histogram.h"
#include "pass.h"

/* Set ->name as needed, and zero the rest. */
struct pm_samples {
	/* The event that is wanted; NULL for the CPU's. */
	const char *name;

	/* The first of those that are taken, once an item has been read; NULL if there is none. */
	const struct pm_event *event;
	/* Of the item at hand: it ends that long a time in which its thread was throttled. */
	uint64_t throttled_ns;
	uint64_t nr_throttles;

	/* The rest is private. */
	const struct pm_spans *spans;
	struct pm_consumer consumer;
	uint64_t meta_version;
	struct pm_table threads;
	/* From one sample of a thread to its next: the time for each cycle, in picoseconds. */
	struct histogram paces;
	uint64_t count;
	uint64_t weight;
};

/* Before any consumer that asks it joins. */
void pm_samples_join(struct pm_samples *samples, struct pm_pass *pass);
bool pm_samples_have(const struct pm_samples *samples, const struct pm_item *item);
/* After the pass: the nanoseconds in one unit of weight; 0 if its event measures no time. */
double pm_samples_unit_ns(const struct pm_samples *samples);
void pm_samples_clear(struct pm_samples *samples);

static inline uint64_t pm_sample_weight(const struct pm_item *item)
{
	return item->mark ? item->mark->weight : item->record->sample.period;
}

static inline uint64_t pm_scale(uint64_t value, double factor)
{
	double scaled = (double)value * factor + 0.5;

	return scaled < (double)UINT64_MAX ? (uint64_t)scaled : UINT64_MAX;
}

/* "cycles" also names "cycles:u", "cycles/period=1/" and "cpu_core/cycles/". */
bool pm_event_has_name(const struct pm_event *event, const char *name);
/* Whether it counts cycles or time, rather than things that happen now and then. */
bool pm_event_measures_cpu(const struct pm_event *event);
/* The last frame of a wait's stack. */
const char *pm_wait_leaf(const struct perfmark_wait *wait);

#endif
