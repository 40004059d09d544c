// SPDX-License-Identifier: MIT
#include "strbuf.h"

static char *extend(struct strbuf *buf, size_t size)
{
	if (pm_reserve(&buf->at, &buf->capacity, buf->size + size + 1, 1)) {
		buf->error = -ENOMEM;
		return NULL;
	}
	buf->size += size;
	buf->at[buf->size] = '\0';
	return buf->at + buf->size - size;
}

void strbuf_add(struct strbuf *buf, const char *bytes, size_t size)
{
	char *to = extend(buf, size);

	if (to && size)
		memcpy(to, bytes, size);
}

void strbuf_addf(struct strbuf *buf, const char *format, ...)
{
	va_list args;
	size_t size;
	char *to;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	to = extend(buf, size);
	if (!to)
		return;
	va_start(args, format);
	vsnprintf(to, size + 1, format, args);
	va_end(args);
}

void strbuf_add_escaped(struct strbuf *buf, const char *text, size_t size, enum escaping how)
{
	for (size_t left = pm_min(size, STRBUF_MAX_NAME);;) {
		struct escape escape;
		size_t plain = escape_next(&escape, text, left, how);

		strbuf_add(buf, text, plain);
		if (plain == left)
			break;
		strbuf_add(buf, escape.text, escape.size);
		text += plain + escape.replaces;
		left -= plain + escape.replaces;
	}
	if (size > STRBUF_MAX_NAME)
		strbuf_add(buf, "...", strlen("..."));
}
