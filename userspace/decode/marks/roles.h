/* SPDX-License-Identifier: MIT */
/* What each of a recording's events has to say about running and sleeping. */
#ifndef PERFMARK_ROLES_H
#define PERFMARK_ROLES_H

#include "decode/perfdata/record.h"

enum pm_role {
	/* Samples of a running thread, such as cycles or cpu-clock. */
	PM_ROLE_PROFILE,
	PM_ROLE_SLEEP,
	PM_ROLE_SCHED_SWITCH,
	PM_ROLE_SCHED_WAKING,
	/* The software event, whose samples have the stack of a thread that leaves the CPU. */
	PM_ROLE_CONTEXT_SWITCHES,
	PM_ROLE_OTHER,
};

struct pm_event_role {
	enum pm_role role;
	/* Of the tracepoints: who leaves or is woken, in what state, and who comes next. */
	const struct pm_field *tid;
	const struct pm_field *state;
	const struct pm_field *next_tid;
	bool is_in_waker;
};

/* All zero is empty. Free ->of_event with free(). */
struct pm_roles {
	/* By the events' indexes. */
	struct pm_event_role *of_event;
	/* A bit for each role that some event has. */
	unsigned int present;
	/* It was recorded with --switch-events. */
	bool has_switch_records;

	size_t capacity;
	uint64_t meta_version;
};

/* Brings it in line with @meta, at no cost if it is. Returns 0 or -ENOMEM. */
int pm_roles_update(struct pm_roles *roles, const struct pm_meta *meta);

static inline bool pm_roles_have(const struct pm_roles *roles, enum pm_role role)
{
	return roles->present & 1U << role;
}

static inline bool pm_roles_have_switches(const struct pm_roles *roles)
{
	return roles->has_switch_records || pm_roles_have(roles, PM_ROLE_SCHED_SWITCH);
}

static inline bool pm_roles_have_sleeps(const struct pm_roles *roles)
{
	return pm_roles_have_switches(roles) || pm_roles_have(roles, PM_ROLE_SLEEP);
}

#endif
