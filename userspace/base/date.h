/* SPDX-License-Identifier: MIT */
/* The one scanner of dates and time stamps. It follows a pattern in the manner of strptime(). */
#ifndef PERFMARK_DATE_H
#define PERFMARK_DATE_H

#include "util.h"

/* ISO 8601, and its many relatives with other separators. */
#define PM_DATE_YEAR_FIRST "%Y%[-/.]%m%[-/.]%d%_%T"

enum pm_date_zone {
	PM_ZONE_NONE,
	/* "Z", "UTC" or "+01:00", or whatever a pattern's %z took. */
	PM_ZONE_CERTAIN,
	/* These follow a blank, and so could be the first word of a message: "CET", and "+03". */
	PM_ZONE_NAME,
	PM_ZONE_HOURS,
	/* A name that does not give ->seconds_east: "IST", which has three, or "Europe/Paris". */
	PM_ZONE_UNSETTLED,
};

/* A stamp as it is written: either a date, of which ->tm has the parts given, or a number. */
struct pm_date {
	bool has_year;
	bool has_day;
	bool is_number;
	struct tm tm;
	/* In billionths: what follows the point, and the worth of the last digit. */
	int64_t fraction;
	int64_t resolution;

	enum pm_date_zone zone;
	int seconds_east;
	char zone_name[40];

	uint64_t whole;
	/* It is 0 unless a unit follows the number. */
	int64_t unit_ns;
};

/*
 * Matches the start of @text against @pattern, and returns where the match ends, or NULL.
 * perfmark-time(1) lists the directives. A pattern that ends in a time of day also takes the
 * AM or PM and the zone that follow.
 */
const char *pm_date_scan(const char *text, const char *pattern, struct pm_date *date);

/* Returns NULL if pm_date_scan() can get a time with @pattern, or else what is wrong with it. */
const char *pm_date_check_pattern(const char *pattern);

#endif
