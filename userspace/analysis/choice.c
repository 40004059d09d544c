// SPDX-License-Identifier: MIT
/*
 * A choice costs one bit for each span. Ranks are exact, and come from a
 * temporary file of the candidates rather than from memory.
 */
#include "base/match.h"
#include "selector.h"
#include "spool.h"
#include "sums/statistics.h"

#define MILLION 1000000
#define DIGIT_BITS 16

struct candidate {
	uint64_t serial : 63;
	bool is_cut_off : 1;
	uint64_t duration_ns;
};

struct choice {
	struct pm_selector *selector;
	/* NULL unless spans are ranked. */
	FILE *candidates;
	uint64_t nr_candidates;
	uint64_t nr_complete;
	/* If some recording has kept only some spans: the durations of all, in every recording. */
	bool has_totals;
	struct pm_span_row all;
	struct pm_pass pass;
	struct pm_error *error;
};

static int choose(struct pm_selector *selector, uint64_t serial)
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

static bool is_long_enough(const struct pm_selector *selector, uint64_t duration_ns)
{
	return !selector->has_time || duration_ns > selector->longer_than_ns;
}

/* A name such as "f(char*)" turns out to be no glob when a span has it, maybe too late. */
static bool has_name(struct choice *choice, const char *text, size_t size)
{
	struct pm_selector *selector = choice->selector;
	struct pm_dict *others = &selector->other_names;
	bool matches = !selector->nr_names;

	for (size_t i = 0; i < selector->nr_names; i++) {
		struct pm_selector_name *name = &selector->names[i];
		enum pm_match match = pm_name_match(name->text, text, size);

		if (match == PM_MATCH_LOOSE && name->is_literal)
			continue;
		name->is_literal |= match == PM_MATCH_EXACT;
		name->has_matched_loosely |= match == PM_MATCH_LOOSE;
		choice->pass.was_misled |= name->is_literal && name->has_matched_loosely;
		matches |= match;
	}
	if (!matches && !selector->nr_named && others->count <= PM_MAX_SUGGESTIONS &&
	    !pm_dict_get(others, 0, text, size))
		pm_dict_add(others, 0, text, size, sizeof(struct pm_dict_entry));
	return matches;
}

static int look_for_track(void *context, const struct pm_item *item,
			  const struct pm_span_thread *thread)
{
	struct choice *choice = context;

	(void)thread;
	if (pm_spans_defer(&choice->pass.spans, item) &&
	    has_name(choice, item->mark->name, item->mark->name_size))
		choice->pass.was_misled = true;
	return 0;
}

static int consider(void *context, struct pm_span *span)
{
	const struct candidate candidate = {
		span->serial, span->flags & PM_SPAN_CUT_OFF, span->duration_ns
	};
	struct choice *choice = context;
	struct pm_selector *selector = choice->selector;

	if ((span->flags & (PM_SPAN_NO_BEGIN | PM_SPAN_ASYNC)) == PM_SPAN_NO_BEGIN ||
	    span->flags & PM_SPAN_TAIL || !has_name(choice, span->name, span->name_size))
		return 0;
	selector->nr_named++;
	selector->names_tracks |= selector->nr_names && span->flags & PM_SPAN_TRACK;
	if (!pm_selector_matches(selector, choice->pass.recording, span))
		return 0;
	if (!choice->candidates)
		return is_long_enough(selector, span->duration_ns) ?
			       choose(selector, span->serial) :
			       0;
	fwrite_unlocked(&candidate, sizeof(candidate), 1, choice->candidates);
	choice->nr_candidates++;
	choice->nr_complete += !candidate.is_cut_off;
	if (!choice->has_totals || candidate.is_cut_off || choice->pass.recording->kept.totals)
		return 0;
	return histogram_add(&choice->all.durations, span->duration_ns);
}

static struct pm_span_row *row_for_total(void *context, const char *name, size_t size)
{
	struct choice *choice = context;

	return has_name(choice, name, size) ? &choice->all : NULL;
}

static bool next_candidate(const struct choice *choice, struct candidate *candidate)
{
	return fread_unlocked(candidate, sizeof(*candidate), 1, choice->candidates);
}

/*
 * The duration that has *@rank candidates before it, longest first, digit by
 * digit. Leaves in *@rank how many of those are just as long.
 */
static int find_rank(const struct choice *choice, bool with_cut_off, uint64_t *rank,
		     uint64_t *duration_ns)
{
	static uint64_t counts[1 << DIGIT_BITS];
	struct candidate candidate;

	*duration_ns = 0;
	for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
		uint64_t digit = ARRAY_SIZE(counts) - 1;
		int err = pm_spool_rewind(choice->candidates, choice->error);

		if (err)
			return err;
		memset(counts, 0, sizeof(counts));
		while (next_candidate(choice, &candidate))
			if ((with_cut_off || !candidate.is_cut_off) &&
			    !((candidate.duration_ns ^ *duration_ns) >> shift >> DIGIT_BITS))
				counts[(uint16_t)(candidate.duration_ns >> shift)]++;
		for (; digit && *rank >= counts[digit]; digit--)
			*rank -= counts[digit];
		*duration_ns |= digit << shift;
	}
	return 0;
}

static int choose_by_rank(const struct choice *choice)
{
	struct pm_selector *selector = choice->selector;
	uint64_t count = choice->nr_complete, percentile_ns = 0, least_ns = 0, ties = UINT64_MAX;
	uint64_t above = count - (count * selector->percentile + MILLION - 1) / MILLION;
	struct candidate candidate;
	int err = selector->percentile ? find_rank(choice, false, &above, &percentile_ns) : 0;

	if (selector->percentile && choice->all.durations.count)
		percentile_ns = histogram_quantile(&choice->all.durations, selector->percentile);
	/* The first that is left out; as many of its length get in as came before it. */
	if (!err && selector->slowest && selector->slowest < choice->nr_candidates) {
		ties = selector->slowest;
		err = find_rank(choice, true, &ties, &least_ns);
	}
	if (!err)
		err = pm_spool_rewind(choice->candidates, choice->error);
	if (err)
		return err;
	while (next_candidate(choice, &candidate)) {
		uint64_t ns = candidate.duration_ns;

		if (!is_long_enough(selector, ns) ||
		    (selector->percentile && ns <= percentile_ns) || ns < least_ns ||
		    (ns == least_ns && !ties))
			continue;
		ties -= ns == least_ns;
		if (choose(selector, candidate.serial))
			return -ENOMEM;
	}
	return pm_spool_rewind(choice->candidates, choice->error);
}

static int choose_in_pass(struct pm_selector *selector, struct pm_recording *recording,
			  bool *was_misled)
{
	struct choice choice = { .selector = selector, .error = &recording->error };
	struct pm_consumer consumer = { .end = consider, .item = look_for_track, .context = &choice };
	int err = 0;

	choice.pass = (struct pm_pass){ .recording = recording, .spans.consumers = &consumer };
	free(selector->chosen.words);
	selector->chosen = (struct pm_span_set){};
	selector->nr_named = 0;
	selector->nr_chosen = 0;
	for (size_t i = 0; i < selector->nr_names; i++)
		selector->names[i].has_matched_loosely = false;
	if (selector->percentile || selector->slowest)
		err = pm_spool_open(&choice.candidates, choice.error);
	pm_for_each_recording(each, recording) {
		choice.has_totals |= !!each->kept.totals;
		if (!err)
			err = pm_kept_add_totals(&each->kept, row_for_total, &choice);
	}
	if (!err)
		err = pm_pass_run_all(&choice.pass, "choosing spans");
	selector->nr_named = pm_max(selector->nr_named, choice.all.durations.count);
	if (!err && choice.nr_candidates)
		err = choose_by_rank(&choice);
	if (choice.candidates)
		fclose(choice.candidates);
	pm_spans_clear(&choice.pass.spans);
	histogram_clear(&choice.all.durations);
	*was_misled = choice.pass.was_misled;
	return err;
}

int pm_selector_choose(struct pm_selector *selector, struct pm_recording *recording)
{
	bool was_misled = true;
	int err = 0;

	pm_for_each_recording(each, recording)
		each->between = selector->between;
	while (!err && was_misled)
		err = choose_in_pass(selector, recording, &was_misled);
	return err;
}
