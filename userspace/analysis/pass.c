// SPDX-License-Identifier: MIT
#include "pass.h"

void pm_pass_add(struct pm_pass *pass, struct pm_consumer *consumer)
{
	struct pm_consumer **link = &pass->spans.consumers;

	while (*link)
		link = &(*link)->next;
	*link = consumer;
}

int pm_pass_run(struct pm_pass *pass, const char *activity)
{
	struct pm_recording *recording = pass->recording;
	struct perfmark_reader *reader = recording->reader;
	bool fits_clocks = recording->wants_clocks && !recording->correlator;
	int err = pm_recording_start(recording, PM_SPANS_READ), spans_err;
	struct pm_item item;

	if (fits_clocks)
		recording->correlator = perfmark_correlator_new();
	if (err || (fits_clocks && !recording->correlator))
		return err ?: -ENOMEM;
	recording->activity = activity;
	recording->hindsight.has_misled = false;
	pm_spans_start(&pass->spans, reader, &recording->hindsight);
	while (!err && pm_recording_next(recording, &item) && !pm_spans_take(&pass->spans, &item)) {
		if (item.mark && item.mark->kind == PERFMARK_KIND_TRACK_SPAN)
			recording->has_track_spans = true;
		if (fits_clocks)
			err = pm_clocks_feed(recording->correlator, reader->meta, &item);
	}
	spans_err = pm_spans_finish(&pass->spans);
	pm_recording_progress(recording, NULL, 0);
	if (err || spans_err)
		return err ?: spans_err;
	return fits_clocks ? pm_clocks_finish(recording->correlator, reader) : 0;
}

int pm_pass_look_ahead(struct pm_recording *recording)
{
	struct pm_pass pass = { .recording = recording };
	int err = recording->hindsight.is_complete ? 0 : pm_pass_run(&pass, "pairing spans");

	pm_spans_clear(&pass.spans);
	return err;
}
