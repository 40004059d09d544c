// SPDX-License-Identifier: MIT
/*
 * kfunc: triggers that count. Each thread has one perf group of the counters and
 * the kprobes, and the kernel reads the group into a ring at each hit. The readings
 * are exact, however late we come to them. Closing the group removes the probes.
 */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "base/perf.h"
#include "base/table.h"
#include "keeper.h"

#define PMU_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define RETPROBE 1
#define RING_SIZE (1U << 20)
#define MAX_MEMBERS (PERFMARK_MAX_EVENTS + 2 * TRIGGER_MAX)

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

struct probe {
	uint64_t id;
	unsigned int index;
	bool is_return;
};

struct probes {
	/* Of the first probe, whose ring they all write to. */
	struct watch watch;
	struct pm_ring ring;
	pid_t pid;
	pid_t tid;
	/* The counters, then the probes. */
	unsigned int nr_counters;
	unsigned int nr_members;
	int fds[MAX_MEMBERS];
	struct probe probe[MAX_MEMBERS];
	uint64_t nr_hits;
	/* By trigger: the calls that the thread is in. */
	unsigned int depths[TRIGGER_MAX];
};

static struct pm_table by_thread;

static int open_member(struct perf_event_attr *attr, pid_t tid, int leader)
{
	attr->size = sizeof(*attr);
	attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			    PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	return pmc_open_member(attr, tid, leader);
}

static int open_probe(const char *symbol, bool is_return, pid_t tid, int leader)
{
	struct perf_event_attr attr = {
		.config = is_return ? RETPROBE : 0,
		.kprobe_func = (uintptr_t)symbol,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_READ,
		.watermark = 1,
		.wakeup_watermark = RING_SIZE / 8,
	};
	char type[16];

	if (pmc_read_line(type, sizeof(type), PMU_TYPE))
		return -ENOSYS;
	attr.type = strtoul(type, NULL, 10);
	return open_member(&attr, tid, leader);
}

/* Returns whether the kernel has the symbol. */
static bool search_kernel(struct near_names *near)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[600], name[512], type;
	bool found = false;

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*s %c %511s", &type, name) != 2 || !strchr("tTwW", type) ||
		    !strncmp(name, "__pfx_", strlen("__pfx_")))
			continue;
		found = !strcmp(name, near->wanted);
		near_consider(near, name, strlen(name));
	}
	fclose(file);
	return found;
}

int probes_check(unsigned int index)
{
	const struct trigger *trigger = &trigger_plan.list.at[index];
	struct near_names near = { .wanted = trigger->name };
	int fd = open_probe(trigger->name, trigger->role == TRIGGER_DURING, 0, -1);

	if (fd >= 0)
		return !!close(fd);
	if (fd == -ENOSYS)
		return cli_error("%s needs a kernel with CONFIG_KPROBE_EVENTS", trigger->text);
	if (fd == -EACCES || fd == -EPERM)
		return cli_error("%s needs privilege: run perfmark with sudo, or give it CAP_PERFMON; func:, syscall: and lib: need none",
				 trigger->text);
	if (search_kernel(&near))
		return cli_error("%s: the kernel will not probe that routine (%s); try one that it calls, or its caller",
				 trigger->text, strerror(-fd));
	return cli_error("%s: the kernel has no such routine%s", trigger->text, NEAR_WORDS(&near));
}

static bool is_member(const struct pmc_event *event)
{
	return !event->error && !(event->flags & PMC_WALL_CLOCK);
}

static void unpack(const struct group_reading *group, uint64_t time, struct pmc_reading *readings)
{
	const uint64_t *value = group->values;

	for (unsigned int i = 0; i < trigger_plan.events->nr; i++) {
		const struct pmc_event *event = &trigger_plan.events->event[i];

		if (is_member(event))
			readings[i] = (struct pmc_reading){ *value++, group->enabled,
							    group->running };
		else if (!event->error)
			readings[i] = (struct pmc_reading){ time, time, time };
	}
}

/* A sample holds each probe's count of hits, which tells of those that the ring lost. */
static void check_for_loss(struct probes *probes, const struct group_reading *group)
{
	uint64_t hits = 0;

	for (unsigned int i = probes->nr_counters; i < probes->nr_members; i++)
		hits += group->values[i];
	if (hits <= probes->nr_hits)
		return;
	keeper_complain(NULL, "kfunc: hits came faster than they could be taken, and some are missing");
	for_each_bit(i, triggers_of(TRIGGER_KFUNC))
		if (probes->depths[i])
			windows_abandon(&(struct hit){ .pid = probes->pid, .tid = probes->tid },
					BIT(i));
	memset(probes->depths, 0, sizeof(probes->depths));
	probes->nr_hits = hits;
}

static void take_sample(struct probes *probes, const struct sample *sample)
{
	struct pmc_reading readings[PERFMARK_MAX_EVENTS] = { 0 };
	struct hit hit = { .pid = probes->pid, .tid = probes->tid, .readings = readings };
	const struct probe *probe = &probes->probe[probes->nr_counters];
	unsigned int *depth;

	while (probe < &probes->probe[probes->nr_members - 1] && probe->id != sample->id)
		probe++;
	probes->nr_hits++;
	check_for_loss(probes, &sample->group);
	unpack(&sample->group, sample->time, readings);
	depth = &probes->depths[probe->index];
	if (!probe->is_return && (*depth || windows_enter(&hit, BIT(probe->index))))
		++*depth;
	else if (probe->is_return && *depth && !--*depth)
		windows_return(&hit, BIT(probe->index));
}

void probes_drain(struct probes *probes)
{
	struct sample sample;

	if (!probes || !probes->ring.page)
		return;
	pm_ring_begin_round(&probes->ring);
	while (pm_ring_take(&probes->ring, &sample, sizeof(sample)))
		if (sample.header.type == PERF_RECORD_SAMPLE)
			take_sample(probes, &sample);
}

static void on_ring(struct watch *watch)
{
	probes_drain((struct probes *)watch);
}

static int add_member(struct probes *probes, int fd)
{
	if (fd >= 0)
		probes->fds[probes->nr_members++] = fd;
	return fd < 0 ? fd : 0;
}

/* Beyond its share of locked memory, a user may still get a smaller one. */
static int map_ring(struct probes *probes, int fd)
{
	size_t page = getpagesize();

	for (size_t size = RING_SIZE; size >= page; size /= 2) {
		void *ring = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (ring != MAP_FAILED) {
			probes->ring.page = ring;
			probes->watch = (struct watch){ fd, on_ring };
			keeper_watch(&probes->watch);
			return 0;
		}
	}
	return -errno;
}

static int add_probe(struct probes *probes, unsigned int index, bool is_return)
{
	struct probe *probe = &probes->probe[probes->nr_members];
	int fd = open_probe(trigger_plan.list.at[index].name, is_return, probes->tid,
			    probes->fds[0]);

	if (add_member(probes, fd))
		return fd;
	*probe = (struct probe){ .index = index, .is_return = is_return };
	if (ioctl(fd, PERF_EVENT_IOC_ID, &probe->id))
		return -errno;
	if (!probes->ring.page)
		return map_ring(probes, fd);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, probes->watch.fd) ? -errno : 0;
}

static int open_group(struct probes *probes)
{
	int err = 0;

	probes->fds[0] = -1;
	for (unsigned int i = 0; !err && i < trigger_plan.events->nr; i++) {
		struct perf_event_attr attr;

		if (!is_member(&trigger_plan.events->event[i]))
			continue;
		pmc_event_attr(&trigger_plan.events->event[i], &attr);
		err = add_member(probes, open_member(&attr, probes->tid, probes->fds[0]));
	}
	probes->nr_counters = probes->nr_members;
	for_each_bit(i, triggers_of(TRIGGER_KFUNC)) {
		err = err ?: add_probe(probes, i, false);
		if (!err && trigger_plan.list.at[i].role == TRIGGER_DURING)
			err = add_probe(probes, i, true);
	}
	return err ?: ioctl(probes->fds[0], PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

struct probes *probes_open(pid_t pid, pid_t tid)
{
	struct probes *probes;
	int err;

	if (!triggers_of(TRIGGER_KFUNC) || !trigger_plan.events)
		return NULL;
	probes = keeper_alloc(sizeof(*probes));
	probes->pid = pid;
	probes->tid = tid;
	err = open_group(probes) ?: pm_table_put(&by_thread, tid, probes);
	if (!err)
		return probes;
	if (err != -ESRCH)
		keeper_complain(NULL, "cannot put kprobes on thread %d: %s", tid,
				err == -EINVAL ? "the events do not fit into one group" :
				strerror(-err));
	probes_close(probes);
	return NULL;
}

void probes_close(struct probes *probes)
{
	struct group_reading group;

	if (!probes)
		return;
	if (pm_table_remove(&by_thread, probes->tid)) {
		ioctl(probes->fds[0], PERF_EVENT_IOC_DISABLE, 0);
		probes_drain(probes);
		if (read(probes->fds[0], &group, sizeof(group)) > 0)
			check_for_loss(probes, &group);
	}
	if (probes->ring.page)
		munmap(probes->ring.page,
		       probes->ring.page->data_offset + probes->ring.page->data_size);
	while (probes->nr_members)
		close(probes->fds[--probes->nr_members]);
	free(probes);
}

int probes_read(pid_t tid, struct pmc_reading *readings)
{
	const struct probes *probes = pm_table_get(&by_thread, tid);
	struct group_reading group;

	if (!probes)
		return -ESRCH;
	if (read(probes->fds[0], &group, sizeof(group)) <= 0)
		return -EIO;
	unpack(&group, pm_now(CLOCK_MONOTONIC), readings);
	return 0;
}
