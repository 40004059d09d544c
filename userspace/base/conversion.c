// SPDX-License-Identifier: MIT
#include <string.h>

#include "conversion.h"

/* Leaves a fourth digit where it is, which no conversion then accepts. */
static int read_number(const char **at, int otherwise)
{
	int number = otherwise;

	if (**at == '*') {
		++*at;
		return PM_FORMAT_STAR;
	}
	for (int digits = 0; digits < 3 && **at >= '0' && **at <= '9'; digits++)
		number = (digits ? number * 10 : 0) + *(*at)++ - '0';
	return number;
}

bool pm_conversion_read(const char *percent, struct pm_conversion *conversion)
{
	const char *at = percent + 1 + strspn(percent + 1, "-+ #0");
	char length;

	*conversion = (struct pm_conversion){ .nr_flags = (int)(at - percent - 1) };
	conversion->width = read_number(&at, PM_FORMAT_NONE);
	conversion->precision = PM_FORMAT_NONE;
	if (*at == '.') {
		at++;
		conversion->precision = read_number(&at, 0);
	}
	conversion->length = at;
	length = *at && strchr("hljzt", *at) ? *at++ : 0;
	at += (length == 'h' || length == 'l') && *at == length;
	conversion->end = at + 1;

	if (!*at || conversion->nr_flags > 5)
		return false;
	if (strchr("diouxX", *at))
		conversion->argument = !length || length == 'h' ? PM_ARGUMENT_INT : PM_ARGUMENT_LONG;
	else if (strchr("fFeEgGaA", *at) && (!length || (length == 'l' && at[-2] != 'l')))
		conversion->argument = PM_ARGUMENT_DOUBLE;
	else if (!length && strchr("csp", *at))
		conversion->argument = *at == 's' ? PM_ARGUMENT_STRING :
				       *at == 'c' ? PM_ARGUMENT_INT : PM_ARGUMENT_LONG;
	return conversion->argument || (*at == '%' && at == percent + 1);
}
