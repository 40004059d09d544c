// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "out.h"
#include "strbuf.h"

static char *extend(struct text *text, size_t size)
{
	if (pm_reserve(&text->at, &text->capacity, text->size + size + 1, 1))
		exit(cli_error("out of memory"));
	text->size += size;
	text->at[text->size] = '\0';
	return text->at + text->size - size;
}

void text_add(struct text *text, const char *bytes, size_t size)
{
	memcpy(extend(text, size), bytes, size);
}

void text_addf(struct text *text, const char *format, ...)
{
	va_list args;
	size_t size;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	va_start(args, format);
	vsnprintf(extend(text, size), size + 1, format, args);
	va_end(args);
}

void text_add_escaped(struct text *text, const char *bytes, size_t size, char separator)
{
	/* Its buffer holds the longest name with every byte escaped, so it is never written. */
	static struct out escaped;
	const char *at = escaped.buffer, *end, *found;

	escaped.used = 0;
	out_text(&escaped, bytes, pm_min(size, TEXT_MAX_NAME));
	if (size > TEXT_MAX_NAME)
		out_str(&escaped, "...");
	end = at + escaped.used;
	for (; (found = memchr(at, separator, end - at)); at = found + 1) {
		text_add(text, at, found - at);
		text_addf(text, "\\x%02x", separator);
	}
	text_add(text, at, end - at);
}
