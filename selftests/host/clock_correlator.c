// SPDX-License-Identifier: MIT
/* The correlator against simulated clocks, whose true values are known. */
#include <errno.h>

#include "decode/clock/clock.h"
#include "kselftest_harness.h"
#include "synth.h"

#define SECOND NSEC_PER_SEC
#define MS NSEC_PER_MSEC
#define HOUR (3600 * SECOND)
#define START (100 * SECOND)
#define END (110 * SECOND)
#define EPOCH (1766653091 * SECOND)

#define SCHED PERFMARK_CLOCK_SCHED
#define RAW PERFMARK_CLOCK_RAW
#define MONO PERFMARK_CLOCK_MONO
#define BOOT PERFMARK_CLOCK_BOOT
#define REAL PERFMARK_CLOCK_REAL
#define TAI PERFMARK_CLOCK_TAI
#define NAMED PERFMARK_CLOCK_NAMED

/* A machine. Times are raw. */
struct world {
	double slew;
	int64_t slew_from;
	int64_t slew_until;
	int64_t step_at;
	int64_t step;
	int64_t suspend;
	/* Of sched across the suspend. */
	int64_t sched_gain;
	/*
	 * Each CPU's sched is this far ahead of the one before, and loses up to
	 * @wobble each tick.
	 */
	int64_t cpu_offset;
	int64_t wobble;
};

static int64_t truth(const struct world *world, int clock, int64_t raw, int cpu)
{
	int64_t slewed = (raw < world->slew_until ? raw : world->slew_until) - world->slew_from;
	int64_t mono = raw + raw / 50000 + (slewed > 0 ? llround(slewed * world->slew) : 0);
	bool is_after = raw >= world->step_at;
	int64_t boot = mono + is_after * world->suspend;
	const int64_t values[] = {
		[SCHED] = raw - raw / 20000 + cpu * world->cpu_offset +
			  is_after * world->sched_gain - raw % (3 * MS) * world->wobble / (3 * MS),
		[RAW] = raw,
		[MONO] = mono,
		[BOOT] = boot,
		[REAL] = EPOCH + boot + is_after * world->step,
		[TAI] = EPOCH + boot + is_after * world->step + 37 * SECOND,
	};

	return values[clock];
}

/* Each reading is taken somewhere within its 100 ns. */
static void snapshot(struct perfmark_correlator *correlator, const struct world *world, int64_t raw,
		     int cpu)
{
	static uint64_t seed = 1;
	int64_t at = raw - 50 + synth_random(&seed) % 101;

	if (perfmark_correlator_add_snapshot(correlator,
					     &(struct perfmark_snapshot){
						     truth(world, SCHED, at, cpu), raw,
						     truth(world, MONO, at, cpu),
						     truth(world, BOOT, at, cpu),
						     truth(world, REAL, at, cpu),
						     truth(world, TAI, at, cpu), cpu, 100 }))
		abort();
}

static struct perfmark_correlator *observe(const struct world *world)
{
	struct perfmark_correlator *correlator = perfmark_correlator_new();

	for (int64_t raw = START; raw <= END; raw += 100 * MS)
		snapshot(correlator, world, raw, raw / (100 * MS) % 2);
	return correlator;
}

static struct perfmark_instant convert(struct perfmark_correlator *correlator, int from, int to,
				       int64_t ns, int cpu)
{
	const struct perfmark_instant *instant;

	if (perfmark_correlator_convert(correlator, from, to, ns, cpu, &instant))
		abort();
	return *instant;
}

struct verdict {
	uint64_t misses;
	uint64_t ambiguous;
	/* Among the answers that were not. */
	uint64_t widest;
};

/* Every pair of clocks, at 250 instants from @first to @last. */
static struct verdict examine(struct perfmark_correlator *correlator, const struct world *world,
			      int64_t first, int64_t last, bool knows_cpu)
{
	struct verdict verdict = {};
	uint64_t seed = 2;

	for (int i = 0; i < 250 * 36; i++) {
		int from = SCHED + i % 6, to = SCHED + i / 6 % 6, cpu = synth_random(&seed) % 2;
		int64_t raw = first + synth_random(&seed) % (last - first);
		struct perfmark_instant answer = convert(correlator, from, to,
							 truth(world, from, raw, cpu),
							 knows_cpu ? cpu : PERFMARK_ANY_CPU);

		verdict.misses += (uint64_t)llabs(answer.ns - truth(world, to, raw, cpu)) >
				  answer.error_ns;
		if (answer.flags & PERFMARK_INSTANT_AMBIGUOUS)
			verdict.ambiguous++;
		else
			verdict.widest = pm_max(verdict.widest, answer.error_ns);
	}
	return verdict;
}

TEST(steady_clocks_convert_within_a_microsecond)
{
	struct world world = {};
	struct perfmark_correlator *correlator = observe(&world);
	struct verdict verdict = examine(correlator, &world, START, END, false);
	const struct perfmark_fit *fit;

	EXPECT_EQ(0, verdict.misses + verdict.ambiguous);
	EXPECT_LE(verdict.widest, 1000);
	ASSERT_EQ(0, perfmark_correlator_fit(correlator, SCHED, PERFMARK_ANY_CPU, &fit));
	EXPECT_EQ(0, fit->flags);
	EXPECT_EQ(101, fit->readings);
	EXPECT_EQ(-500, lround(fit->drift_ppm * 10));
	EXPECT_LE(llabs(fit->offset_ns + START / 20000), 50);
	EXPECT_LE(fit->residual_ns, 101);
	EXPECT_EQ(-ENODATA, perfmark_correlator_fit(correlator, SCHED, 0, &fit));
	perfmark_correlator_free(correlator);
}

TEST(the_bound_widens_outside_the_recording)
{
	struct world world = {};
	struct perfmark_correlator *correlator = observe(&world);

	for (int clock = MONO; clock <= TAI; clock++) {
		uint64_t last = convert(correlator, SCHED, clock, END - SECOND, 0).error_ns;

		for (int64_t beyond = SECOND; beyond < 100 * HOUR; beyond *= 10) {
			struct perfmark_instant answer = convert(correlator, SCHED, clock,
								 END + beyond, 0);

			EXPECT_EQ(PERFMARK_INSTANT_EXTRAPOLATED, answer.flags);
			EXPECT_GT(answer.error_ns, last);
			last = answer.error_ns;
		}
	}
	EXPECT_EQ(0, examine(correlator, &world, 0, HOUR, false).misses);
	perfmark_correlator_free(correlator);
}

TEST(a_slew_may_begin_and_end_anywhere_between_snapshots)
{
	static const double slews[] = { 0.083333, -0.083333, 500e-6, -3e-6 };
	uint64_t seed = 3;

	for (int i = 0; i < 24; i++) {
		struct world world = { .slew = slews[i % 4] };
		struct perfmark_correlator *correlator;
		struct verdict verdict;

		world.slew_from = START + SECOND + synth_random(&seed) % (100 * MS);
		world.slew_until = world.slew_from +
				   synth_random(&seed) % ((i < 12 ? 60 : 400) * MS);
		correlator = observe(&world);
		verdict = examine(correlator, &world, START + 900 * MS, START + 1600 * MS, false);
		EXPECT_EQ(0, verdict.misses + verdict.ambiguous);
		if (i == 0)
			EXPECT_LE(
				examine(correlator, &world, START + 2 * SECOND, END, false).widest,
				1000);
		perfmark_correlator_free(correlator);
	}
}

TEST(nothing_is_interpolated_across_a_step_forward)
{
	struct world world = { .step_at = START + 5030 * MS, .step = HOUR };
	struct perfmark_correlator *correlator = observe(&world);
	int64_t raw = START + 5020 * MS, real = truth(&world, REAL, raw, 0);
	struct perfmark_instant answer = convert(correlator, RAW, REAL, raw, 0);
	const struct perfmark_step *step;

	EXPECT_EQ(PERFMARK_INSTANT_AMBIGUOUS, answer.flags);
	EXPECT_LE(llabs(answer.ns - real), 100);
	EXPECT_LE(llabs(answer.other_ns - real - HOUR), 100);
	EXPECT_EQ(0, convert(correlator, REAL, RAW, real, 0).flags);
	EXPECT_EQ(PERFMARK_INSTANT_SKIPPED,
		  convert(correlator, REAL, RAW, real + HOUR / 2, 0).flags);
	EXPECT_EQ(0,
		  examine(correlator, &world, START + 4900 * MS, START + 5200 * MS, false).misses);
	EXPECT_EQ(0, examine(correlator, &world, START + 5101 * MS, END, false).ambiguous);
	ASSERT_EQ(0, perfmark_correlator_step(correlator, REAL, PERFMARK_ANY_CPU, 0, &step));
	EXPECT_EQ(HOUR, step->size_ns);
	EXPECT_EQ(START + 5000 * MS, step->after_ns);
	EXPECT_EQ(START + 5100 * MS, step->before_ns);
	EXPECT_EQ(0, step->is_suspend);
	EXPECT_EQ(-ENOENT, perfmark_correlator_step(correlator, REAL, PERFMARK_ANY_CPU, 1, &step));
	perfmark_correlator_free(correlator);
}

TEST(a_time_that_came_twice_has_both_answers)
{
	struct world world = { .step_at = START + 5030 * MS, .step = -2 * SECOND };
	struct perfmark_correlator *correlator = observe(&world);
	int64_t raw = START + 4 * SECOND, real = truth(&world, REAL, raw, 0);
	struct perfmark_instant answer = convert(correlator, REAL, MONO, real, 0);

	EXPECT_EQ(PERFMARK_INSTANT_AMBIGUOUS, answer.flags);
	EXPECT_EQ(real - EPOCH, answer.ns);
	EXPECT_EQ(real - EPOCH + 2 * SECOND, answer.other_ns);
	EXPECT_EQ(0, convert(correlator, REAL, MONO, real - 2 * SECOND, 0).flags);
	answer = convert(correlator, REAL, TAI, real, 0);
	EXPECT_EQ(real + 37 * SECOND, answer.ns);
	EXPECT_EQ(0, answer.error_ns + answer.flags);
	EXPECT_EQ(0, examine(correlator, &world, START, END, false).misses);
	perfmark_correlator_free(correlator);
}

TEST(a_suspend_splits_every_clock_that_it_moves)
{
	struct world world = { .step_at = START + 5030 * MS,
			       .suspend = HOUR,
			       .sched_gain = 3 * MS };
	struct perfmark_correlator *correlator = observe(&world);
	struct verdict verdict = examine(correlator, &world, START + 5101 * MS, END, false);
	const struct perfmark_step *step;

	EXPECT_EQ(0, verdict.misses + verdict.ambiguous);
	EXPECT_LE(verdict.widest, 1000);
	EXPECT_EQ(0,
		  examine(correlator, &world, START + 4900 * MS, START + 5200 * MS, false).misses);
	for (int clock = SCHED; clock <= TAI; clock++) {
		int err = perfmark_correlator_step(correlator, clock, PERFMARK_ANY_CPU, 0, &step);

		EXPECT_EQ(clock == RAW || clock == MONO, err != 0);
		EXPECT_TRUE(err || step->is_suspend);
	}
	perfmark_correlator_free(correlator);
}

TEST(cpus_that_disagree_each_get_a_fit)
{
	struct world world = { .cpu_offset = 2 * MS, .wobble = 30000 };
	struct perfmark_correlator *correlator = observe(&world);
	struct verdict verdict = examine(correlator, &world, START + SECOND, END - SECOND, true);
	const struct perfmark_fit *fit;

	EXPECT_EQ(0, verdict.misses);
	EXPECT_LE(verdict.widest, MS / 5);
	verdict = examine(correlator, &world, START, END, false);
	EXPECT_EQ(0, verdict.misses);
	EXPECT_GE(verdict.widest, 2 * MS);
	ASSERT_EQ(0, perfmark_correlator_fit(correlator, SCHED, 1, &fit));
	EXPECT_EQ(PERFMARK_FIT_UNSTABLE, fit->flags);
	EXPECT_EQ(50, fit->readings);
	perfmark_correlator_free(correlator);
}

TEST(thinning_keeps_to_the_budget_the_steps_and_the_bounds)
{
	struct world world = {
		.slew = 0.01, .slew_from = START + SECOND, .slew_until = START + 3 * SECOND,
		.step_at = START + 5030 * MS, .step = 1000,
	};
	struct perfmark_correlator *correlator = perfmark_correlator_new();
	const struct perfmark_step *step;
	struct verdict verdict;

	correlator->budget = 2048;
	/* One CPU's ring after the other's, as perf writes them. */
	for (int64_t round = START; round < END; round += 500 * MS)
		for (int cpu = 0; cpu < 2; cpu++)
			for (int64_t raw = round; raw < round + 500 * MS; raw += MS / 2)
				snapshot(correlator, &world, raw + cpu * MS / 4, cpu);
	EXPECT_LE(correlator->nr_kept, 2048);
	verdict = examine(correlator, &world, START, END - MS, false);
	EXPECT_EQ(0, verdict.misses);
	EXPECT_LE(examine(correlator, &world, START + 6 * SECOND, END - MS, false).widest, 10000);
	ASSERT_EQ(0, perfmark_correlator_step(correlator, REAL, PERFMARK_ANY_CPU, 0, &step));
	EXPECT_EQ(1000, step->size_ns);
	perfmark_correlator_free(correlator);
}

static uint64_t drifting_ticks(int64_t raw)
{
	return (1ULL << 63) + 12345 + raw + raw / 10000;
}

TEST(a_clock_with_100_ppm_drift_converts_within_10_ns)
{
	for (uint64_t hz = 0; hz <= SECOND; hz += SECOND) {
		struct perfmark_correlator *correlator = perfmark_correlator_new();
		const struct perfmark_fit *fit;

		for (int64_t raw = START; raw <= END; raw += 100 * MS + 1)
			ASSERT_EQ(0,
				  perfmark_correlator_add_reading(correlator, "gpu", hz,
								  drifting_ticks(raw), raw, raw));
		for (int64_t raw = START; raw < END - 100 * MS; raw += 999983) {
			int64_t ns = perfmark_correlator_to_ns(correlator, NAMED,
							       drifting_ticks(raw));
			struct perfmark_instant there = convert(correlator, RAW, NAMED, raw, 0);
			struct perfmark_instant back = convert(correlator, NAMED, RAW, ns, 0);

			ASSERT_LE(llabs(there.ns - ns), there.error_ns);
			ASSERT_LE(llabs(back.ns - raw), back.error_ns);
			ASSERT_LE(pm_max(there.error_ns, back.error_ns), 10);
		}
		ASSERT_EQ(0, perfmark_correlator_fit(correlator, NAMED, PERFMARK_ANY_CPU, &fit));
		EXPECT_EQ(1000100000, lround(fit->hz));
		perfmark_correlator_free(correlator);
	}
}

TEST(a_slow_clock_is_scaled_and_its_reset_is_a_step)
{
	for (uint64_t hz = 0; hz <= 32768; hz += 32768) {
		struct perfmark_correlator *correlator = perfmark_correlator_new();
		const struct perfmark_fit *fit;
		struct perfmark_instant answer;

		for (int64_t raw = START; raw <= END; raw += 100 * MS) {
			uint64_t ticks = (raw - (raw > END - 3 * SECOND ? START : 0)) * 32768 /
					 SECOND;

			perfmark_correlator_add_reading(correlator, "rtc", hz, ticks, raw - 500,
							raw + 500);
		}
		answer = convert(correlator, NAMED, RAW,
				 perfmark_correlator_to_ns(correlator, NAMED, 101 * 32768 + 8192),
				 0);
		EXPECT_LE(llabs(answer.ns - 101250 * MS), answer.error_ns);
		EXPECT_LE(answer.error_ns, MS / 4);
		ASSERT_EQ(0, perfmark_correlator_fit(correlator, NAMED, PERFMARK_ANY_CPU, &fit));
		EXPECT_EQ(1, fit->nr_steps);
		EXPECT_EQ(32768, lround(fit->hz));
		perfmark_correlator_free(correlator);
	}
}

TEST(what_cannot_be_known_is_refused)
{
	struct perfmark_correlator *correlator = perfmark_correlator_new();
	const struct perfmark_instant *instant;
	char name[16];

	EXPECT_EQ(-ENODATA, perfmark_correlator_convert(correlator, RAW, REAL, 1, 0, &instant));
	EXPECT_EQ(-EINVAL, perfmark_correlator_convert(correlator, RAW, NAMED, 1, 0, &instant));
	EXPECT_EQ(-EINVAL, perfmark_correlator_add_reading(correlator, "mono", 0, 1, 1, 1));
	EXPECT_EQ(-EINVAL, perfmark_correlator_add_reading(correlator, "a", 0, 1, 2, 1));
	EXPECT_EQ(0, perfmark_correlator_add_reading(correlator, "a", 0, 1, 1, 1));
	EXPECT_EQ(-EINVAL, perfmark_correlator_add_reading(correlator, "a", 5, 2, 2, 2));
	EXPECT_EQ(-ENODATA, perfmark_correlator_convert(correlator, NAMED, RAW, 1, 0, &instant));
	EXPECT_NE(NULL, strstr(perfmark_correlator_error(correlator), "two readings"));
	for (int i = 1; i <= PERFMARK_MAX_NAMED_CLOCKS; i++) {
		snprintf(name, sizeof(name), "%d", i);
		EXPECT_EQ(i < PERFMARK_MAX_NAMED_CLOCKS ? 0 : -ENOSPC,
			  perfmark_correlator_add_reading(correlator, name, 0, 1, 1, 1));
	}
	snapshot(correlator, &(struct world){}, START, 0);
	EXPECT_EQ(-ERANGE,
		  perfmark_correlator_convert(correlator, RAW, REAL, INT64_MAX, 0, &instant));
	perfmark_correlator_free(correlator);
}

TEST_HARNESS_MAIN
