// SPDX-License-Identifier: MIT
#include "pass.h"

void pm_pass_add(struct pm_pass *pass, struct pm_consumer *consumer)
{
	struct pm_consumer **link = &pass->spans.consumers;

	while (*link)
		link = &(*link)->next;
	*link = consumer;
}

/* Nothing tells ahead whether there are spans on tracks, which need the clocks. */
static int read_items(struct pm_pass *pass)
{
	struct pm_recording *recording = pass->recording;
	struct perfmark_reader *reader = recording->reader;
	bool fits_clocks = !recording->correlator &&
			   (recording->wants_clocks || !recording->hindsight.is_complete);
	struct perfmark_correlator *clocks = fits_clocks ? perfmark_correlator_new() : NULL;
	int err = fits_clocks && !clocks ? -ENOMEM : 0, spans_err;
	struct pm_item item;

	while (!err && pm_recording_next(recording, &item) && !pm_spans_take(&pass->spans, &item))
		if (clocks)
			err = pm_clocks_feed(clocks, reader->meta, &item);
	spans_err = pm_spans_finish(&pass->spans);
	recording->wants_clocks |= pass->spans.has_tracks;
	if (err || spans_err || !clocks || !recording->wants_clocks) {
		perfmark_correlator_free(clocks);
		return err ?: spans_err;
	}
	recording->correlator = clocks;
	return pm_clocks_finish(clocks, reader);
}

int pm_pass_run(struct pm_pass *pass, const char *activity)
{
	struct pm_recording *recording = pass->recording;
	struct pm_spans *spans = &pass->spans;
	int err = pm_recording_start(recording, PM_SPANS_READ);

	recording->activity = activity;
	recording->hindsight.has_misled = false;
	spans->between = recording->between;
	spans->kept = &recording->kept;
	spans->correlator = recording->correlator;
	spans->nr_spans = recording->first_serial;
	pm_spans_start(spans, recording->reader, &recording->hindsight);
	if (!err)
		err = read_items(pass);
	pm_recording_progress(recording, NULL, 0);
	recording->left_out = spans->left_out;
	recording->has_sleeps = pm_roles_have_sleeps(&spans->sleeps.roles);
	recording->has_failed = err;
	if (recording->next)
		recording->next->first_serial = spans->nr_spans;
	return err;
}

/* The counters stay, so that they are the same in all recordings. */
static void restart(struct pm_spans *spans)
{
	const struct pm_spans old = *spans;

	spans->nr_counters = 0;
	pm_spans_clear(spans);
	*spans = (struct pm_spans){
		.consumers = old.consumers, .chosen = old.chosen, .nr_counters = old.nr_counters,
		.wants_children = old.wants_children, .has_more_counters = old.has_more_counters,
	};
	memcpy(spans->counters, old.counters, sizeof(old.counters));
}

int pm_pass_run_all(struct pm_pass *pass, const char *activity)
{
	struct pm_recording *first = pass->recording;
	int err = 0;

	pass->was_misled = false;
	for (; !err && pass->recording; pass->recording = pass->recording->next) {
		restart(&pass->spans);
		err = pm_pass_run(pass, activity);
		pass->was_misled |= pass->recording->hindsight.has_misled;
	}
	pass->recording = first;
	return err;
}

int pm_pass_look_ahead(struct pm_recording *recording)
{
	struct pm_pass pass = { .recording = recording };
	int err = recording->hindsight.is_complete ? 0 : pm_pass_run(&pass, "pairing spans");

	pm_spans_clear(&pass.spans);
	return err;
}
