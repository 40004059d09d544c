// SPDX-License-Identifier: MIT
/*
 * kfunc: triggers that count. Each thread has one perf group of the counters and
 * the kprobes, and the kernel reads the group into a ring at each hit. The readings
 * are exact, however late we come to them. Closing the group removes the probes.
 *
 * The group is pinned, since its probes would see nothing while it waited for counters.
 * A hybrid CPU takes one for each kind of core, which is also read whenever the thread
 * leaves the CPU: its next hit may be on another kind.
 */
#include <sys/ioctl.h>

#include "base/proc.h"
#include "base/perf.h"
#include "base/table.h"
#include "keeper.h"

#define PMU_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define RETPROBE 1
#define RING_SIZE (1U << 20)
#define MAX_PROBES (2 * TRIGGER_MAX + 1)
#define MAX_MEMBERS (1 + PERFMARK_MAX_EVENTS + MAX_PROBES)

struct group_reading {
	uint64_t nr;
	uint64_t enabled;
	uint64_t running;
	uint64_t values[MAX_MEMBERS];
};

struct sample {
	struct perf_event_header header;
	uint64_t id;
	uint64_t time;
	struct group_reading group;
};

struct kprobe {
	uint64_t id;
	int fd;
	/* Its trigger; TRIGGER_MAX for the event that samples a context switch. */
	unsigned int index;
	bool is_return;
};

struct group {
	struct pmc_counter *leader;
	unsigned int nr_probes;
	struct kprobe probes[MAX_PROBES];
	uint64_t nr_samples;
};

struct kprobes {
	/* Of the first probe, whose ring they all write to. */
	struct source source;
	struct pm_ring ring;
	/* The plan and the thread. */
	struct hit who;
	struct pmc_set *counters;
	unsigned int nr_groups;
	struct group groups[PMC_MAX_CORES];
	/* It is in no group, and counts the first trigger's calls whatever becomes of those. */
	int witness;
	/* By trigger: the calls that the thread is in. */
	unsigned int depths[TRIGGER_MAX];
};

static struct pm_table by_thread;

static const struct perf_event_attr sampler = {
	.sample_period = 1,
	.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_READ,
	.watermark = 1,
	.wakeup_watermark = RING_SIZE / 8,
};

static int open_kprobe(const char *symbol, bool is_return, pid_t tid, int leader)
{
	struct perf_event_attr attr = sampler;
	char type[16];

	if (pmc_read_line(type, sizeof(type), PMU_TYPE))
		return -ENOSYS;
	attr.type = strtoul(type, NULL, 10);
	attr.config = is_return ? RETPROBE : 0;
	attr.kprobe_func = (uintptr_t)symbol;
	return pmc_open_member(attr, tid, leader);
}

/* Returns whether the kernel has the symbol. */
static bool search_kernel(struct near_names *near)
{
	char name[512], type;

	pm_for_each_line(line, fopen("/proc/kallsyms", "re")) {
		if (sscanf(line.at, "%*s %c %511s", &type, name) != 2 || !strchr("tTwW", type) ||
		    !strncmp(name, "__pfx_", strlen("__pfx_")))
			continue;
		if (!strcmp(name, near->wanted))
			return true;
		near_consider(near, name, strlen(name));
	}
	return false;
}

int kprobes_check(const struct trigger *trigger, struct pm_error *error)
{
	struct near_names near = { .wanted = trigger->name };
	int fd = open_kprobe(trigger->name, trigger->role == TRIGGER_DURING, 0, -1);

	if (fd >= 0)
		close(fd);
	else if (fd == -ENOSYS)
		pm_error_set(error, "%s needs a kernel with CONFIG_KPROBE_EVENTS", trigger->text);
	else if (fd == -EACCES || fd == -EPERM)
		pm_error_set(error, "%s needs privilege: run perfmark with sudo, or give it CAP_PERFMON; func:, syscall: and lib: need none",
			     trigger->text);
	else if (search_kernel(&near))
		pm_error_set(error, "%s: the kernel will not probe that routine (%s); try one that it calls, or its caller",
			     trigger->text, strerror(-fd));
	else
		pm_error_set(error, "%s: the kernel has no such routine%s", trigger->text,
			     NEAR_WORDS(&near));
	return fd < 0 ? fd : 0;
}

static void sum_up(const struct kprobes *kprobes, uint64_t time, struct pmc_reading *readings)
{
	pmc_set_sum(kprobes->counters, readings);
	for (uint64_t left = kprobes->counters->wall_clocks; left; left &= left - 1)
		readings[__builtin_ctzll(left)] = (struct pmc_reading){ time, time, time };
}

static unsigned int first_trigger(const struct kprobes *kprobes)
{
	return __builtin_ctz(triggers_of(kprobes->who.plan, TRIGGER_KFUNC));
}

/* A sample holds each probe's count of hits, which tells of those that the ring lost. */
static void check_for_loss(struct kprobes *kprobes, struct group *group,
			   const struct group_reading *reading)
{
	uint64_t hits = 0;

	for (unsigned int i = 0; i < group->nr_probes; i++)
		hits += reading->values[group->leader->nr_members + i];
	if (hits <= group->nr_samples)
		return;
	report_fault(NULL, "kfunc: hits came faster than they could be taken, and some are missing");
	for_each_bit(i, triggers_of(kprobes->who.plan, TRIGGER_KFUNC))
		if (kprobes->depths[i])
			windows_abandon(&kprobes->who, BIT(i));
	memset(kprobes->depths, 0, sizeof(kprobes->depths));
	group->nr_samples = hits;
}

static void take_hit(struct kprobes *kprobes, const struct kprobe *probe, uint64_t time)
{
	struct pmc_reading readings[PERFMARK_MAX_EVENTS] = { 0 };
	unsigned int *depth = &kprobes->depths[probe->index];
	struct hit hit = kprobes->who;

	sum_up(kprobes, time, readings);
	hit.readings = readings;
	if (!probe->is_return && (*depth || windows_enter(&hit, BIT(probe->index))))
		++*depth;
	else if (probe->is_return && *depth && !--*depth)
		windows_return(&hit, BIT(probe->index));
}

static void take_sample(struct kprobes *kprobes, const struct sample *sample)
{
	for (struct group *group = kprobes->groups; group < kprobes->groups + kprobes->nr_groups;
	     group++) {
		for (unsigned int i = 0; i < group->nr_probes; i++) {
			if (group->probes[i].id != sample->id)
				continue;
			group->nr_samples++;
			check_for_loss(kprobes, group, &sample->group);
			pmc_set_take(group->leader, (const uint64_t *)&sample->group);
			if (group->probes[i].index < TRIGGER_MAX)
				take_hit(kprobes, &group->probes[i], sample->time);
		}
	}
}

void kprobes_drain(struct kprobes *kprobes)
{
	struct sample sample;

	if (!kprobes || !kprobes->ring.page)
		return;
	pm_ring_begin_round(&kprobes->ring);
	while (pm_ring_take(&kprobes->ring, &sample, sizeof(sample)))
		if (sample.header.type == PERF_RECORD_SAMPLE)
			take_sample(kprobes, &sample);
}

static void on_ring(const struct trigger_plan *plan, struct source *source)
{
	(void)plan;
	kprobes_drain((struct kprobes *)source);
}

/* Beyond its share of locked memory, a user may still get a smaller one. */
static int map_ring(struct kprobes *kprobes, int fd)
{
	size_t page = getpagesize();

	for (size_t size = RING_SIZE; size >= page; size /= 2) {
		void *ring = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (ring != MAP_FAILED) {
			kprobes->ring.page = ring;
			kprobes->source = (struct source){ fd, on_ring };
			loop_add(&kprobes->source);
			return 0;
		}
	}
	return -errno;
}

static int add_probe(struct kprobes *kprobes, struct group *group, unsigned int index,
		     bool is_return)
{
	struct kprobe *probe = &group->probes[group->nr_probes];
	struct perf_event_attr switches = sampler;
	int fd;

	switches.type = PERF_TYPE_SOFTWARE;
	switches.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	if (index == TRIGGER_MAX)
		fd = pmc_open_member(switches, kprobes->who.tid, group->leader->fd);
	else
		fd = open_kprobe(kprobes->who.plan->list.at[index].name, is_return,
				 kprobes->who.tid, group->leader->fd);
	if (fd < 0)
		return fd;
	group->nr_probes++;
	*probe = (struct kprobe){ .fd = fd, .index = index, .is_return = is_return };
	if (ioctl(fd, PERF_EVENT_IOC_ID, &probe->id))
		return -errno;
	if (!kprobes->ring.page)
		return map_ring(kprobes, fd);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, kprobes->source.fd) ? -errno : 0;
}

static int add_group(struct kprobes *kprobes, struct pmc_counter *leader)
{
	const struct trigger_plan *plan = kprobes->who.plan;
	struct group *group = &kprobes->groups[kprobes->nr_groups++];
	int err = 0;

	group->leader = leader;
	for_each_bit(i, triggers_of(plan, TRIGGER_KFUNC)) {
		err = err ?: add_probe(kprobes, group, i, false);
		if (!err && plan->list.at[i].role == TRIGGER_DURING)
			err = add_probe(kprobes, group, i, true);
	}
	if (!err && kprobes->counters->leaders->next_leader)
		err = add_probe(kprobes, group, TRIGGER_MAX, false);
	return err;
}

static int open_groups(struct kprobes *kprobes)
{
	const struct trigger_plan *plan = kprobes->who.plan;
	int err = pmc_set_open(&kprobes->counters, plan->events, kprobes->who.tid, PMC_ONE_GROUP);

	if (err)
		return err;
	for (struct pmc_counter *each = kprobes->counters->leaders; !err && each;
	     each = each->next_leader)
		err = add_group(kprobes, each);
	err = err ?: pmc_set_start(kprobes->counters);
	if (err)
		return err;
	kprobes->witness = open_kprobe(plan->list.at[first_trigger(kprobes)].name, false,
				       kprobes->who.tid, -1);
	if (kprobes->witness < 0)
		return kprobes->witness;
	return ioctl(kprobes->witness, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

struct kprobes *kprobes_open(const struct trigger_plan *plan, pid_t pid, pid_t tid)
{
	struct kprobes *kprobes;
	int err;

	if (!triggers_of(plan, TRIGGER_KFUNC) || !plan->events)
		return NULL;
	kprobes = keeper_alloc(sizeof(*kprobes));
	kprobes->who = (struct hit){ .plan = plan, .pid = pid, .tid = tid };
	kprobes->witness = -1;
	err = open_groups(kprobes) ?: pm_table_put(&by_thread, tid, kprobes);
	if (!err)
		return kprobes;
	if (err != -ESRCH)
		report_fault(NULL, "cannot put kprobes on thread %d: %s", tid,
			     err == -EINVAL ? "the events do not fit into one group" :
			     strerror(-err));
	kprobes_close(kprobes);
	return NULL;
}

/* The kernel gives up for good on a pinned group that once finds too few counters. */
static void take_last_hits(struct kprobes *kprobes)
{
	struct group_reading reading;
	uint64_t calls = 0, seen = 0;

	ioctl(kprobes->witness, PERF_EVENT_IOC_DISABLE, 0);
	if (read(kprobes->witness, &reading, sizeof(reading)) > 0)
		calls = reading.values[0];
	pmc_set_stop(kprobes->counters);
	kprobes_drain(kprobes);
	for (struct group *group = kprobes->groups; group < kprobes->groups + kprobes->nr_groups;
	     group++) {
		if (read(group->leader->fd, &reading, sizeof(reading)) <= 0)
			continue;
		check_for_loss(kprobes, group, &reading);
		seen += reading.values[group->leader->nr_members];
	}
	if (seen < calls)
		report_fault(NULL, "kfunc: %ju calls on thread %d were missed, because their events got no counters; ask for fewer",
			     (uintmax_t)(calls - seen), kprobes->who.tid);
}

void kprobes_close(struct kprobes *kprobes)
{
	if (!kprobes)
		return;
	if (pm_table_remove(&by_thread, kprobes->who.tid))
		take_last_hits(kprobes);
	if (kprobes->ring.page)
		munmap(kprobes->ring.page,
		       kprobes->ring.page->data_offset + kprobes->ring.page->data_size);
	for (unsigned int i = 0; i < kprobes->nr_groups; i++)
		while (kprobes->groups[i].nr_probes)
			close(kprobes->groups[i].probes[--kprobes->groups[i].nr_probes].fd);
	if (kprobes->witness >= 0)
		close(kprobes->witness);
	pmc_set_close(kprobes->counters);
	free(kprobes);
}

int kprobes_read(pid_t tid, struct pmc_reading *readings)
{
	const struct kprobes *kprobes = pm_table_get(&by_thread, tid);
	struct group_reading reading;

	if (!kprobes)
		return -ESRCH;
	for (unsigned int i = 0; i < kprobes->nr_groups; i++) {
		if (read(kprobes->groups[i].leader->fd, &reading, sizeof(reading)) <= 0)
			return -EIO;
		pmc_set_take(kprobes->groups[i].leader, (const uint64_t *)&reading);
	}
	sum_up(kprobes, pm_now(CLOCK_MONOTONIC), readings);
	return 0;
}
