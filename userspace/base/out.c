// SPDX-License-Identifier: MIT
#include "out.h"

#define U64_DIGITS 20

int out_flush(struct out *out)
{
	if (!out->error)
		out->error = pm_write_all(out->fd, out->buffer, out->used);
	out->used = 0;
	return out->error;
}

void out_large(struct out *out, const void *data, size_t size)
{
	if (out_flush(out))
		return;
	if (size >= sizeof(out->buffer)) {
		out->error = pm_write_all(out->fd, data, size);
		return;
	}
	memcpy(out->buffer, data, size);
	out->used = size;
}

void out_printf(struct out *out, const char *format, ...)
{
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	if (size < 0) {
		out->error = -ENOMEM;
		return;
	}
	out_bytes(out, text, size);
	free(text);
}

void out_spaces(struct out *out, int count)
{
	while (count-- > 0)
		out_char(out, ' ');
}

/* Claims the next @size bytes of the buffer. */
static inline char *claim(struct out *out, size_t size)
{
	if (size > sizeof(out->buffer) - out->used)
		out_flush(out);
	out->used += size;
	return out->buffer + out->used - size;
}

#define TENS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"

/* Two digits to a division: numbers are most of what decode prints. */
static inline void put_pair(char *to, uint32_t value)
{
	static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4")
				    TENS("5") TENS("6") TENS("7") TENS("8") TENS("9");

	memcpy(to, pairs + value * 2, 2);
}

static inline void put_digits(char *to, unsigned int count, uint64_t value)
{
	for (; count >= 4; count -= 4, value /= 10000) {
		uint32_t four = value % 10000;

		put_pair(to + count - 4, four / 100);
		put_pair(to + count - 2, four % 100);
	}
	if (count >= 2) {
		count -= 2;
		put_pair(to + count, (uint32_t)value % 100);
		value = (uint32_t)value / 100;
	}
	if (count)
		*to = (char)('0' + value);
}

void out_u64(struct out *out, uint64_t value)
{
	unsigned int count = 1;

	for (uint64_t bound = 10; count < U64_DIGITS && value >= bound; bound *= 10)
		count++;
	put_digits(claim(out, count), count, value);
}

/* Prints the sign, if any, and returns the magnitude. */
static uint64_t put_sign(struct out *out, int64_t value)
{
	if (value >= 0)
		return value;
	out_char(out, '-');
	return -(uint64_t)value;
}

void out_i64(struct out *out, int64_t value)
{
	out_u64(out, put_sign(out, value));
}

void out_seconds(struct out *out, int64_t ns)
{
	uint64_t magnitude = put_sign(out, ns);
	char *fraction;

	out_u64(out, magnitude / NSEC_PER_SEC);
	fraction = claim(out, 10);
	*fraction = '.';
	put_digits(fraction + 1, 9, magnitude % NSEC_PER_SEC);
}

void out_hex(struct out *out, const void *data, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++) {
		char *to = claim(out, 2);

		to[0] = digits[bytes[i] >> 4];
		to[1] = digits[bytes[i] & 15];
	}
}

void out_escaped(struct out *out, const char *text, size_t size, enum escaping how)
{
	while (size) {
		struct escape escape;
		size_t plain = escape_next(&escape, text, size, how);

		out_bytes(out, text, plain);
		if (plain == size)
			return;
		out_bytes(out, escape.text, escape.size);
		text += plain + escape.replaces;
		size -= plain + escape.replaces;
	}
}

void csv_text(struct out *out, const char *text, size_t size)
{
	out_str(out, size && text[0] && strchr("=+-@", text[0]) ? "\"'" : "\"");
	out_escaped(out, text, size, ESCAPE_CSV);
	out_char(out, '"');
}

void json_text(struct out *out, const char *key, const char *text, size_t size)
{
	json_key(out, key);
	if (!text) {
		out_str(out, "null");
		return;
	}
	out_char(out, '"');
	out_escaped(out, text, size, ESCAPE_JSON);
	out_char(out, '"');
}

void json_str(struct out *out, const char *key, const char *string)
{
	json_text(out, key, string, string ? strlen(string) : 0);
}

void json_hex(struct out *out, const char *key, const void *data, size_t size)
{
	json_key(out, key);
	out_char(out, '"');
	out_hex(out, data, size);
	out_char(out, '"');
}

void json_id(struct out *out, const char *key, uint64_t id)
{
	json_key(out, key);
	out_char(out, '"');
	out_u64(out, id);
	out_char(out, '"');
}

void json_seconds(struct out *out, const char *key, int64_t ns)
{
	json_key(out, key);
	out_char(out, '"');
	out_seconds(out, ns);
	out_char(out, '"');
}

void json_time(struct out *out, int64_t ns)
{
	json_i64(out, "time_ns", ns);
	json_seconds(out, "time", ns);
}
