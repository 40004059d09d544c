/* SPDX-License-Identifier: MIT */
/* Reading both ends of what a parser points at, so that ASan can object. */
#ifndef SELFTESTS_FUZZ_TOUCH_H
#define SELFTESTS_FUZZ_TOUCH_H

#include <perfmark/decode.h>
#include <string.h>

static inline uint64_t touch(const void *data, size_t size)
{
	const uint8_t *bytes = data;

	return size ? bytes[0] + bytes[size - 1] : 0;
}

static inline uint64_t touch_mark(const struct perfmark_mark *mark)
{
	return touch(mark->data, mark->size) + touch(mark->name, mark->name_size) +
	       touch(mark->text, mark->text_size) + touch(mark->track, mark->track_size) +
	       touch(mark->clock, mark->clock_size) + strlen(mark->comm) +
	       strlen(perfmark_kind_name(mark->kind));
}

#endif
