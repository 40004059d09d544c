/* SPDX-License-Identifier: MIT */
/* The lines of several logs as one stream, in the true order of a recording's clocks. */
#ifndef PERFMARK_LOG_MERGE_H
#define PERFMARK_LOG_MERGE_H

#include "analysis/recording.h"
#include "log.h"

struct pm_log_entry {
	/*
	 * In logs->axis. With PERFMARK_INSTANT_AMBIGUOUS, the answer that keeps
	 * its log in order.
	 */
	struct perfmark_instant when;
	/* As stamped, in nanoseconds of @clock. */
	int64_t ns;
	int64_t resolution_ns;
	int clock;
	bool is_continuation;
	const char *path;
	uint64_t number;
	size_t size;
	char text[];
};

/* A call that fails returns a negative errno, and has worded the cause in ->error. */
struct pm_logs {
	struct pm_recording *recording;
	/*
	 * The clock of the order, outside any time namespace: raw, or perf in a
	 * recording that does not know raw, and so has no marks.
	 */
	int axis;
	/* The recording's ends, in it. */
	struct pm_interval recorded;
	struct pm_queue queue;
	struct pm_error error;
	uint64_t nr_entries;
};

/* What one log turned out to hold. */
struct pm_log_summary {
	uint64_t nr_lines;
	/* In logs->axis. */
	struct pm_interval times;
	/* Some of its dates had no zone, and the last was taken to be this far east of UTC. */
	bool is_local;
	int seconds_east;
};

/* @recording has its clocks fitted. */
void pm_logs_init(struct pm_logs *logs, struct pm_recording *recording);
/*
 * Reads all of @fd. @path only names its entries, and must outlive them. @options needs no
 * ->near_ns. -EINVAL is a wrong option, and -ENODATA a clock that the recording does not relate.
 */
int pm_logs_read(struct pm_logs *logs, int fd, const char *path, struct pm_log_options options,
		 struct pm_log_summary *summary);
/*
 * Takes the next entry unless it is after @ns; else *@entry is NULL. It lasts
 * until the next call.
 */
int pm_logs_next(struct pm_logs *logs, int64_t ns, const struct pm_log_entry **entry);
/* Whether @entry was written more than @margin_ns before or after the recording. */
bool pm_logs_is_outside(const struct pm_logs *logs, const struct pm_log_entry *entry,
			int64_t margin_ns);
/* An entry's time in any clock. Returns 0 or the conversion's failure. */
int pm_logs_time_of(const struct pm_logs *logs, const struct pm_log_entry *entry,
		    struct pm_clock_view to, struct perfmark_instant *instant);
/* All zero is fine. */
void pm_logs_clear(struct pm_logs *logs);

#endif
