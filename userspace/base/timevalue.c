// SPDX-License-Identifier: MIT
#include <errno.h>
#include <time.h>

#include "timevalue.h"

static const struct {
	const char *name;
	int64_t ns;
} units[] = {
	{ "", NSEC_PER_SEC },
	{ "ns", 1 },
	{ "us", NSEC_PER_USEC },
	{ "\u00b5s", NSEC_PER_USEC },
	{ "ms", NSEC_PER_MSEC },
	{ "s", NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "min", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC },
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Takes @text's start if it fits @pattern, in which '#' is a digit, and yields the number. */
static bool scan(const char **text, const char *pattern, int *number)
{
	const char *at = *text;
	int value = 0;

	for (; *pattern; pattern++, at++) {
		if (*pattern == '#' ? !is_digit(*at) : *pattern != *at)
			return false;
		if (*pattern == '#')
			value = value * 10 + (*at - '0');
	}
	*text = at;
	*number = value;
	return true;
}

/* Takes the digits after a decimal point, in billionths. */
static int64_t scan_fraction(const char **text)
{
	int64_t value = 0;

	for (int64_t place = NSEC_PER_SEC / 10; is_digit(**text); place /= 10, (*text)++)
		value += (**text - '0') * place;
	return value;
}

bool pm_time_scan_zone(const char **text, int *seconds_east)
{
	const char *at = *text;
	int sign, hours, minutes = 0;

	if (scan(text, "Z", seconds_east) || scan(text, "z", seconds_east) ||
	    scan(text, " UTC", seconds_east))
		return true;
	/* As date(1) and git print it. Only the four-digit form is told from a negative number. */
	if (*at == ' ' && at[1] && strspn(at + 2, "0123456789:") >= 4)
		at++;
	sign = *at == '-' ? -1 : 1;
	if (!scan(&at, "+##", &hours) && !scan(&at, "-##", &hours))
		return false;
	if (!scan(&at, ":##", &minutes))
		scan(&at, "##", &minutes);
	if (hours > 23 || minutes > 59 || is_digit(*at))
		return false;
	*seconds_east = sign * (hours * 60 + minutes) * 60;
	*text = at;
	return true;
}

static bool scan_time_of_day(const char **text, struct tm *tm, int64_t *fraction)
{
	const char *at = *text;

	if (!*at || !strchr("Tt ", *at++))
		return false;
	if (strspn(at, "0123456789") != 2 || at[2] != ':' || strspn(at + 3, "0123456789") != 2)
		return false;
	scan(&at, "##", &tm->tm_hour);
	scan(&at, ":##", &tm->tm_min);
	if (scan(&at, ":##", &tm->tm_sec) && (*at == '.' || *at == ',') && is_digit(at[1])) {
		at++;
		*fraction = scan_fraction(&at);
	}
	*text = at;
	return true;
}

bool pm_time_is_real_date(const struct tm *tm)
{
	struct tm day = { .tm_year = tm->tm_year, .tm_mon = tm->tm_mon, .tm_mday = tm->tm_mday };

	timegm(&day);
	return day.tm_mon == tm->tm_mon && day.tm_mday == tm->tm_mday && tm->tm_hour < 24 &&
	       tm->tm_min < 60 && tm->tm_sec <= 60;
}

static int parse_date(const char *text, struct pm_time_value *value)
{
	struct tm tm = { .tm_isdst = -1 };
	int64_t seconds, fraction = 0;
	const char *at = text;
	int seconds_east = 0;

	if (!scan(&at, "####", &tm.tm_year) || !scan(&at, "-##", &tm.tm_mon) ||
	    !scan(&at, "-##", &tm.tm_mday))
		return -EINVAL;
	tm.tm_year -= 1900;
	tm.tm_mon--;
	value->is_date = true;
	value->has_zone = scan_time_of_day(&at, &tm, &fraction) &&
			  pm_time_scan_zone(&at, &seconds_east);
	if (!pm_time_is_real_date(&tm))
		return -EINVAL;
	seconds = value->has_zone ? timegm(&tm) - seconds_east : mktime(&tm);
	if (__builtin_mul_overflow(seconds, NSEC_PER_SEC, &value->ns) ||
	    __builtin_add_overflow(value->ns, fraction, &value->ns))
		return -ERANGE;
	return *at ? -EINVAL : 0;
}

static int64_t find_unit(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(name, units[i].name))
			return units[i].ns;
	return 0;
}

static int parse_number(const char *text, int64_t *ns)
{
	int64_t whole = 0, fraction = 0, unit;
	bool negative = *text == '-';

	text += negative;
	if (!is_digit(text[*text == '.']))
		return -EINVAL;
	for (; is_digit(*text); text++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *text - '0', &whole))
			return -ERANGE;
	if (*text == '.') {
		text++;
		fraction = scan_fraction(&text);
	}
	unit = find_unit(text + (*text == ' '));
	if (!unit)
		return -EINVAL;
	fraction = unit < NSEC_PER_SEC ? fraction * unit / NSEC_PER_SEC :
					 fraction * (unit / NSEC_PER_SEC);
	if (__builtin_mul_overflow(whole, unit, ns) || __builtin_add_overflow(*ns, fraction, ns))
		return -ERANGE;
	if (negative)
		*ns = -*ns;
	return 0;
}

int pm_time_parse(const char *text, struct pm_time_value *value)
{
	int err = parse_date(text, value);

	if (err != -EINVAL)
		return err;
	*value = (struct pm_time_value){};
	return parse_number(text, &value->ns);
}
