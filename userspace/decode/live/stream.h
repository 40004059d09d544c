/* SPDX-License-Identifier: MIT */
/* The pipe of a running "perf record -k monotonic_raw -o -", read in rounds without waiting. */
#ifndef PERFMARK_STREAM_H
#define PERFMARK_STREAM_H

#include "base/strbuf.h"
#include "decode/perfdata/file.h"

/* All zero is closed. */
struct pm_stream {
	struct pm_file *file;
	/* Set before a round: perf has written all that its rings had at this time. */
	uint64_t promised;
	/* After a round: every record before this time has been read. */
	uint64_t horizon;
	bool has_ended;
	int failure;
	/* What a file would have of perf's own: its records, and its sections. */
	struct strbuf records;
	struct strbuf features[PM_FEATURE_COUNT];

	/* The rest is private. */
	uint64_t round_time;
	uint64_t last_time;
	bool is_after_round;
};

/* Waits for perf's header. Returns 0 or a negative errno. */
int pm_stream_open(struct pm_stream *stream, int fd, struct pm_error *error);
void pm_stream_close(struct pm_stream *stream);
/* Begins a round. */
void pm_stream_wait(struct pm_stream *stream, int ms);
/* False at the end of one of perf's rounds, and while the pipe is empty. */
bool pm_stream_next(struct pm_stream *stream, struct pm_record *record);

#endif
