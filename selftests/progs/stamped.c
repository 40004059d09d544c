// SPDX-License-Identifier: MIT
/*
 * Usage: stamped clock N [SOURCE]	counters whose value is the clock just before them
 *        stamped chase N		one thread marks what it has seen another mark
 *        stamped records		a typed record, and one more for each line of input
 *
 * With a SOURCE, the kernel's clock source changes to that one half-way.
 */
#include <perfmark.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct line {
	int32_t number;
};

PERFMARK_LAYOUT(0x5a170001, "line", struct line, number);

static long count, made;

static void change_source(const char *source)
{
	FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "w");

	if (!file || fputs(source, file) < 0 || fclose(file))
		exit(1);
}

static void mark_the_clock(const char *source)
{
	struct timespec now;

	for (long i = 0; i < count; i++) {
		if (source && i == count / 2)
			change_source(source);
		if (i % 100 == 99)
			usleep(i % 700);
		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		perfmark_counter("clock", now.tv_sec * 1000000000L + now.tv_nsec);
	}
}

static void *lead(void *unused)
{
	for (long i = 1; i <= count; i++) {
		perfmark_counter("made", i);
		__atomic_store_n(&made, i, __ATOMIC_RELEASE);
	}
	return unused;
}

static void chase(void)
{
	pthread_t leader;

	pthread_create(&leader, NULL, lead, NULL);
	for (long i = 0; i < count; i++)
		perfmark_counter("seen", __atomic_load_n(&made, __ATOMIC_ACQUIRE));
	pthread_join(leader, NULL);
}

static void write_records(void)
{
	struct line line = { 0 };
	char text[16];

	do {
		perfmark_write(0x5a170001, &line, sizeof(line));
		printf("%d\n", line.number++);
		fflush(stdout);
	} while (fgets(text, sizeof(text), stdin));
}

int main(int argc, char **argv)
{
	count = argc > 2 ? atol(argv[2]) : 0;
	if (argc > 2 && !strcmp(argv[1], "clock"))
		mark_the_clock(argv[3]);
	else if (argc > 2)
		chase();
	else
		write_records();
	return 0;
}
