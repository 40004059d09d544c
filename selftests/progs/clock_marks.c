// SPDX-License-Identifier: MIT
/*
 * Usage: clock_marks COUNT GAP_US calm|step|slew FILE
 *
 * Makes marks on each CPU in turn, each between two readings of every clock, and
 * writes those to FILE. "step" and "slew" change the clock meanwhile.
 */
#include <err.h>
#include <perfmark.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#include "clock_marks.h"

#define MARKS_PER_VISIT 700

static const clockid_t clocks[NR_CLOCKS] = {
	CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME, CLOCK_TAI
};

static int64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Each clock takes its turn at being read nearest to the mark. */
static void mark(uint32_t index, struct bracket *bracket)
{
	for (uint32_t i = index; i < index + NR_CLOCKS; i++)
		bracket->before[i % NR_CLOCKS] = now(clocks[i % NR_CLOCKS]);
	if (perfmark_write(MARK_TYPE, &index, sizeof(index)))
		errx(1, "perfmark_write() failed");
	for (uint32_t i = index + NR_CLOCKS; i-- > index;)
		bracket->after[i % NR_CLOCKS] = now(clocks[i % NR_CLOCKS]);
}

static void move_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");
}

static void step(int tenth)
{
	static const char *const commands[10] = {
		[3] = "date -s '+1 hour' >/dev/null",
		[7] = "date -s '-1 hour' >/dev/null",
	};

	/* NOLINTNEXTLINE(cert-env33-c): the command is ours. */
	if (commands[tenth] && system(commands[tenth]))
		errx(1, "%s failed", commands[tenth]);
}

/* As NTP does, and then as chrony does at its fastest. */
static void slew(int tenth)
{
	static const long ppm[10] = { [2] = 400, 400, 0, 0, 83300, 83300 };
	struct timex change = {
		.modes = ADJ_TICK | ADJ_FREQUENCY,
		.tick = 10000 + ppm[tenth] / 1000 * 10,
		.freq = ppm[tenth] % 1000 << 16,
	};

	if (adjtimex(&change) < 0)
		err(1, "adjtimex");
}

int main(int argc, char **argv)
{
	void (*change)(int tenth) = NULL;
	struct bracket *brackets;
	uint32_t count;
	int64_t gap;
	FILE *file;

	if (argc != 5)
		errx(2, "usage: clock_marks COUNT GAP_US calm|step|slew FILE");
	count = strtoul(argv[1], NULL, 10);
	gap = strtoll(argv[2], NULL, 10) * 1000;
	if (strcmp(argv[3], "calm"))
		change = strcmp(argv[3], "step") ? slew : step;
	if (change && !getenv("PERFMARK_MODULES"))
		errx(1, "will not change the clock outside a test guest");
	brackets = calloc(count, sizeof(*brackets));
	file = fopen(argv[4], "w");
	if (!brackets || !file || count < 10)
		err(1, "%s", argv[4]);
	for (uint32_t i = 0; i < count; i++) {
		if (i % MARKS_PER_VISIT == 0)
			move_to(i / MARKS_PER_VISIT);
		if (change && i % (count / 10) == 0)
			change(i / (count / 10) % 10);
		mark(i, &brackets[i]);
		while (now(clocks[0]) < brackets[i].after[0] + gap)
			;
	}
	if (fwrite(brackets, sizeof(*brackets), count, file) != count || fclose(file))
		err(1, "%s", argv[4]);
	free(brackets);
	return 0;
}
