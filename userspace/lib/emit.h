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

#include "base/counter.h"
#include "thread.h"

#pragma GCC visibility push(hidden)

#define ALWAYS_INLINE		inline __attribute__((always_inline))
#define likely(condition)	__builtin_expect(!!(condition), 1)
/* A piece of up to this size is copied without a call. */
#define PERFMARK_SHORT		32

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

/* Sends the layout of @type if a listener may lack it. NULL unless the program has layouts. */
extern void (*perfmark_describe)(uint32_t type);

/* Most names are short, and for those a call to memcpy() costs more than the copy. */
static ALWAYS_INLINE void perfmark_copy(char *to, const char *from, size_t size)
{
	if (__builtin_constant_p(size) || size > PERFMARK_SHORT) {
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
static ALWAYS_INLINE size_t perfmark_size_of(const struct perfmark_piece *pieces, unsigned int nr)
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

static ALWAYS_INLINE bool perfmark_has_counter(const struct perfmark_buffer *buffer)
{
	return PM_HAS_COUNTER && __atomic_load_n(&buffer->has_counter, __ATOMIC_RELAXED);
}

/* A slot's time. Take it early: the CPU can do the rest of a mark while it reads the counter. */
static ALWAYS_INLINE uint64_t perfmark_now(bool in_ticks)
{
	struct timespec now;

	if (likely(in_ticks))
		return pm_read_counter() | PERFMARK_SLOT_TICKS;
	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Writes a slot at @head of a busy buffer that has the room, and publishes it. */
static ALWAYS_INLINE void perfmark_buffer_put(struct perfmark_buffer *buffer, uint32_t head,
					      uint64_t time, uint32_t type, size_t size,
					      const struct perfmark_piece *pieces, unsigned int nr)
{
	struct perfmark_slot *slot = (struct perfmark_slot *)((char *)buffer->slots + head);
	uint32_t end = head + (uint32_t)PERFMARK_SLOT_SIZE(size);
	char *data = (char *)slot->data;
	unsigned int i;

	/* The module compares whole words. */
	memset((char *)slot + PERFMARK_SLOT_SIZE(size) - sizeof(uint64_t), 0, sizeof(uint64_t));
	slot->raw_ns = time;
	slot->type = type;
	slot->size = (uint32_t)size;
#pragma GCC unroll 3
	for (i = 0; i < nr; i++) {
		perfmark_copy(data, pieces[i].data, pieces[i].size);
		data += pieces[i].size;
	}
	/* Without the module, another CPU reads it. */
	__atomic_store_n(&buffer->head, end, __ATOMIC_RELEASE);
}

/* A signal handler may have interrupted a mark, or the reader has yet to learn of a loss. */
static inline bool perfmark_buffer_is_closed(const struct perfmark_buffer *buffer)
{
	return buffer->busy | __atomic_load_n(&buffer->lost, __ATOMIC_RELAXED);
}

static inline bool perfmark_is_buffering(const struct perfmark_buffer *buffer)
{
	return buffer && __atomic_load_n(&buffer->mode, __ATOMIC_RELAXED) == PERFMARK_MODE_BUFFER;
}

static ALWAYS_INLINE void perfmark_buffer_leave(struct perfmark_buffer *buffer)
{
	perfmark_barrier();
	buffer->busy = 0;
}

/* Makes the buffer busy and gives its @head, unless it is closed or lacks room for the payload. */
static ALWAYS_INLINE bool perfmark_buffer_enter(struct perfmark_buffer *buffer, size_t size,
						uint32_t *head)
{
	if (!likely(!perfmark_buffer_is_closed(buffer)))
		return false;
	buffer->busy = 1;
	perfmark_barrier();
	*head = buffer->head;
	if (likely(*head + (uint32_t)PERFMARK_SLOT_SIZE(size) <= buffer->capacity))
		return true;
	perfmark_buffer_leave(buffer);
	return false;
}

/* Returns false if the mark does not fit, or the buffer is closed. */
static ALWAYS_INLINE bool perfmark_buffer_append(struct perfmark_buffer *buffer, uint32_t type,
						 const struct perfmark_piece *pieces,
						 unsigned int nr)
{
	size_t size = perfmark_size_of(pieces, nr);
	bool in_ticks = perfmark_has_counter(buffer);
	uint64_t time;
	uint32_t head;

	if (size > PERFMARK_MAX_BUFFERED_PAYLOAD ||
	    (!likely(in_ticks) && perfmark_forbids(PERFMARK_CALL_CLOCK)))
		return false;
	time = perfmark_now(in_ticks);
	if (!perfmark_buffer_enter(buffer, size, &head))
		return false;
	perfmark_buffer_put(buffer, head, time, type, size, pieces, nr);
	perfmark_buffer_leave(buffer);
	return true;
}

static ALWAYS_INLINE int perfmark_emit(struct perfmark_thread *thread, uint32_t type,
				       const struct perfmark_piece *pieces, unsigned int nr)
{
	struct perfmark_buffer *buffer = thread->buffer;
	struct perfmark_piece copies[PERFMARK_MAX_PARTS];
	unsigned int i;

	if (likely(perfmark_is_buffering(buffer)) && perfmark_buffer_append(buffer, type, pieces, nr))
		return 0;

	/* Were the pieces' own address to escape, the barriers would hide their constant sizes. */
#pragma GCC unroll 3
	for (i = 0; i < nr; i++)
		copies[i] = (struct perfmark_piece) { pieces[i].data, pieces[i].size };
	return perfmark_emit_slowly(type, copies, nr);
}

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_EMIT_H */
