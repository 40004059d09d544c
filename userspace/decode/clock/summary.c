// SPDX-License-Identifier: MIT
/* A clock's curve in a few figures, against the root of its tree. */
#include "clock.h"

static int root_of(const struct perfmark_correlator *correlator, int clock)
{
	while (correlator->clocks[clock].parent != PM_NO_CLOCK)
		clock = correlator->clocks[clock].parent;
	return clock;
}

/* The clock's number once it is known to have a curve of its own for @cpu. */
static int prepare(struct perfmark_correlator *correlator, int clock, int cpu)
{
	int err = pm_clocks_fit(correlator);

	clock = err ?: pm_clocks_resolve(correlator, clock);
	if (clock < 0)
		return clock;
	if (correlator->clocks[clock].parent == PM_NO_CLOCK ||
	    (cpu != PERFMARK_ANY_CPU && !pm_clocks_curve(correlator, clock, cpu)->whole))
		return pm_fail(&correlator->error, -ENODATA,
			       "there is no such fit of the clock '%s'",
			       perfmark_correlator_name(correlator, clock));
	return clock;
}

/* @ns of @clock, from a curve, as the caller sees the root. */
static int64_t in_root(struct perfmark_correlator *correlator, int clock, int64_t ns)
{
	struct pm_clock_view root = { root_of(correlator, clock),
				      &pm_clocks_view(correlator)->offsets };
	struct perfmark_instant instant = {};

	pm_clocks_convert(correlator, (struct pm_clock_view){ clock, NULL }, root, ns,
			  PERFMARK_ANY_CPU, &instant);
	return instant.ns;
}

static double mean_rate(const struct pm_curve *curve)
{
	double dx = 0, dy = 0;

	for (size_t i = 0; i < curve->nr_pieces; i++) {
		dx += pm_span(curve->pieces[i].first->at.x, curve->pieces[i].last->at.x);
		dy += pm_span(curve->pieces[i].first->at.y, curve->pieces[i].last->at.y);
	}
	return dx ? dy / dx : curve->scale;
}

static double residual(const struct pm_curve *curve)
{
	double worst = 0;

	for (const struct pm_knot *knot = curve->knots; knot < curve->knots + curve->nr_knots;
	     knot++) {
		const struct pm_piece *piece = &curve->pieces[knot->piece];

		worst = fmax(worst,
			     pm_reading_bulge(&piece->first->at, &knot->at, &piece->last->at));
	}
	return worst;
}

int perfmark_correlator_fit(struct perfmark_correlator *correlator, int clock, int cpu,
			    const struct perfmark_fit **result)
{
	struct perfmark_fit *fit = &correlator->fit;
	struct perfmark_instant first = {};
	const struct pm_curve *curve;
	const struct pm_clock *own;
	double rate = 1, worst = 0;

	clock = prepare(correlator, clock, cpu);
	if (clock < 0)
		return clock;
	own = &correlator->clocks[clock];
	curve = pm_clocks_curve(correlator, clock, cpu);
	*fit = (struct perfmark_fit){
		.reference = root_of(correlator, clock),
		.readings = curve->nr_readings,
		.first_ns = in_root(correlator, own->parent, curve->knots->at.x),
		.last_ns = in_root(correlator, own->parent, curve->knots[curve->nr_knots - 1].at.x),
		.nr_steps = curve->nr_pieces - 1,
	};
	pm_clocks_convert(correlator, (struct pm_clock_view){ clock, NULL },
			  (struct pm_clock_view){ clock, &pm_clocks_view(correlator)->offsets },
			  curve->knots->at.y, cpu, &first);
	fit->offset_ns = (int64_t)((uint64_t)first.ns - fit->first_ns);
	for (int at = clock; at != fit->reference; at = correlator->clocks[at].parent) {
		rate *= mean_rate(pm_clocks_curve(correlator, at, cpu));
		worst += residual(pm_clocks_curve(correlator, at, cpu));
	}
	fit->drift_ppm = (rate - 1) * 1e6;
	fit->residual_ns = pm_shift(0, worst);
	if (clock == PERFMARK_CLOCK_SCHED && correlator->is_unstable)
		fit->flags |= PERFMARK_FIT_UNSTABLE;
	if (clock >= PERFMARK_CLOCK_NAMED) {
		fit->hz = rate * (own->hz ?: NSEC_PER_SEC);
		fit->flags |= own->hz ? 0 : PERFMARK_FIT_UNSCALED;
	}
	*result = fit;
	return 0;
}

/* Whether boot stepped between these two readings of @parent. */
static bool was_suspended(const struct perfmark_correlator *correlator, int parent, int64_t after,
			  int64_t before)
{
	const struct pm_curve *mono = &correlator->clocks[PERFMARK_CLOCK_MONO].curve;

	if (!correlator->nr_suspends)
		return false;
	if (parent == PERFMARK_CLOCK_MONO && mono->nr_knots) {
		after = pm_curve_when(mono, after).ns;
		before = pm_curve_when(mono, before).ns;
	}
	return pm_intervals_touch(correlator->suspends, correlator->nr_suspends, after, before);
}

int perfmark_correlator_step(struct perfmark_correlator *correlator, int clock, int cpu,
			     uint64_t index, const struct perfmark_step **step)
{
	const struct pm_reading *a, *b;
	const struct pm_curve *curve;
	int parent;

	clock = prepare(correlator, clock, cpu);
	if (clock < 0)
		return clock;
	curve = pm_clocks_curve(correlator, clock, cpu);
	if (index >= curve->nr_pieces - 1)
		return pm_fail(&correlator->error, -ENOENT, "the clock has no more steps");
	parent = correlator->clocks[clock].parent;
	a = &curve->pieces[index].last->at;
	b = &curve->pieces[index + 1].first->at;
	correlator->step = (struct perfmark_step){
		.after_ns = in_root(correlator, parent, a->x),
		.before_ns = in_root(correlator, parent, b->x),
		.size_ns = pm_shift((int64_t)((uint64_t)b->y - a->y),
				    -curve->pieces[index].tail.rate * pm_span(a->x, b->x)),
		.is_suspend = was_suspended(correlator, parent, a->x, b->x),
	};
	*step = &correlator->step;
	return 0;
}
