// SPDX-License-Identifier: MIT
/* The payload of a buffered printf mark. */
#include <linux/perfmark_record.h>
#include <perfmark/types.h>

#include "decode/marks/types.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char text[PERFMARK_MAX_PAYLOAD];
	struct perfmark_mark mark = { .type = PERFMARK_TYPE_FORMAT, .data = data, .size = size };

	pm_format_expand(&mark, text);
	if (mark.type == PERFMARK_TYPE_TEXT && (mark.size > sizeof(text) || text[mark.size - 1]))
		abort();
	return 0;
}
