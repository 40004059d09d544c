/* SPDX-License-Identifier: MIT */
/*
 * Buffered output, as text, JSON or CSV. All data goes through here, never through stdio.
 *
 * Calls do not fail: the first failed write is kept in ->error and all later
 * output is dropped. A long loop should stop once ->error is set.
 */
#ifndef PERFMARK_OUT_H
#define PERFMARK_OUT_H

#include "escape.h"

/* Set ->fd and zero the rest. */
struct out {
	int fd;
	int error;
	bool needs_comma;
	size_t used;
	char buffer[1 << 16];
};

/* Returns ->error. */
int PM_SHORT(out_flush, struct out *out);
void PM_SHORT(out_large, struct out *out, const void *data, size_t size);

static inline void out_bytes(struct out *out, const void *data, size_t size)
{
	if (size > sizeof(out->buffer) - out->used) {
		out_large(out, data, size);
		return;
	}
	memcpy(out->buffer + out->used, data, size);
	out->used += size;
}

/* For our own strings. Anyone else's go through out_text(). */
static inline void out_str(struct out *out, const char *string)
{
	out_bytes(out, string, strlen(string));
}

static inline void out_char(struct out *out, char c)
{
	out_bytes(out, &c, 1);
}

PM_PRINTF(2, 3) void PM_SHORT(out_printf, struct out *out, const char *format, ...);
void PM_SHORT(out_spaces, struct out *out, int count);
void PM_SHORT(out_u64, struct out *out, uint64_t value);
void PM_SHORT(out_i64, struct out *out, int64_t value);
/* As seconds with nine decimals. */
void PM_SHORT(out_seconds, struct out *out, int64_t ns);
void PM_SHORT(out_hex, struct out *out, const void *data, size_t size);

void PM_SHORT(out_escaped, struct out *out, const char *text, size_t size, enum escaping how);

/* Untrusted text, on one line and harmless to a terminal. */
static inline void out_text(struct out *out, const char *text, size_t size)
{
	out_escaped(out, text, size, ESCAPE_TERMINAL);
}

/* A quoted field of untrusted text, which a spreadsheet will not run as a formula. */
void PM_SHORT(csv_text, struct out *out, const char *text, size_t size);

/*
 * JSON. Commas are placed for you. @key is one of our own strings, or NULL for
 * an element of an array or the outermost value.
 */
static inline void json_key(struct out *out, const char *key)
{
	if (out->needs_comma)
		out_char(out, ',');
	out->needs_comma = true;
	if (!key)
		return;
	out_char(out, '"');
	out_str(out, key);
	out_str(out, "\":");
}

/* @bracket is one of "{[", and then of "}]". */
static inline void json_open(struct out *out, const char *key, char bracket)
{
	json_key(out, key);
	out_char(out, bracket);
	out->needs_comma = false;
}

static inline void json_close(struct out *out, char bracket)
{
	out_char(out, bracket);
	out->needs_comma = true;
}

/* Around each object of JSON Lines. */
static inline void json_begin_line(struct out *out)
{
	json_open(out, NULL, '{');
}

static inline void json_end_line(struct out *out)
{
	out_str(out, "}\n");
	out->needs_comma = false;
}

static inline void json_u64(struct out *out, const char *key, uint64_t value)
{
	json_key(out, key);
	out_u64(out, value);
}

static inline void json_i64(struct out *out, const char *key, int64_t value)
{
	json_key(out, key);
	out_i64(out, value);
}

static inline void json_bool(struct out *out, const char *key, bool value)
{
	json_key(out, key);
	out_str(out, value ? "true" : "false");
}

/* Untrusted text; each byte that is not UTF-8 becomes U+FFFD. NULL gives null. */
void PM_SHORT(json_text, struct out *out, const char *key, const char *text, size_t size);

/* An untrusted key, for the value that follows with a @key of NULL. */
static inline void json_text_key(struct out *out, const char *key, size_t size)
{
	json_text(out, NULL, key, size);
	out_char(out, ':');
	out->needs_comma = false;
}

void PM_SHORT(json_str, struct out *out, const char *key, const char *string);
void PM_SHORT(json_hex, struct out *out, const char *key, const void *data, size_t size);
/* A decimal string, because JavaScript rounds large numbers. */
void PM_SHORT(json_id, struct out *out, const char *key, uint64_t id);
/* A string of seconds with nine decimals. */
void PM_SHORT(json_seconds, struct out *out, const char *key, int64_t ns);
/* "time_ns" and its string twin "time", which is in seconds. */
void PM_SHORT(json_time, struct out *out, int64_t ns);

#endif
