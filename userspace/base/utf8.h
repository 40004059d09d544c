/* SPDX-License-Identifier: MIT */
/* What the library and the command must know of anyone's text before they print it. */
#ifndef PERFMARK_UTF8_H
#define PERFMARK_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PM_NOT_UTF8 UINT32_MAX
#define PM_REPLACEMENT 0xfffd

/* Returns how many bytes the first character takes: one if it is PM_NOT_UTF8. */
static inline size_t pm_decode_utf8(const char *text, size_t size, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t value = (uint8_t)text[0];
	size_t length = value >= 0xf0 ? 4 : value >= 0xe0 ? 3 : 2;

	*code = value < 0x80 ? value : PM_NOT_UTF8;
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
static inline bool pm_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

#endif
