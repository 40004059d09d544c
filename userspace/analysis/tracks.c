// SPDX-License-Identifier: MIT
#include "decode/marks/types.h"
#include "tracks.h"

#define BUDGET (8 << 20)

struct kept_mark {
	struct perfmark_mark mark;
	struct perfmark_timens timens;
	char payload[];
};

static int keep(void *context, const struct pm_item *item, const struct pm_span_thread *thread)
{
	struct pm_tracks *tracks = context;

	(void)thread;
	if (!item->mark || item->mark->kind != PERFMARK_KIND_TRACK_SPAN)
		return 0;
	return pm_queue_add(&tracks->waiting, 0, tracks->count++,
			    &(struct kept_mark){ *item->mark, item->batch->timens },
			    sizeof(struct kept_mark), item->mark->data, item->mark->size);
}

void pm_tracks_join(struct pm_tracks *tracks, struct pm_pass *pass)
{
	tracks->recording = pass->recording;
	tracks->recording->wants_clocks |= tracks->recording->has_track_spans;
	tracks->waiting = (struct pm_queue){ .budget = BUDGET, .error = &pass->recording->error };
	tracks->consumer = (struct pm_consumer){ .item = keep, .context = tracks };
	pm_pass_add(pass, &tracks->consumer);
}

static int place(struct pm_tracks *tracks, const struct kept_mark *kept, int clock,
		 pm_track_handler *handler, void *context)
{
	struct perfmark_mark mark = kept->mark;
	const struct pm_item item = { &mark, &(struct pm_batch){ .timens = kept->timens }, NULL };
	const struct pm_clock_view to = { .clock = clock };
	struct perfmark_instant ends[2];

	mark.data = kept->payload;
	pm_mark_parse(&mark, &(struct pm_table){});
	if (pm_clocks_track_span(tracks->recording->correlator, &item, to, ends)) {
		tracks->nr_unplaced++;
		return 0;
	}
	return handler(context, &mark, ends[0].ns,
		       ends[1].ns > ends[0].ns ? (uint64_t)ends[1].ns - ends[0].ns : 0);
}

int pm_tracks_place(struct pm_tracks *tracks, int clock, pm_track_handler *handler, void *context)
{
	int err = tracks->count ? pm_recording_fit_clocks(tracks->recording) : 0;
	const void *kept;

	while (!err && pm_queue_top(&tracks->waiting)) {
		err = pm_queue_pop(&tracks->waiting, &kept);
		if (!err)
			err = place(tracks, kept, clock, handler, context);
	}
	return err;
}
