// SPDX-License-Identifier: MIT
/* The correlator's clocks, and their store of readings. */
#include "clock.h"

#define DEFAULT_BUDGET (1 << 17)

const char *const pm_clock_names[PERFMARK_CLOCK_NAMED] = {
	[PERFMARK_CLOCK_PERF] = "perf",
	[PERFMARK_CLOCK_SCHED] = "sched",
	[PERFMARK_CLOCK_RAW] = "raw",
	[PERFMARK_CLOCK_MONO] = "mono",
	[PERFMARK_CLOCK_BOOT] = "boot",
	[PERFMARK_CLOCK_REAL] = "real",
	[PERFMARK_CLOCK_TAI] = "tai",
};

struct perfmark_correlator *perfmark_correlator_new(void)
{
	struct perfmark_correlator *correlator = calloc(1, sizeof(*correlator));

	if (!correlator)
		return NULL;
	correlator->budget = DEFAULT_BUDGET;
	correlator->perf_clock = PERFMARK_CLOCK_SCHED;
	correlator->nr_clocks = PERFMARK_CLOCK_NAMED;
	return correlator;
}

void perfmark_correlator_free(struct perfmark_correlator *correlator)
{
	if (!correlator)
		return;
	pm_clocks_unfit(correlator);
	pm_for_each_clock(clock, correlator) {
		free(clock->name);
		free(clock->series.readings);
	}
	pm_table_clear(&correlator->namespaces, free);
	free(correlator);
}

const char *perfmark_correlator_error(const struct perfmark_correlator *correlator)
{
	return correlator && correlator->error.text[0] ? correlator->error.text : strerror(ENOMEM);
}

const char *perfmark_correlator_name(const struct perfmark_correlator *correlator, int clock)
{
	if (clock < 0 || clock >= correlator->nr_clocks)
		return NULL;
	return clock < PERFMARK_CLOCK_NAMED ? pm_clock_names[clock] :
					      correlator->clocks[clock].name;
}

int pm_clocks_find(const struct perfmark_correlator *correlator, const char *name, size_t size)
{
	for (int clock = 0; clock < correlator->nr_clocks; clock++) {
		const char *known = perfmark_correlator_name(correlator, clock);

		if (strlen(known) == size && !memcmp(known, name, size))
			return clock;
	}
	return -ENOENT;
}

int perfmark_correlator_find(const struct perfmark_correlator *correlator, const char *name)
{
	return pm_clocks_find(correlator, name, strlen(name));
}

/* @value * @times / @over, to the nearest and modulo 2^64. */
static uint64_t rescale(uint64_t value, uint64_t times, uint64_t over)
{
	uint64_t whole = value / over;

	return whole * times + (uint64_t)((long double)(value % over) / over * times + 0.5L);
}

static uint64_t hz_of(const struct perfmark_correlator *correlator, int clock)
{
	return clock >= 0 && clock < correlator->nr_clocks ? correlator->clocks[clock].hz : 0;
}

int64_t perfmark_correlator_to_ns(const struct perfmark_correlator *correlator, int clock,
				  uint64_t ticks)
{
	uint64_t hz = hz_of(correlator, clock);

	return (int64_t)(hz ? rescale(ticks, NSEC_PER_SEC, hz) : ticks);
}

uint64_t perfmark_correlator_to_ticks(const struct perfmark_correlator *correlator, int clock,
				      int64_t ns)
{
	uint64_t hz = hz_of(correlator, clock);

	if (!hz)
		return ns;
	return ns < 0 ? -rescale(-(uint64_t)ns, hz, NSEC_PER_SEC) : rescale(ns, hz, NSEC_PER_SEC);
}

struct pm_clock *pm_clocks_cpu(struct perfmark_correlator *correlator, int cpu)
{
	if (cpu < 0 || cpu >= PM_MAX_CPUS)
		return &correlator->clocks[PERFMARK_CLOCK_SCHED];
	correlator->nr_cpus = pm_max(correlator->nr_cpus, cpu + 1);
	return &correlator->clocks[PM_MAX_CLOCKS + cpu];
}

/* Thins the longer series, which hold at least half of all readings. */
static void make_room(struct perfmark_correlator *correlator)
{
	size_t nr_series = 1, threshold;

	pm_for_each_clock(clock, correlator)
		nr_series += !!clock->series.count;
	threshold = correlator->nr_kept / nr_series / 2;
	pm_for_each_clock(clock, correlator) {
		struct pm_series *series = &clock->series;
		double scale = 1, doubt;

		if (series->count <= threshold)
			continue;
		pm_series_sort(series);
		if (clock->name)
			pm_series_scale(series, &scale, &doubt);
		correlator->nr_kept -= series->count;
		pm_series_thin(series, scale);
		correlator->nr_kept += series->count;
	}
	/* A small budget must still leave each series room to grow. */
	correlator->budget = pm_max(correlator->budget, 8 * nr_series);
}

static int keep(struct perfmark_correlator *correlator, struct pm_clock *clock,
		struct pm_reading reading)
{
	correlator->is_fitted = false;
	if (pm_series_add(&clock->series, reading))
		return pm_fail_plainly(&correlator->error, -ENOMEM);
	if (++correlator->nr_kept > correlator->budget)
		make_room(correlator);
	return 0;
}

int pm_clocks_add(struct perfmark_correlator *correlator, int clock, int cpu,
		  struct pm_reading reading)
{
	if (clock == PERFMARK_CLOCK_SCHED)
		return keep(correlator, pm_clocks_cpu(correlator, cpu), reading);
	if (clock > PERFMARK_CLOCK_MONO && clock <= PERFMARK_CLOCK_TAI && correlator->has_snapshots)
		return 0;
	return keep(correlator, &correlator->clocks[clock], reading);
}

/* Snapshots relate boot, real and tai to mono exactly, so their readings against raw can go. */
static void begin_snapshots(struct perfmark_correlator *correlator, const uint64_t *wall)
{
	correlator->has_snapshots = true;
	memcpy(correlator->wall_ns, wall, sizeof(correlator->wall_ns));
	for (int clock = PERFMARK_CLOCK_BOOT; clock < PERFMARK_CLOCK_NAMED; clock++) {
		correlator->nr_kept -= correlator->clocks[clock].series.count;
		free(correlator->clocks[clock].series.readings);
		correlator->clocks[clock].series = (struct pm_series){};
	}
}

int perfmark_correlator_add_snapshot(struct perfmark_correlator *correlator,
				     const struct perfmark_snapshot *snapshot)
{
	const uint64_t wall[PM_NR_WALL_CLOCKS] = {
		snapshot->mono_ns, snapshot->boot_ns, snapshot->real_ns, snapshot->tai_ns
	};
	struct pm_reading reading = { .x = snapshot->raw_ns,
				      .error = snapshot->width_ns / 2.0 + 1 };
	const int64_t *first = correlator->wall_ns;
	int err;

	if (!correlator->has_snapshots)
		begin_snapshots(correlator, wall);
	for (int a = 0; a < PM_NR_WALL_CLOCKS; a++)
		for (int b = 0; b < PM_NR_WALL_CLOCKS; b++)
			correlator->wall_varies[a][b] |= wall[a] - first[a] != wall[b] - first[b];
	reading.y = snapshot->sched_ns;
	/* Only the module can read that clock. */
	err = reading.y ? pm_clocks_add(correlator, PERFMARK_CLOCK_SCHED, snapshot->cpu, reading) : 0;
	reading.y = snapshot->mono_ns;
	err = err ?: pm_clocks_add(correlator, PERFMARK_CLOCK_MONO, PERFMARK_ANY_CPU, reading);
	for (int i = 1; !err && i < PM_NR_WALL_CLOCKS; i++)
		err = keep(correlator, &correlator->clocks[PERFMARK_CLOCK_MONO + i],
			   (struct pm_reading){ .x = snapshot->mono_ns, .y = wall[i] });
	return err;
}

static int define_clock(struct perfmark_correlator *correlator, const char *name, size_t size,
			uint64_t hz)
{
	struct pm_clock *clock = &correlator->clocks[correlator->nr_clocks];

	if (correlator->nr_clocks == PM_MAX_CLOCKS)
		return pm_fail(&correlator->error, -ENOSPC, "there are more than %d named clocks",
			       PERFMARK_MAX_NAMED_CLOCKS);
	clock->name = strndup(name, size);
	if (!clock->name)
		return pm_fail_plainly(&correlator->error, -ENOMEM);
	clock->hz = hz;
	return correlator->nr_clocks++;
}

int pm_clocks_add_named(struct perfmark_correlator *correlator, const char *name, size_t size,
			uint64_t hz, uint64_t ticks, struct pm_interval raw)
{
	int clock = pm_clocks_find(correlator, name, size);

	if (!size || memchr(name, '\0', size) || (clock >= 0 && clock < PERFMARK_CLOCK_NAMED))
		return pm_fail(&correlator->error, -EINVAL,
			       "a program's clock cannot be called '%.*s'", (int)size, name);
	if (raw.high < raw.low)
		return pm_fail(&correlator->error, -EINVAL,
			       "a reading of '%.*s' ends before it begins", (int)size, name);
	if (clock < 0)
		clock = define_clock(correlator, name, size, hz);
	if (clock < 0)
		return clock;
	if (hz != correlator->clocks[clock].hz)
		return pm_fail(&correlator->error, -EINVAL, "'%.*s' is declared with two rates",
			       (int)size, name);
	return pm_clocks_add(correlator, clock, PERFMARK_ANY_CPU,
			     pm_reading_within(raw, perfmark_correlator_to_ns(correlator, clock,
									      ticks)));
}

int perfmark_correlator_add_reading(struct perfmark_correlator *correlator, const char *name,
				    uint64_t hz, uint64_t ticks, uint64_t before_ns,
				    uint64_t after_ns)
{
	return pm_clocks_add_named(correlator, name, strlen(name), hz, ticks,
				   (struct pm_interval){ before_ns, after_ns });
}

void perfmark_correlator_view_as(struct perfmark_correlator *correlator, pid_t pid)
{
	const struct perfmark_timens *offsets = pm_table_get(&correlator->namespaces, pid);

	correlator->chosen = (struct pm_common_view){ .is_set = true };
	if (pid && offsets)
		correlator->chosen.offsets = *offsets;
}

const struct pm_common_view *pm_clocks_view(const struct perfmark_correlator *correlator)
{
	if (correlator->chosen.is_set)
		return &correlator->chosen;
	return correlator->of_marks.is_set ? &correlator->of_marks : &correlator->of_snapshots;
}
