// SPDX-License-Identifier: MIT
/* Which spans are compared with which, and how long they took. */
#include "base/match.h"
#include "explain.h"

struct counting {
	struct pm_explain *explain;
	struct pm_pass pass;
};

static bool is_named(const struct pm_selector *selector, const struct pm_span *span)
{
	for (size_t i = 0; i < selector->nr_names; i++) {
		enum pm_match match = pm_name_match(selector->names[i].text, span->name,
						    span->name_size);

		if (match && !(match == PM_MATCH_LOOSE && selector->names[i].is_literal))
			return !(span->flags & PM_SPAN_TAIL);
	}
	return false;
}

/* Where spans are chosen by their length, the other conditions hold for both sides. */
int pm_explain_side(const struct pm_explain *explain, const struct pm_recording *recording,
		    const struct pm_span *span)
{
	const struct pm_selector *selector = explain->selector;
	bool is_by_length = selector->has_time || selector->percentile || selector->slowest;

	if (span->flags & PM_SPAN_CHOSEN)
		return explain->is_diff && recording->next ? PM_BASE : PM_CHOSEN;
	if (explain->is_diff || !is_named(selector, span) ||
	    (is_by_length && !pm_selector_matches(selector, recording, span)))
		return -1;
	return PM_BASE;
}

static int count(void *context, struct pm_span *span)
{
	struct counting *counting = context;
	struct pm_explain *explain = counting->explain;
	int err, side = pm_explain_side(explain, counting->pass.recording, span);
	struct pm_subject *subject = side < 0 ? NULL : pm_explain_subject(explain, span);

	if (side < 0)
		return 0;
	if (!subject && explain->subjects.count == PM_MAX_SUBJECTS)
		return pm_fail(&counting->pass.recording->error, -E2BIG,
			       "its spans have over %d names; choose some with --span",
			       PM_MAX_SUBJECTS);
	subject = subject ?: pm_dict_add(&explain->subjects, 0, span->name,
					 explain->is_diff ? span->name_size : 0, sizeof(*subject));
	if (!subject)
		return -ENOMEM;
	subject->nr_cut_off += !!(span->flags & PM_SPAN_CUT_OFF);
	if (span->flags & PM_SPAN_CUT_OFF)
		return 0;
	subject->nr_unentered += !pm_span_has_split(span);
	err = pm_durations_add(&subject->durations[side], span->duration_ns);
	if (err || explain->is_diff)
		return err;
	err = pm_arguments_add(&explain->arguments, span, side);
	if (err || side == PM_BASE)
		return err;
	return pm_append(explain->chosen, explain->nr_chosen, explain->chosen_capacity,
			 ((struct pm_interval_ns){ span->begin_time, span->end_time }));
}

int pm_explain_count(struct pm_explain *explain, struct pm_recording *recording)
{
	struct counting counting = { .explain = explain, .pass.recording = recording };
	struct pm_consumer consumer = { .end = count, .context = &counting };
	int err;

	counting.pass.spans.chosen = &explain->selector->chosen;
	pm_pass_add(&counting.pass, &consumer);
	err = pm_pass_run_all(&counting.pass, "counting spans");
	pm_spans_clear(&counting.pass.spans);
	return err;
}

static void clear_subject(void *value)
{
	struct pm_subject *subject = value;

	for (int side = 0; side < PM_NR_SIDES; side++)
		histogram_clear(&subject->durations[side].histogram);
}

void pm_explain_clear(struct pm_explain *explain)
{
	for (struct pm_cause *cause = explain->newest, *older; cause; cause = older) {
		older = cause->older;
		free(cause->frames);
		free(cause);
	}
	pm_dict_clear(&explain->subjects, clear_subject);
	pm_arguments_clear(&explain->arguments);
	pm_catalog_clear(&explain->catalog);
	pm_table_clear(&explain->rows, free);
	free(explain->chosen);
	if (explain->visits)
		fclose(explain->visits);
}
