// SPDX-License-Identifier: MIT
/* Reads a curve in both directions. */
#include <perfmark/correlator.h>

#include "curve.h"

/* A value that a clock showed during the recording is not also sought further out than this. */
#define NEARBY_NS NSEC_PER_SEC
/* Turns an error of y into one of x: the clock may be slewed, and the error grow on the way. */
#define SLOWEST (1 - 2 * PM_MAX_SLEW)

static struct pm_estimate estimate(int64_t origin, double distance, double error)
{
	int64_t ns = pm_shift(origin, distance);

	/* What rounding loses; a whole number of moderate size loses nothing. */
	if (error || distance != rint(distance) || fabs(distance) > 0x1p52)
		error = ceil(error + 0.5 + fabs(distance) * 0x1p-50);
	return (struct pm_estimate){ ns, ns, { pm_shift(ns, -error), pm_shift(ns, error) }, 0 };
}

/* A clock that never goes back stays between the readings on either side. */
static void confine(struct pm_estimate *answer, int64_t low, int64_t high)
{
	if (answer->bounds.low < low && low <= answer->ns)
		answer->bounds.low = low;
	if (answer->bounds.high > high && high >= answer->ns)
		answer->bounds.high = high;
}

/* The error of the chord from @knot to the next, at @x. */
static double error_between(const struct pm_curve *curve, const struct pm_knot *knot, int64_t x)
{
	double since = pm_span(knot->at.x, x), until = pm_span(x, knot[1].at.x);
	double bend = fmax(knot->change_before * since, knot->change_after * until);
	double nearest = curve->scale * fmin(since, until);

	if (curve->model->is_smooth)
		bend = fmin(bend, 2 * PM_MAX_SLEW * nearest);
	return pm_reading_band(&knot->at, &knot[1].at, x) + fmaxf(knot->jitter, knot[1].jitter) +
	       bend + curve->model->wander * nearest;
}

static struct pm_estimate y_between(const struct pm_curve *curve, const struct pm_knot *knot,
				    int64_t x)
{
	const struct pm_reading *a = &knot->at, *b = &knot[1].at;
	double rate = pm_span(a->y, b->y) / pm_span(a->x, b->x);
	struct pm_estimate y = estimate(a->y, rate * pm_span(a->x, x),
					error_between(curve, knot, x));

	if (curve->is_monotonic)
		confine(&y, pm_shift(a->y, -ceilf(a->error)), pm_shift(b->y, ceilf(b->error)));
	return y;
}

static struct pm_estimate y_beyond(const struct pm_knot *knot, const struct pm_edge *edge,
				   int64_t x)
{
	double distance = pm_span(knot->at.x, x);

	return estimate(knot->at.y, edge->rate * distance,
			knot->at.error + knot->jitter + edge->doubt * fabs(distance));
}

/* Makes one answer of two. They are only ambiguous if they exclude each other. */
static struct pm_estimate either(struct pm_estimate best, struct pm_estimate other)
{
	if (best.bounds.high < other.bounds.low || other.bounds.high < best.bounds.low) {
		best.flags |= PERFMARK_INSTANT_AMBIGUOUS;
		best.other_ns = other.ns;
	}
	pm_interval_cover(&best.bounds, other.bounds);
	return best;
}

/* Between the readings around a step, nothing says on which side of it @x is. */
static struct pm_estimate y_at_step(const struct pm_piece *before, int64_t x)
{
	const struct pm_piece *after = before + 1;
	struct pm_estimate old = y_beyond(before->last, &before->tail, x);
	struct pm_estimate new = y_beyond(after->first, &after->head, x);

	if (x == before->last->at.x)
		return old;
	return pm_share(before->last->at.x, after->first->at.x, x) <= 0.5 ? either(old, new) :
									   either(new, old);
}

struct pm_estimate pm_curve_at(const struct pm_curve *curve, int64_t x)
{
	const struct pm_knot *first = curve->knots, *end = first + curve->nr_knots;
	const struct pm_knot *next = pm_first_above(first, end, at.x, x);
	const struct pm_knot *knot = next == first ? next : next - 1;
	const struct pm_piece *piece = &curve->pieces[knot->piece];
	struct pm_estimate y;

	if (next != first && next != end)
		return knot->piece == next->piece ? y_between(curve, knot, x) : y_at_step(piece, x);
	y = y_beyond(knot, next == end ? &piece->tail : &piece->head, x);
	if (x != knot->at.x)
		y.flags |= PERFMARK_INSTANT_EXTRAPOLATED;
	return y;
}

/* @y is between the knots' own, which differ. */
static struct pm_estimate x_between(const struct pm_curve *curve, const struct pm_knot *knot,
				    int64_t y)
{
	const struct pm_reading *a = &knot->at, *b = &knot[1].at;
	double pace = pm_span(a->x, b->x) / pm_span(a->y, b->y);
	double distance = fmin(pace * pm_span(a->y, y), pm_span(a->x, b->x));
	double error = error_between(curve, knot, pm_shift(a->x, distance));
	struct pm_estimate x;

	if (!curve->is_monotonic)
		return estimate(a->x, distance, error / curve->scale / SLOWEST);
	x = estimate(a->x, distance, error * fmax(pace, 1 / curve->scale) / SLOWEST);
	confine(&x, pm_shift(a->x, -ceil(a->error / curve->scale)),
		pm_shift(b->x, ceil(b->error / curve->scale)));
	return x;
}

static struct pm_estimate x_beyond(const struct pm_knot *knot, const struct pm_edge *edge,
				   int64_t y)
{
	double distance = pm_span(knot->at.y, y) / edge->rate;
	double error = knot->at.error + knot->jitter + edge->doubt * fabs(distance);

	return estimate(knot->at.x, distance,
			error / fmax(edge->rate - edge->doubt, edge->rate / 16));
}

/* Where the curve passes @y on its way to knot @next. */
static struct pm_estimate x_before(const struct pm_curve *curve, const struct pm_piece *piece,
				   const struct pm_knot *next, int64_t y)
{
	if (next == piece->first)
		return x_beyond(piece->first, &piece->head, y);
	if (next > piece->last)
		return x_beyond(piece->last, &piece->tail, y);
	return x_between(curve, next - 1, y);
}

/* A clock that stalls or wobbles shows @y from when it first reaches it until it last leaves. */
static struct pm_estimate x_in_piece(const struct pm_curve *curve, const struct pm_piece *piece,
				     int64_t y)
{
	const struct pm_knot *first = piece->first, *end = piece->last + 1;
	const struct pm_knot *reaches = y == INT64_MIN ? first :
					pm_first_above(first, end, high, y - 1);
	const struct pm_knot *leaves = pm_first_above(first, end, low, y);
	struct pm_estimate x = x_before(curve, piece, reaches, y), latest;

	if (leaves == reaches)
		return x;
	latest = x_before(curve, piece, leaves, y);
	pm_interval_cover(&x.bounds, latest.bounds);
	x.ns = pm_shift(x.ns, pm_span(x.ns, latest.ns) / 2);
	x.other_ns = x.ns;
	return x;
}

/* The earliest and the latest of the answers so far. */
struct candidates {
	struct pm_estimate first;
	struct pm_estimate last;
	bool exist;
};

static void add_candidate(struct candidates *candidates, struct pm_estimate x)
{
	if (!candidates->exist)
		candidates->first = x;
	candidates->last = x;
	candidates->exist = true;
}

/* The step after @piece, if it jumped over @y. */
static void add_skipped(struct candidates *skipped, const struct pm_piece *piece, int64_t y)
{
	const struct pm_reading *a = &piece->last->at, *b = &piece[1].first->at;
	struct pm_estimate x;

	if (y <= a->y || y >= b->y)
		return;
	x = estimate(a->x, pm_span(a->x, b->x) / 2, pm_span(a->x, b->x) / 2);
	x.flags = PERFMARK_INSTANT_SKIPPED;
	add_candidate(skipped, x);
}

struct pm_estimate pm_curve_when(const struct pm_curve *curve, int64_t y)
{
	const struct pm_piece *last = curve->pieces + curve->nr_pieces - 1;
	struct candidates near = {}, skipped = {}, far = {}, *best;

	for (const struct pm_piece *piece = curve->pieces; piece <= last; piece++) {
		struct pm_estimate x = x_in_piece(curve, piece, y);
		double outside = fmax(pm_span(x.ns, curve->knots->at.x),
				      pm_span(last->last->at.x, x.ns));

		if (piece < last)
			add_skipped(&skipped, piece, y);
		/* A piece may have lasted until the next one's first reading, but no longer. */
		if ((piece > curve->pieces && x.bounds.high < piece[-1].last->at.x) ||
		    (piece < last && x.bounds.low > piece[1].first->at.x))
			continue;
		if (outside > 0)
			x.flags |= PERFMARK_INSTANT_EXTRAPOLATED;
		add_candidate(outside > NEARBY_NS ? &far : &near, x);
	}
	best = near.exist ? &near : skipped.exist ? &skipped : &far;
	if (!best->exist)
		return estimate(curve->knots->at.x, 0, INFINITY);
	return best->first.flags & PERFMARK_INSTANT_EXTRAPOLATED ? either(best->last, best->first) :
								   either(best->first, best->last);
}
