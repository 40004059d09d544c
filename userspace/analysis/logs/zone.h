/* SPDX-License-Identifier: MIT */
/* From the time on a wall to UTC. */
#ifndef PERFMARK_LOG_ZONE_H
#define PERFMARK_LOG_ZONE_H

#include "base/util.h"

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
 * How far east of UTC the zone is when its clocks show @wall, in seconds since
 * 1970. The two differ for a time that comes twice: the first is the earlier.
 */
void pm_zone_offsets(const struct pm_zone *zone, int64_t wall, int seconds_east[2]);

#endif
