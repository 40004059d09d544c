// SPDX-License-Identifier: MIT
/* Opening a set: which counters its events take, and how those are grouped. */
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/perf.h"
#include "set.h"

/*
 * The kernel accepts a group that needs every counter, and then never runs it
 * if the NMI watchdog holds one. Every CPU has room for this many.
 */
#define MAX_CORE_GROUP 3

#define INHERITED (PMC_INHERIT_THREADS | PMC_INHERIT_ALL)
#define EVENT_BIT(index) (1ULL << (index))

struct opening {
	struct pmc_set *set;
	const struct pmc_events *events;
	unsigned int nr_cores;
	/* Bits by event: those to open, and those that have a code for some core. */
	uint64_t wanted;
	uint64_t on_cores;
	/* By core: a group that was opened ahead of the events, and those that must join it. */
	struct pmc_counter *head[PMC_MAX_CORES + 1];
	uint64_t joiners[PMC_MAX_CORES + 1];
};

static struct perf_event_attr describe(const struct pmc_event *event, const struct pmc_code *code)
{
	unsigned int flags = event->flags, modes = flags & PMC_MODES ?: PMC_MODES;

	return (struct perf_event_attr){
		.type = code->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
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

int pmc_open_member(struct perf_event_attr attr, pid_t tid, int cpu, int leader)
{
	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			   PERF_FORMAT_TOTAL_TIME_RUNNING;
	/* A group has one clock, and a sample of this one tells duration_time. */
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC_RAW;
	attr.disabled = leader < 0;
	if (leader >= 0) {
		attr.pinned = 0;
		attr.exclusive = 0;
		attr.enable_on_exec = 0;
	}
	return pm_perf_open(&attr, tid, cpu, leader);
}

static bool is_software(const struct pmc_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT;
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
		return leader->nr_members < MAX_CORE_GROUP;
	return is_software(event) && is_software(first);
}

static struct pmc_counter *find_leader(const struct opening *opening, unsigned int index,
				       unsigned int core)
{
	const struct pmc_event *events = opening->events->event;

	if (opening->joiners[core] & EVENT_BIT(index))
		return opening->head[core];
	for (struct pmc_counter *each = opening->set->leaders; each; each = each->next_leader)
		if (each->core == core && each->event != PMC_NO_EVENT &&
		    each != opening->head[core] &&
		    may_join(opening->set, &events[index], &events[each->event], each))
			return each;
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

/* The counter is the set's last if it returns 0, or -EMFILE for one that crowds the program. */
static int add_counter(struct pmc_set *set, struct perf_event_attr attr, unsigned int index,
		       unsigned int core, struct pmc_counter *leader)
{
	struct pmc_counter *counter = &set->counters[set->nr_counters];
	int fd;

	attr.inherit = !!(set->flags & INHERITED);
	attr.inherit_thread = (set->flags & INHERITED) == PMC_INHERIT_THREADS;
	attr.enable_on_exec = !!(set->flags & PMC_START_ON_EXEC);
	attr.pinned |= !!(set->flags & PMC_ONE_GROUP);
	fd = pmc_open_member(attr, set->tid, set->cpu, leader ? leader->fd : -1);
	if (fd < 0)
		return fd;
	set->nr_counters++;
	*counter = (struct pmc_counter){ .fd = fd, .event = index, .core = core };
	ioctl(fd, PERF_EVENT_IOC_ID, &counter->id);
	if (leader) {
		struct pmc_counter *last = leader;

		while (last->next)
			last = last->next;
		last->next = counter;
	} else {
		counter->is_pinned = attr.pinned;
		counter->next_leader = set->leaders;
		set->leaders = counter;
	}
	(leader ?: counter)->nr_members++;
	if (index != PMC_NO_EVENT && (leader ?: counter)->is_pinned)
		set->pinned |= EVENT_BIT(index);
	return set->flags & PMC_STOWAWAY && crowds_program(fd) ? -EMFILE : 0;
}

/*
 * rdpmc faults if the thread has just moved to a core that lacks the counter. For a
 * topdown group it gives a register of fractions, which only the kernel turns into counts.
 */
static bool may_read_directly(const struct opening *opening, unsigned int index, unsigned int core)
{
	return !opening->set->tid && !(opening->set->flags & (INHERITED | PMC_ON_TRIAL)) &&
	       opening->events->event[index].flags & PMC_CORE && opening->nr_cores <= 1 &&
	       !(opening->joiners[core] & EVENT_BIT(index));
}

static int open_event(struct opening *opening, unsigned int index, unsigned int core,
		      const struct pmc_code *code)
{
	const struct pmc_event *event = &opening->events->event[index];
	struct pmc_counter *leader = find_leader(opening, index, core);
	struct pmc_set *set = opening->set;
	struct perf_event_attr attr = describe(event, code);
	bool is_direct;
	int err;

	if (opening->head[core] && opening->head[core]->event == index)
		return 0;
	is_direct = may_read_directly(opening, index, core) && pmc_rdpmc_request(&attr);
	err = add_counter(set, attr, index, core, leader);
	if (err && err != -EMFILE && leader && !(set->flags & PMC_ONE_GROUP) &&
	    (!event->group || event->flags & PMC_WEAK))
		err = add_counter(set, attr, index, core, NULL);
	if (!err && is_direct)
		map_page(&set->counters[set->nr_counters - 1]);
	return err;
}

/* The wanted events whose code for @core has one of @flags. */
static uint64_t events_with(const struct opening *opening, unsigned int core, unsigned int flags)
{
	uint64_t found = 0;

	for (unsigned int i = 0; core < opening->nr_cores && i < opening->events->nr; i++)
		if (opening->events->codes[i][core].flags & flags)
			found |= EVENT_BIT(i);
	return found & opening->wanted;
}

/* It is opened in the modes of @like, as a member that the user did not ask for. */
static int open_head(struct opening *opening, unsigned int core, const struct pmc_code *code,
		     uint64_t like, unsigned int index)
{
	struct pmc_set *set = opening->set;
	uint32_t flags = like ? opening->events->event[__builtin_ctzll(like)].flags : PMC_USER;
	struct perf_event_attr attr = describe(&(struct pmc_event){ .flags = flags }, code);

	/* Its time must be all the time on its core. */
	attr.pinned |= code == &opening->events->cores[core % PMC_MAX_CORES].stand_in;
	opening->head[core] = &set->counters[set->nr_counters];
	return add_counter(set, attr, index, core, NULL);
}

/* Intel's topdown metrics count only in a group that slots leads, and a core has one slots. */
static int open_slots(struct opening *opening, unsigned int core, uint64_t metrics)
{
	const struct pmc_event *events = opening->events->event;
	uint64_t slots = events_with(opening, core, PMC_CODE_SLOTS);
	const struct pmc_code code = {
		.config = { PMC_SLOTS_CONFIG },
		.type = opening->events->cores[core].type,
	};

	opening->joiners[core] |= metrics | slots;
	for (uint64_t left = metrics | slots; left; left &= left - 1) {
		unsigned int group = events[__builtin_ctzll(left)].group;

		for (unsigned int i = 0; group && i < opening->events->nr; i++)
			if (events[i].group == group)
				opening->joiners[core] |= EVENT_BIT(i);
	}
	return open_head(opening, core, &code, slots ?: metrics,
			 slots ? __builtin_ctzll(slots) : PMC_NO_EVENT);
}

/*
 * While a thread is on a core for which an event has no counter, the kernel tells that
 * the event is waiting for one. A stand-in's time there keeps it from being scaled up.
 */
static int open_heads(struct opening *opening, unsigned int core)
{
	static const struct pmc_code nothing = {
		.config = { PERF_COUNT_SW_DUMMY },
		.type = PERF_TYPE_SOFTWARE,
	};
	const struct pmc_code *stand_in = &opening->events->cores[core % PMC_MAX_CORES].stand_in;
	uint64_t metrics = events_with(opening, core, PMC_CODE_METRIC);
	uint64_t absent = opening->on_cores & ~events_with(opening, core, PMC_CODE_VALID);
	struct pmc_set *set = opening->set;
	int err = 0;

	if (set->flags & PMC_ONE_GROUP) {
		opening->joiners[core] = opening->wanted;
		if (!metrics)
			return open_head(opening, core, absent ? stand_in : &nothing, absent,
					 PMC_NO_EVENT);
	} else if (absent && stand_in->flags && !(set->flags & PMC_ON_TRIAL)) {
		err = open_head(opening, core, stand_in, absent, PMC_NO_EVENT);
		opening->head[core]->stands_in_for = absent;
	}
	return err || !metrics ? err : open_slots(opening, core, metrics);
}

static int open_all(struct opening *opening)
{
	const struct pmc_events *events = opening->events;
	bool is_one_group = opening->set->flags & PMC_ONE_GROUP;
	int err = 0;

	for (unsigned int core = 0; core < opening->nr_cores; core++)
		opening->on_cores |= events_with(opening, core, PMC_CODE_VALID);
	if (!opening->on_cores)
		opening->nr_cores = 0;
	for (unsigned int core = 0; !err && core < opening->nr_cores; core++)
		err = open_heads(opening, core);
	if (is_one_group && !opening->nr_cores)
		err = open_heads(opening, PMC_ANY);
	for (uint64_t left = opening->wanted; !err && left; left &= left - 1) {
		unsigned int i = __builtin_ctzll(left);
		const struct pmc_code plain = pmc_event_code(&events->event[i]);
		bool is_plain = !(opening->on_cores & EVENT_BIT(i));

		if (is_plain && !(is_one_group && opening->nr_cores)) {
			err = open_event(opening, i, PMC_ANY, &plain);
			continue;
		}
		for (unsigned int core = 0; !err && core < opening->nr_cores; core++)
			if (is_plain || events->codes[i][core].flags)
				err = open_event(opening, i, core,
						 is_plain ? &plain : &events->codes[i][core]);
	}
	return err;
}

int pmc_set_open_some(struct pmc_set **result, const struct pmc_events *events, uint64_t wanted,
		      pid_t tid, int cpu, unsigned int flags)
{
	struct opening opening = {
		.events = events,
		.nr_cores = pm_min(events->nr_cores, PMC_MAX_CORES),
	};
	/* Each core may have a stand-in and slots. */
	size_t size = sizeof(struct pmc_set) +
		      (events->nr + 2) * pm_max(opening.nr_cores, 1) * sizeof(struct pmc_counter);
	struct pmc_set *set = pmc_map_private(size);
	int err;

	if (!set)
		return -ENOMEM;
	*set = (struct pmc_set){
		.nr = events->nr, .flags = flags, .size = size, .tid = tid, .cpu = cpu,
		.owner = pthread_self(),
	};
	for (unsigned int i = 0; i < set->nr; i++) {
		if (events->event[i].error || !(wanted & EVENT_BIT(i)))
			continue;
		if (events->event[i].flags & PMC_WALL_CLOCK)
			set->wall_clocks |= EVENT_BIT(i);
		else
			opening.wanted |= EVENT_BIT(i);
	}
	opening.set = set;
	err = open_all(&opening);
	if (err)
		pmc_set_close(set);
	else
		*result = set;
	return err;
}
