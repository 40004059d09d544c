/* SPDX-License-Identifier: MIT */
/*
 * The memory through which programs mark without the module. The recorder hands it over,
 * and all of the command's descendants share it. Once it is mapped, marking takes no
 * system call, so no sandbox is in the way.
 *
 * A thread writes the slots of <linux/perfmark.h> through a struct perfmark_buffer, as it
 * does for the module. But here the buffer's head and capacity lead into a chunk of a
 * common pool. The thread links a new chunk to one that is full, and the recorder frees
 * each as it leaves it. The recorder trusts none of this.
 */
#ifndef PERFMARK_ARENA_H
#define PERFMARK_ARENA_H

#include <linux/futex.h>
#include <linux/perfmark.h>

#include "handover.h"

#define PM_ARENA_THREADS	4096
#define PM_ARENA_CHUNKS		8192
/* The largest mark fits, between a weight and a link. */
#define PM_CHUNK_SIZE		(PERFMARK_MAX_PAYLOAD + 4096)

/* The sizes of two slots that are no marks, and have a number in the place of a time. */
#define PM_SLOT_LINK		0xffffffffU	/* the slots go on in that chunk */
#define PM_SLOT_WEIGHT		0xfffffffeU	/* the next mark weighs that much */

/* A thread's second buffer is for a signal handler that has interrupted a mark. */
#define PM_LANES		2

enum { PM_CLAIM_FREE, PM_CLAIM_CHANGING, PM_CLAIM_TAKEN };

struct pm_arena_thread {
	/* It rises above PM_CLAIM_TAKEN whenever the thread takes the entry again. */
	uint32_t claim;
	/* As the thread sees itself. The inode of its PID namespace is 0 if it is unknown. */
	int32_t pid;
	int32_t tid;
	uint32_t pidns;
	struct perfmark_timens timens;
	/* Changes with exec(). */
	uint64_t epoch;
	/* The program's name, for a thread that is gone before the recorder has looked. */
	char comm[16];
	/* Each is a struct perfmark_buffer, with room for a first link. */
	uint64_t lanes[PM_LANES][16] __attribute__((aligned(64)));
	uint64_t own[PERFMARK_BUFFER_OWN_BYTES / sizeof(uint64_t)];
};

struct pm_arena {
	struct pm_handover_head head;
	/* A robust futex of the recorder's: FUTEX_OWNER_DIED says that nobody listens any more. */
	uint32_t recorder;
	/* No later entry has been taken. */
	uint32_t nr_threads;
	/* For a new thread's buffers; the recorder keeps theirs up to date. */
	uint32_t has_counter;
	/* The marks of threads that found no entry. */
	uint64_t lost;
	/* The index of each chunk's thread plus one, or 0 if it is free. */
	uint16_t owners[PM_ARENA_CHUNKS];
	struct pm_arena_thread threads[PM_ARENA_THREADS];
	uint8_t chunks[][PM_CHUNK_SIZE] __attribute__((aligned(4096)));
};

#define PM_ARENA_HANDOVER ((struct pm_handover_kind){			\
	.name = "perfmark-arena",					\
	.variable = "PERFMARK_ARENA",					\
	.tag = 1,							\
	.version = 1,							\
	.least_size = sizeof(struct pm_arena) + 64UL * PM_CHUNK_SIZE,	\
	.most_size = sizeof(struct pm_arena) + 1UL * PM_ARENA_CHUNKS * PM_CHUNK_SIZE, \
})

static inline uint32_t pm_arena_nr_chunks(size_t size)
{
	return (uint32_t)((size - sizeof(struct pm_arena)) / PM_CHUNK_SIZE);
}

static inline struct perfmark_buffer *pm_arena_lane(struct pm_arena_thread *thread, int lane)
{
	return (struct perfmark_buffer *)thread->lanes[lane];
}

#endif
