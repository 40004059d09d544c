/* SPDX-License-Identifier: MIT */
/*
 * From a date as it is written to UTC. A *wall* time is what a clock on a wall shows, in seconds
 * since 1970 as if the wall were in UTC.
 */
#ifndef PERFMARK_LOG_ZONE_H
#define PERFMARK_LOG_ZONE_H

#include "base/date.h"

#define SECONDS_PER_DAY 86400

/* The seconds after which a date without a year, or a time without a day, comes again. */
static inline int64_t pm_wall_period(const struct pm_date *date)
{
	return date->has_day ? 31556952 : SECONDS_PER_DAY;
}

/* The wall time of @date, with the year or the day that it lacks taken from the line before. */
int64_t pm_wall_after(const struct pm_date *date, int64_t previous);
/* The same with the year or the day that puts it nearest the wall time @near. */
int64_t pm_wall_nearest(const struct pm_date *date, int64_t near);

struct pm_zone {
	bool is_fixed;
	int seconds_east;
	bool has_set_tz;
	/* NULL if TZ was not set. */
	char *old_tz;
};

/* @name is as ->zone in struct pm_log_options. Returns 0, -EINVAL or -ENOMEM. */
int pm_zone_enter(struct pm_zone *zone, const char *name);
/* Gives the environment its TZ back. */
void pm_zone_leave(struct pm_zone *zone);

/*
 * How far east of UTC the zone is when its clocks show @wall. The two differ for
 * a time that comes twice: the first is the earlier.
 */
void pm_zone_offsets(const struct pm_zone *zone, int64_t wall, int seconds_east[2]);
/* Whether the zone goes by @name, such as "CET", within a day of @wall. If so, gives its offset. */
bool pm_zone_has_name(const struct pm_zone *zone, int64_t wall, const char *name,
		      int *seconds_east);

#endif
