// SPDX-License-Identifier: MIT
/*
 * Formats what a buffered printf mark left to its reader. The format is hostile, so libc
 * gets it one checked conversion at a time, with just the argument that it takes.
 */
#include <fenv.h>
#include <linux/perfmark_record.h>
#include <locale.h>

#include "base/conversion.h"
#include "types.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Returns as snprintf() does. */
static int convert(char *to, size_t room, const char *percent,
		   const struct pm_conversion *conversion, struct pm_bytes *arguments)
{
	int width = conversion->width == PM_FORMAT_NONE ? 0 : conversion->width;
	int precision = conversion->precision;
	union { int64_t integer; double real; } value;
	char form[16], *end = mempcpy(form, percent, 1 + conversion->nr_flags);

	*(char *)mempcpy(stpcpy(end, "*.*"), conversion->length,
			 conversion->end - conversion->length) = '\0';
	if (width == PM_FORMAT_STAR)
		width = (int)pm_take_u64(arguments);
	if (precision == PM_FORMAT_STAR)
		precision = (int)pm_take_u64(arguments);
	if (llabs(width) > PM_FORMAT_WIDEST)
		return -1;
	if (conversion->argument == PM_ARGUMENT_STRING)
		return snprintf(to, room, form, width, precision, pm_take_string(arguments));
	if (conversion->argument == PM_ARGUMENT_NONE)
		return snprintf(to, room, "%%");
	if (precision > PM_FORMAT_WIDEST)
		return -1;
	pm_take_copy(arguments, &value, sizeof(value));
	if (conversion->argument == PM_ARGUMENT_INT)
		return snprintf(to, room, form, width, precision, (int)value.integer);
	if (conversion->argument == PM_ARGUMENT_LONG)
		return snprintf(to, room, form, width, precision, value.integer);
	return snprintf(to, room, form, width, precision, value.real);
}

/* Returns the size of the text with its NUL, or 0. */
static size_t expand(char *text, struct pm_bytes payload)
{
	const char *at = pm_take_string(&payload);
	struct pm_conversion conversion;
	size_t size = 0;

	for (;; at = conversion.end) {
		size_t plain = strcspn(at, "%");
		int converted;

		if (size + plain >= PERFMARK_MAX_PAYLOAD)
			return 0;
		*(char *)mempcpy(text + size, at, plain) = '\0';
		size += plain;
		at += plain;
		if (!*at)
			return payload.overrun || payload.left ? 0 : size + 1;
		if (!pm_conversion_read(at, &conversion))
			return 0;
		converted = convert(text + size, PERFMARK_MAX_PAYLOAD - size, at, &conversion, &payload);
		if (converted < 0)
			return 0;
		size += converted;
	}
}

/* The program that reads may have a locale and a way of rounding of its own. */
void pm_format_expand(struct perfmark_mark *mark, char *text)
{
	locale_t locale = uselocale(pm_c_locale());
	int rounding = fegetround();
	size_t size;

	if (rounding != FE_TONEAREST)
		fesetround(FE_TONEAREST);
	size = expand(text, pm_bytes_of(mark->data, mark->size));
	if (rounding != FE_TONEAREST)
		fesetround(rounding);
	uselocale(locale);
	if (!size)
		return;
	mark->type = PERFMARK_TYPE_TEXT;
	mark->data = text;
	mark->size = size;
	mark->original_size = size;
}
