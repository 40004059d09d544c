// SPDX-License-Identifier: MIT
/*
 * Ways to count a region. Before its timed, empty regions a round has one with
 * page faults in it, and as many outside, which shows whether the counter works.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <papi.h>
#include <perfmark.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker.h"

#define FAULTS	64

static void fault(void)
{
	size_t page_size = getpagesize(), size = FAULTS * page_size;
	volatile char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(pages != MAP_FAILED, "mmap");
	for (size_t offset = 0; offset < size; offset += page_size)
		pages[offset] = 1;
	munmap((void *)pages, size);
}

static void time_regions(struct round *round, void (*region)(bool enter))
{
	uint64_t start;

	fault();
	region(true);
	fault();
	region(false);
	round->events = FAULTS;

	start = now_ns();
	for (unsigned int i = 0; i < round->count; i++) {
		region(true);
		region(false);
	}
	round_end(round, start);
}

static void gate_region(bool enter)
{
	errno = enter ? -perfmark_gate_open(0, PERFMARK_THREAD) :
			-perfmark_gate_close(0, PERFMARK_THREAD);
	require(!errno, "gate");
}

static void control_region(bool enter)
{
	static int control = -1, ack = -1;
	const char *command = enter ? "enable\n" : "disable\n";
	char answer[8];

	require(write(open_once(&control, "BENCH_CONTROL", O_WRONLY), command,
		      strlen(command)) > 0 &&
		read(open_once(&ack, "BENCH_ACK", O_RDONLY), answer, sizeof(answer)) > 0,
		"perf stat --control");
}

static void span_region(bool enter)
{
	if (enter)
		perfmark_begin(SPAN_NAME);
	else
		perfmark_end();
}

static void papi_region(bool enter)
{
	int result = enter ? PAPI_hl_region_begin(SPAN_NAME) : PAPI_hl_region_end(SPAN_NAME);

	if (result != PAPI_OK)
		errx(1, "PAPI: %s", PAPI_strerror(result));
}

static void gated_span(struct round *round)
{
	gate_region(true);
	mark_spans(round->count);
	gate_region(false);
}

CASE(gate, time_regions, gate_region)
CASE(control, time_regions, control_region)
CASE(counted, time_regions, span_region)
CASE(papi, time_regions, papi_region)

const struct bench_case counting_cases[] = {
	{ "gate", gate },
	{ "gated-span", gated_span },
	{ "control", control },
	{ "counted", counted },
	{ "papi", papi },
	{}
};
