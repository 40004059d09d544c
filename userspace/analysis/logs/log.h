/* SPDX-License-Identifier: MIT */
/*
 * Reads a text log as it is, in bounded memory, and gives each line a time.
 *
 * The form of its stamps is the commonest one near its start. A line without
 * a stamp goes on from the line above, or from the first that has one.
 */
#ifndef PERFMARK_LOG_H
#define PERFMARK_LOG_H

#include <perfmark/correlator.h>

#include "base/util.h"

/* A longer line comes in pieces. */
#define PM_LOG_MAX_LINE 65536
#define PM_LOG_ANY_CLOCK (-1)

struct pm_log_options {
	/* The stamps' clock; with PM_LOG_ANY_CLOCK, real or for the kernel's stamps sched. */
	int clock;
	/* Of dates that have none: "UTC", "+01:00" or "Europe/Paris". NULL or "local" for ours. */
	const char *zone;
	/* Of numbers that have none; 0 to tell it from their size. */
	int64_t unit_ns;
	/* Of the stamp in JSON or key=value lines; NULL for the usual ones. */
	const char *key;
	/* Where the stamp is and how it is spelled, for pm_date_scan(); NULL to find out. */
	const char *format;
	/* About when it was written, in ->clock or else in real. It settles years and units. */
	int64_t near_ns;
};

struct pm_log_line {
	/* Without its end of line, and valid until the next call. Blank lines are left out. */
	const char *text;
	size_t size;
	uint64_t number;
	bool is_continuation;

	int clock;
	/* It was written from @ns to @resolution_ns later. */
	int64_t ns;
	int64_t resolution_ns;
	/* Both are in the ticks of a named clock. */
	bool is_ticks;
	/* Its date has no zone, and was taken to be this far east of UTC. */
	bool is_local;
	int seconds_east;
	/* That local time came twice, as daylight saving ended. */
	bool is_ambiguous;
};

struct pm_log;

/*
 * @fd stays the caller's, and if it cannot seek it is first copied to a temporary
 * file. @options and @error must outlive the log. -EINVAL is a wrong option. A
 * failure's cause is in @error, with the command's option that would settle it. A
 * zone's name is in the environment's TZ until the log is closed: open one at a time.
 */
int pm_log_open(int fd, const struct pm_log_options *options, struct pm_error *error,
		struct pm_log **result);
/* Returns 1 and a line, 0 at the end, or a negative errno. */
int pm_log_next(struct pm_log *log, struct pm_log_line *line);
/* NULL is fine. */
void pm_log_close(struct pm_log *log);

#endif
