// SPDX-License-Identifier: MIT
#include "base/counter.h"
#include "base/proc.h"
#include "clocks.h"

#define TRIES 5
#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
/* For read_between(): the cycle counter. */
#define COUNTER ((clockid_t)-1)

/* A reading of one clock between two of another. */
struct bracket {
	uint64_t before;
	uint64_t value;
	uint64_t width;
};

static uint64_t read_clock(clockid_t clock)
{
	return clock == COUNTER ? pm_read_counter() : pm_now(clock);
}

/* The narrowest of a few, since any one may be preempted. */
static struct bracket read_between(clockid_t outer, clockid_t inner)
{
	struct bracket best = { .width = UINT64_MAX };

	for (int i = 0; i < TRIES; i++) {
		struct bracket now;

		now.before = read_clock(outer);
		now.value = pm_now(inner);
		now.width = read_clock(outer) - now.before;
		if (now.width < best.width)
			best = now;
	}
	return best;
}

/*
 * The wall clocks keep an exact distance from CLOCK_MONOTONIC, and any change in it reads
 * as a step. So @known stays while a reading allows it, give or take a reading's width.
 */
static int64_t distance(clockid_t clock, int64_t known)
{
	struct bracket now = read_between(CLOCK_MONOTONIC, clock);
	uint64_t mono = now.value - known;

	if (mono - (now.before - now.width) <= 3 * now.width)
		return known;
	return (int64_t)(now.value - now.before - now.width / 2);
}

void pm_own_clocks_init(struct pm_own_clocks *clocks)
{
	*clocks = (struct pm_own_clocks){ .timens = pm_own_timens() };
	pm_own_read_counter(clocks, 0);
}

void pm_own_read_counter(struct pm_own_clocks *clocks, uint64_t since_ns)
{
	struct bracket now = read_between(COUNTER, CLOCK_MONOTONIC_RAW);
	struct pm_anchor *anchors = clocks->anchors;

	clocks->has_counter = false;
	pm_for_each_line(line, fopen(CLOCK_SOURCE, "re"))
		clocks->has_counter = !strcmp(line.at, PM_COUNTER_SOURCE);
	anchors[2] = (struct pm_anchor){ now.before + now.width / 2,
					 now.value - clocks->timens.mono_ns };
	/* The line is short, since the counter may jump in a suspend; but no mark lies before it. */
	if (anchors[1].raw_ns <= since_ns) {
		anchors[0] = anchors[1];
		anchors[1] = anchors[2];
	}
	clocks->scale = (int64_t)(((__int128)(anchors[2].raw_ns - anchors[0].raw_ns) << 32) /
				  (anchors[2].ticks - anchors[0].ticks ?: 1));
}

uint64_t pm_own_raw_ns(const struct pm_own_clocks *clocks)
{
	return pm_now(CLOCK_MONOTONIC_RAW) - clocks->timens.mono_ns;
}

struct perfmark_snapshot pm_own_snapshot(struct pm_own_clocks *clocks)
{
	struct bracket mono = read_between(CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC);
	struct bracket tai = read_between(CLOCK_REALTIME, CLOCK_TAI);
	int64_t leap_seconds = (int64_t)(tai.value - tai.before + NSEC_PER_SEC / 2) / NSEC_PER_SEC;

	clocks->boot_ns = distance(CLOCK_BOOTTIME, clocks->boot_ns);
	clocks->real_ns = distance(CLOCK_REALTIME, clocks->real_ns);
	return (struct perfmark_snapshot){
		.raw_ns = mono.before + mono.width / 2 - clocks->timens.mono_ns,
		.mono_ns = mono.value - clocks->timens.mono_ns,
		.boot_ns = mono.value + clocks->boot_ns - clocks->timens.boot_ns,
		.real_ns = mono.value + clocks->real_ns,
		.tai_ns = mono.value + clocks->real_ns + leap_seconds * NSEC_PER_SEC,
		.cpu = UINT32_MAX,
		.width_ns = (uint32_t)pm_min(mono.width, UINT32_MAX),
	};
}
