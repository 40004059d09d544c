// SPDX-License-Identifier: MIT
/* Carries an instant and its bounds through the tree of clocks. */
#include "clock.h"

typedef struct pm_estimate curve_reader(const struct pm_curve *curve, int64_t ns);

int pm_clocks_resolve(struct perfmark_correlator *correlator, int clock)
{
	if (clock < 0 || clock >= correlator->nr_clocks)
		return pm_fail(&correlator->error, -EINVAL, "there is no clock number %d", clock);
	if (clock != PERFMARK_CLOCK_PERF)
		return clock;
	/* The entry of its own stays alone in the tree. */
	return correlator->perf_clock == PM_NO_CLOCK ? clock : correlator->perf_clock;
}

static struct pm_estimate carry(const struct pm_curve *curve, curve_reader *read,
				struct pm_estimate from)
{
	struct pm_estimate to = read(curve, from.ns);

	if (from.flags & PERFMARK_INSTANT_AMBIGUOUS)
		to.other_ns = read(curve, from.other_ns).ns;
	to.flags |= from.flags;
	if (from.bounds.low == from.bounds.high)
		return to;
	for (int side = 0; side < 2; side++) {
		struct pm_estimate end = read(curve, side ? from.bounds.high : from.bounds.low);

		/* It is close enough to a step to be on the other side. */
		if (end.flags & ~to.flags & PERFMARK_INSTANT_AMBIGUOUS) {
			bool is_further = fabs(pm_span(to.ns, end.ns)) >
					  fabs(pm_span(to.ns, end.other_ns));

			to.other_ns = is_further ? end.ns : end.other_ns;
			to.flags |= PERFMARK_INSTANT_AMBIGUOUS;
		}
		pm_interval_cover(&to.bounds, end.bounds);
	}
	return to;
}

static bool is_above(const struct perfmark_correlator *correlator, int ancestor, int clock)
{
	while (clock != PM_NO_CLOCK && clock != ancestor)
		clock = correlator->clocks[clock].parent;
	return clock == ancestor;
}

static struct pm_estimate descend(const struct perfmark_correlator *correlator, int from, int to,
				  int cpu, struct pm_estimate estimate)
{
	if (from == to)
		return estimate;
	return carry(pm_clocks_curve(correlator, to, cpu), pm_curve_at,
		     descend(correlator, from, correlator->clocks[to].parent, cpu, estimate));
}

static int no_way(struct perfmark_correlator *correlator, int from, int to)
{
	int lost = correlator->clocks[to].parent == PM_NO_CLOCK && to >= PERFMARK_CLOCK_NAMED ? to :
											       from;

	if (lost >= PERFMARK_CLOCK_NAMED && correlator->clocks[lost].parent == PM_NO_CLOCK)
		return pm_fail(&correlator->error, -ENODATA,
			       "the rate of '%s' is unknown: it needs two readings that differ",
			       correlator->clocks[lost].name);
	return pm_fail(&correlator->error, -ENODATA, "nothing relates the clocks '%s' and '%s'",
		       perfmark_correlator_name(correlator, from),
		       perfmark_correlator_name(correlator, to));
}

static struct pm_estimate exactly(int64_t ns)
{
	return (struct pm_estimate){ .ns = ns, .other_ns = ns, .bounds = { ns, ns } };
}

/* Two clocks that took every step together need not go through mono, where it is unclear. */
static bool step_together(const struct perfmark_correlator *correlator, int from, int to,
			  int64_t *difference)
{
	unsigned int a = from - PERFMARK_CLOCK_MONO, b = to - PERFMARK_CLOCK_MONO;

	if (a >= PM_NR_WALL_CLOCKS || b >= PM_NR_WALL_CLOCKS || correlator->wall_varies[a][b] ||
	    !correlator->has_snapshots)
		return false;
	*difference = (int64_t)((uint64_t)correlator->wall_ns[b] - correlator->wall_ns[a]);
	return true;
}

static int walk(struct perfmark_correlator *correlator, int from, int to, int cpu,
		struct pm_estimate *estimate)
{
	int64_t ns = estimate->ns, difference;
	int at = from;

	for (; !is_above(correlator, at, to); at = correlator->clocks[at].parent) {
		if (correlator->clocks[at].parent == PM_NO_CLOCK)
			return no_way(correlator, from, to);
		*estimate = carry(pm_clocks_curve(correlator, at, cpu), pm_curve_when, *estimate);
	}
	*estimate = descend(correlator, at, to, cpu, *estimate);
	if (estimate->flags & (PERFMARK_INSTANT_AMBIGUOUS | PERFMARK_INSTANT_SKIPPED) &&
	    step_together(correlator, from, to, &difference))
		*estimate = exactly(pm_offset(ns, difference));
	return 0;
}

/* What a time namespace adds. It adds nothing to perf's samples, whichever clock they use. */
static int64_t offset_of(struct pm_clock_view view)
{
	if (!view.offsets)
		return 0;
	if (view.clock == PERFMARK_CLOCK_RAW || view.clock == PERFMARK_CLOCK_MONO)
		return view.offsets->mono_ns;
	return view.clock == PERFMARK_CLOCK_BOOT ? view.offsets->boot_ns : 0;
}

int pm_clocks_convert(struct perfmark_correlator *correlator, struct pm_clock_view from,
		      struct pm_clock_view to, int64_t ns, int cpu,
		      struct perfmark_instant *instant)
{
	int source = pm_clocks_resolve(correlator, from.clock);
	int target = pm_clocks_resolve(correlator, to.clock);
	struct pm_estimate estimate;
	bool overflows;
	int err;

	if (source < 0 || target < 0)
		return -EINVAL;
	overflows = __builtin_sub_overflow(ns, offset_of(from), &ns);
	estimate = exactly(ns);
	err = pm_clocks_fit(correlator) ?: walk(correlator, source, target, cpu, &estimate);
	if (err)
		return err;
	pm_interval_cover(&estimate.bounds, exactly(estimate.ns).bounds);
	*instant = (struct perfmark_instant){
		.ns = pm_offset(estimate.ns, offset_of(to)),
		.error_ns = pm_max((uint64_t)estimate.ns - estimate.bounds.low,
				   (uint64_t)estimate.bounds.high - estimate.ns),
		.other_ns = pm_offset(estimate.other_ns, offset_of(to)),
		.flags = estimate.flags,
	};
	if (overflows || estimate.bounds.low == INT64_MIN || estimate.bounds.high == INT64_MAX ||
	    instant->ns == INT64_MIN || instant->ns == INT64_MAX)
		return pm_fail(&correlator->error, -ERANGE, "the answer is out of range");
	return 0;
}

int perfmark_correlator_convert(struct perfmark_correlator *correlator, int from, int to,
				int64_t ns, int cpu, const struct perfmark_instant **instant)
{
	const struct perfmark_timens *offsets = &pm_clocks_view(correlator)->offsets;

	*instant = &correlator->instant;
	return pm_clocks_convert(correlator, (struct pm_clock_view){ from, offsets },
				 (struct pm_clock_view){ to, offsets }, ns, cpu,
				 &correlator->instant);
}

int pm_clocks_time_of(struct perfmark_correlator *correlator, const struct perfmark_mark *mark,
		      struct pm_clock_view to, struct perfmark_instant *instant)
{
	struct pm_clock_view from = { .clock = PERFMARK_CLOCK_RAW };
	bool is_direct = mark->flags & PERFMARK_HAS_SCHED_NS;
	uint64_t ns = mark->raw_ns;

	if (to.clock == PERFMARK_CLOCK_PERF) {
		from.clock = to.clock;
		ns = mark->time_ns;
	} else if (to.clock == PERFMARK_CLOCK_SCHED && is_direct) {
		from.clock = to.clock;
		ns = mark->sched_ns;
	} else if (to.clock == correlator->perf_clock && is_direct &&
		   to.clock > PERFMARK_CLOCK_RAW) {
		from.clock = PERFMARK_CLOCK_PERF;
		ns = mark->time_ns;
	}
	return pm_clocks_convert(correlator, from, to, ns, mark->cpu, instant);
}

int pm_clocks_track_span(struct perfmark_correlator *correlator, const struct pm_item *item,
			 struct pm_clock_view to, struct perfmark_instant ends[2])
{
	const struct perfmark_mark *mark = item->mark;
	struct pm_clock_view from = {
		pm_clocks_find(correlator, mark->clock, mark->clock_size), &item->batch->timens
	};
	const uint64_t ticks[2] = { mark->begin, mark->end };
	int err = 0;

	if (from.clock < 0)
		return pm_fail(&correlator->error, -ENODATA,
			       "there is no reading of the clock '%.*s'", (int)mark->clock_size,
			       mark->clock);
	for (int i = 0; !err && i < 2; i++)
		err = pm_clocks_convert(correlator, from, to,
					perfmark_correlator_to_ns(correlator, from.clock, ticks[i]),
					PERFMARK_ANY_CPU, &ends[i]);
	return err;
}
