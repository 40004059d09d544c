/* SPDX-License-Identifier: MIT */
/* From a mark's payload to its meaning. */
#ifndef PERFMARK_DECODE_TYPES_H
#define PERFMARK_DECODE_TYPES_H

#include <math.h>
#include <locale.h>
#include <perfmark/decode.h>

#include "base/table.h"

/* Sets ->kind and the fields after it. @parsers holds the application's, freed with free(). */
void pm_mark_parse(struct perfmark_mark *mark, const struct pm_table *parsers);
int pm_parsers_add(struct pm_table *parsers, uint32_t type, perfmark_parser *parser, void *context);

/* Makes a PERFMARK_TYPE_FORMAT mark one of text, if it is sound. @text holds any payload. */
void pm_format_expand(struct perfmark_mark *mark, char *text);

/* Numbers in marks have a decimal point, whatever the reader's locale. libc allocates nothing. */
static inline locale_t pm_c_locale(void)
{
	return newlocale(LC_ALL_MASK, "C", NULL);
}

/* Makes @mark a counter whose value need not be an integer. */
static inline void pm_mark_set_fraction(struct perfmark_mark *mark, double value)
{
	mark->flags |= PERFMARK_IS_FRACTION;
	mark->real = value;
	mark->value = fabs(value) < 0x1p63 ? llround(value) : value > 0 ? INT64_MAX :
							      value < 0 ? INT64_MIN : 0;
}

/* Turns a text mark in one of ATrace's forms into what it stands for. ->text stays. */
void pm_atrace_parse(struct perfmark_mark *mark);

/* Spares most text that call. Each form is a letter and a bar, except a bare "E". */
static inline bool pm_may_be_atrace(const char *text)
{
	return text[0] == 'E' || (text[0] && text[1] == '|');
}

#endif
