// SPDX-License-Identifier: MIT
/*
 * Takes 100 page faults on CPU 0 and then 200 on CPU 1, all within a span "move", gate 0,
 * and calls of getppid() and getpgid(). It takes 1,000 more before and after.
 *
 *	migrant			just that
 *	migrant EVENTS		also counts it with the counter API, and prints the counts
 *	migrant --paced N	N spans "step" of a getppid() and 1 ms of work
 */
/* build-flags: -static */
#include <err.h>
#include <inttypes.h>
#include <perfmark.h>
#include <perfmark/counters.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "../lib/pages.h"

static void touch_on(int cpu, char *pages, size_t nr)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(EXIT_FAILURE, "CPU %d", cpu);
	touch_pages(pages, nr);
}

static void move(int set)
{
	char *first = fresh_pages(100), *second = fresh_pages(200);

	perfmark_begin("move");
	perfmark_counters_start(set);
	perfmark_gate_open(0, PERFMARK_THREAD);
	syscall(SYS_getppid);
	touch_on(0, first, 100);
	touch_on(1, second, 200);
	syscall(SYS_getpgid, 0);
	perfmark_gate_close(0, PERFMARK_THREAD);
	perfmark_counters_stop(set);
	perfmark_end();
}

static long cpu_time_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void pace(long count)
{
	while (count--) {
		PERFMARK_SCOPE("step");

		syscall(SYS_getppid);
		for (long end = cpu_time_us() + 1000; cpu_time_us() < end;)
			;
	}
}

int main(int argc, char **argv)
{
	struct perfmark_counters_options options = { .size = sizeof(options) };
	struct perfmark_count counts[8];
	int set = -1, nr;

	if (argc == 3) {
		pace(strtol(argv[2], NULL, 10));
		return EXIT_SUCCESS;
	}
	if (argc == 2) {
		set = perfmark_counters_open(argv[1], &options);
		if (set < 0)
			errx(EXIT_FAILURE, "%s", options.error);
	}
	settle_memory();
	touch_on(0, fresh_pages(1000), 1000);
	move(set);
	touch_on(1, fresh_pages(1000), 1000);
	nr = perfmark_counters_read(set, counts, 8, sizeof(counts[0]));
	for (int i = 0; i < nr && i < 8; i++)
		printf("%s=%" PRIu64 "%s\n", counts[i].event, counts[i].value,
		       counts[i].status == PERFMARK_COUNTED ? "" : "?");
	return EXIT_SUCCESS;
}
