// SPDX-License-Identifier: MIT
/*
 * Many rows make one cause. A wait is known by the function that made the call. Running is known
 * by the outermost function that sets the chosen spans apart about as well as any inside it: the
 * one that has as little of the base spans' time for the extra time that it has.
 */
#include <math.h>

#include "analysis/spool.h"
#include "explain.h"

#define MAX_CAUSES 10
/* Shares of the time to be explained: of a subject's, and of a wait's. */
#define LEAST_SHARE 0.03
#define LEAST_INNER_SHARE 0.1
/* A frame is shown if this much of a cause's time has it. */
#define MOST 0.75
/* In standard deviations of the sampling. */
#define SURE 2.2

/* Rows that are compared with each other: a subject's own, or those below one cause. */
struct level {
	struct pm_explain *explain;
	const struct pm_subject *subject;
	struct pm_row *rows;
	/* With the sign of the time to be explained. */
	double least_ns;
	double usual;
	/* The running, or unseen, time that no function can be named for. */
	double unnamed_ns;
	struct pm_table causes;
};

#define for_each_row(row, first) for (struct pm_row *row = (first); row; row = row->next_peer)

static double count_of(const struct level *level, enum pm_side side)
{
	return (double)level->subject->durations[side].histogram.count;
}

static double variance_of(const struct level *level, const struct pm_row *row)
{
	double sum = 0;

	for (int side = 0; row->doing == PM_RUNNING && side < PM_NR_SIDES; side++)
		sum += row->ns[side] * level->explain->period_ns[side] / pow(count_of(level, side), 2);
	return sum;
}

static bool is_sure(double extra_ns, double variance)
{
	return extra_ns * extra_ns > SURE * SURE * variance;
}

/* Samples that claim more time than the threads ran share what there is. */
static void weigh(struct level *level)
{
	for (int side = 0; side < PM_NR_SIDES; side++) {
		double sampled = 0, rest = 0;

		for_each_row(row, level->rows) {
			sampled += row->doing == PM_RUNNING ? row->ns[side] : 0;
			rest += row->doing == PM_UNSAMPLED || row->doing == PM_UNSEEN ? row->ns[side] : 0;
		}
		for_each_row(row, level->rows) {
			double ns = row->ns[side];

			if (rest < 0 && row->doing <= PM_UNSEEN)
				ns *= row->doing == PM_RUNNING ? (sampled + rest) / sampled : 0;
			row->extra_ns += (side == PM_BASE ? -ns : ns) / count_of(level, side);
		}
	}
}

#define for_each_frame(frame, row) \
	for (struct pm_frame *const *each = (row)->calls ? (row)->calls->frames : NULL, *frame; \
	     each && each < (row)->calls->frames + (row)->calls->nr_frames && (frame = *each); each++)

/* Sums up, in their frames, those of @rows that are running, or else all. */
static void tally(const struct level *level, struct pm_row *rows, bool takes_all)
{
	for_each_row(row, rows)
		for_each_frame(frame, row)
			*frame = (struct pm_frame){ .entry = frame->entry, .index = frame->index };
	for_each_row(row, rows) {
		for_each_frame(frame, row) {
			if (frame->last_row == row || (!takes_all && row->doing != PM_RUNNING))
				continue;
			frame->last_row = row;
			frame->extra_ns += row->extra_ns;
			frame->variance += variance_of(level, row);
			frame->usual += row->usual;
		}
	}
}

static bool matters(const struct level *level, const struct pm_frame *frame)
{
	return frame->extra_ns / level->least_ns >= 1 && is_sure(frame->extra_ns, frame->variance);
}

/* Where the base spans have no samples, nothing is better than the innermost function. */
static const struct pm_frame *telling_frame(const struct level *level, const struct pm_row *row)
{
	const struct pm_frame *best = NULL;

	for_each_frame(frame, row)
		if (matters(level, frame) &&
		    (!best || frame->usual / fabs(frame->extra_ns) <= best->usual / fabs(best->extra_ns)) &&
		    (!best || frame != row->calls->frames[row->calls->nr_frames - 1] ||
		     !row->calls->ends_in_system || frame->usual < best->usual))
			best = frame;
	for_each_frame(frame, row)
		if (best && matters(level, frame) &&
		    frame->usual < 1.25 * best->usual * frame->extra_ns / best->extra_ns +
					   fmin(2, level->usual / 4))
			return frame;
	return best;
}

/* The short sleeps inside a call such as fsync() may lack its caller, and are the same cause. */
static const struct pm_frame *key_of(const struct level *level, const struct pm_row *row)
{
	if (row->doing == PM_RUNNING)
		return telling_frame(level, row);
	if (row->calls && (row->doing == PM_DISK || row->doing == PM_KERNEL))
		return row->calls->innermost;
	return pm_calls_site(row->calls);
}

static int join(struct level *level, struct pm_row *row, const struct pm_frame *key)
{
	enum pm_doing doing = row->doing == PM_UNSAMPLED ? PM_RUNNING : row->doing;
	uint64_t slot = (key ? (uint64_t)key->index << 8 : 0) | doing;
	struct pm_cause *cause = pm_table_get(&level->causes, slot);

	if (!cause) {
		cause = pm_table_add(&level->causes, slot, sizeof(*cause));
		if (!cause)
			return -ENOMEM;
		*cause = (struct pm_cause){ .doing = doing, .key = key, .older = level->explain->newest };
		level->explain->newest = cause;
	}
	cause->extra_ns += row->extra_ns;
	cause->variance += variance_of(level, row);
	row->cause = cause;
	return 0;
}

static bool is_listed(const struct level *level, const struct pm_cause *cause)
{
	return fabs(cause->extra_ns) >= fabs(level->least_ns) && cause->doing != PM_UNSEEN;
}

/* What is too small or too unsure for a line of its own is running at no known place. */
static int group(struct level *level)
{
	int err = 0;

	weigh(level);
	for_each_row(row, level->rows)
		level->usual += row->doing == PM_RUNNING && row->calls ? row->usual : 0;
	tally(level, level->rows, false);
	for_each_row(row, level->rows)
		err = err ?: join(level, row, key_of(level, row));
	for_each_row(row, err ? NULL : level->rows) {
		struct pm_cause *cause = row->cause;

		if (cause->key && cause->doing == PM_RUNNING &&
		    !(is_listed(level, cause) && is_sure(cause->extra_ns, cause->variance)))
			err = err ?: join(level, row, NULL);
	}
	for (struct pm_row *row = level->rows, *next; !err && row; row = next) {
		next = row->next_peer;
		row->next_peer = row->cause->rows;
		row->cause->rows = row;
	}
	return err;
}

static int describe(struct level *level, struct pm_cause *cause)
{
	const struct pm_row *best = cause->rows;

	for_each_row(row, cause->rows)
		best = row->extra_ns / cause->extra_ns > best->extra_ns / cause->extra_ns ? row : best;
	cause->row = best;
	if (best->doing == PM_UNSAMPLED)
		cause->doing = PM_UNSAMPLED;
	cause->frames = calloc(best->calls ? best->calls->nr_frames : 1, sizeof(void *));
	if (!cause->frames)
		return -ENOMEM;
	tally(level, cause->rows, true);
	cause->telling = SIZE_MAX;
	for_each_frame(frame, best) {
		/* A wait's own caller is worth naming, even if only its long sleeps show that. */
		if ((frame->extra_ns / cause->extra_ns < (cause->doing >= PM_DISK ? 1 - MOST : MOST) ||
		     !is_sure(frame->extra_ns, frame->variance)) && frame != cause->key)
			continue;
		if (frame == (cause->doing >= PM_DISK ? pm_calls_site(best->calls) : cause->key))
			cause->telling = pm_min(cause->telling, cause->nr_frames);
		cause->frames[cause->nr_frames++] = frame;
	}
	cause->telling = pm_min(cause->telling, pm_sub(cause->nr_frames, 1));
	return 0;
}

static int by_size(const void *a, const void *b)
{
	const struct pm_cause *one = *(struct pm_cause *const *)a, *other = *(struct pm_cause *const *)b;

	if (fabs(one->extra_ns) != fabs(other->extra_ns))
		return fabs(one->extra_ns) < fabs(other->extra_ns) ? 1 : -1;
	return pm_compare(one->rows ? one->rows->index : 0, other->rows ? other->rows->index : 0);
}

static struct pm_row *add_children(struct pm_row *list, const struct pm_row *parent)
{
	for (struct pm_row *row = parent->first; row; row = row->next) {
		row->next_peer = list;
		list = row;
	}
	return list;
}

/* Makes the two lists, of which a wait has only the first. */
static int find_causes(struct level *level, struct pm_cause **causes, struct pm_cause **children)
{
	int err = group(level);
	struct pm_cause **all PM_FREE = (void *)pm_table_sorted(&level->causes, by_size);
	size_t counts[2] = {};

	pm_table_clear(&level->causes, NULL);
	for (size_t i = 0; !err && all && all[i]; i++) {
		struct pm_cause *cause = all[i], ***list = cause->doing == PM_CHILD ? &children : &causes;
		struct level inner = {
			.explain = level->explain, .subject = level->subject,
			.least_ns = cause->extra_ns * LEAST_INNER_SHARE,
		};

		if (cause->doing == PM_UNSEEN)
			level->unnamed_ns += cause->extra_ns;
		if (!*list || !cause->rows || !is_listed(level, cause) ||
		    ++counts[cause->doing == PM_CHILD] > MAX_CAUSES)
			continue;
		**list = cause;
		*list = &cause->next;
		err = describe(level, cause);
		if (cause->doing <= PM_UNSAMPLED && !cause->nr_frames)
			level->unnamed_ns += cause->extra_ns;
		for_each_row(row, cause->rows)
			inner.rows = add_children(inner.rows, row);
		if (!err && inner.rows)
			err = find_causes(&inner, &cause->meanwhile, NULL);
	}
	return err ?: all ? 0 : -ENOMEM;
}

static int explain_subject(struct pm_explain *explain, struct pm_subject *subject)
{
	struct level level = { .explain = explain, .subject = subject };
	int err;

	subject->extra_ns = pm_durations_mean(&subject->durations[PM_CHOSEN]) -
			    pm_durations_mean(&subject->durations[PM_BASE]);
	level.least_ns = copysign(fmax(fabs(subject->extra_ns) * LEAST_SHARE, 1), subject->extra_ns);
	level.rows = add_children(NULL, &subject->root);
	err = find_causes(&level, &subject->causes, &subject->children);
	subject->unnamed_ns = level.unnamed_ns;
	subject->unknown_ns = subject->extra_ns;
	for (const struct pm_cause *cause = subject->causes; cause; cause = cause->next)
		subject->unknown_ns -= cause->extra_ns;
	return err;
}

int pm_explain_finish(struct pm_explain *explain, struct pm_error *error)
{
	struct pm_subject **subjects PM_FREE = (void *)pm_dict_sorted(&explain->subjects,
								      pm_dict_by_key);
	int err = subjects ? pm_spool_rewind(explain->visits, error) : -ENOMEM;
	struct pm_row *row;

	for (size_t i = 0; !err && subjects[i]; i++)
		err = subjects[i]->is_wanted ? explain_subject(explain, subjects[i]) : 0;
	for (uint64_t span = 1; !err && fread_unlocked(&row, sizeof(void *), 1, explain->visits);
	     span += !row) {
		if (row && row->cause->last_span != span) {
			row->cause->last_span = span;
			row->cause->nr_spans++;
		}
	}
	return err ?: pm_spool_rewind(explain->visits, error);
}
