// SPDX-License-Identifier: MIT
/* A layout, a NUL, and a payload that is read and printed by it. */
#include "decode/marks/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pm_layouts layouts;
	static struct out out = { .fd = -1 };
	size_t length = strnlen((const char *)data, size);
	struct perfmark_mark mark = { .pid = 1, .type = 256 };

	mark.size = size - pm_min(length + 1, size);
	mark.original_size = mark.size;
	mark.data = data + size - mark.size;
	pm_layouts_add(&layouts, 1, (const char *)data, length, false, &(struct pm_error){});
	pm_layouts_take(&layouts, &mark);
	for (const struct perfmark_field *field = mark.fields; field; field = field->next)
		pm_field_json(&out, field);
	pm_layouts_clear(&layouts, true);
	return 0;
}
