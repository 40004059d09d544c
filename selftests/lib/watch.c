// SPDX-License-Identifier: MIT

#include <perfmark/types.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/marks/types.h"
#include "watch.h"

struct sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time, period;
	uint32_t raw_size;
	uint8_t raw[];
};

static int open_with(struct perf_event_attr *attr, pid_t pid, int cpu, int group, bool cgroup)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, group,
			 PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0));

	return fd < 0 ? -errno : fd;
}

int event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
	return open_with(attr, pid, cpu, group, false);
}

struct perf_event_attr event_attr(uint64_t config)
{
	return (struct perf_event_attr) {
		.type = PERFMARK_PERF_TYPE,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.exclude_kernel = 1,
	};
}

static size_t ring_size(const struct watch *watch)
{
	return (watch->pages + 1UL) * getpagesize();
}

static int ring_open(struct watch *watch, struct watch_ring *ring, int cpu)
{
	struct perf_event_attr attr = event_attr(watch->leader);

	*ring = (struct watch_ring) { .fd = -1, .leader_fd = -1, .page = MAP_FAILED };
	attr.inherit = watch->inherit;
	attr.exclude_kernel = !watch->kernel;
	attr.disabled = 1;
	if (watch->leader) {
		ring->leader_fd = open_with(&attr, watch->pid, cpu, -1, watch->cgroup);
		if (ring->leader_fd < 0)
			return ring->leader_fd;
		attr.disabled = 0;
	}

	attr.config = watch->config;
	attr.config1 = watch->config1;
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			   PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
	attr.read_format = PERF_FORMAT_LOST;
	if (watch->tune)
		watch->tune(&attr);
	ring->fd = open_with(&attr, watch->pid, cpu, ring->leader_fd, watch->cgroup);
	if (ring->fd < 0)
		return ring->fd;
	ring->page = mmap(NULL, ring_size(watch), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	return ring->page == MAP_FAILED ? -errno : 0;
}

int watch_open(struct watch *watch)
{
	bool per_cpu = watch->inherit || watch->cgroup || watch->pid == EVERYONE;
	long nr_cpus = per_cpu ? sysconf(_SC_NPROCESSORS_CONF) : 1;
	int cpu, err = 0;

	MUST(nr_cpus <= WATCH_MAX_CPUS);
	watch->pages = watch->pages ?: 64;
	for (cpu = 0; cpu < nr_cpus && !err; cpu++)
		err = ring_open(watch, &watch->rings[watch->nr_rings++], per_cpu ? cpu : -1);
	if (err)
		watch_close(watch);
	else
		watch_ioctl(watch, PERF_EVENT_IOC_ENABLE);
	return err;
}

void watch_ioctl(struct watch *watch, unsigned long request)
{
	const struct watch_ring *ring;

	for (ring = watch->rings; ring < watch->rings + watch->nr_rings; ring++)
		MUST(!ioctl(watch->leader ? ring->leader_fd : ring->fd, request, 0));
}

static bool is_padding_clean(const struct pm_batch *batch, const struct sample *sample)
{
	const struct pm_entry *last = &batch->entry;
	const uint8_t *byte = last->patch_size ? batch->entries + batch->next :
						 last->data + last->size;

	while (!batch->nr_left && byte < sample->raw + sample->raw_size)
		if (*byte++)
			return false;
	return true;
}

static void add_mark(struct watch *watch, const struct sample *sample, const struct pm_batch *batch)
{
	static uint8_t scratch[PERFMARK_MAX_PAYLOAD];
	const struct pm_entry *entry = &batch->entry;
	static char text[PERFMARK_MAX_PAYLOAD];
	struct perfmark_mark mark = {
		.type = entry->type, .data = pm_batch_payload(batch, scratch), .size = entry->size,
	};
	char *data;

	if (mark.type == PERFMARK_TYPE_FORMAT && batch->head.source == PERFMARK_SOURCE_BUFFER)
		pm_format_expand(&mark, text);
	data = calloc(1, mark.size + 1);
	/* The array doubles whenever its length is a power of two. */
	if (!(watch->nr_marks & (watch->nr_marks - 1)))
		watch->marks = reallocarray(watch->marks, 2 * watch->nr_marks + 1,
					    sizeof(*watch->marks));
	MUST(data && watch->marks);
	watch->marks[watch->nr_marks++] = (struct seen) {
		.batch = *batch,
		.raw_ns = entry->raw_ns,
		.seq = entry->seq,
		.type = mark.type,
		.size = mark.size,
		.data = memcpy(data, mark.data, mark.size),
		.ip = sample->ip,
		.time = sample->time,
		.period = sample->period,
		.pid = sample->pid,
		.tid = sample->tid,
		.in_kernel = (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) !=
			     PERF_RECORD_MISC_USER,
		.clean_padding = is_padding_clean(batch, sample),
	};
}

static void add_record(struct watch *watch, const struct sample *sample)
{
	struct pm_batch batch;

	watch->nr_throttles += sample->header.type == PERF_RECORD_THROTTLE;
	if (sample->header.type != PERF_RECORD_SAMPLE)
		return;
	watch->nr_samples++;
	MUST(!pm_batch_open(&batch, sample->raw, sample->raw_size));
	add_mark(watch, sample, &batch);
	while (batch.nr_left) {
		MUST(!pm_batch_advance(&batch));
		add_mark(watch, sample, &batch);
	}
}

static void ring_read(struct watch *watch, struct perf_event_mmap_page *page)
{
	static uint64_t record[65536 / sizeof(uint64_t)];
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail;
	const char *data = (const char *)page + page->data_offset;
	size_t offset, size, first;

	for (tail = page->data_tail; tail < head; tail += size) {
		offset = tail % page->data_size;
		size = ((const struct perf_event_header *)(data + offset))->size;
		first = size < page->data_size - offset ? size : page->data_size - offset;
		MUST(size);
		memcpy(record, data + offset, first);
		memcpy((char *)record + first, data, size - first);
		add_record(watch, (const struct sample *)record);
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

size_t watch_read(struct watch *watch)
{
	unsigned int i;

	for (i = 0; i < watch->nr_rings; i++)
		ring_read(watch, watch->rings[i].page);
	return watch->nr_marks;
}

static int by_time(const void *left, const void *right)
{
	const struct seen *a = left, *b = right;

	if (a->raw_ns != b->raw_ns)
		return a->raw_ns < b->raw_ns ? -1 : 1;
	return (a->seq > b->seq) - (a->seq < b->seq);
}

size_t watch_collect(struct watch *watch)
{
	if (watch_read(watch))
		qsort(watch->marks, watch->nr_marks, sizeof(*watch->marks), by_time);
	return watch->nr_marks;
}

size_t watch_await(struct watch *watch, size_t nr)
{
	uint64_t deadline = now_ns(CLOCK_MONOTONIC) + 20000 * MS;

	while (watch_read(watch) < nr && now_ns(CLOCK_MONOTONIC) < deadline)
		usleep(1000);
	return watch_collect(watch);
}

static uint64_t sum_reads(struct watch *watch, unsigned int field)
{
	uint64_t values[2], sum = 0;
	unsigned int i;

	for (i = 0; i < watch->nr_rings; i++) {
		MUST(read(watch->rings[i].fd, values, sizeof(values)) == sizeof(values));
		sum += values[field];
	}
	return sum;
}

uint64_t watch_count(struct watch *watch)
{
	return sum_reads(watch, 0);
}

uint64_t watch_lost(struct watch *watch)
{
	return sum_reads(watch, 1);
}

void watch_close(struct watch *watch)
{
	while (watch->nr_rings) {
		const struct watch_ring *ring = &watch->rings[--watch->nr_rings];

		if (ring->page != MAP_FAILED)
			munmap(ring->page, ring_size(watch));
		close(ring->fd);
		close(ring->leader_fd);
	}
	while (watch->nr_marks)
		free(watch->marks[--watch->nr_marks].data);
	free(watch->marks);
	watch->marks = NULL;
	watch->nr_samples = 0;
}
