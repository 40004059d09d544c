// SPDX-License-Identifier: MIT
/* One line for each stack: its frames joined by ';', a space and its weight. */
#include "format.h"

static void put_stack(struct out *out, const char *frames, size_t size, uint64_t weight)
{
	out_bytes(out, frames, size);
	out_char(out, ' ');
	out_u64(out, weight);
	out_char(out, '\n');
}

const struct pm_format pm_folded_format = {
	.name = "folded",
	.stack = put_stack,
};
