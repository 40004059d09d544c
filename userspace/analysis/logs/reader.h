/* SPDX-License-Identifier: MIT */
/*
 * What the files behind log.h share. A *wall* time is what a clock on a wall shows, in seconds
 * since 1970 as if the wall were in UTC.
 */
#ifndef PERFMARK_LOG_READER_H
#define PERFMARK_LOG_READER_H

#include "log.h"
#include "stamp.h"

#define SECONDS_PER_DAY 86400

/* The stamps that are spelled alike and stand in the same place. */
struct pm_form {
	/* The first of them, and the number of its line. */
	struct pm_stamp first;
	uint64_t line;
	/* Of numbers, the last that was seen, which is likely the nearest to the recording. */
	uint64_t last_number;
	int count;
	int nr_zones;
	int weight;
	/* What looks like a zone after them is one, and no word of the message. */
	bool has_zones;
};

struct pm_log {
	const struct pm_log_options *options;
	struct pm_error *error;
	struct pm_stamp_rules rules;
	struct pm_form form;
	/* Of numbers in a clock that does not begin in 1970. */
	int64_t unit_ns;

	/* The environment's own TZ, or NULL. */
	const char *old_tz;
	/* It is 0 unless the zone was given as an offset. */
	int given_seconds_east;
	/* The stamps name the zone, as in "08:58:11 Europe/Paris". */
	bool names_its_zone;

	/* These have the times of the last stamp. */
	struct pm_log_line line;
	int64_t wall;
	bool has_time;

	FILE *file;
	off_t start;
	/* The last line as it is, and whether it is a later or an earlier piece of a long one. */
	uint64_t number;
	bool is_piece;
	bool is_cut;
	size_t size;
	char text[PM_LOG_MAX_LINE + 1];
	/* The same without its colour codes. */
	char plain[PM_LOG_MAX_LINE + 1];
};

/* @fd stays the caller's. Refuses a file that is not text. */
int pm_lines_open(struct pm_log *log, int fd);
void pm_lines_rewind(struct pm_log *log);
/* Takes the next line that is not blank. A failed read looks like the end, but to ferror(). */
bool pm_lines_next(struct pm_log *log);
/* Finds the stamp of that line. */
bool pm_lines_stamp(struct pm_log *log, struct pm_stamp *stamp);
/* Goes on to the next line that has a stamp. Returns false at the end. */
bool pm_lines_next_stamp(struct pm_log *log, struct pm_stamp *stamp);

/* Finds ->form, and completes ->rules. If the log is empty, ->rules.model stays NULL. */
int pm_log_survey(struct pm_log *log);

/* The seconds after which a date without a year, or a time without a day, comes again. */
static inline int64_t pm_wall_period(const struct pm_date *date)
{
	return date->has_day ? 31556952 : SECONDS_PER_DAY;
}

/* The wall time of @date, with the year or the day that it lacks taken from the line before. */
int64_t pm_wall_after(const struct pm_date *date, int64_t previous);
/* The same with the year or the day that puts it nearest the wall time @near. */
int64_t pm_wall_nearest(const struct pm_date *date, int64_t near);

/* Sets TZ, or with NULL unsets it. Returns 0 or -ENOMEM. */
int pm_zone_set(const char *tz);
/* The same for a @name such as ->zone in struct pm_log_options; -EINVAL if it is none. */
int pm_zone_enter(struct pm_log *log, const char *name);
/*
 * How far east of UTC the zone is when its clocks show @wall. The two differ for
 * a time that comes twice: the first is the earlier.
 */
void pm_zone_offsets(int64_t wall, int seconds_east[2]);
/* Whether the zone goes by @name, such as "CET", within a day of @wall. If so, gives its offset. */
bool pm_zone_has_name(int64_t wall, const char *name, int *seconds_east);

#endif
