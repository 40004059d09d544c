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

/* The size of a payload, or SIZE_MAX if it is beyond any limit. */
static inline __attribute__((always_inline)) size_t
perfmark_size_of(const struct perfmark_piece *pieces, unsigned int nr)
{
	size_t size = 0, all = 0;
	unsigned int i;

#pragma GCC unroll 3
	for (i = 0; i < nr; i++) {
		size += pieces[i].size;
		all |= pieces[i].size;
	}
	/* A piece so large that the sum wraps shows in the bits of all. */
	return all > UINT16_MAX ? SIZE_MAX : size;
}

/* Writes a slot at @head of a busy buffer that has the room, and publishes it. */
static inline __attribute__((always_inline)) void
perfmark_buffer_put(struct perfmark_buffer *buffer, uint32_t head, uint32_t type, size_t size,
		    const struct perfmark_piece *pieces, unsigned int nr)
{
	struct perfmark_slot *slot = (struct perfmark_slot *)((char *)buffer->slots + head);
	char *data = (char *)slot->data;
	struct timespec now;
	unsigned int i;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	slot->raw_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	slot->type = type;
	slot->size = (uint32_t)size;
#pragma GCC unroll 3
	for (i = 0; i < nr; i++) {
		perfmark_copy(data, pieces[i].data, pieces[i].size);
		data += pieces[i].size;
	}
	/* Without the module, another CPU reads it. */
	__atomic_store_n(&buffer->head, head + (uint32_t)PERFMARK_SLOT_SIZE(size), __ATOMIC_RELEASE);
}

/* A signal handler may have interrupted a mark, or the reader has yet to learn of a loss. */
static inline bool perfmark_buffer_is_closed(const struct perfmark_buffer *buffer)
{
	return buffer->busy | __atomic_load_n(&buffer->lost, __ATOMIC_RELAXED);
}

/* Returns false if the mark does not fit, or the buffer is closed. */
static inline __attribute__((always_inline)) bool
perfmark_buffer_append(struct perfmark_buffer *buffer, uint32_t type,
		       const struct perfmark_piece *pieces, unsigned int nr)
{
	size_t size = perfmark_size_of(pieces, nr);
	uint32_t head;
	bool fits;

	if (size > PERFMARK_MAX_BUFFERED_PAYLOAD || perfmark_buffer_is_closed(buffer) ||
	    perfmark_forbids(PERFMARK_CALL_CLOCK))
		return false;

	buffer->busy = 1;
	perfmark_barrier();
	head = buffer->head;
	fits = head + (uint32_t)PERFMARK_SLOT_SIZE(size) <= buffer->capacity;
	if (__builtin_expect(fits, 1))
		perfmark_buffer_put(buffer, head, type, size, pieces, nr);
	perfmark_barrier();
	buffer->busy = 0;
	return fits;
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
