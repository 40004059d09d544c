/* SPDX-License-Identifier: MIT */
/* What every command that reads a recording says about it. */
#ifndef PERFMARK_RECORDING_H
#define PERFMARK_RECORDING_H

#include "analysis/recording.h"
#include "cli.h"

#define WHY_ARENA_LOSES \
	"they came faster than they could be collected, or from over 4,096 threads at a time"

#define DEFAULT_RECORDING "perf.data"

/* @path as a message should name it. */
const char *recording_name(const char *path);

/* The option --type, for every command that reads marks. */
#define RECORDING_TYPE_OPTION { "type", .take = recording_take_type }
#define RECORDING_TYPE_HELP "a type's fields, as in '0x5a170001=io lba:u64 op:u8'\n"
void recording_take_type(const struct cli_option *option, const char *layout);
/* Gives @reader those layouts. recording_open() does so itself. */
void recording_add_types(struct perfmark_reader *reader);

/* For a -i that may be repeated. Its context is the first recording, which is all zero. */
void recording_take_path(const struct cli_option *option, const char *path);

/* These four return an exit status, having reported a failure. */

/* Long work shows its progress, and output is flushed whenever a pipe keeps us waiting. */
int recording_open(struct pm_recording *recording, unsigned int flags);
/* The same for all that recording_take_path() has been given, or else for the default. */
int recording_open_all(struct pm_recording *first, unsigned int flags);
/* Words @err, a negative errno from analysis/ or export/, for the recording that has failed. */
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
