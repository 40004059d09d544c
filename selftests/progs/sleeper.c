// SPDX-License-Identifier: MIT
/*
 * Waits in known ways.
 *
 *	sleeper two		100 and 300 ms in two functions; prints what each took,
 *				and how much of that it ran
 *	sleeper threads		eight threads that each sleep four times, for a second in all
 *	sleeper weights		weighted marks from three call sites
 *	sleeper huge		a weight of 2^62, and then 100 plain marks
 *	sleeper tell TID	sends that thread a mark
 */
/* build-flags: -O1 -fno-optimize-sibling-calls */
#include <linux/perf_event.h>
#include <perfmark.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
#define NR_THREADS 8
#define APART __attribute__((noinline))

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* Since the first call. */
static int64_t ran_ns(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.exclude_kernel = 1,
	};
	static int fd = -1;
	int64_t ns;

	if (fd < 0)
		fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (read(fd, &ns, sizeof(ns)) != sizeof(ns))
		abort();
	return ns;
}

static void print_times(const char *function, int64_t start, int64_t ran)
{
	int64_t took = now_ns() - start;

	printf("%s %lld %lld\n", function, (long long)took, (long long)(ran_ns() - ran));
}

/* The C library has no frame pointers, so an unwinder that uses them misses this caller. */
static APART void nap(long ns)
{
	struct timespec length = { .tv_nsec = ns };

	nanosleep(&length, NULL);
}

static APART void short_sleep(void)
{
	int64_t ran = ran_ns(), start = now_ns();

	nap(100 * MS);
	print_times(__func__, start, ran);
}

static APART void long_sleep(void)
{
	int64_t ran = ran_ns(), start = now_ns();

	nap(300 * MS);
	print_times(__func__, start, ran);
}

static void *nap_four_times(void *unused)
{
	for (long i = 1; i <= 4; i++)
		nap(i * 100 * MS);
	return unused;
}

static void nap_on_threads(void)
{
	pthread_t threads[NR_THREADS];
	int count = 0;

	while (count < NR_THREADS && !pthread_create(&threads[count], NULL, nap_four_times, NULL))
		count++;
	while (count--)
		pthread_join(threads[count], NULL);
}

static APART void weigh(uint64_t weight, int count)
{
	for (int i = 0; i < count; i++)
		perfmark_write_weighted(weight, 0, "weight", sizeof("weight"));
}

static APART void one_heavy(void)
{
	weigh(6000, 1);
}

static APART void few_middling(void)
{
	weigh(1000, 3);
}

static APART void many_light(void)
{
	weigh(10, 100);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "two")) {
		short_sleep();
		long_sleep();
	} else if (!strcmp(mode, "threads")) {
		nap_on_threads();
	} else if (!strcmp(mode, "weights")) {
		many_light();
		few_middling();
		one_heavy();
	} else if (!strcmp(mode, "huge")) {
		weigh(1ULL << 62, 1);
		for (int i = 0; i < 100; i++)
			perfmark_text("after");
	} else if (!strcmp(mode, "tell") && argc == 3) {
		return -perfmark_send((pid_t)strtol(argv[2], NULL, 10), 1, 0, "told", sizeof("told"));
	} else {
		return 2;
	}
	return 0;
}
