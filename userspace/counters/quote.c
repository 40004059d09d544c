// SPDX-License-Identifier: MIT
/* Text and numbers, printed the same whatever the program's locale. */
#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "totals.h"

int pmc_print_text(FILE *file, const char *text, size_t size, enum pmc_quoting quoting)
{
	bool json = quoting == PMC_FOR_JSON;
	int width = 0;

	for (size_t at = 0, length; at < size; at += length) {
		const unsigned char *here = (const unsigned char *)text + at;
		char escape[12] = "";
		uint32_t code;

		length = pmc_decode_utf8(text + at, size - at, &code);
		if (code == PMC_NOT_UTF8 && json)
			snprintf(escape, sizeof(escape), "\\u%04x", PMC_REPLACEMENT);
		else if (code == PMC_NOT_UTF8 || (!json && length == 1 && pmc_is_control(code)))
			snprintf(escape, sizeof(escape), "\\x%02x", *here);
		else if (pmc_is_control(code))
			snprintf(escape, sizeof(escape), "\\u%04x", code);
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
