/* SPDX-License-Identifier: MIT */
/* What every command that reads a recording says about it. */
#ifndef PERFMARK_RECORDING_H
#define PERFMARK_RECORDING_H

#include "decode/marks/reader.h"

#define DEFAULT_RECORDING "perf.data"

/* @path as a message should name it. */
const char *recording_name(const char *path);

/* Returns NULL after a message. Output is flushed whenever a pipe keeps us waiting. */
struct perfmark_reader *recording_open(const char *path, unsigned int flags);

/*
 * Call once, after the last pass: reports losses, damage and a cut-off, and the
 * failure if @result, the reader's last, is one. Returns an exit status.
 */
int recording_report(struct perfmark_reader *reader, const char *path, int result);
/* The part of that which warns of threads that perf did not follow. */
void recording_check_threads(const struct perfmark_summary *summary, const char *name);

/*
 * If the way it was recorded kept marks out, gives the command that would have
 * worked and returns EXIT_FAILURE. Else returns 0. Call it at the end.
 */
int recording_advise(struct perfmark_reader *reader, const char *path);

#endif
