// SPDX-License-Identifier: MIT
/* Text and numbers, printed the same whatever the program's locale. */
#include <inttypes.h>
#include <string.h>

#include "totals.h"

#define REPLACEMENT 0xfffd

/* The length of the UTF-8 character at @text, or 0 if there is none. */
static size_t decode_utf8(const unsigned char *text, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = __builtin_clz(~((uint32_t)text[0] << 24));

	*code = text[0] & 0x7f >> length;
	if (!length)
		return 1;
	if (length < 2 || length > 4 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if (text[i] >> 6 != 2)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	return *code >= least[length] && *code <= 0x10ffff && *code >> 11 != 0x1b ? length : 0;
}

/* Control codes, line separators and direction overrides. */
static bool is_harmful(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

int pmc_print_text(FILE *file, const char *text, size_t size, enum pmc_quoting quoting)
{
	bool json = quoting == PMC_FOR_JSON;
	int width = 0;

	for (size_t at = 0, length; at < size; at += length ?: 1) {
		const unsigned char *here = (const unsigned char *)text + at;
		char escape[12] = "";
		uint32_t code;

		length = decode_utf8(here, size - at, &code);
		if (!json && (!length || (length == 1 && is_harmful(code))))
			snprintf(escape, sizeof(escape), "\\x%02x", *here);
		else if (!length || is_harmful(code))
			snprintf(escape, sizeof(escape), "\\u%04x", length ? code : REPLACEMENT);
		else if (json && (code == '"' || code == '\\'))
			snprintf(escape, sizeof(escape), "\\%c", *here);
		else if (quoting == PMC_FOR_CSV && code == '"')
			strcpy(escape, "\"\"");
		width += (int)strlen(escape) ?: 1;
		if (file && *escape)
			fputs(escape, file);
		else if (file)
			fwrite(here, 1, length, file);
	}
	return width;
}

const char *pmc_format_number(char text[PMC_NUMBER_SIZE], double value)
{
	uint64_t whole = value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
	unsigned int thousandths = value < 0x1p53 ?
				   (unsigned int)((value - (double)whole) * 1000 + 0.5) : 0;
	int length = snprintf(text, PMC_NUMBER_SIZE, "%" PRIu64 ".%03u",
			      whole + thousandths / 1000, thousandths % 1000);

	while (text[length - 1] == '0')
		length--;
	text[length - (text[length - 1] == '.')] = '\0';
	return text;
}
