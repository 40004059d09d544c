// SPDX-License-Identifier: MIT
#include <linux/perfmark.h>

#include "reader.h"
#include "roles.h"

static struct pm_event_role role_of_tracepoint(const struct pm_tracepoint *tracepoint)
{
	const char *name = tracepoint ? tracepoint->name : "";

	if (!strcmp(name, "sched:sched_switch"))
		return (struct pm_event_role){
			.role = PM_ROLE_SCHED_SWITCH,
			.tid = pm_tracepoint_field(tracepoint, "prev_pid"),
			.state = pm_tracepoint_field(tracepoint, "prev_state"),
			.next_tid = pm_tracepoint_field(tracepoint, "next_pid"),
		};
	if (!strcmp(name, "sched:sched_waking") || !strcmp(name, "sched:sched_wakeup"))
		return (struct pm_event_role){
			.role = PM_ROLE_SCHED_WAKING,
			.tid = pm_tracepoint_field(tracepoint, "pid"),
			.is_in_waker = !strcmp(name, "sched:sched_waking"),
		};
	return (struct pm_event_role){ .role = PM_ROLE_OTHER };
}

static enum pm_role role_of_counter(const struct pm_meta *meta, const struct pm_event *event)
{
	bool is_software = event->attr.type == PERF_TYPE_SOFTWARE;

	if (pm_event_is(meta, event, PERFMARK_EVENT_SLEEP))
		return PM_ROLE_SLEEP;
	if (pm_event_is(meta, event, event->attr.config & PERFMARK_CONFIG_EVENT))
		return PM_ROLE_OTHER;
	if (is_software && event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		return PM_ROLE_CONTEXT_SWITCHES;
	/* The second has the samples that perf record --off-cpu makes up. */
	if (is_software && (event->attr.config == PERF_COUNT_SW_DUMMY ||
			    event->attr.config == PERF_COUNT_SW_BPF_OUTPUT))
		return PM_ROLE_OTHER;
	return PM_ROLE_PROFILE;
}

int pm_roles_update(struct pm_roles *roles, const struct pm_meta *meta)
{
	if (roles->meta_version == meta->version)
		return 0;
	if (pm_reserve(&roles->of_event, &roles->capacity, meta->nr_events,
		       sizeof(*roles->of_event)))
		return -ENOMEM;
	roles->meta_version = meta->version;
	roles->present = 0;
	for (size_t i = 0; i < meta->nr_events; i++) {
		const struct pm_event *event = meta->events[i];

		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			roles->of_event[i] = role_of_tracepoint(event->tracepoint);
		else
			roles->of_event[i] =
				(struct pm_event_role){ .role = role_of_counter(meta, event) };
		roles->present |= 1U << roles->of_event[i].role;
		roles->has_switch_records |= event->attr.context_switch;
	}
	return 0;
}
