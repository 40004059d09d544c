/* SPDX-License-Identifier: MIT */
/* One reading of a recording, which pairs its spans and feeds any number of consumers. */
#ifndef PERFMARK_PASS_H
#define PERFMARK_PASS_H

#include "recording.h"

/* What pm_recording_open() needs for it. */
#define PM_PASS_READ (PM_SPANS_READ | PM_READ_REWINDABLE)

/* Set ->recording and zero the rest. Clear ->spans at the end. */
struct pm_pass {
	struct pm_recording *recording;
	struct pm_spans spans;
	bool was_misled;
};

/* Consumers are told of each thing in the order in which they were added. */
void pm_pass_add(struct pm_pass *pass, struct pm_consumer *consumer);
/* Once only. A consumer's failure ends it; damage ends it too, but is no failure here. */
int pm_pass_run(struct pm_pass *pass, const char *activity);
/*
 * The same for ->recording and those that follow it, each in turn being ->recording. It may be
 * called again, as it must be for right figures if it sets ->was_misled.
 */
int pm_pass_run_all(struct pm_pass *pass, const char *activity);
/* For a pass whose results cannot be taken back: sees to it that none is misled any more. */
int pm_pass_look_ahead(struct pm_recording *recording);

#endif
