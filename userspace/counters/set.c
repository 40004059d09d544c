// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "set.h"

/*
 * The kernel accepts a group that needs every counter, and then never runs it
 * if the NMI watchdog holds one. Every CPU has room for this many.
 */
#define MAX_CORE_GROUP 3
/* A group's read fails while a child is halfway through inheriting or leaving it. */
#define MAX_READ_TRIES 10000

#define INHERITED (PMC_INHERIT_THREADS | PMC_INHERIT_ALL)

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

static bool is_software(const struct pmc_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT;
}

static unsigned int group_size(const struct pmc_counter *counter)
{
	unsigned int size = 0;

	for (; counter; counter = counter->next)
		size++;
	return size;
}

/*
 * Besides the user's groups we make our own, to read several events at once.
 * Software events stay apart from hardware, so that they are never multiplexed.
 */
static bool may_join(const struct pmc_set *set, const struct pmc_event *event,
		     const struct pmc_event *first, const struct pmc_counter *leader)
{
	if (event->group || first->group)
		return event->group == first->group;
	if (set->flags & INHERITED || (event->flags | first->flags) & (PMC_PINNED | PMC_EXCLUSIVE))
		return false;
	if (event->flags & first->flags & PMC_CORE)
		return group_size(leader) < MAX_CORE_GROUP;
	return is_software(event) && is_software(first);
}

static struct pmc_counter *find_leader(const struct pmc_set *set, const struct pmc_events *events,
				       const struct pmc_event *event)
{
	for (unsigned int i = 0; i < set->nr_groups; i++) {
		struct pmc_counter *leader = set->leaders[i];

		if (may_join(set, event, &events->event[leader - set->counters], leader))
			return leader;
	}
	return NULL;
}

static void map_page(struct pmc_counter *counter)
{
	struct perf_event_mmap_page *page;

	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, counter->fd, 0);
	if (page == MAP_FAILED)
		return;
	if (page->cap_user_rdpmc)
		counter->page = page;
	else
		munmap(page, getpagesize());
}

/* The last quarter of the descriptors is left to the program. */
static bool crowds_program(int fd)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd >= limit.rlim_cur / 4 * 3;
}

static void link_counter(struct pmc_set *set, struct pmc_counter *counter,
			 struct pmc_counter *leader)
{
	if (!leader) {
		set->leaders[set->nr_groups++] = counter;
		return;
	}
	while (leader->next)
		leader = leader->next;
	leader->next = counter;
}

static int open_counter(struct pmc_set *set, const struct pmc_events *events, unsigned int index)
{
	const struct pmc_event *event = &events->event[index];
	struct pmc_counter *leader = find_leader(set, events, event);
	struct pmc_counter *counter = &set->counters[index];
	struct perf_event_attr attr;
	bool direct;

	pmc_event_attr(event, &attr);
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			   PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = !!(set->flags & INHERITED);
	attr.inherit_thread = (set->flags & INHERITED) == PMC_INHERIT_THREADS;
	attr.enable_on_exec = !!(set->flags & PMC_START_ON_EXEC);
	direct = !set->tid && !attr.inherit && event->flags & PMC_CORE && pmc_rdpmc_request(&attr);

	counter->fd = pmc_open_member(&attr, set->tid, leader ? leader->fd : -1);
	if (counter->fd < 0 && leader && (!event->group || event->flags & PMC_WEAK)) {
		leader = NULL;
		attr.enable_on_exec = !!(set->flags & PMC_START_ON_EXEC);
		counter->fd = pmc_open_member(&attr, set->tid, -1);
	}
	if (counter->fd < 0)
		return counter->fd;
	link_counter(set, counter, leader);
	ioctl(counter->fd, PERF_EVENT_IOC_ID, &counter->id);
	if (direct)
		map_page(counter);
	return set->flags & PMC_STOWAWAY && crowds_program(counter->fd) ? -EMFILE : 0;
}

int pmc_set_open(struct pmc_set **result, const struct pmc_events *events, pid_t tid,
		 unsigned int flags)
{
	struct pmc_set *set = pmc_map_private(sizeof(*set));

	if (!set)
		return -ENOMEM;
	set->nr = events->nr;
	set->flags = flags;
	set->tid = tid;
	set->owner = pthread_self();
	for (unsigned int i = 0; i < set->nr; i++) {
		int err = 0;

		if (events->event[i].error)
			continue;
		if (events->event[i].flags & PMC_WALL_CLOCK)
			set->wall_clocks |= 1ULL << i;
		else
			err = open_counter(set, events, i);
		if (err) {
			pmc_set_close(set);
			return err;
		}
	}
	*result = set;
	return 0;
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
	for (unsigned int i = 0; i < set->nr_groups; i++) {
		for (struct pmc_counter *each = set->leaders[i]; each; each = each->next) {
			if (each->page)
				munmap((void *)each->page, getpagesize());
			if (is_ours(set, each))
				syscall(SYS_close, each->fd);
		}
	}
	munmap(set, sizeof(*set));
}

static uint64_t wall_clock(const struct pmc_set *set)
{
	struct timespec now;

	if (!set->wall_clocks)
		return 0;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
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
	for (unsigned int i = 0; i < set->nr_groups; i++)
		if (ioctl(set->leaders[i]->fd, PERF_EVENT_IOC_ENABLE, 0))
			return -errno;
	return 0;
}

int pmc_set_stop(struct pmc_set *set)
{
	if (!set->started)
		return 0;
	for (unsigned int i = set->nr_groups; i--;)
		if (ioctl(set->leaders[i]->fd, PERF_EVENT_IOC_DISABLE, 0))
			return -errno;
	set->wall_ns += wall_clock(set);
	set->started = false;
	return 0;
}

static bool read_directly(struct pmc_set *set, const struct pmc_counter *leader,
			  struct pmc_reading *readings)
{
	uint64_t members = 0;

	if (!leader->page || !pthread_equal(set->owner, pthread_self()))
		return false;
	for (const struct pmc_counter *each = leader; each; each = each->next) {
		if (!each->page || !pmc_rdpmc(each->page, &readings[each - set->counters]))
			return false;
		members |= 1ULL << (each - set->counters);
	}
	set->read_directly |= members;
	return true;
}

static int read_group(struct pmc_set *set, const struct pmc_counter *leader,
		      struct pmc_reading *readings)
{
	const uint64_t *value = &set->buffer[3];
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
	if (set->buffer[0] != group_size(leader))
		return -EBADF;
	for (const struct pmc_counter *each = leader; each; each = each->next)
		readings[each - set->counters] = (struct pmc_reading){
			.value = *value++,
			.enabled = set->buffer[1],
			.running = set->buffer[2],
		};
	return 0;
}

int pmc_set_read(struct pmc_set *set, struct pmc_reading *readings)
{
	set->read_directly = 0;
	for (unsigned int i = 0; i < set->nr_groups; i++) {
		const struct pmc_counter *leader = set->leaders[i];
		int err = read_directly(set, leader, readings) ? 0 :
			  read_group(set, leader, readings);

		if (err)
			return err;
	}
	for (uint64_t left = set->wall_clocks; left; left &= left - 1) {
		uint64_t ns = set->wall_ns + (set->started ? wall_clock(set) : 0);

		readings[__builtin_ctzll(left)] = (struct pmc_reading){ ns, ns, ns };
	}
	return 0;
}
