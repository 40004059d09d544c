/* SPDX-License-Identifier: MIT */
/* The words and the output that the commands which convert between clocks share. */
#ifndef PERFMARK_CLOCKS_H
#define PERFMARK_CLOCKS_H

#include "analysis/recording.h"
#include "cli.h"
#include "export/json.h"
#include "recording.h"

/* Takes --pid, for the recording in ->context. */
void clocks_take_pid(const struct cli_option *option, const char *text);

/* These four return an exit status, having reported a failure. */

/* Opens the recording and fits its clocks, and leaves it at its start with @flags. */
int clocks_open(struct pm_recording *recording, unsigned int flags);
/* For a command that reads no marks: the same in one pass, and reports losses and damage. */
int clocks_load(struct pm_recording *recording);
/* The clock that @option names. */
int clocks_choose(struct pm_recording *recording, const char *option, const char *name, int *clock);
/* Words the failure @err of a conversion, with the way to record what was missing. */
int clocks_failed(const struct pm_recording *recording, int err);

/* pm_recording_view(). Warns if the threads disagree and no --pid settles it. */
struct pm_clock_view clocks_view(const struct pm_recording *recording, int clock);

/* As ISO 8601, in UTC. */
void out_date(struct out *out, int64_t ns);
/* A date for real and else seconds, and then "?" if it is ambiguous. */
void clocks_put_time(const struct pm_recording *recording, int clock,
		     const struct perfmark_instant *instant);

/* A whole line. Returns 0 or the conversion's failure. */
int clocks_print_mark(struct pm_recording *recording, const struct pm_item *item,
		      struct pm_clock_view to, bool json);
/* Counts a printed time if it is ambiguous. After the last, clocks_report() warns of those. */
void clocks_count(const struct perfmark_instant *instant);
void clocks_report(const struct pm_recording *recording);

/* Converts marks to the clock @name as they are made. Each int is an exit status. */
int live_clock_start(const char *name);
/* Takes a reading if the last is old. Call it between marks too, so that steps are narrow. */
int live_clock_poll(void);
int live_clock_print(const struct pm_meta *meta, const struct pm_item *item, bool json);
void live_clock_finish(void);

#endif
