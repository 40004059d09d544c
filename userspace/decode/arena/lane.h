/* SPDX-License-Identifier: MIT */
/*
 * Reads the slots of one buffer in the arena. Any program can write anything there at
 * any time, so each word is read once, and checked as a copy.
 */
#ifndef PERFMARK_ARENA_LANE_H
#define PERFMARK_ARENA_LANE_H

#include "base/arena.h"

struct pm_pool {
	struct pm_arena *arena;
	uint32_t nr_chunks;
	/* How many more links may be followed for now, which ends a circle of them. */
	uint32_t links_left;
};

struct pm_lane {
	struct perfmark_buffer *shared;
	/* After pm_lane_peek(): the next mark. Its ->data may change while it is read. */
	uint64_t raw_ns;
	uint32_t type;
	uint32_t size;
	const void *data;
	bool is_weighted;
	uint64_t weight;

	/* The rest is private. These three are offsets in the arena. */
	uint32_t tail;
	uint32_t head;
	uint32_t end;
	/* The thread had dropped marks when ->head was read. */
	bool is_losing;
	uint16_t owner;
};

void pm_lane_open(struct pm_lane *lane, const struct pm_pool *pool, uint32_t thread, int which);
/* Looks how far the thread has written. */
void pm_lane_look(struct pm_lane *lane, const struct pm_pool *pool);
/* Returns 1 at a mark, 0 at the end, or -EBADMSG after skipping to the end. */
int pm_lane_peek(struct pm_lane *lane, struct pm_pool *pool);
void pm_lane_pop(struct pm_lane *lane);
/* At the end: the marks that the thread has dropped since. It writes none until this is called. */
uint32_t pm_lane_take_losses(struct pm_lane *lane);

#endif
