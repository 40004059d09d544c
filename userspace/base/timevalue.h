/* SPDX-License-Identifier: MIT */
/* Time values as people type them. */
#ifndef PERFMARK_TIMEVALUE_H
#define PERFMARK_TIMEVALUE_H

#include <time.h>

#include "util.h"

struct pm_time_value {
	/* For a date, since the epoch. */
	int64_t ns;
	bool is_date;
	/* A date without "Z" or an offset is taken as local time. */
	bool has_zone;
};

/*
 * All of @text: seconds ("12", "-0.25"), a number with a unit ("1500ns",
 * "1.5ms"; also us, s, m or min, h), or a date. Digits below a nanosecond are
 * dropped. Returns 0, -EINVAL or -ERANGE.
 *
 * A date is YYYY-MM-DD, optionally followed by "T" or a space,
 * hh:mm[:ss[.fraction]] and a zone. A comma may stand for the point.
 */
int pm_time_parse(const char *text, struct pm_time_value *value);

/* Takes "Z", "+01", "+01:00", " +0100" or " UTC" from the start of *@text, if it is there. */
bool pm_time_scan_zone(const char **text, int *seconds_east);
/* Whether the calendar has that day, and the day that time. */
bool pm_time_is_real_date(const struct tm *tm);

#endif
