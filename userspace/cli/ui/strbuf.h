/* SPDX-License-Identifier: MIT */
/* A string that grows. All zero is empty; free ->at. Short of memory, these calls exit. */
#ifndef PERFMARK_TEXT_H
#define PERFMARK_TEXT_H

#include "base/util.h"

/* text_add_escaped() keeps this much of a string, and then writes "...". */
#define TEXT_MAX_NAME 4096

struct text {
	/* Terminated, once anything has been added. */
	char *at;
	size_t size;
	size_t capacity;
};

void text_add(struct text *text, const char *bytes, size_t size);
PM_PRINTF(2, 3) void text_addf(struct text *text, const char *format, ...);
/* As out_text() would print it, and with each @separator as \xNN unless that is 0. */
void text_add_escaped(struct text *text, const char *bytes, size_t size, char separator);

#endif
