/* SPDX-License-Identifier: MIT */
/*
 * The way of every mark, into the thread's buffer or through the device. It is
 * inline so that each call's fixed parts become plain stores.
 */
#ifndef PERFMARK_LIB_EMIT_H
#define PERFMARK_LIB_EMIT_H

#include <errno.h>
#include <string.h>
#include <time.h>

#include "thread.h"

#pragma GCC visibility push(hidden)

/* A payload is up to three pieces, one after the other. */
struct perfmark_piece {
	const void *data;
	size_t size;
};

int perfmark_emit_slowly(uint32_t type, const struct perfmark_piece *pieces, unsigned int nr);
/* Counts a mark as lost, and returns 0: a program need not know of its recorder's troubles. */
int perfmark_emit_loss(void);
/* Counts the mark as lost if it is sound and yet fails, unless it is for another thread. */
int perfmark_emit_direct(struct perfmark_mark_args args, const struct perfmark_piece *pieces,
			 unsigned int nr);

/* Most names are short, and for those a call to memcpy() costs more than the copy. */
static inline __attribute__((always_inline)) void perfmark_copy(char *to, const char *from,
								size_t size)
{
	if (__builtin_constant_p(size) || size > 32) {
		memcpy(to, from, size);
	} else if (size >= 16) {
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

/*
 * Returns false if the mark does not fit, if this is a signal handler that interrupted
 * one, or if the module has yet to learn of a loss that comes before it.
 */
static inline __attribute__((always_inline)) bool
perfmark_buffer_append(struct perfmark_buffer *buffer, uint32_t type,
		       const struct perfmark_piece *pieces, unsigned int nr)
{
	struct perfmark_slot *slot;
	size_t size = 0, all = 0;
	struct timespec now;
	uint32_t head, end;
	unsigned int i;
	char *data;

#pragma GCC unroll 3
	for (i = 0; i < nr; i++) {
		size += pieces[i].size;
		all |= pieces[i].size;
	}
	/* A piece so large that the sum wraps shows in the bits of all. */
	if (size > PERFMARK_MAX_BUFFERED_PAYLOAD || all > UINT16_MAX ||
	    (buffer->busy | buffer->lost) || perfmark_forbids(PERFMARK_CALL_CLOCK))
		return false;

	buffer->busy = 1;
	perfmark_barrier();
	head = buffer->head;
	end = head + (uint32_t)PERFMARK_SLOT_SIZE(size);
	if (__builtin_expect(end > buffer->capacity, 0)) {
		buffer->busy = 0;
		return false;
	}

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	slot = (struct perfmark_slot *)((char *)buffer->slots + head);
	slot->raw_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	slot->type = type;
	slot->size = (uint32_t)size;
	data = (char *)slot->data;
#pragma GCC unroll 3
	for (i = 0; i < nr; i++) {
		perfmark_copy(data, pieces[i].data, pieces[i].size);
		data += pieces[i].size;
	}

	perfmark_barrier();
	buffer->head = end;
	perfmark_barrier();
	buffer->busy = 0;
	return true;
}

static inline __attribute__((always_inline)) int
perfmark_emit(struct perfmark_thread *thread, uint32_t type, const struct perfmark_piece *pieces,
	      unsigned int nr)
{
	struct perfmark_buffer *buffer = thread->buffer;
	struct perfmark_piece copies[PERFMARK_MAX_PARTS];
	unsigned int i;

	if (__builtin_expect(buffer && __atomic_load_n(&buffer->mode, __ATOMIC_RELAXED) ==
			     PERFMARK_MODE_BUFFER, 1) &&
	    perfmark_buffer_append(buffer, type, pieces, nr))
		return 0;

	/* Were the pieces' own address to escape, the barriers would hide their constant sizes. */
#pragma GCC unroll 3
	for (i = 0; i < nr; i++)
		copies[i] = (struct perfmark_piece) { pieces[i].data, pieces[i].size };
	return perfmark_emit_slowly(type, copies, nr);
}

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_EMIT_H */
