// SPDX-License-Identifier: MIT
/*
 * Puts a device's jobs, timed by the device, on the recording's timeline.
 *
 *	perf record -R -e perfmark/mark/ -e perfmark/clock/ -- own_clock
 *	perfmark time fit
 *	perfmark decode --clock real --format json
 *
 * The device is a stand-in for a GPU: it counts at 19.2 MHz from its own zero,
 * and its crystal is 100 ppm fast.
 */
#include <perfmark.h>
#include <stdio.h>
#include <time.h>

#define DEVICE_HZ 19200000

static uint64_t raw_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t device_ticks(void)
{
	return 123456789 + (uint64_t)((double)raw_ns() * DEVICE_HZ * 1.0001e-9);
}

static void device_run(uint64_t *begin, uint64_t *end)
{
	*begin = device_ticks();
	nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
	*end = device_ticks();
}

/* The closer together the three reads are, the better the device's times convert. */
static void report_device_clock(void)
{
	uint64_t before = raw_ns();
	uint64_t ticks = device_ticks();

	perfmark_clock_report("gpu", DEVICE_HZ, ticks, before, raw_ns());
}

int main(void)
{
	report_device_clock();
	for (int frame = 0; frame < 10; frame++) {
		uint64_t begin, end;
		char name[32];

		snprintf(name, sizeof(name), "draw %d", frame);
		perfmark_begin("frame");
		device_run(&begin, &end);
		perfmark_end();
		perfmark_track_span("gpu queue", name, "gpu", begin, end);
		report_device_clock();
	}
	return 0;
}
