/* SPDX-License-Identifier: MIT */
/* Stacks as lists of functions that are the same in any build, each list stored once. */
#ifndef PERFMARK_CALLS_H
#define PERFMARK_CALLS_H

#include "analysis/stacks.h"

/* Its key is the name, escaped for a terminal. */
struct pm_frame {
	struct pm_dict_entry entry;
	uint32_t index;
	/* These belong to causes.c: the sums over the rows that have it. */
	double extra_ns, variance, usual;
	const void *last_row;
};

/* The program's functions, outermost first, and then the one that it called in the system. */
struct pm_calls {
	struct pm_dict_entry entry;
	uint32_t index;
	/* The last frame is such a call. */
	bool ends_in_system;
	const struct pm_frame *innermost;
	size_t nr_frames;
	struct pm_frame *frames[];
};

/* All zero is empty. */
struct pm_catalog {
	struct pm_dict frames, calls;
	struct strbuf text;
};

/*
 * Two passes over a recording ask this for the same samples, and the second gets their names.
 * Set ->catalog and zero the rest; join ->stacks to the first pass if it has a namer.
 */
struct pm_names {
	struct pm_catalog *catalog;
	struct pm_stacks stacks;
	bool is_resolved;

	/* Call chains that have been handed to ->stacks since the last change of a mapping. */
	struct pm_dict chains;
	uint32_t *of_sample;
	size_t nr_samples, samples_capacity, position;
	const struct pm_calls **of_chain;
	size_t nr_chains;
};

/* Makes a stack of just the span's name. */
int pm_catalog_add_span(struct pm_catalog *catalog, const struct pm_span *span,
			const struct pm_calls **calls);
void pm_catalog_clear(struct pm_catalog *catalog);

/* @sample may be NULL. *@calls is NULL in the first pass, and for a stack without names. */
int pm_names_get(struct pm_names *names, const struct pm_record *sample,
		 const struct pm_calls **calls);
int pm_names_resolve(struct pm_names *names);
void pm_names_clear(struct pm_names *names);

static inline const char *pm_calls_last(const struct pm_calls *calls)
{
	return calls ? calls->frames[calls->nr_frames - 1]->entry.key : "";
}

/* The program's innermost function, if there is one. */
static inline const struct pm_frame *pm_calls_site(const struct pm_calls *calls)
{
	return calls ? calls->frames[calls->nr_frames - 1 - calls->ends_in_system] : NULL;
}

#endif
