// SPDX-License-Identifier: MIT
/* Asking the kernel for an event, and putting its refusal into words. */
#include "set.h"

unsigned int pmc_event_traits(const struct pmc_event *event)
{
	unsigned int modes = event->flags & PMC_MODES ?: PMC_MODES;

	if (event->flags & PMC_TIME)
		return PERFMARK_COUNT_USER | PERFMARK_COUNT_KERNEL | PERFMARK_COUNT_NS;
	return (modes & PMC_USER ? PERFMARK_COUNT_USER : 0) |
	       (modes & PMC_KERNEL ? PERFMARK_COUNT_KERNEL : 0);
}

/* Returns 0 if the @wanted events open together, or else a negative errno. */
static int try_some(const struct pmc_events *events, uint64_t wanted)
{
	struct pmc_set *set;
	int err = pmc_set_open_some(&set, events, wanted, 0, -1, PMC_ON_TRIAL);

	if (!err)
		pmc_set_close(set);
	return err;
}

/* Apple's PMU cannot count a guest, and says so unless guests are excluded. */
static int try_one(struct pmc_events *events, unsigned int index)
{
	struct pmc_event *event = &events->event[index];
	int err = try_some(events, 1ULL << index);

	if (err != -EOPNOTSUPP || !(event->flags & PMC_CORE) ||
	    event->flags & (PMC_HOST | PMC_GUEST))
		return err;
	event->flags |= PMC_HOST;
	return try_some(events, 1ULL << index);
}

/* Finds the event's code for each kind of core. Returns 0 if any has one. */
static int try_cores(struct pmc_events *events, unsigned int index)
{
	struct pmc_code *codes = events->codes[index], found[PMC_MAX_CORES] = {};
	const struct pmc_event *event = &events->event[index];
	bool has_any = false;

	for (unsigned int core = 0; event->flags & PMC_CORE && core < events->nr_cores; core++) {
		for (unsigned int i = 0; !found[core].flags && i < PMC_NR_ATTEMPTS; i++)
			if (pmc_core_code(events, core, event, i, &codes[core]) &&
			    !try_one(events, index))
				found[core] = codes[core];
		codes[core].flags = 0;
		has_any |= found[core].flags;
	}
	memcpy(codes, found, sizeof(found));
	return has_any ? 0 : try_one(events, index);
}

/* By number, because each of these has several names. */
static void classify(struct pmc_event *event)
{
	uint64_t config = event->type == PERF_TYPE_SOFTWARE ? event->config[0] : UINT64_MAX;

	if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK)
		event->flags |= PMC_TIME;
	if (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	    config == PERF_COUNT_SW_CGROUP_SWITCHES)
		event->flags |= PMC_IN_KERNEL;
}

static void explain(struct pmc_event *event, int err, bool needs_kernel)
{
	bool is_denied = err == -EACCES || err == -EPERM;
	int most = needs_kernel ? 1 : 2;

	if (is_denied && pmc_paranoia() > most)
		pmc_unavailable(event, -EACCES,
				"%s needs CAP_PERFMON or 'sysctl kernel.perf_event_paranoid=%d' (it is %d)",
				needs_kernel ? "counting in the kernel" : "counting", most,
				pmc_paranoia());
	else if (is_denied)
		pmc_unavailable(event, -EACCES,
				"permission denied, by the PMU, seccomp or a security module");
	else if (err == -ENOSYS)
		pmc_unavailable(event, -EOPNOTSUPP, "this kernel has no perf events");
	else if (err == -ENOENT && event->flags & PMC_CORE)
		pmc_unavailable(event, -EOPNOTSUPP,
				"this machine has no hardware counter for it (virtual machines often have none)");
	else if (err == -ENOENT || err == -EINVAL || err == -EOPNOTSUPP || err == -ENODEV)
		pmc_unavailable(event, -EOPNOTSUPP,
				"its PMU does not support it, or not with these modifiers");
	else
		pmc_unavailable(event, err, "%s", strerror(-err));
}

/* As perf does, so that a count of some cores is not taken for that of all. */
static void name_cores(struct pmc_events *events, unsigned int index)
{
	struct pmc_event *event = &events->event[index];
	char name[PMC_MAX_CORES * sizeof(events->cores[0].pmu) + sizeof(event->name) + 2];
	unsigned int nr = 0;
	int length = 0;

	for (unsigned int core = 0; core < events->nr_cores; core++)
		if (events->codes[index][core].flags)
			length += sprintf(name + length, "%s%s", nr++ ? "+" : "",
					  events->cores[core].pmu);
	if (!nr || nr == events->nr_cores || !(event->flags & PMC_ANY_CORE))
		return;
	sprintf(name + length, "/%s/", event->name);
	memcpy(event->name, name, sizeof(event->name) - 1);
}

static void try_alone(struct pmc_events *events, unsigned int index)
{
	struct pmc_event *event = &events->event[index];
	bool needs_kernel = event->flags & (PMC_KERNEL | PMC_IN_KERNEL);
	int err;

	if (event->flags & PMC_IN_KERNEL && !(pmc_event_traits(event) & PERFMARK_COUNT_KERNEL)) {
		pmc_unavailable(event, -EOPNOTSUPP, "it happens only in the kernel, which :u omits");
		return;
	}
	err = try_cores(events, index);
	if (err == -EACCES && !needs_kernel && !(event->flags & PMC_MODES)) {
		event->flags |= PMC_USER;
		err = try_cores(events, index);
		/* Some PMUs cannot tell the modes apart. */
		needs_kernel = err == -EINVAL;
		if (needs_kernel)
			err = -EACCES;
	}
	if (err)
		explain(event, err, needs_kernel);
	else
		name_cores(events, index);
}

/* A group cannot span two PMUs. So it is there once for each, with its gate and its like. */
static void spread_group(struct pmc_events *events, unsigned int first, unsigned int end)
{
	struct pmc_event *leader = &events->event[first];

	for (unsigned int core = 0; core < events->nr_cores; core++) {
		bool is_there = false;

		for (unsigned int i = first; i < end; i++)
			is_there |= events->codes[i][core].flags;
		for (unsigned int i = first; is_there && i < end; i++)
			if (!(events->event[i].flags & PMC_CORE))
				events->codes[i][core] = pmc_event_code(&events->event[i]);
		/* A gate opens its copies in turn, which their times cannot tell from waiting. */
		if (is_there && events->nr_cores > 1 && !(leader->flags & PMC_CORE) &&
		    leader->type >= PERF_TYPE_MAX)
			leader->flags |= PMC_PINNED;
	}
}

static bool is_spread(const struct pmc_events *events, unsigned int index)
{
	for (unsigned int core = 0; core < events->nr_cores; core++)
		if (events->codes[index][core].flags)
			return true;
	return false;
}

/* Without its leader, which may be a gate, a member would count something else. */
static void try_group(struct pmc_events *events, unsigned int first)
{
	const struct pmc_event *leader = &events->event[first];
	unsigned int end = first;
	uint64_t members = 0;

	while (end < events->nr && events->event[end].group == leader->group)
		end++;
	spread_group(events, first, end);
	for (unsigned int i = first; i < end; i++) {
		struct pmc_event *event = &events->event[i];

		if (event->error)
			continue;
		if (leader->error)
			pmc_unavailable(event, leader->error,
					"its group's leader is not available");
		else if (is_spread(events, i) != is_spread(events, first) ||
			 try_some(events, members | 1ULL << i))
			pmc_unavailable(event, -EOPNOTSUPP, "it does not fit into its group");
		else
			members |= 1ULL << i;
	}
}

/* Each core's is found as a user's event would be, in the place of the first. */
static void find_stand_ins(struct pmc_events *events)
{
	struct pmc_event first = events->event[0];

	events->event[0] = (struct pmc_event){
		.type = PERF_TYPE_HARDWARE,
		.config = { PERF_COUNT_HW_INSTRUCTIONS },
		.flags = PMC_CORE | PMC_ANY_CORE | PMC_USER,
	};
	try_cores(events, 0);
	for (unsigned int core = 0; core < events->nr_cores; core++)
		events->cores[core].stand_in = events->codes[0][core];
	memset(events->codes[0], 0, sizeof(events->codes[0]));
	events->event[0] = first;
}

void pmc_events_try(struct pmc_events *events)
{
	unsigned int flags = 0;

	for (unsigned int i = 0; i < events->nr; i++)
		flags |= events->event[i].flags;
	events->nr_cores = flags & PMC_CORE ? pmc_cores_find(events->cores) : 0;
	if (events->nr_cores > 1)
		find_stand_ins(events);
	for (unsigned int i = 0; i < events->nr; i++) {
		struct pmc_event *event = &events->event[i];

		classify(event);
		if (!event->error && !(event->flags & PMC_WALL_CLOCK))
			try_alone(events, i);
	}
	for (unsigned int i = 0; i < events->nr; i++)
		if (events->event[i].group == i + 1)
			try_group(events, i);
}
