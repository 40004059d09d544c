// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "base/timevalue.h"
#include "zone.h"

#define SECONDS_PER_DAY 86400

/* The C library takes a name that it does not know for UTC, without a word. */
static bool is_installed(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", name);
	return !stat(path, &status) && S_ISREG(status.st_mode);
}

/* "CET-1CEST,M3.5.0,M10.5.0/3". Without its rules it is too like "UTC+1", which TZ puts west. */
static bool is_posix_rule(const char *name)
{
	return strstr(name, ",M") || strstr(name, ",J");
}

int pm_zone_enter(struct pm_zone *zone, const char *name)
{
	const char *rest = name, *old = getenv("TZ");

	*zone = (struct pm_zone){};
	tzset();
	if (!name || !strcmp(name, "local"))
		return 0;
	if (!strncasecmp(name, "UTC", 3) || !strncasecmp(name, "GMT", 3))
		rest += 3;
	pm_time_scan_zone(&rest, &zone->seconds_east);
	zone->is_fixed = rest != name && !*rest;
	if (zone->is_fixed)
		return 0;
	if (!is_installed(name) && !is_posix_rule(name))
		return -EINVAL;
	zone->old_tz = old ? strdup(old) : NULL;
	if (old && !zone->old_tz)
		return -ENOMEM;
	zone->has_set_tz = true;
	if (setenv("TZ", name, 1))
		return -ENOMEM;
	tzset();
	return 0;
}

void pm_zone_leave(struct pm_zone *zone)
{
	if (!zone->has_set_tz)
		return;
	if (zone->old_tz)
		setenv("TZ", zone->old_tz, 1);
	else
		unsetenv("TZ");
	tzset();
	free(zone->old_tz);
	*zone = (struct pm_zone){};
}

static int offset_at(time_t utc)
{
	struct tm local;

	return localtime_r(&utc, &local) ? (int)local.tm_gmtoff : 0;
}

void pm_zone_offsets(const struct pm_zone *zone, int64_t wall, int seconds_east[2])
{
	int before = zone->is_fixed ? zone->seconds_east : offset_at(wall - SECONDS_PER_DAY);
	int after = zone->is_fixed ? before : offset_at(wall + SECONDS_PER_DAY);

	seconds_east[0] = before == after || offset_at(wall - before) == before ? before : after;
	seconds_east[1] = before != after && offset_at(wall - after) == after ? after :
									       seconds_east[0];
}
