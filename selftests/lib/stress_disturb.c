// SPDX-License-Identifier: MIT
/* What goes on around the stress run's workers: recorders, CPU hotplug and random calls. */

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stress.h"

#define PICK(seed, array) ((array)[below(seed, sizeof(array) / sizeof(*(array)))])

static const struct watch recorders[] = {
	{ .config = PERFMARK_EVENT_MARK },
	{ .config = BUFFERED },
	{ .config = BUFFERED, .leader = GATE(0) },
	{ .config = PERFMARK_EVENT_SLEEP, .leader = GATE(0) },
	{ .config = PERFMARK_EVENT_SLEEP | PERFMARK_CONFIG_PREEMPT, .config1 = 500 },
	{ .config = PERFMARK_EVENT_SLEEP | PERFMARK_CONFIG_KSTACK, .kernel = true },
	{ .config = PERFMARK_EVENT_WAKE },
	{ .config = PERFMARK_EVENT_CLOCK, .config1 = 10 },
	{ .config = PERFMARK_EVENT_MARK, .pid = EVERYONE },
	{ .config = PERFMARK_EVENT_CLOCK, .pid = EVERYONE, .leader = GATE(0), .kernel = true },
};

static void switch_tracepoint(const char *state)
{
	int fd = open("/sys/kernel/tracing/events/perfmark/mark/enable", O_WRONLY);

	MUST(fd >= 0 && write(fd, state, 1) == 1);
	close(fd);
}

void stress_record(unsigned int seed, const pid_t *pids, unsigned int nr_pids)
{
	struct watch watch;
	int err;

	if (!below(&seed, 8)) {
		switch_tracepoint("1");
		usleep(50000);
		switch_tracepoint("0");
	}
	stress_fail_allocations();
	while (!stress_stopped()) {
		watch = PICK(&seed, recorders);
		watch.pid = watch.pid ?: pids[below(&seed, nr_pids)];
		watch.inherit = watch.pid != EVERYONE;
		watch.pages = 1 << below(&seed, 4);
		err = watch_open(&watch);
		/* A CPU may be offline, and a worker gone. */
		MUST(!err || err == -ENOMEM || err == -ENODEV || err == -ESRCH || err == -ENOENT);
		usleep(below(&seed, 200000));
		if (err)
			continue;
		watch_ioctl(&watch,
			    below(&seed, 2) ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE);
		watch_read(&watch);
		stress_check_records(&watch);
		watch_close(&watch);
		STRESS_COUNT(nr_recorders);
	}
}

void stress_hotplug(unsigned int seed)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online",
		 1 + below(&seed, sysconf(_SC_NPROCESSORS_CONF) - 1));
	fd = open(path, O_WRONLY);
	usleep(below(&seed, 100000));
	MUST(fd >= 0 && write(fd, "0", 1) == 1);
	usleep(below(&seed, 100000));
	MUST(write(fd, "1", 1) == 1);
}

/* Mostly what a field could be, so that calls get past the first check. */
static uint32_t noise_word(unsigned int *seed)
{
	static const uint32_t edges[] = {
		0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 8, 9, 16, 63, 64, 256, 4096, 32768, 32769, UINT32_MAX,
	};

	return below(seed, 16) ? PICK(seed, edges) : (uint32_t)rand_r(seed);
}

static void noisy_ioctl(int fd, unsigned int *seed)
{
	static const unsigned long requests[] = {
		PERFMARK_IOC_QUERY, PERFMARK_IOC_MARK, PERFMARK_IOC_MARK, PERFMARK_IOC_MARK,
		PERFMARK_IOC_CLOCK, PERFMARK_IOC_GATE, PERFMARK_IOC_FLUSH,
	};
	static char payload[PERFMARK_MAX_PAYLOAD];
	static union {
		uint32_t words[_IOC_SIZEMASK / 4 + 1];
		struct perfmark_mark_args mark;
		struct perfmark_gate_args gate;
	} args;
	unsigned long request = PICK(seed, requests);
	unsigned int i;
	int err;

	for (i = 0; i < 32; i++)
		args.words[i] = noise_word(seed);
	if (request == PERFMARK_IOC_MARK && below(seed, 4))
		args.mark.data = below(seed, 2) ? (uintptr_t)payload : (uintptr_t)&args.words[12];
	/* What it sends goes to itself, where no sum counts it. */
	if (request == PERFMARK_IOC_MARK && (args.mark.flags & PERFMARK_MARK_SEND))
		args.mark.tid = below(seed, 2) ? getpid() : -args.mark.tid;
	if (!below(seed, 8))
		request ^= 1UL << below(seed, 32);

	err = device_ioctl(fd, request, request == PERFMARK_IOC_FLUSH ? NULL : &args);
	MUST(!err || err == -EINVAL || err == -EFAULT || err == -EMSGSIZE || err == -E2BIG ||
	     err == -ENOTTY || err == -ENOMEM || err == -EALREADY || err == -ESRCH ||
	     err == -ENOBUFS || err == -ENXIO || err == -EPERM);
}

static void noisy_event(unsigned int *seed)
{
	struct perf_event_attr attr = event_attr(below(seed, 6) | (uint64_t)noise_word(seed) << 8);

	attr.config1 = noise_word(seed);
	attr.sample_period = noise_word(seed);
	attr.sample_type = noise_word(seed) | PERF_SAMPLE_RAW;
	attr.inherit = below(seed, 2);
	close(event_open(&attr, 0, -1, -1));
}

static struct perfmark_buffer *scribbled;

/* From another CPU, while the module reads. */
static void *scribble(void *argument)
{
	unsigned int seed = *(unsigned int *)argument, i;

	while (!stress_stopped()) {
		for (i = 0; i < 256; i++)
			((volatile uint32_t *)scribbled->slots)[i] = noise_word(&seed) % 40;
		scribbled->head = below(&seed, 8) ? below(&seed, 128) * 8 : noise_word(&seed);
		usleep(20000);
	}
	return NULL;
}

void stress_make_noise(unsigned int seed)
{
	struct watch watch = { .config = BUFFERED, .pages = 16 };
	unsigned int scribbler_seed = seed;
	struct perfmark_query query;
	int fd = device_open();
	pthread_t scribbler;

	become(NOBODY);
	MUST(!watch_open(&watch) && !device_ioctl(fd, PERFMARK_IOC_QUERY, &query));
	scribbled = mmap(NULL, query.buffer_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			 PERFMARK_MMAP_BUFFER);
	MUST(scribbled != MAP_FAILED);
	MUST(!pthread_create(&scribbler, NULL, scribble, &scribbler_seed));

	while (!stress_stopped()) {
		noisy_ioctl(fd, &seed);
		if (STRESS_COUNT(nr_noisy_calls) % 32)
			continue;
		noisy_event(&seed);
		/* Whatever went in, what comes out must parse. */
		watch_read(&watch);
		usleep(100000);
	}
	pthread_join(scribbler, NULL);
}

static void check_mark(const struct seen *seen)
{
	struct stress_mark mark;
	size_t i;

	MUST(seen->size >= sizeof(mark));
	memcpy(&mark, seen->data, sizeof(mark));
	MUST(mark.writer < stress->nr_writers && mark.number <= stress->writers[mark.writer].begun);
	for (i = sizeof(mark); i < seen->size; i++)
		MUST(seen->data[i] == stress_fill(&mark, i));
}

void stress_check_records(const struct watch *watch)
{
	uint64_t now = now_ns(CLOCK_MONOTONIC_RAW);
	const struct seen *seen;

	for (seen = watch->marks; seen < watch->marks + watch->nr_marks; seen++) {
		const struct perfmark_sleep *sleep = (const void *)seen->data;
		bool from_module = seen->batch.head.source == PERFMARK_SOURCE_MODULE;

		MUST(seen->clean_padding && seen->raw_ns <= now);
		if (seen->type == STRESS_TYPE)
			check_mark(seen);
		else if (from_module && seen->type == PERFMARK_TYPE_SLEEP)
			MUST(sleep->blocked_ns + sleep->runnable_ns == seen->period &&
			     seen->period < seen->raw_ns);
		else if (from_module && seen->type == PERFMARK_TYPE_WAKE)
			MUST(((const struct perfmark_wake *)seen->data)->blocked_ns == seen->period);
		else if (from_module)
			MUST(((const struct perfmark_snapshot *)seen->data)->raw_ns <=
			     seen->raw_ns);
	}
}
