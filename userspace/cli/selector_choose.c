// SPDX-License-Identifier: MIT
/*
 * A choice costs one bit for each span. Ranks are exact, and come from a
 * temporary file of the candidates rather than from memory.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/ui/recording.h"
#include "base/strbuf.h"
#include "selector.h"
#include "spool.h"

#define MILLION 1000000
#define DIGIT_BITS 16
#define MAX_SUGGESTIONS 8

struct candidate {
	uint64_t serial;
	uint64_t duration_ns;
};

struct choice {
	struct selector *selector;
	/* NULL unless spans are ranked. */
	FILE *candidates;
	uint64_t nr_candidates;
	/* Some of the names that there are, for when none matches. */
	struct pm_dict other_names;
};

static int choose(struct selector *selector, uint64_t serial)
{
	struct pm_span_set *set = &selector->chosen;
	size_t before = set->nr_words;

	if (pm_reserve(&set->words, &set->nr_words, serial / 64 + 1, sizeof(*set->words)))
		return -ENOMEM;
	memset(set->words + before, 0, (set->nr_words - before) * sizeof(*set->words));
	set->words[serial / 64] |= 1ULL << serial % 64;
	selector->nr_chosen++;
	return 0;
}

static bool is_long_enough(const struct selector *selector, uint64_t duration_ns)
{
	return !selector->has_time || duration_ns > selector->longer_than_ns;
}

static int consider(struct pm_spans *spans, struct pm_span *span)
{
	const struct candidate candidate = { span->serial, span->duration_ns };
	struct choice *choice = spans->context;
	struct selector *selector = choice->selector;
	struct pm_dict *others = &choice->other_names;

	if ((span->flags & (PM_SPAN_NO_BEGIN | PM_SPAN_ASYNC)) == PM_SPAN_NO_BEGIN)
		return 0;
	if (!selector_matches_name(selector, span->name, span->name_size)) {
		if (!selector->nr_named && others->count <= MAX_SUGGESTIONS &&
		    !pm_dict_get(others, 0, span->name, span->name_size))
			pm_dict_add(others, 0, span->name, span->name_size,
				    sizeof(struct pm_dict_entry));
		return 0;
	}
	selector->nr_named++;
	if (!selector_matches_args(selector, span))
		return 0;
	if (!choice->candidates)
		return is_long_enough(selector, span->duration_ns) ?
			       choose(selector, span->serial) :
			       0;
	fwrite_unlocked(&candidate, sizeof(candidate), 1, choice->candidates);
	choice->nr_candidates++;
	return 0;
}

static bool next_candidate(const struct choice *choice, struct candidate *candidate)
{
	return fread_unlocked(candidate, sizeof(*candidate), 1, choice->candidates);
}

/*
 * The duration that has *@rank candidates before it, longest first, digit by
 * digit. Leaves in *@rank how many of those are just as long.
 */
static int find_rank(const struct choice *choice, uint64_t *rank, uint64_t *duration_ns)
{
	static uint64_t counts[1 << DIGIT_BITS];
	struct candidate candidate;

	*duration_ns = 0;
	for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
		uint64_t digit = ARRAY_SIZE(counts) - 1;

		if (spool_rewind(choice->candidates))
			return EXIT_FAILURE;
		memset(counts, 0, sizeof(counts));
		while (next_candidate(choice, &candidate))
			if (!((candidate.duration_ns ^ *duration_ns) >> shift >> DIGIT_BITS))
				counts[(uint16_t)(candidate.duration_ns >> shift)]++;
		for (; digit && *rank >= counts[digit]; digit--)
			*rank -= counts[digit];
		*duration_ns |= digit << shift;
	}
	return 0;
}

static int choose_by_rank(const struct choice *choice, const struct walk *walk)
{
	struct selector *selector = choice->selector;
	uint64_t count = choice->nr_candidates, percentile_ns = 0, least_ns = 0, ties = UINT64_MAX;
	uint64_t above = count - (count * selector->percentile + MILLION - 1) / MILLION;
	struct candidate candidate;

	if (selector->percentile && find_rank(choice, &above, &percentile_ns))
		return EXIT_FAILURE;
	/* The first that is left out; as many of its length get in as came before it. */
	if (selector->slowest && selector->slowest < count) {
		ties = selector->slowest;
		if (find_rank(choice, &ties, &least_ns))
			return EXIT_FAILURE;
	}
	if (spool_rewind(choice->candidates))
		return EXIT_FAILURE;
	while (next_candidate(choice, &candidate)) {
		uint64_t ns = candidate.duration_ns;

		if (!is_long_enough(selector, ns) ||
		    (selector->percentile && ns <= percentile_ns) || ns < least_ns ||
		    (ns == least_ns && !ties))
			continue;
		ties -= ns == least_ns;
		if (choose(selector, candidate.serial))
			return walk_failed(walk, -ENOMEM);
	}
	return spool_rewind(choice->candidates);
}

static int complain(const struct choice *choice, struct walk *walk)
{
	void **names = pm_dict_sorted(&choice->other_names, pm_dict_by_key);
	const char *path = walk->clocks.path;
	struct strbuf list = {};

	for (size_t i = 0; names && names[i]; i++) {
		const struct pm_dict_entry *name = names[i];

		strbuf_addf(&list, "%s'", i ? ", " : "");
		strbuf_add_escaped(&list, name->key, pm_min(name->key_size, 100), ESCAPE_TERMINAL);
		strbuf_addf(&list, "'%s", i == MAX_SUGGESTIONS ? " and maybe more" : "");
	}
	if (list.size)
		cli_error("%s: no span matches '%s'; it has %s", recording_name(path),
			  choice->selector->names.at[0], list.at);
	else if (!recording_report(&walk->clocks) &&
		 !recording_advise(&walk->clocks))
		cli_error("%s: it has no spans to choose from", recording_name(path));
	free(list.at);
	free(names);
	return EXIT_FAILURE;
}

int selector_choose(struct selector *selector, struct walk *walk)
{
	static const struct pm_span_ops ops = { .end = consider };
	struct choice choice = { .selector = selector };
	struct pm_spans spans = { .ops = &ops, .context = &choice };
	int status;

	if (selector->percentile || selector->slowest) {
		choice.candidates = spool_open();
		if (!choice.candidates)
			return EXIT_FAILURE;
	}
	status = walk_spans(walk, &spans, "choosing spans");
	if (!status && !selector->nr_named)
		status = complain(&choice, walk);
	if (!status && choice.nr_candidates)
		status = choose_by_rank(&choice, walk);
	if (!status && !selector->nr_chosen)
		cli_warn("none of %" PRIu64 " span%s meets the conditions", selector->nr_named,
			 cli_plural(selector->nr_named));
	if (choice.candidates)
		fclose(choice.candidates);
	pm_dict_clear(&choice.other_names, NULL);
	pm_spans_clear(&spans);
	return status;
}
