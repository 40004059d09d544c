// SPDX-License-Identifier: MIT
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "set.h"

/* A group's read fails while a child is halfway through inheriting or leaving it. */
#define MAX_READ_TRIES 10000

void *pmc_map_private(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	if (!madvise(memory, size, MADV_WIPEONFORK))
		return memory;
	munmap(memory, size);
	return NULL;
}

/* Reading or closing a descriptor that the program has reused would do it harm. */
static bool is_ours(const struct pmc_set *set, const struct pmc_counter *counter)
{
	uint64_t id = 0;

	return !(set->flags & PMC_STOWAWAY) ||
	       (!ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) && id == counter->id);
}

void pmc_set_close(struct pmc_set *set)
{
	if (!set)
		return;
	for (struct pmc_counter *each = set->counters; each < set->counters + set->nr_counters;
	     each++) {
		if (each->page)
			munmap((void *)each->page, getpagesize());
		if (is_ours(set, each))
			syscall(SYS_close, each->fd);
	}
	munmap(set, set->size);
}

static uint64_t wall_clock(const struct pmc_set *set)
{
	return set->wall_clocks ? pm_now(CLOCK_MONOTONIC) : 0;
}

int pmc_set_start(struct pmc_set *set)
{
	if (set->started)
		return 0;
	set->started = true;
	set->starts++;
	set->wall_ns -= wall_clock(set);
	if (set->flags & PMC_START_ON_EXEC && set->starts == 1)
		return 0;
	for (unsigned int i = 0; i < set->nr_counters; i++)
		if (set->counters[i].nr_members &&
		    ioctl(set->counters[i].fd, PERF_EVENT_IOC_ENABLE, 0))
			return -errno;
	return 0;
}

int pmc_set_stop(struct pmc_set *set)
{
	if (!set->started)
		return 0;
	for (const struct pmc_counter *leader = set->leaders; leader; leader = leader->next_leader)
		if (ioctl(leader->fd, PERF_EVENT_IOC_DISABLE, 0))
			return -errno;
	set->wall_ns += wall_clock(set);
	set->started = false;
	return 0;
}

static bool read_directly(struct pmc_set *set, struct pmc_counter *leader)
{
	uint64_t members = 0;

	if (!leader->page || !pthread_equal(set->owner, pthread_self()))
		return false;
	for (struct pmc_counter *each = leader; each; each = each->next) {
		if (!each->page || !pmc_rdpmc(each->page, &each->last))
			return false;
		members |= 1ULL << each->event;
	}
	set->read_directly |= members;
	return true;
}

void pmc_set_take(struct pmc_counter *leader, const uint64_t *group)
{
	const uint64_t *value = &group[3];

	for (struct pmc_counter *each = leader; each; each = each->next)
		each->last = (struct pmc_reading){ *value++, group[1], group[2] };
}

static int read_group(struct pmc_set *set, struct pmc_counter *leader)
{
	int tries = MAX_READ_TRIES;
	long size;

	if (!is_ours(set, leader))
		return -EBADF;
	/* read() would be a cancellation point. */
	while ((size = syscall(SYS_read, leader->fd, set->buffer, sizeof(set->buffer))) < 0) {
		if (errno != ECHILD || !--tries)
			return -errno;
		sched_yield();
	}
	if (!size)
		return -EBUSY;
	if (set->buffer[0] != leader->nr_members)
		return -EBADF;
	pmc_set_take(leader, set->buffer);
	return 0;
}

/*
 * An event on several cores has run when any of its counters has. Those are not switched
 * or read at one instant, but the last to start is the first to stop and to be read. So
 * by the least of their enabled times, an event that never waited does not seem to have.
 */
void pmc_set_sum(const struct pmc_set *set, struct pmc_reading *readings)
{
	const struct pmc_counter *each, *end = set->counters + set->nr_counters;
	uint64_t seen = 0;

	for (each = set->counters; each < end; each++) {
		struct pmc_reading *sum;

		if (each->event == PMC_NO_EVENT)
			continue;
		sum = &readings[each->event];
		if (!(seen & 1ULL << each->event))
			*sum = (struct pmc_reading){ .enabled = UINT64_MAX };
		seen |= 1ULL << each->event;
		sum->value += each->last.value;
		sum->running += each->last.running;
		sum->enabled = pm_min(sum->enabled, each->last.enabled);
	}
	for (each = set->counters; each < end; each++)
		for (uint64_t left = each->stands_in_for; left; left &= left - 1)
			readings[__builtin_ctzll(left)].running += each->last.running;
	for (; seen; seen &= seen - 1) {
		struct pmc_reading *sum = &readings[__builtin_ctzll(seen)];

		if (set->pinned & seen & -seen)
			sum->enabled = sum->running;
		sum->running = pm_min(sum->running, sum->enabled);
	}
}

int pmc_set_read(struct pmc_set *set, struct pmc_reading *readings)
{
	set->read_directly = 0;
	for (struct pmc_counter *leader = set->leaders; leader; leader = leader->next_leader) {
		int err = read_directly(set, leader) ? 0 : read_group(set, leader);

		if (err)
			return err;
	}
	pmc_set_sum(set, readings);
	for (uint64_t left = set->wall_clocks; left; left &= left - 1) {
		uint64_t ns = set->wall_ns + (set->started ? wall_clock(set) : 0);

		readings[__builtin_ctzll(left)] = (struct pmc_reading){ ns, ns, ns };
	}
	return 0;
}
