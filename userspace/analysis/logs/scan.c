// SPDX-License-Identifier: MIT
/* The spellings of dates and numbers in logs. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/timevalue.h"
#include "stamp.h"

#define DIGITS "0123456789"

/*
 * Y, M, D, h, m and s are numbers, b is a month's name and L a level's initial.
 * A space is any run of them, and _ is what may part a date from its time. None
 * has a day and a month in numbers before the year: their order is anyone's guess.
 */
static const char *const patterns[] = {
	"Y-M-D_h:m:s",		/* ISO 8601 */
	"Y-M-D_h:m",
	"YMDThms",
	"Y/M/D_h:m:s",		/* Go, nginx */
	"D/b/Y:h:m:s",		/* web servers' access logs */
	"D-b-Y h:m:s",		/* Tomcat */
	"D b Y h:m:s",		/* Redis, mail */
	"b D, Y h:m:s",		/* Java */
	"b D Y h:m:s",
	"b D h:m:s",		/* syslog; with a year after it, ctime() and dmesg -T */
	"LMD h:m:s",		/* glog */
	"h:m:s",
};

static bool scan_digits(const char **text, size_t least, size_t most, int *number)
{
	size_t count = 0;

	for (*number = 0; count < most && isdigit((unsigned char)**text); count++)
		*number = *number * 10 + *(*text)++ - '0';
	return count >= least;
}

static bool scan_month_name(const char **text, int *month)
{
	static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";

	for (*month = 1; *month <= 12; (*month)++) {
		if (!strncasecmp(*text, names + 3 * (*month - 1), 3)) {
			*text += 3;
			return true;
		}
	}
	return false;
}

static bool scan_one_of(const char **text, const char *set)
{
	if (!**text || !strchr(set, **text))
		return false;
	(*text)++;
	return true;
}

static bool scan_field(const char **text, const char *field, struct tm *date)
{
	/* A leading zero may be left out only where something ends the number. */
	size_t least = isalpha((unsigned char)field[1]) ? 2 : 1;

	switch (*field) {
	case 'Y':
		return scan_digits(text, 4, 4, &date->tm_year);
	case 'M':
		return scan_digits(text, least, 2, &date->tm_mon);
	case 'b':
		return scan_month_name(text, &date->tm_mon);
	case 'D':
		return scan_digits(text, least, 2, &date->tm_mday);
	case 'h':
		return scan_digits(text, least, 2, &date->tm_hour);
	case 'm':
		return scan_digits(text, 2, 2, &date->tm_min);
	case 's':
		return scan_digits(text, 2, 2, &date->tm_sec);
	case 'L':
		return scan_one_of(text, "IWEF");
	case '_':
		return scan_one_of(text, "Tt_") || scan_field(text, " ", date);
	case ' ':
		least = strspn(*text, " ");
		*text += least;
		return least;
	default:
		return scan_one_of(text, (char []){ *field, '\0' });
	}
}

static const char *scan_pattern(const char *text, const char *pattern, struct tm *date)
{
	*date = (struct tm){ .tm_year = 2000, .tm_mon = 1, .tm_mday = 1 };
	for (; *pattern; pattern++)
		if (!scan_field(&text, pattern, date))
			return NULL;
	date->tm_year -= 1900;
	date->tm_mon--;
	return !isdigit((unsigned char)*text) && pm_time_is_real_date(date) ? text : NULL;
}

static void scan_fraction(const char **text, struct pm_stamp *stamp)
{
	size_t count = **text == '.' || **text == ',' ? strspn(*text + 1, DIGITS) : 0;

	/* A comma may as well begin the next column. */
	if (!count || (**text == ',' && (*text)[count + 1] == ',' && count % 3))
		return;
	(*text)++;
	for (size_t i = 0; i < count && stamp->resolution > 1; i++) {
		stamp->resolution /= 10;
		stamp->fraction += ((*text)[i] - '0') * stamp->resolution;
	}
	*text += count;
}

static bool scan_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(*text, word, length) || isalnum((unsigned char)(*text)[length]))
		return false;
	*text += length;
	return true;
}

static void scan_half_of_day(const char **text, struct tm *date)
{
	if (date->tm_hour > 12)
		return;
	if (scan_word(text, " AM"))
		date->tm_hour %= 12;
	else if (scan_word(text, " PM"))
		date->tm_hour = date->tm_hour % 12 + 12;
}

static void scan_zone(const char **text, struct pm_stamp *stamp)
{
	bool is_named = scan_word(text, " UTC") || scan_word(text, " GMT") ||
			scan_word(text, "UTC");

	/* "GMT+01:00" */
	stamp->has_zone = pm_time_scan_zone(text, &stamp->seconds_east) || is_named;
}

static void scan_late_year(const char *text, struct pm_stamp *stamp)
{
	int year;

	if (!scan_one_of(&text, " ") || !scan_digits(&text, 4, 4, &year) ||
	    isalnum((unsigned char)*text) || year < 1970 || year > 2200)
		return;
	stamp->date.tm_year = year - 1900;
	stamp->has_year = true;
}

bool pm_stamp_scan_date(const char *text, struct pm_stamp *stamp)
{
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		const char *pattern = patterns[i];
		struct tm date;
		const char *rest = scan_pattern(text, pattern, &date);

		if (!rest)
			continue;
		*stamp = (struct pm_stamp){
			.form = strchr(pattern, 'D') ? PM_STAMP_DATE : PM_STAMP_TIME_OF_DAY,
			.date = date,
			.has_year = strchr(pattern, 'Y'),
			.resolution = strchr(pattern, 's') ? NSEC_PER_SEC : 60 * NSEC_PER_SEC,
		};
		if (strchr(pattern, 's'))
			scan_fraction(&rest, stamp);
		scan_half_of_day(&rest, &stamp->date);
		scan_zone(&rest, stamp);
		if (*pattern == 'b' && !stamp->has_year)
			scan_late_year(rest, stamp);
		return true;
	}
	return false;
}

/* What follows the first digit of "1.766653091123e+09". */
static bool scan_scientific(const char **text, struct pm_stamp *stamp)
{
	size_t count = **text == '.' ? strspn(*text + 1, DIGITS) : 0;
	const char *digit = *text + 1, *end = count ? digit + count : *text;
	char *after;
	long exponent;

	if (*end != 'e' && *end != 'E')
		return false;
	exponent = strtol(end + 1, &after, 10);
	if (exponent < 1 || exponent > 18 || stamp->whole > 9 || isspace((unsigned char)end[1]))
		return false;
	for (; exponent; exponent--)
		stamp->whole = stamp->whole * 10 + (digit < end ? *digit++ - '0' : 0);
	for (; digit < end && stamp->resolution > 1; digit++) {
		stamp->resolution /= 10;
		stamp->fraction += (*digit - '0') * stamp->resolution;
	}
	*text = after;
	return true;
}

static void scan_unit(const char **text, struct pm_stamp *stamp)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	int64_t ns = 1;

	for (size_t i = 0; i < ARRAY_SIZE(units) && !stamp->unit_ns; i++, ns *= 1000)
		if (scan_word(text, units[i]))
			stamp->unit_ns = ns;
}

/* Before the last column, or another, a comma is no decimal comma. */
static bool begins_column(const char *text)
{
	const char *end = *text == ',' ? text + 1 + strspn(text + 1, DIGITS) : NULL;

	return end && (!*end || !strchr(" \t;:|])\"", *end));
}

const char *pm_stamp_scan_number(const char *text, struct pm_stamp *stamp)
{
	const char *start = text;
	bool is_long;

	*stamp = (struct pm_stamp){ .resolution = NSEC_PER_SEC };
	for (; isdigit((unsigned char)*text); text++)
		if (__builtin_mul_overflow(stamp->whole, 10, &stamp->whole) ||
		    __builtin_add_overflow(stamp->whole, *text - '0', &stamp->whole))
			return NULL;
	if (text == start)
		return NULL;
	if (!scan_scientific(&text, stamp) && !begins_column(text))
		scan_fraction(&text, stamp);
	scan_unit(&text, stamp);
	is_long = stamp->whole >= 100000000;
	/* An address, a version, a hash or the start of a date. */
	if (isalnum((unsigned char)*text) ||
	    (*text && strchr(is_long ? "./-" : "./-:", *text) && isdigit((unsigned char)text[1])))
		return NULL;
	stamp->form = is_long || stamp->unit_ns || stamp->resolution < NSEC_PER_SEC ?
		      PM_STAMP_NUMBER : PM_STAMP_SMALL_NUMBER;
	return text;
}
