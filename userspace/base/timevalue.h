/* SPDX-License-Identifier: MIT */
/* Time values as people type them. */
#ifndef PERFMARK_TIMEVALUE_H
#define PERFMARK_TIMEVALUE_H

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
 * dropped. Returns 0, -EINVAL, -ERANGE, or -EDOM for a date that could be
 * more than one instant: it came twice, or its zone's name has several meanings.
 *
 * A date is YYYY-MM-DD, optionally followed by "T" or a space,
 * hh:mm[:ss[.fraction]] and a zone. A comma may stand for the point.
 */
int pm_time_parse(const char *text, struct pm_time_value *value);

#endif
