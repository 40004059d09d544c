/* SPDX-License-Identifier: MIT */
/* What every command that reads a recording says about it. */
#ifndef PERFMARK_RECORDING_H
#define PERFMARK_RECORDING_H

#include "analysis/recording.h"

#define WHY_ARENA_LOSES \
	"they came faster than they could be collected, or from over 4,096 threads at a time"

#define DEFAULT_RECORDING "perf.data"

/* @path as a message should name it. */
const char *recording_name(const char *path);

/* These three return an exit status, having reported a failure. */

/* Long work shows its progress, and output is flushed whenever a pipe keeps us waiting. */
int recording_open(struct pm_recording *recording, unsigned int flags);
/* Words @err, a negative errno from analysis/ or export/. */
int recording_failed(const struct pm_recording *recording, int err);
/* Call once, after the last pass: reports losses, damage and a cut-off. */
int recording_report(const struct pm_recording *recording);

/* Marks are lost in other ways too, but other records only to a full ring. */
static inline bool recording_has_overflowed(const struct perfmark_summary *summary)
{
	return summary->lost_records || summary->lost_samples;
}

/* The part of recording_report() that warns of threads, CPUs and times that perf did not follow. */
void recording_check_coverage(struct perfmark_reader *reader, const char *name);

/*
 * If the way it was recorded kept marks out, gives the command that would have
 * worked and returns EXIT_FAILURE. Else returns 0. Call it at the end.
 */
int recording_advise(const struct pm_recording *recording);

#endif
