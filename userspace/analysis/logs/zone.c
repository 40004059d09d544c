// SPDX-License-Identifier: MIT
/* From a date as it is written to UTC. */
#include "reader.h"

/* With the year or the day that @date lacks @step after that of @base. */
static int64_t wall_in(const struct pm_date *date, time_t base, int step)
{
	struct tm wall = date->tm, today;

	gmtime_r(&base, &today);
	if (!date->has_year)
		wall.tm_year = today.tm_year + (date->has_day ? step : 0);
	if (!date->has_day) {
		wall.tm_mon = today.tm_mon;
		wall.tm_mday = today.tm_mday + step;
	}
	return timegm(&wall);
}

/*
 * A log runs forwards, but may step back a little: across the turn by a day or four minutes, when
 * threads race, and otherwise by two months or four hours, when files were joined in the wrong
 * order or summer time ends.
 */
int64_t pm_wall_after(const struct pm_date *date, int64_t previous)
{
	for (int step = date->has_year ? 1 : -1;; step++) {
		int64_t wall = wall_in(date, previous, step);

		if (step > 0 || wall >= previous - pm_wall_period(date) / (step ? 365 : 6))
			return wall;
	}
}

int64_t pm_wall_nearest(const struct pm_date *date, int64_t near)
{
	int64_t wall = wall_in(date, near, 0), half = pm_wall_period(date) / 2;

	return wall_in(date, near, (wall < near - half) - (wall > near + half));
}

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

int pm_zone_set(const char *tz)
{
	if (tz ? setenv("TZ", tz, 1) : unsetenv("TZ"))
		return -ENOMEM;
	tzset();
	return 0;
}

int pm_zone_enter(struct pm_log *log, const char *name)
{
	struct pm_date date;
	const char *end;
	char rule[32];

	if (!name || !strcmp(name, "local"))
		return pm_zone_set(log->old_tz);
	if (is_installed(name) || is_posix_rule(name))
		return pm_zone_set(name);
	end = pm_date_scan(name, "%z", &date);
	if (!end || *end || date.zone != PM_ZONE_CERTAIN)
		return -EINVAL;
	log->given_seconds_east = date.seconds_east;
	snprintf(rule, sizeof(rule), "<given>%c%d:%02d", date.seconds_east > 0 ? '-' : '+',
		 abs(date.seconds_east) / 3600, abs(date.seconds_east) / 60 % 60);
	return pm_zone_set(rule);
}

static int offset_at(time_t utc)
{
	struct tm local;

	return localtime_r(&utc, &local) ? (int)local.tm_gmtoff : 0;
}

void pm_zone_offsets(int64_t wall, int seconds_east[2])
{
	int before = offset_at(wall - SECONDS_PER_DAY);
	int after = offset_at(wall + SECONDS_PER_DAY);

	seconds_east[0] = before == after || offset_at(wall - before) == before ? before : after;
	seconds_east[1] = before != after && offset_at(wall - after) == after ? after :
									       seconds_east[0];
}

bool pm_zone_has_name(int64_t wall, const char *name, int *seconds_east)
{
	for (int days = -1; days <= 1; days += 2) {
		time_t utc = wall + days * SECONDS_PER_DAY;
		struct tm local;

		if (localtime_r(&utc, &local) && !strcmp(local.tm_zone, name)) {
			*seconds_east = (int)local.tm_gmtoff;
			return true;
		}
	}
	return false;
}
