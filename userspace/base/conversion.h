/* SPDX-License-Identifier: MIT */
/*
 * The conversions of a printf format that can wait for the decoder: see PERFMARK_TYPE_FORMAT.
 * The library and the decoder must agree on them, so both ask here.
 */
#ifndef PERFMARK_CONVERSION_H
#define PERFMARK_CONVERSION_H

#include <stdbool.h>

/* With no more arguments, and no larger widths or precisions, the text fits in a payload. */
#define PM_FORMAT_ARGUMENTS	16
#define PM_FORMAT_WIDEST	999

/* For a width or a precision. */
#define PM_FORMAT_NONE		(-1)
#define PM_FORMAT_STAR		(-2)

enum pm_argument {
	PM_ARGUMENT_NONE, PM_ARGUMENT_INT, PM_ARGUMENT_LONG, PM_ARGUMENT_DOUBLE, PM_ARGUMENT_STRING,
};

struct pm_conversion {
	enum pm_argument argument;
	int width;
	int precision;
	/* The flags follow the percent sign, and the length and the letter come last. */
	int nr_flags;
	const char *length;
	const char *end;
};

/* Reads the one that begins at @percent. Returns false if it must be formatted at once. */
bool pm_conversion_read(const char *percent, struct pm_conversion *conversion);

#endif
