// SPDX-License-Identifier: MIT
/* From readings to a curve: where it breaks, and how far it can be trusted between them. */
#include "curve.h"

/* Across a suspend, far less than the model's step counts as one. */
#define SUSPEND_STEP_SHARE 1e-4
#define SUSPEND_MIN_STEP 100

/* A reading this many times wider than two nearby ones was interrupted. */
#define WIDE_FACTOR 4
#define WIDE_REACH_NS (250 * NSEC_PER_MSEC)

/* Jitter is taken over blocks of at least so many knots and so much time. */
#define JITTER_BLOCK 64
#define JITTER_BLOCK_NS NSEC_PER_SEC
/* A shift between two readings shows as half its size in each. */
#define JITTER_MARGIN 2

/* Too few to show how one CPU's clock wobbles. */
#define FEW_KNOTS 16

#define SCALE_SAMPLES 63

/* A rate as two knots show it. */
struct slope {
	double rate;
	double doubt;
	double length;
};

static struct slope slope_of(const struct pm_knot *a, const struct pm_knot *b)
{
	double dx = pm_span(a->at.x, b->at.x);

	if (!dx)
		return (struct slope){ .doubt = INFINITY };
	return (struct slope){
		.rate = pm_span(a->at.y, b->at.y) / dx,
		.doubt = (a->at.error + a->jitter + b->at.error + b->jitter) / fabs(dx),
		.length = fabs(dx),
	};
}

static int compare_slopes(const void *first, const void *second)
{
	const struct slope *a = first, *b = second;

	return PM_COMPARE(a->rate, b->rate);
}

/* The median of stretches spread over the series, so that steps do not count. */
bool pm_series_scale(const struct pm_series *series, double *scale, double *doubt)
{
	size_t stride = series->count / SCALE_SAMPLES + 1, count = 0;
	struct slope slopes[SCALE_SAMPLES];

	for (size_t i = 0; i + 1 < series->count && count < SCALE_SAMPLES;) {
		struct pm_knot from = { .at = series->readings[i] }, to;

		do {
			i = pm_min(i + stride, series->count - 1);
			to = (struct pm_knot){ .at = series->readings[i] };
			slopes[count] = slope_of(&from, &to);
			/* Errors are still in x's units, and a tick of y is one more. */
			slopes[count].doubt += 1 / fmax(fabs(pm_span(from.at.y, to.at.y)), 1);
		} while (slopes[count].doubt > 0.01 && i + 1 < series->count);
		if (slopes[count].rate > 0 && (slopes[count].doubt <= 0.01 || !count))
			count++;
	}
	if (!count)
		return false;
	qsort(slopes, count, sizeof(*slopes), compare_slopes);
	*scale = slopes[(count - 1) / 2].rate;
	*doubt = slopes[(count - 1) / 2].doubt;
	return true;
}

bool pm_intervals_touch(const struct pm_interval *intervals, size_t count, int64_t low,
			int64_t high)
{
	const struct pm_interval *first;

	if (!count)
		return false;
	first = pm_first_above(intervals, intervals + count, high, low);
	return first < intervals + count && first->low < high;
}

static bool is_step(const struct pm_curve *curve, const struct pm_reading *a,
		    const struct pm_reading *b)
{
	double dx = pm_span(a->x, b->x);
	double gain = fabs(pm_span(a->y, b->y) - curve->scale * dx) - a->error - b->error;

	gain = gain / curve->scale - curve->scale_doubt * dx;
	if (gain > curve->model->step_share * dx + curve->model->min_step)
		return true;
	return gain + curve->scale_doubt * dx > SUSPEND_STEP_SHARE * dx + SUSPEND_MIN_STEP &&
	       pm_intervals_touch(curve->suspends, curve->nr_suspends, a->x, b->x);
}

static struct pm_reading in_units_of_y(const struct pm_curve *curve, struct pm_reading reading)
{
	if (!curve->model->is_offset)
		reading.error = reading.error * curve->scale * (1 + PM_MAX_SLEW) + curve->tick;
	return reading;
}

/*
 * Whether reading @i agrees with far narrower ones on both sides, and so adds only
 * doubt. *@ahead is where the search for the right one has got to.
 */
static bool is_needless(const struct pm_curve *curve, const struct pm_series *series, size_t i,
			const struct pm_reading *left, size_t *ahead)
{
	struct pm_reading wide = in_units_of_y(curve, series->readings[i]);

	if (wide.stands_for_more || wide.error <= WIDE_FACTOR * left->error)
		return false;
	for (*ahead = pm_max(*ahead, i + 1); *ahead < series->count; (*ahead)++) {
		struct pm_reading right = in_units_of_y(curve, series->readings[*ahead]);

		if (pm_span(left->x, right.x) > WIDE_REACH_NS)
			break;
		if (wide.error > WIDE_FACTOR * right.error)
			return pm_reading_bulge(left, &wide, &right) <= wide.error;
	}
	return false;
}

static void place_knots(struct pm_curve *curve, const struct pm_series *series)
{
	/* A clock that wobbles may have done so during a wide reading. */
	bool keeps_all = curve->whole || curve->model->is_mixed;
	struct pm_knot *last = curve->knots;
	size_t ahead = 0;

	curve->is_monotonic = !curve->model->is_mixed;
	last->at = in_units_of_y(curve, series->readings[0]);
	for (size_t i = 1; i < series->count; i++) {
		struct pm_reading next = in_units_of_y(curve, series->readings[i]);
		bool steps = is_step(curve, &last->at, &next);

		if (!keeps_all && is_needless(curve, series, i, &last->at, &ahead))
			continue;
		if (!steps && pm_span(next.y, last->at.y) > next.error + last->at.error)
			curve->is_monotonic = false;
		last[1] = (struct pm_knot){ .at = next, .piece = last->piece + steps };
		last++;
	}
	curve->nr_knots = last + 1 - curve->knots;
	curve->nr_pieces = last->piece + 1;
}

static double disagreement(const struct pm_curve *curve, const struct pm_knot *knot)
{
	const struct pm_reading *left, *right;
	double gap;

	if (knot == curve->knots || knot + 1 == curve->knots + curve->nr_knots ||
	    knot[-1].piece != knot[1].piece)
		return 0;
	/* Thinning made each CPU's band hold its own readings, but not the mixture's. */
	if (curve->model->is_mixed && knot->at.stands_for_more)
		return fmax(knot->at.error, pm_reading_bulge(&knot[-1].at, &knot->at, &knot[1].at));
	left = &knot[-1].at;
	right = &knot[1].at;
	gap = fmin(pm_span(left->x, knot->at.x), pm_span(knot->at.x, right->x));
	return pm_reading_bulge(left, &knot->at, right) - knot->at.error -
	       pm_reading_band(left, right, knot->at.x) - curve->model->wander * curve->scale * gap;
}

/* Gives each knot the worst disagreement of its own block and of the two beside it. */
static void measure_jitter(struct pm_curve *curve)
{
	struct pm_knot *end = curve->knots + curve->nr_knots;
	struct pm_knot *previous = curve->knots, *block = curve->knots, *knot;
	double least = curve->whole && curve->nr_knots < FEW_KNOTS ? curve->whole->jitter : 0;
	double worst_before = 0;

	while (block < end) {
		double worst = least;

		for (knot = block; knot < end; knot++) {
			if (knot - block >= JITTER_BLOCK &&
			    pm_span(block->at.x, knot->at.x) >= JITTER_BLOCK_NS)
				break;
			worst = fmax(worst, disagreement(curve, knot));
		}
		for (; previous < knot; previous++)
			previous->jitter = fmax(previous->jitter,
						JITTER_MARGIN * fmax(worst, previous < block ? 0 :
									    worst_before));
		curve->jitter = fmax(curve->jitter, worst);
		worst_before = worst;
		previous = block;
		block = knot;
	}
}

/* The slope from @knot towards @limit, over about @length if the piece has that much. */
static struct slope slope_beside(const struct pm_knot *knot, const struct pm_knot *limit,
				 double length)
{
	ptrdiff_t room = labs(limit - knot), direction = limit < knot ? -1 : 1, reach = 1;

	while (reach < room && fabs(pm_span(knot->at.x, knot[direction * reach].at.x)) < length)
		reach *= 2;
	return slope_of(knot, knot + direction * (reach < room ? reach : room));
}

/*
 * If the rate changed between two knots, the clock kept to the line that it had
 * before them, and then joined the line that it has after them. So it strayed
 * from the chord by no more than those lines do. A longer look covers a
 * neighbour in which the rate changed too.
 */
static double change_beside(struct pm_curve *curve, const struct pm_knot *knot,
			    const struct pm_knot *limit, struct slope own, double *seen)
{
	double noise = fmin(own.doubt, 2 * knot->at.error / own.length), change = 0;

	for (int look = 0; look < 2; look++) {
		struct slope other = slope_beside(knot, limit, (look ? 2.5 : 0.75) * own.length);
		double difference = fabs(own.rate - other.rate) - other.doubt;

		change = fmax(change, difference + 2 * fmin(noise, other.doubt));
		curve->swing = fmax(curve->swing, difference - own.doubt);
		*seen = fmax(*seen, other.length);
	}
	return change;
}

static void measure_changes(struct pm_curve *curve, const struct pm_piece *piece,
			    struct pm_knot *knot)
{
	struct slope own = slope_of(knot, knot + 1);
	double seen = 0, before, after, unseen = 1;

	if (!own.length)
		return;
	before = change_beside(curve, knot, piece->first, own, &seen);
	after = change_beside(curve, knot + 1, piece->last, own, &seen);
	/* With nothing to compare it with, all of its slew may have come in one burst. */
	if (curve->model->is_slewed && seen < own.length / 8) {
		before = fmax(before, fabs(own.rate - curve->scale));
		after = fmax(after, fabs(own.rate - curve->scale));
	}
	/* Readings that were dropped still vouch for all but the gaps between them. */
	if (knot->at.longest_gap)
		unseen = fmin(knot->at.longest_gap / own.length, 1);
	knot->change_before = before * unseen;
	knot->change_after = after * unseen;
}

/* The latest rate that is known well enough, or the best known. */
static struct pm_edge measure_edge(const struct pm_curve *curve, const struct pm_knot *end,
				   const struct pm_knot *limit)
{
	double unseen = curve->model->wander_outside * curve->scale;
	double nominal_doubt = curve->scale_doubt * curve->scale;
	struct slope best = { .doubt = INFINITY };

	for (const struct pm_knot *knot = end; knot != limit && best.doubt > unseen / 8;) {
		struct slope slope;

		knot += limit < end ? -1 : 1;
		slope = slope_of(end, knot);
		if (slope.doubt < best.doubt && slope.rate > 0)
			best = slope;
	}
	unseen += fmin(curve->swing, 2 * PM_MAX_SLEW * curve->scale);
	if (best.doubt > nominal_doubt &&
	    fabs(best.rate - curve->scale) < best.doubt + nominal_doubt)
		return (struct pm_edge){ curve->scale, nominal_doubt + unseen };
	return (struct pm_edge){ best.rate, best.doubt + unseen };
}

static void describe_piece(struct pm_curve *curve, struct pm_knot *first, struct pm_knot *last)
{
	struct pm_piece *piece = &curve->pieces[first->piece];

	piece->first = first;
	piece->last = last;
	first->high = first->at.y;
	for (struct pm_knot *knot = first; knot < last; knot++) {
		knot[1].high = knot[1].at.y > knot->high ? knot[1].at.y : knot->high;
		measure_changes(curve, piece, knot);
	}
	last->low = last->at.y;
	for (struct pm_knot *knot = last; knot > first; knot--)
		knot[-1].low = knot[-1].at.y < knot->low ? knot[-1].at.y : knot->low;
}

int pm_curve_fit(struct pm_curve *curve, struct pm_series *series)
{
	struct pm_knot *first, *end;

	pm_series_sort(series);
	curve->nr_readings = series->nr_added;
	curve->knots = calloc(series->count, sizeof(*curve->knots));
	if (!curve->knots)
		return -ENOMEM;
	place_knots(curve, series);
	curve->pieces = calloc(curve->nr_pieces, sizeof(*curve->pieces));
	if (!curve->pieces)
		return -ENOMEM;
	if (!curve->model->is_smooth)
		measure_jitter(curve);
	curve->swing = curve->whole ? curve->whole->swing : 0;
	first = curve->knots;
	end = first + curve->nr_knots;
	for (struct pm_knot *knot = first; knot < end; knot++) {
		if (knot + 1 < end && knot[1].piece == knot->piece)
			continue;
		describe_piece(curve, first, knot);
		first = knot + 1;
	}
	for (struct pm_piece *piece = curve->pieces; piece < curve->pieces + curve->nr_pieces;
	     piece++) {
		piece->head = measure_edge(curve, piece->first, piece->last);
		piece->tail = measure_edge(curve, piece->last, piece->first);
	}
	return 0;
}

void pm_curve_clear(struct pm_curve *curve)
{
	free(curve->knots);
	free(curve->pieces);
	*curve = (struct pm_curve){};
}
