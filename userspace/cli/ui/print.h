/* SPDX-License-Identifier: MIT */
/* A mark as decode and watch print it. The end of a span may be given its ->begin and ->end. */
#ifndef PERFMARK_PRINT_H
#define PERFMARK_PRINT_H

#include <perfmark/decode.h>

#include "base/out.h"

/* All of a text line that follows the time, newline included. */
void print_mark_text(struct out *out, const struct perfmark_mark *mark);
/* All keys of a JSON line but the time's. */
void print_mark_keys(struct out *out, const struct perfmark_mark *mark);

/* A whole line. */
static inline void print_mark(struct out *out, const struct perfmark_mark *mark, int64_t time_ns,
			      bool json)
{
	if (json) {
		json_begin_line(out);
		json_time(out, time_ns);
		print_mark_keys(out, mark);
		json_end_line(out);
	} else {
		out_seconds(out, time_ns);
		print_mark_text(out, mark);
	}
}

#endif
