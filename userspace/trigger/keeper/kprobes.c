// SPDX-License-Identifier: MIT
/*
 * kfunc: triggers that count. Each thread has one perf group of the counters and
 * the kprobes, and the kernel reads the group into a ring at each hit. The readings
 * are exact, however late we come to them. Closing the group removes the probes.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>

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

struct kprobe {
	uint64_t id;
	unsigned int index;
	bool is_return;
};

struct kprobes {
	/* Of the first probe, whose ring they all write to. */
	struct source source;
	struct pm_ring ring;
	/* The plan and the thread. */
	struct hit who;
	/* The counters, then the probes. */
	unsigned int nr_counters;
	unsigned int nr_members;
	int fds[MAX_MEMBERS];
	struct kprobe probe[MAX_MEMBERS];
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

static int open_kprobe(const char *symbol, bool is_return, pid_t tid, int leader)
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

static bool is_member(const struct pmc_event *event)
{
	return !event->error && !(event->flags & PMC_WALL_CLOCK);
}

static void unpack(const struct pmc_events *events, const struct group_reading *group,
		   uint64_t time, struct pmc_reading *readings)
{
	const uint64_t *value = group->values;

	for (unsigned int i = 0; i < events->nr; i++) {
		const struct pmc_event *event = &events->event[i];

		if (is_member(event))
			readings[i] = (struct pmc_reading){ *value++, group->enabled,
							    group->running };
		else if (!event->error)
			readings[i] = (struct pmc_reading){ time, time, time };
	}
}

/* A sample holds each probe's count of hits, which tells of those that the ring lost. */
static void check_for_loss(struct kprobes *kprobes, const struct group_reading *group)
{
	uint64_t hits = 0;

	for (unsigned int i = kprobes->nr_counters; i < kprobes->nr_members; i++)
		hits += group->values[i];
	if (hits <= kprobes->nr_hits)
		return;
	report_fault(NULL, "kfunc: hits came faster than they could be taken, and some are missing");
	for_each_bit(i, triggers_of(kprobes->who.plan, TRIGGER_KFUNC))
		if (kprobes->depths[i])
			windows_abandon(&kprobes->who, BIT(i));
	memset(kprobes->depths, 0, sizeof(kprobes->depths));
	kprobes->nr_hits = hits;
}

static void take_sample(struct kprobes *kprobes, const struct sample *sample)
{
	struct pmc_reading readings[PERFMARK_MAX_EVENTS] = { 0 };
	struct hit hit = kprobes->who;
	const struct kprobe *probe = &kprobes->probe[kprobes->nr_counters];
	unsigned int *depth;

	while (probe < &kprobes->probe[kprobes->nr_members - 1] && probe->id != sample->id)
		probe++;
	kprobes->nr_hits++;
	check_for_loss(kprobes, &sample->group);
	unpack(hit.plan->events, &sample->group, sample->time, readings);
	hit.readings = readings;
	depth = &kprobes->depths[probe->index];
	if (!probe->is_return && (*depth || windows_enter(&hit, BIT(probe->index))))
		++*depth;
	else if (probe->is_return && *depth && !--*depth)
		windows_return(&hit, BIT(probe->index));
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

static int add_member(struct kprobes *kprobes, int fd)
{
	if (fd >= 0)
		kprobes->fds[kprobes->nr_members++] = fd;
	return fd < 0 ? fd : 0;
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

static int add_kprobe(struct kprobes *kprobes, unsigned int index, bool is_return)
{
	struct kprobe *probe = &kprobes->probe[kprobes->nr_members];
	int fd = open_kprobe(kprobes->who.plan->list.at[index].name, is_return, kprobes->who.tid,
			     kprobes->fds[0]);

	if (add_member(kprobes, fd))
		return fd;
	*probe = (struct kprobe){ .index = index, .is_return = is_return };
	if (ioctl(fd, PERF_EVENT_IOC_ID, &probe->id))
		return -errno;
	if (!kprobes->ring.page)
		return map_ring(kprobes, fd);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, kprobes->source.fd) ? -errno : 0;
}

static int open_group(struct kprobes *kprobes)
{
	const struct trigger_plan *plan = kprobes->who.plan;
	int err = 0;

	kprobes->fds[0] = -1;
	for (unsigned int i = 0; !err && i < plan->events->nr; i++) {
		struct perf_event_attr attr;

		if (!is_member(&plan->events->event[i]))
			continue;
		pmc_event_attr(&plan->events->event[i], &attr);
		err = add_member(kprobes, open_member(&attr, kprobes->who.tid, kprobes->fds[0]));
	}
	kprobes->nr_counters = kprobes->nr_members;
	for_each_bit(i, triggers_of(plan, TRIGGER_KFUNC)) {
		err = err ?: add_kprobe(kprobes, i, false);
		if (!err && plan->list.at[i].role == TRIGGER_DURING)
			err = add_kprobe(kprobes, i, true);
	}
	return err ?: ioctl(kprobes->fds[0], PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

struct kprobes *kprobes_open(const struct trigger_plan *plan, pid_t pid, pid_t tid)
{
	struct kprobes *kprobes;
	int err;

	if (!triggers_of(plan, TRIGGER_KFUNC) || !plan->events)
		return NULL;
	kprobes = keeper_alloc(sizeof(*kprobes));
	kprobes->who = (struct hit){ .plan = plan, .pid = pid, .tid = tid };
	err = open_group(kprobes) ?: pm_table_put(&by_thread, tid, kprobes);
	if (!err)
		return kprobes;
	if (err != -ESRCH)
		report_fault(NULL, "cannot put kprobes on thread %d: %s", tid,
			     err == -EINVAL ? "the events do not fit into one group" :
			     strerror(-err));
	kprobes_close(kprobes);
	return NULL;
}

void kprobes_close(struct kprobes *kprobes)
{
	struct group_reading group;

	if (!kprobes)
		return;
	if (pm_table_remove(&by_thread, kprobes->who.tid)) {
		ioctl(kprobes->fds[0], PERF_EVENT_IOC_DISABLE, 0);
		kprobes_drain(kprobes);
		if (read(kprobes->fds[0], &group, sizeof(group)) > 0)
			check_for_loss(kprobes, &group);
	}
	if (kprobes->ring.page)
		munmap(kprobes->ring.page,
		       kprobes->ring.page->data_offset + kprobes->ring.page->data_size);
	while (kprobes->nr_members)
		close(kprobes->fds[--kprobes->nr_members]);
	free(kprobes);
}

int kprobes_read(pid_t tid, struct pmc_reading *readings)
{
	const struct kprobes *kprobes = pm_table_get(&by_thread, tid);
	struct group_reading group;

	if (!kprobes)
		return -ESRCH;
	if (read(kprobes->fds[0], &group, sizeof(group)) <= 0)
		return -EIO;
	unpack(kprobes->who.plan->events, &group, pm_now(CLOCK_MONOTONIC), readings);
	return 0;
}
