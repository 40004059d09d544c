// SPDX-License-Identifier: MIT
/* Asking the kernel for an event, and putting its refusal into words. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/perf.h"
#include "event.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

unsigned int pmc_event_traits(const struct pmc_event *event)
{
	unsigned int modes = event->flags & PMC_MODES ?: PMC_MODES;

	if (event->flags & PMC_TIME)
		return PERFMARK_COUNT_USER | PERFMARK_COUNT_KERNEL | PERFMARK_COUNT_NS;
	return (modes & PMC_USER ? PERFMARK_COUNT_USER : 0) |
	       (modes & PMC_KERNEL ? PERFMARK_COUNT_KERNEL : 0);
}

void pmc_event_attr(const struct pmc_event *event, struct perf_event_attr *attr)
{
	unsigned int flags = event->flags, modes = flags & PMC_MODES ?: PMC_MODES;

	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = event->type,
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.bp_type = event->bp_type,
		.exclude_user = !(modes & PMC_USER),
		.exclude_kernel = !(modes & PMC_KERNEL),
		.exclude_hv = !(modes & PMC_HYPERVISOR),
		.exclude_host = (flags & (PMC_HOST | PMC_GUEST)) == PMC_GUEST,
		.exclude_guest = (flags & (PMC_HOST | PMC_GUEST)) == PMC_HOST,
		.exclude_idle = !!(flags & PMC_NOT_IDLE),
		.pinned = !!(flags & PMC_PINNED),
		.exclusive = !!(flags & PMC_EXCLUSIVE),
		.precise_ip = event->precise,
	};
}

int pmc_open_member(struct perf_event_attr *attr, pid_t tid, int leader)
{
	attr->disabled = leader < 0;
	if (leader >= 0) {
		attr->pinned = 0;
		attr->exclusive = 0;
		attr->enable_on_exec = 0;
	}
	return pm_perf_open(attr, tid, -1, leader);
}

static int try_open(const struct pmc_event *event, int leader)
{
	struct perf_event_attr attr;

	pmc_event_attr(event, &attr);
	return pmc_open_member(&attr, 0, leader);
}

/* By number, because each of these has several names. */
static void classify(struct pmc_event *event)
{
	if (event->type != PERF_TYPE_SOFTWARE)
		return;
	switch (event->config[0]) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		event->flags |= PMC_TIME;
		break;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
	case PERF_COUNT_SW_CPU_MIGRATIONS:
	case PERF_COUNT_SW_CGROUP_SWITCHES:
		event->flags |= PMC_IN_KERNEL;
		break;
	}
}

static void explain_denial(struct pmc_event *event, bool needs_kernel)
{
	int most = needs_kernel ? 1 : 2;
	char level[16];

	pmc_read_line(level, sizeof(level), PARANOID);
	if (strtol(level, NULL, 10) > most)
		pmc_unavailable(event, -EACCES,
				"%s needs CAP_PERFMON or 'sysctl kernel.perf_event_paranoid=%d' (it is %s)",
				needs_kernel ? "counting in the kernel" : "counting", most, level);
	else
		pmc_unavailable(event, -EACCES,
				"permission denied, by the PMU, seccomp or a security module");
}

static void explain(struct pmc_event *event, int err, bool needs_kernel)
{
	if (err == -EACCES || err == -EPERM)
		explain_denial(event, needs_kernel);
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

static void try_alone(struct pmc_event *event)
{
	bool needs_kernel = event->flags & (PMC_KERNEL | PMC_IN_KERNEL);
	int fd;

	if (event->flags & PMC_IN_KERNEL && !(pmc_event_traits(event) & PERFMARK_COUNT_KERNEL)) {
		pmc_unavailable(event, -EOPNOTSUPP,
				"it happens only in the kernel, which :u omits");
		return;
	}
	fd = try_open(event, -1);
	if (fd == -EACCES && !needs_kernel && !(event->flags & PMC_MODES)) {
		event->flags |= PMC_USER;
		fd = try_open(event, -1);
		/* Some PMUs cannot tell the modes apart. */
		needs_kernel = fd == -EINVAL;
		if (needs_kernel)
			fd = -EACCES;
	}
	if (fd < 0)
		explain(event, fd, needs_kernel);
	else
		close(fd);
}

/* Without its leader, which may be a gate, a member would count something else. */
static void try_group(struct pmc_event *leader, const struct pmc_event *end)
{
	int fds[PERFMARK_MAX_EVENTS], nr = 0;

	for (struct pmc_event *event = leader; event < end && event->group == leader->group;
	     event++) {
		int fd;

		if (event->error || event->flags & PMC_WALL_CLOCK)
			continue;
		if (leader->error) {
			pmc_unavailable(event, leader->error,
					"its group's leader is not available");
			continue;
		}
		fd = try_open(event, nr ? fds[0] : -1);
		if (fd >= 0)
			fds[nr++] = fd;
		else if (!(event->flags & PMC_WEAK))
			pmc_unavailable(event, -EOPNOTSUPP, "it does not fit into its group");
	}
	while (nr)
		close(fds[--nr]);
}

void pmc_events_try(struct pmc_events *events)
{
	for (unsigned int i = 0; i < events->nr; i++) {
		struct pmc_event *event = &events->event[i];

		classify(event);
		if (!event->error && !(event->flags & PMC_WALL_CLOCK))
			try_alone(event);
	}
	for (unsigned int i = 0; i < events->nr; i++)
		if (events->event[i].group == i + 1)
			try_group(&events->event[i], &events->event[events->nr]);
}
