// SPDX-License-Identifier: MIT
/* Gives each clock its parent and its curve. All that is assumed about clocks is here. */
#include "clock.h"

#define PPM 1e-6
/* The most that adjtimex() lets NTP correct a frequency by. */
#define NTP_RANGE (500 * PPM)
/* More than a slew and the errors of its readings can explain. */
#define STEP_SHARE 0.25
/* sched_clock is read without a fence, so even a stable one may be this far off. */
#define STABLE_JITTER_NS 100

/* Its rate never differs. Unseen steps mend what drift has built up, so they grow with time. */
static const struct pm_clock_model offset_model = {
	.wander_outside = 50 * PPM,
	.is_offset = true,
	.is_smooth = true,
};

#define SLEWED \
	.is_slewed = true, .wander = 1 * PPM, .wander_outside = NTP_RANGE, .step_share = STEP_SHARE

static const struct pm_clock_model mono_model = {
	SLEWED,
	.tolerance = NTP_RANGE,
	.min_step = NSEC_PER_MSEC,
	.is_smooth = true,
};

/* boot, real or tai as the samples' clock, with no snapshot to tell its steps from slew. */
static const struct pm_clock_model wall_model = {
	SLEWED,
	.tolerance = NTP_RANGE,
	.min_step = 10 * NSEC_PER_USEC,
};

/* An unstable sched_clock stalls when a tick is late, and then catches up. That is no step. */
#define SCHED .tolerance = 1000 * PPM, .min_step = 20 * NSEC_PER_MSEC

static const struct pm_clock_model stable_model = {
	SCHED,
	.wander = 0.1 * PPM,
	.wander_outside = 2 * PPM,
	.step_share = STEP_SHARE,
};

/* An unstable one is set from mono at each tick. */
static const struct pm_clock_model one_cpu_model = { SCHED, SLEWED };
static const struct pm_clock_model all_cpus_model = { SCHED, SLEWED, .is_mixed = true };

/* A crystal. If something steers it, its readings show that. */
static const struct pm_clock_model named_model = {
	.tolerance = 1000 * PPM,
	.wander = 0.005 * PPM,
	.wander_outside = 2 * PPM,
	.step_share = STEP_SHARE,
	.min_step = 2 * NSEC_PER_MSEC,
};

static struct pm_curve new_curve(const struct perfmark_correlator *correlator,
				 const struct pm_clock_model *model)
{
	return (struct pm_curve){
		.model = model,
		.scale = 1,
		.scale_doubt = model->tolerance,
		.tick = 1,
		/* Those of an offset are in another clock, and all its steps show anyway. */
		.suspends = correlator->suspends,
		.nr_suspends = model->is_offset ? 0 : correlator->nr_suspends,
	};
}

static int hang(struct pm_clock *clock, int parent, struct pm_curve curve, struct pm_series *series)
{
	if (!series->count)
		return 0;
	pm_curve_clear(&clock->curve);
	clock->curve = curve;
	clock->parent = parent;
	return pm_curve_fit(&clock->curve, series);
}

static int fit_wall_clock(struct perfmark_correlator *correlator, int id)
{
	struct pm_series pair = { &correlator->clock_data, 1, 1, 1, 1 };
	struct pm_curve offset = new_curve(correlator, &offset_model);
	struct pm_curve wall = new_curve(correlator, &wall_model);
	struct pm_clock *clock = &correlator->clocks[id];
	int perf = correlator->perf_clock;

	if (correlator->has_snapshots)
		return hang(clock, PERFMARK_CLOCK_MONO, offset, &clock->series);
	if (id != PERFMARK_CLOCK_REAL || !correlator->has_clock_data || perf == id ||
	    perf < PERFMARK_CLOCK_RAW)
		return hang(clock, PERFMARK_CLOCK_RAW, wall, &clock->series);
	return hang(clock, perf, perf == PERFMARK_CLOCK_RAW ? wall : offset, &pair);
}

/* Only a suspend makes boot step. */
static int find_suspends(struct perfmark_correlator *correlator)
{
	const struct pm_clock *boot = &correlator->clocks[PERFMARK_CLOCK_BOOT];
	const struct pm_curve *mono = &correlator->clocks[PERFMARK_CLOCK_MONO].curve;

	if (boot->curve.nr_pieces < 2)
		return 0;
	correlator->suspends = calloc(boot->curve.nr_pieces, sizeof(*correlator->suspends));
	if (!correlator->suspends)
		return -ENOMEM;
	for (size_t i = 1; i < boot->curve.nr_pieces; i++) {
		const struct pm_knot *after = boot->curve.pieces[i].first;
		struct pm_interval when = { after[-1].at.x, after->at.x };

		if (boot->parent == PERFMARK_CLOCK_MONO)
			when = (struct pm_interval){ pm_curve_when(mono, when.low).ns,
						     pm_curve_when(mono, when.high).ns };
		correlator->suspends[correlator->nr_suspends++] = when;
	}
	return 0;
}

static int gather(struct pm_series *all, const struct pm_series *part)
{
	for (size_t i = 0; i < part->count; i++)
		if (pm_append(all->readings, all->count, all->capacity, part->readings[i]))
			return -ENOMEM;
	all->nr_added += part->nr_added;
	return 0;
}

/* It is stable if the readings of all CPUs lie on one smooth curve. */
static int fit_sched_clock(struct perfmark_correlator *correlator)
{
	struct pm_clock *clock = &correlator->clocks[PERFMARK_CLOCK_SCHED];
	struct pm_clock *cpus = &correlator->clocks[PM_MAX_CLOCKS];
	struct pm_curve each = new_curve(correlator, &one_cpu_model);
	struct pm_series all PM_FREE = {};
	int err = gather(&all, &clock->series);

	for (int i = 0; !err && i < correlator->nr_cpus; i++)
		err = gather(&all, &cpus[i].series);
	err = err ?: hang(clock, PERFMARK_CLOCK_RAW, new_curve(correlator, &stable_model), &all);
	/* A step may be a true one, or the way from one CPU's clock to another's. */
	correlator->is_unstable = clock->curve.jitter > STABLE_JITTER_NS ||
				  clock->curve.nr_pieces > 1 + correlator->nr_suspends;
	if (err || !correlator->is_unstable)
		return err;
	err = hang(clock, PERFMARK_CLOCK_RAW, new_curve(correlator, &all_cpus_model), &all);
	each.whole = &clock->curve;
	for (int i = 0; !err && i < correlator->nr_cpus; i++)
		err = hang(&cpus[i], PERFMARK_CLOCK_RAW, each, &cpus[i].series);
	return err;
}

static int fit_named_clock(struct perfmark_correlator *correlator, struct pm_clock *clock)
{
	struct pm_curve curve = new_curve(correlator, &named_model);
	double scale = 1, doubt = 0;
	bool is_measured;

	pm_series_sort(&clock->series);
	is_measured = pm_series_scale(&clock->series, &scale, &doubt);
	if (!is_measured && !clock->hz)
		return 0;
	if (!clock->hz || fabs(scale - 1) > curve.scale_doubt + doubt * scale) {
		curve.scale = scale;
		curve.scale_doubt += doubt;
	}
	curve.tick = clock->hz ? fmax((double)NSEC_PER_SEC / clock->hz, 1) : 1;
	return hang(clock, PERFMARK_CLOCK_RAW, curve, &clock->series);
}

int pm_clocks_fit(struct perfmark_correlator *correlator)
{
	struct pm_clock *mono = &correlator->clocks[PERFMARK_CLOCK_MONO];
	int err;

	if (correlator->is_fitted)
		return 0;
	pm_clocks_unfit(correlator);
	err = hang(mono, PERFMARK_CLOCK_RAW, new_curve(correlator, &mono_model), &mono->series) ?:
	      fit_wall_clock(correlator, PERFMARK_CLOCK_BOOT) ?:
	      find_suspends(correlator) ?:
	      fit_wall_clock(correlator, PERFMARK_CLOCK_REAL) ?:
	      fit_wall_clock(correlator, PERFMARK_CLOCK_TAI) ?:
	      fit_sched_clock(correlator);
	for (int i = PERFMARK_CLOCK_NAMED; !err && i < correlator->nr_clocks; i++)
		err = fit_named_clock(correlator, &correlator->clocks[i]);
	correlator->is_fitted = !err;
	return err ? pm_fail_plainly(&correlator->error, err) : 0;
}

void pm_clocks_unfit(struct perfmark_correlator *correlator)
{
	pm_for_each_clock(clock, correlator) {
		clock->parent = PM_NO_CLOCK;
		pm_curve_clear(&clock->curve);
	}
	free(correlator->suspends);
	correlator->suspends = NULL;
	correlator->nr_suspends = 0;
}

const struct pm_curve *pm_clocks_curve(const struct perfmark_correlator *correlator, int clock,
				       int cpu)
{
	if (clock == PERFMARK_CLOCK_SCHED && cpu >= 0 && cpu < correlator->nr_cpus &&
	    correlator->clocks[PM_MAX_CLOCKS + cpu].curve.nr_knots)
		clock = PM_MAX_CLOCKS + cpu;
	return &correlator->clocks[clock].curve;
}
