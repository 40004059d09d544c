/* SPDX-License-Identifier: MIT */
/*
 * A string that grows. All zero is empty; free ->at.
 *
 * Calls do not fail: what there is no memory for is dropped, and ->error says so.
 */
#ifndef PERFMARK_STRBUF_H
#define PERFMARK_STRBUF_H

#include "escape.h"

/* strbuf_add_escaped() keeps this much of a string, and then writes "...". */
#define STRBUF_MAX_NAME 4096

struct strbuf {
	/* Terminated, once anything has been added. */
	char *at;
	size_t size;
	size_t capacity;
	int error;
};

void PM_SHORT(strbuf_add, struct strbuf *buf, const char *bytes, size_t size);
PM_PRINTF(2, 3) void PM_SHORT(strbuf_addf, struct strbuf *buf, const char *format, ...);
void PM_SHORT(strbuf_add_escaped, struct strbuf *buf, const char *text, size_t size,
	      enum escaping how);

static inline const char *strbuf_str(const struct strbuf *buf)
{
	return buf->size ? buf->at : "";
}

#endif
