/* SPDX-License-Identifier: MIT */
/* A window of bytes that slides over a file, a pipe or a zstd stream. */
#ifndef PERFMARK_INPUT_H
#define PERFMARK_INPUT_H

#include <zstd.h>

#include "base/util.h"

/* Holds the largest record twice, and stays in a CPU's cache. */
#define PM_WINDOW_SIZE (128 << 10)

struct pm_window {
	size_t start;
	size_t end;
	uint8_t bytes[PM_WINDOW_SIZE] __attribute__((aligned(8)));
};

static inline size_t pm_window_size(const struct pm_window *window)
{
	return window->end - window->start;
}

static inline const void *pm_window_data(const struct pm_window *window)
{
	return window->bytes + window->start;
}

/*
 * Not a mapping: that would count towards our memory, and a file that shrinks
 * under it would kill us with SIGBUS.
 */
struct pm_input {
	int fd;
	bool is_seekable;
	/* Where in the input the window ends, and where reading must stop. */
	uint64_t position;
	uint64_t limit;
	/* If set, called before each read from a pipe. */
	void (*before_wait)(void);
	struct pm_window window;
};

static inline uint64_t pm_input_offset(const struct pm_input *input)
{
	return input->position - pm_window_size(&input->window);
}

/* For seekable input only. */
void pm_input_seek(struct pm_input *input, int fd, uint64_t offset, uint64_t limit);
/* Reads until the window holds @size bytes. Returns 0, -ENODATA at the end, or another errno. */
int pm_input_fill(struct pm_input *input, size_t size);
/* Copies all that is left into a temporary file, and returns its descriptor. */
int pm_input_spool(struct pm_input *input, struct pm_error *error);

/* perf's compressed records are pieces of one stream, cut without regard to what is in it. */
struct pm_unpacker {
	ZSTD_DStream *stream;
	ZSTD_inBuffer piece;
	bool has_more;
	uint64_t bytes_in;
	uint64_t bytes_out;
	struct pm_window window;
};

/* @data must stay until pm_unpacker_fill() has returned -ENODATA. */
int pm_unpacker_feed(struct pm_unpacker *unpacker, const void *data, size_t size);
/* As pm_input_fill(); -ENODATA asks for the next piece. */
int pm_unpacker_fill(struct pm_unpacker *unpacker, size_t size, struct pm_error *error);
/* Ready for another stream, and holding no memory. */
void pm_unpacker_reset(struct pm_unpacker *unpacker);

#endif
