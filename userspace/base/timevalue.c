// SPDX-License-Identifier: MIT
#include "date.h"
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

/* Returns 0, or -EDOM for a local time that came twice. */
static int local_seconds(const struct tm *wall, int64_t *seconds)
{
	struct tm winter = *wall, summer = *wall, either = *wall;

	summer.tm_isdst = 1;
	either.tm_isdst = -1;
	*seconds = mktime(&either);
	if (mktime(&winter) != mktime(&summer) && !winter.tm_isdst && summer.tm_isdst)
		return -EDOM;
	return 0;
}

static int parse_date(const char *text, struct pm_time_value *value)
{
	static const char *const patterns[] = { PM_DATE_YEAR_FIRST, "%Y%m%dT%H%M%S", "%F%_%H:%M", "%F" };
	const char *end = NULL;
	struct pm_date date;
	int64_t seconds;

	for (size_t i = 0; i < ARRAY_SIZE(patterns) && (!end || *end); i++)
		end = pm_date_scan(text, patterns[i], &date);
	if (!end || *end)
		return -EINVAL;
	*value = (struct pm_time_value){ .is_date = true, .has_zone = date.zone };
	if (date.zone == PM_ZONE_UNSETTLED || (!date.zone && local_seconds(&date.tm, &seconds)))
		return -EDOM;
	if (date.zone)
		seconds = timegm(&date.tm) - date.seconds_east;
	if (__builtin_mul_overflow(seconds, NSEC_PER_SEC, &value->ns) ||
	    __builtin_add_overflow(value->ns, date.fraction, &value->ns))
		return -ERANGE;
	return 0;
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
	static const char *const patterns[] = { "%s.%f", ".%f", "%s.%*", "%s%*" };
	bool negative = *text == '-';
	const char *end = NULL;
	struct pm_date number;
	int64_t fraction, unit;

	text += negative;
	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !end; i++)
		end = pm_date_scan(text, patterns[i], &number);
	if (!end)
		return isdigit((unsigned char)*text) ? -ERANGE : -EINVAL;
	unit = find_unit(end + (*end == ' '));
	if (!unit)
		return -EINVAL;
	fraction = unit < NSEC_PER_SEC ? number.fraction * unit / NSEC_PER_SEC :
					 number.fraction * (unit / NSEC_PER_SEC);
	if (__builtin_mul_overflow(number.whole, unit, ns) ||
	    __builtin_add_overflow(*ns, fraction, ns))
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
