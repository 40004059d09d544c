// SPDX-License-Identifier: MIT
#include "samples.h"

bool pm_event_has_name(const struct pm_event *event, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(event->name, name, length) &&
	       (strchr(":/,", event->name[length]) || (length && event->name[length - 1] == '/'));
}

/* The first such event, and its twins on a machine with two kinds of CPU. */
static bool is_cpu_event(const struct pm_spans *spans, const struct pm_event *event)
{
	const struct pm_event_role *roles = spans->sleeps.roles.of_event;
	struct pm_event *const *first = spans->reader->meta->events;

	if (roles[event->index].role != PM_ROLE_PROFILE)
		return false;
	while (roles[(*first)->index].role != PM_ROLE_PROFILE)
		first++;
	return (*first)->attr.type == event->attr.type &&
	       (uint32_t)(*first)->attr.config == (uint32_t)event->attr.config;
}

bool pm_is_sample(const struct pm_spans *spans, const struct pm_item *item, const char *event)
{
	const struct pm_record *record = item->record;

	if (record->type != PERF_RECORD_SAMPLE ||
	    (item->mark && item->mark->source == PERFMARK_SOURCE_BUFFER))
		return false;
	return event ? pm_event_has_name(record->event, event) : is_cpu_event(spans, record->event);
}

uint64_t pm_sample_ns(const struct pm_record *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	if (attr->type == PERF_TYPE_SOFTWARE &&
	    (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK))
		return sample->sample.period;
	return attr->freq && attr->sample_freq ? NSEC_PER_SEC / attr->sample_freq : 0;
}

const char *pm_wait_leaf(const struct perfmark_wait *wait)
{
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		return "[short sleeps]";
	return wait->state == PERFMARK_SLEEP_PREEMPTED ? "[preempted]" : "[asleep]";
}
