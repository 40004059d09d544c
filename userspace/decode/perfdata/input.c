// SPDX-License-Identifier: MIT
#include <poll.h>
#include <zstd_errors.h>

#include "input.h"

/*
 * Each record has a time of its own, so even 64 KB samples of one unchanging
 * stack shrink only about 3,000 times. zstd can reach 32,000.
 */
#define MAX_RATIO 8192
#define RATIO_GRACE_BYTES (8 << 20)

/* Moves what is left to the front. Aligned records stay aligned. */
static void make_room(struct pm_window *window)
{
	size_t size = pm_window_size(window), start = window->start % 8;

	memmove(window->bytes + start, pm_window_data(window), size);
	window->start = start;
	window->end = start + size;
}

void pm_input_seek(struct pm_input *input, int fd, uint64_t offset, uint64_t limit)
{
	input->fd = fd;
	input->is_seekable = true;
	input->position = offset;
	input->limit = limit;
	input->window.start = 0;
	input->window.end = 0;
}

static ssize_t read_some(struct pm_input *input, void *to, size_t size)
{
	if (input->is_seekable)
		return pread(input->fd, to, size, (off_t)input->position);
	if (input->before_wait)
		input->before_wait();
	return read(input->fd, to, size);
}

int pm_input_fill(struct pm_input *input, size_t size)
{
	struct pm_window *window = &input->window;

	while (pm_window_size(window) < size) {
		ssize_t got;

		make_room(window);
		got = read_some(input, window->bytes + window->end,
				pm_min(PM_WINDOW_SIZE - window->end,
				       pm_sub(input->limit, input->position)));
		if (!got)
			return -ENODATA;
		if (got > 0) {
			window->end += got;
			input->position += got;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}

int pm_input_spool(struct pm_input *input, struct pm_error *error)
{
	struct pm_window *window = &input->window;
	int fd = pm_temporary_file(error), err;

	if (fd < 0)
		return fd;
	while (!(err = pm_input_fill(input, 1))) {
		err = pm_write_all(fd, pm_window_data(window), pm_window_size(window));
		if (err) {
			close(fd);
			return pm_temporary_file_failed(error, err);
		}
		window->start = window->end;
	}
	if (err == -ENODATA)
		return fd;
	close(fd);
	return err;
}

int pm_unpacker_feed(struct pm_unpacker *unpacker, const void *data, size_t size)
{
	if (!unpacker->stream)
		unpacker->stream = ZSTD_createDStream();
	if (!unpacker->stream)
		return -ENOMEM;
	unpacker->piece.src = data;
	unpacker->piece.size = size;
	unpacker->piece.pos = 0;
	unpacker->has_more = true;
	unpacker->bytes_in += size;
	return 0;
}

static int unpack_some(struct pm_unpacker *unpacker, struct pm_error *error)
{
	struct pm_window *window = &unpacker->window;
	ZSTD_outBuffer out = { .dst = window->bytes, .size = PM_WINDOW_SIZE, .pos = window->end };
	size_t result = ZSTD_decompressStream(unpacker->stream, &out, &unpacker->piece);
	uint64_t used;

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return -ENOMEM;
	if (ZSTD_isError(result))
		return pm_fail(error, -EBADMSG, "damaged compressed data: %s",
			       ZSTD_getErrorName(result));
	unpacker->bytes_out += out.pos - window->end;
	unpacker->has_more = out.pos == out.size || unpacker->piece.pos < unpacker->piece.size;
	window->end = out.pos;
	used = unpacker->bytes_in - (unpacker->piece.size - unpacker->piece.pos);
	if (unpacker->bytes_out > RATIO_GRACE_BYTES + used * MAX_RATIO)
		return pm_fail(error, -EFBIG,
			       "compressed data grows more than %d times, as no recording does",
			       MAX_RATIO);
	return 0;
}

int pm_unpacker_fill(struct pm_unpacker *unpacker, size_t size, struct pm_error *error)
{
	while (pm_window_size(&unpacker->window) < size) {
		int err;

		if (!unpacker->has_more)
			return -ENODATA;
		make_room(&unpacker->window);
		err = unpack_some(unpacker, error);
		if (err)
			return err;
	}
	return 0;
}

void pm_unpacker_reset(struct pm_unpacker *unpacker)
{
	ZSTD_freeDStream(unpacker->stream);
	memset(unpacker, 0, offsetof(struct pm_unpacker, window.bytes));
}
