// SPDX-License-Identifier: MIT
/* Readings that no clock would give, and then every question about them. */
#include <stdlib.h>

#include "decode/clock/clock.h"

#define NAMED PERFMARK_CLOCK_NAMED

/* Mostly near the last value, so that curves form; now and then anything at all. */
static uint64_t next(struct pm_bytes *bytes, uint64_t last)
{
	uint8_t kind;

	pm_take_copy(bytes, &kind, sizeof(kind));
	return kind == 255 ? pm_take_u64(bytes) :
			     last + ((uint64_t)(kind % 16 - 2) << kind / 16 * 2);
}

static void add_readings(struct perfmark_correlator *correlator, struct pm_bytes *bytes)
{
	uint64_t hz = next(bytes, 0), ticks = 0;
	struct perfmark_snapshot now = {};

	while (bytes->left) {
		uint64_t passed = next(bytes, 0), step = next(bytes, 0);

		now.raw_ns += passed;
		now.sched_ns = next(bytes, now.sched_ns + passed);
		now.mono_ns = next(bytes, now.mono_ns + passed);
		now.boot_ns = next(bytes, now.mono_ns);
		now.real_ns = now.mono_ns + step;
		now.tai_ns = now.real_ns;
		now.cpu = next(bytes, 0) % 4 - 1;
		now.width_ns = next(bytes, 0);
		ticks = next(bytes, ticks);
		perfmark_correlator_add_snapshot(correlator, &now);
		perfmark_correlator_add_reading(correlator, "own", hz, ticks, now.raw_ns,
						now.raw_ns + now.width_ns);
	}
}

static void ask(struct perfmark_correlator *correlator, int clock, int cpu, int64_t ns)
{
	const struct perfmark_instant *instant;
	const struct perfmark_step *step;
	const struct perfmark_fit *fit;

	for (int to = 0; to <= NAMED; to++)
		if (!perfmark_correlator_convert(correlator, clock, to, ns, cpu, &instant) &&
		    to == clock && (instant->ns != ns || instant->error_ns))
			abort();
	if (!perfmark_correlator_fit(correlator, clock, cpu, &fit) && fit->nr_steps &&
	    perfmark_correlator_step(correlator, clock, cpu, fit->nr_steps - 1, &step))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perfmark_correlator *correlator = perfmark_correlator_new();
	struct pm_bytes bytes = pm_bytes_of(data, size);
	int64_t ns = next(&bytes, 0);

	correlator->budget = 128;
	add_readings(correlator, &bytes);
	for (int clock = 0; clock <= NAMED; clock++)
		ask(correlator, clock, clock == PERFMARK_CLOCK_SCHED ? 0 : PERFMARK_ANY_CPU, ns);
	perfmark_correlator_free(correlator);
	return 0;
}
