// SPDX-License-Identifier: MIT
#include "escape.h"

#define NOT_UTF8 UINT32_MAX
#define REPLACEMENT 0xfffd

/* Returns how many bytes the first character takes: one if it is NOT_UTF8. */
static inline size_t decode_utf8(const char *text, size_t size, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t value = (uint8_t)text[0];
	size_t length = value >= 0xf0 ? 4 : value >= 0xe0 ? 3 : 2;

	*code = value < 0x80 ? value : NOT_UTF8;
	if (value < 0xc0 || value > 0xf4 || length > size)
		return 1;
	value &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*code = value;
	return length;
}

/* Control codes, line separators, and the overrides that reorder a line. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static size_t escape_number(char *to, char letter, size_t digits, uint32_t value)
{
	to[1] = letter;
	for (size_t i = digits; i; i--, value >>= 4)
		to[1 + i] = "0123456789abcdef"[value & 15];
	return 2 + digits;
}

/* Returns the length of the escape for @code, which began with @byte; 0 if it needs none. */
static size_t spell(char *to, uint32_t code, uint8_t byte, enum escaping how)
{
	static const char letters[] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };
	bool json = how == ESCAPE_JSON;

	to[0] = how == ESCAPE_CSV && code == '"' ? '"' : '\\';
	if (how < ESCAPE_NUMERIC && code < sizeof(letters) && letters[code])
		return escape_number(to, letters[code], 0, 0);
	if (to[0] == '"' || (json && (code == '"' || code == '\\')))
		return escape_number(to, (char)code, 0, 0);
	if (code != NOT_UTF8 && !is_control(code) && (how != ESCAPE_FRAME || code != ';'))
		return 0;
	if (!json && (code == NOT_UTF8 || code < 0x80))
		return escape_number(to, 'x', 2, byte);
	return escape_number(to, 'u', 4, code == NOT_UTF8 ? REPLACEMENT : code);
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != ';';
}

/* is_plain() for eight bytes, but blind to ';'. Those beyond ASCII are negative. */
static bool are_plain(const char *text)
{
	__attribute__((vector_size(8))) int8_t bytes;

	memcpy(&bytes, text, sizeof(bytes));
	return !(uint64_t)((bytes < ' ') | (bytes > '~') | (bytes == '"') | (bytes == '\\'));
}

/* Returns @size for most plain text; else a place before which all is plain. */
static inline size_t skip_plain(const char *text, size_t size)
{
	size_t at = 0;

	while (size - at > 8 && are_plain(text + at))
		at += 8;
	return size >= 8 && size - at <= 8 && are_plain(text + size - 8) ? size : at;
}

size_t escape_next(struct escape *escape, const char *text, size_t size, enum escaping how)
{
	size_t at = how == ESCAPE_FRAME ? 0 : skip_plain(text, size);

	while (at < size) {
		uint32_t code;

		if (is_plain(text[at])) {
			at++;
			continue;
		}
		escape->replaces = decode_utf8(text + at, size - at, &code);
		escape->size = spell(escape->text, code, text[at], how);
		if (escape->size)
			break;
		at += escape->replaces;
	}
	return at;
}

size_t out_text_width(const char *text, size_t size)
{
	size_t width = 0;

	for (size_t at = 0; at < size;) {
		struct escape escape;
		uint32_t code;
		size_t length = decode_utf8(text + at, size - at, &code);

		width += spell(escape.text, code, text[at], ESCAPE_TERMINAL) ?: 1;
		at += length;
	}
	return width;
}

bool text_is_utf8(const char *text, size_t size)
{
	uint32_t code = 0;

	for (size_t at = skip_plain(text, size); at < size && code != NOT_UTF8;)
		at += decode_utf8(text + at, size - at, &code);
	return code != NOT_UTF8;
}
