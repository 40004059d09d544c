// SPDX-License-Identifier: MIT
/* Untrusted text, made fit for a terminal or for JSON. */
#include "base/utf8.h"
#include "out.h"

#define ESCAPE_MAX 6

static size_t escape_number(char *to, char letter, size_t digits, uint32_t value)
{
	to[1] = letter;
	for (size_t i = digits; i; i--, value >>= 4)
		to[1 + i] = "0123456789abcdef"[value & 15];
	return 2 + digits;
}

/* Returns the length of the escape for @code, which began with @byte; 0 if it needs none. */
static size_t escape(char to[ESCAPE_MAX], uint32_t code, uint8_t byte, bool json)
{
	static const char letters[] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };

	to[0] = '\\';
	if (code < sizeof(letters) && letters[code])
		return escape_number(to, letters[code], 0, 0);
	if (json && (code == '"' || code == '\\'))
		return escape_number(to, (char)code, 0, 0);
	if (code != PMC_NOT_UTF8 && !pmc_is_control(code))
		return 0;
	if (!json && (code == PMC_NOT_UTF8 || code < 0x80))
		return escape_number(to, 'x', 2, byte);
	return escape_number(to, 'u', 4, code == PMC_NOT_UTF8 ? PMC_REPLACEMENT : code);
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* is_plain() for eight bytes at once: each term sets the top bit of a byte that fails. */
static bool are_plain(const char *text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return !((word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
		  ((word ^ ones * '\\') - ones)) & ones * 0x80);
}

/* Returns @size for most plain text; else a place before which all is plain. */
static size_t skip_plain(const char *text, size_t size)
{
	size_t at = 0;

	while (size - at > 8 && are_plain(text + at))
		at += 8;
	return size >= 8 && size - at <= 8 && are_plain(text + size - 8) ? size : at;
}

static void put_escaped(struct out *out, const char *text, size_t size, bool json)
{
	size_t done = 0, at = skip_plain(text, size);

	while (at < size) {
		char escaped[ESCAPE_MAX];
		size_t length, escaped_size;
		uint32_t code;

		if (is_plain(text[at])) {
			at++;
			continue;
		}
		length = pmc_decode_utf8(text + at, size - at, &code);
		escaped_size = escape(escaped, code, text[at], json);
		if (escaped_size) {
			out_bytes(out, text + done, at - done);
			out_bytes(out, escaped, escaped_size);
			done = at + length;
		}
		at += length;
	}
	if (done < size)
		out_bytes(out, text + done, size - done);
}

void out_text(struct out *out, const char *text, size_t size)
{
	put_escaped(out, text, size, false);
}

size_t out_text_width(const char *text, size_t size)
{
	size_t width = 0;

	for (size_t at = 0; at < size;) {
		char escaped[ESCAPE_MAX];
		uint32_t code;
		size_t length = pmc_decode_utf8(text + at, size - at, &code);

		width += escape(escaped, code, text[at], false) ?: 1;
		at += length;
	}
	return width;
}

bool text_is_utf8(const char *text, size_t size)
{
	uint32_t code = 0;

	for (size_t at = skip_plain(text, size); at < size && code != PMC_NOT_UTF8;)
		at += pmc_decode_utf8(text + at, size - at, &code);
	return code != PMC_NOT_UTF8;
}

void json_text(struct out *out, const char *key, const char *text, size_t size)
{
	json_key(out, key);
	if (!text) {
		out_str(out, "null");
		return;
	}
	out_char(out, '"');
	put_escaped(out, text, size, true);
	out_char(out, '"');
}

void json_str(struct out *out, const char *key, const char *string)
{
	json_text(out, key, string, string ? strlen(string) : 0);
}
