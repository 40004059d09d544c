// SPDX-License-Identifier: MIT
#include "base/util.h"
#include "clocks.h"

#define TRIES 5

/* A reading of one clock between two of another. */
struct bracket {
	uint64_t before;
	uint64_t value;
	uint64_t width;
};

/* The narrowest of a few, since any one may be preempted. */
static struct bracket read_between(clockid_t outer, clockid_t inner)
{
	struct bracket best = { .width = UINT64_MAX };

	for (int i = 0; i < TRIES; i++) {
		struct bracket now;

		now.before = pm_now(outer);
		now.value = pm_now(inner);
		now.width = pm_now(outer) - now.before;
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
