/* SPDX-License-Identifier: MIT */
/* Which spans the user means, and which samples are inside them. */
#ifndef PERFMARK_SELECTOR_H
#define PERFMARK_SELECTOR_H

#include "cli/ui/argv.h"
#include "walk.h"

/* Rows for a command's options, and lines for its help. */
enum {
	SELECT_SPAN = 0x5300, SELECT_WHERE, SELECT_LONGER, SELECT_SLOWEST, SELECT_INVERT,
	SELECT_ALL_THREADS,
};

#define SELECTOR_MATCH_OPTIONS \
	{ "span", required_argument, NULL, SELECT_SPAN }, \
	{ "where", required_argument, NULL, SELECT_WHERE }, \
	{ "longer-than", required_argument, NULL, SELECT_LONGER }, \
	{ "slowest", required_argument, NULL, SELECT_SLOWEST }

#define SELECTOR_OPTIONS \
	SELECTOR_MATCH_OPTIONS, \
	{ "invert", no_argument, NULL, SELECT_INVERT }, \
	{ "all-threads", no_argument, NULL, SELECT_ALL_THREADS }

#define SELECTOR_HELP \
	"Choosing spans:\n" \
	"      --span NAME        by name or glob; may be repeated\n" \
	"      --where KEY=VALUE  by argument; also != < <= > >=; may be repeated\n" \
	"      --longer-than T    a time such as 10ms, or a percentile such as p99\n" \
	"      --slowest N        the N longest of those\n" \
	"      --invert           take what is outside them\n" \
	"      --all-threads      take every thread's samples while one of them is open\n"

/* All zero chooses everything. */
struct selector {
	struct argv names;
	struct condition *conditions;
	size_t nr_conditions;
	size_t capacity;
	bool has_time;
	uint64_t longer_than_ns;
	/* In millionths; 0 for none. */
	uint64_t percentile;
	uint64_t slowest;
	bool invert;
	bool all_threads;

	/* From selector_choose(), for pm_spans.chosen. */
	struct pm_span_set chosen;
	uint64_t nr_named;
	uint64_t nr_chosen;
};

/* Takes @option if it is one of SELECTOR_OPTIONS. Exits on a wrong value. */
bool selector_take_option(struct selector *selector, int option, const char *value);
void selector_clear(struct selector *selector);

static inline bool selector_is_set(const struct selector *selector)
{
	return selector->names.count || selector->nr_conditions || selector->has_time ||
	       selector->percentile || selector->slowest;
}

/* @name has a NUL behind it. */
bool selector_matches_name(const struct selector *selector, const char *name, size_t size);
bool selector_matches_args(const struct selector *selector, const struct pm_span *span);

/*
 * Finds the spans, in a pass of its own, because only its end tells whether a span
 * is one. Returns an exit status, having reported a failure, such as a name that no span has.
 */
int selector_choose(struct selector *selector, struct walk *walk);

/* In the pass after that: whether what @thread, which may be NULL, does now is wanted. */
static inline bool selector_wants(const struct selector *selector, const struct pm_spans *spans,
				  const struct pm_span_thread *thread)
{
	if (!spans->chosen)
		return true;
	return (selector->all_threads ? spans->nr_open_chosen > 0 :
					pm_thread_is_in_chosen(thread)) != selector->invert;
}

/* How much of a wait that has just been reported is wanted. */
uint64_t selector_wanted_ns(const struct selector *selector, const struct pm_spans *spans,
			    const struct pm_span_thread *thread, const struct perfmark_wait *wait);

#endif
