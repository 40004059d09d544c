/* SPDX-License-Identifier: MIT */
/* Spans on named tracks. They are timed in clocks of their own, and wait until those are fitted. */
#ifndef PERFMARK_TRACKS_H
#define PERFMARK_TRACKS_H

#include "pass.h"

/* All zero is empty. Clear ->waiting at the end. */
struct pm_tracks {
	/* Those whose clock could not be related; the correlator's error says why. */
	uint64_t nr_unplaced;

	struct pm_recording *recording;
	struct pm_consumer consumer;
	struct pm_queue waiting;
	uint64_t count;
};

typedef int pm_track_handler(void *context, const struct perfmark_mark *mark, int64_t begin_ns,
			     uint64_t duration_ns);

void pm_tracks_join(struct pm_tracks *tracks, struct pm_pass *pass);
/* After the pass: gives @handler each, placed in @clock. Only the first pass needs a second. */
int pm_tracks_place(struct pm_tracks *tracks, int clock, pm_track_handler *handler, void *context);

#endif
