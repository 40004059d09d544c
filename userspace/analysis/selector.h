/* SPDX-License-Identifier: MIT */
/* Which spans the user means, and which samples are inside them. */
#ifndef PERFMARK_ANALYSIS_SELECTOR_H
#define PERFMARK_ANALYSIS_SELECTOR_H

#include "pass.h"

struct pm_condition {
	const char *key;
	size_t key_size;
	/* The outcomes that satisfy it. */
	unsigned int accepts;
	const char *text;
	/* The numbers that are equal to it are those from the first on, and below the second. */
	bool is_number, is_range;
	long double number, limit;
};

struct pm_selector_name {
	const char *text;
	/* A span has just this name, so it is no glob. */
	bool is_literal;
	bool has_matched_loosely;
};

/* A time in the recording's clock, or since its start. */
struct pm_selector_time {
	uint64_t ns;
	bool is_set, is_relative;
};

#define PM_MAX_SUGGESTIONS 8

/* All zero chooses everything. */
struct pm_selector {
	struct pm_selector_name *names;
	size_t nr_names;
	size_t names_capacity;
	struct pm_condition *conditions;
	size_t nr_conditions;
	size_t conditions_capacity;
	/* As pm_spans.between. It is among the names too. */
	const char *between;
	struct pm_selector_time since, until;
	bool has_time;
	uint64_t longer_than_ns;
	/* In millionths; 0 for none. */
	uint64_t percentile;
	uint64_t slowest;
	bool invert;
	bool all_threads;

	/* From pm_selector_choose(), for pm_spans.chosen. */
	struct pm_span_set chosen;
	uint64_t nr_named;
	uint64_t nr_chosen;
	/* Some span on a track has one of the names. */
	bool names_tracks;
	/* For when no name matches: up to PM_MAX_SUGGESTIONS of those that there are, and one. */
	struct pm_dict other_names;
};

/* These two point into @text, and return 0 or -ENOMEM. A name may be a glob. */
int pm_selector_add_name(struct pm_selector *selector, const char *text);
/* -EINVAL if it is not like "KEY<=VALUE"; -EDOM, with *@value, if only numbers could be that. */
int pm_selector_add_condition(struct pm_selector *selector, const char *text, const char **value);
void pm_selector_clear(struct pm_selector *selector);

static inline bool pm_selector_is_set(const struct pm_selector *selector)
{
	return selector->nr_names || selector->nr_conditions || selector->has_time ||
	       selector->percentile || selector->slowest || selector->since.is_set ||
	       selector->until.is_set;
}

/* It asks for nothing but names, as the totals of a recording that keeps only some spans can answer. */
static inline bool pm_selector_is_by_name(const struct pm_selector *selector)
{
	return !selector->nr_conditions && !selector->has_time && !selector->percentile &&
	       !selector->since.ns && !selector->until.is_set && !selector->between &&
	       !selector->names_tracks;
}

bool pm_selector_has_name(const struct pm_selector *selector, const char *name, size_t size);
/* All but its name and its duration. */
bool pm_selector_matches(const struct pm_selector *selector, const struct pm_recording *recording,
			 const struct pm_span *span);

struct pm_value {
	struct pm_span_arg arg;
	char text[PM_COMM_SIZE + PM_NUMBER_SIZE];
};

/* As pm_span_find_arg(), or else the span's thread, pid, tid, id, host or file, put in @room. */
const struct pm_span_arg *pm_span_value(const struct pm_recording *recording,
					const struct pm_span *span, const char *key,
					size_t key_size, struct pm_value *room);

/*
 * Finds the spans of @recording and of those that follow it, in a pass of its own: only its end
 * tells whether a span is one.
 */
int pm_selector_choose(struct pm_selector *selector, struct pm_recording *recording);

/* In the pass after that: whether what @thread, which may be NULL, does now is wanted. */
static inline bool pm_selector_wants(const struct pm_selector *selector,
				     const struct pm_spans *spans,
				     const struct pm_span_thread *thread)
{
	if (!spans->chosen)
		return true;
	return (selector->all_threads ? spans->nr_open_chosen > 0 :
					pm_thread_is_in_chosen(thread)) != selector->invert;
}

/* How much of a wait that has just been reported is wanted. */
uint64_t pm_selector_wanted_ns(const struct pm_selector *selector, const struct pm_spans *spans,
			       const struct pm_span_thread *thread,
			       const struct perfmark_wait *wait);

#endif
