// SPDX-License-Identifier: MIT
#include "lane.h"

#define FIRST_CHUNK ((uint32_t)offsetof(struct pm_arena, chunks))

static uint32_t start_of(const struct pm_lane *lane, const struct pm_pool *pool)
{
	return (uint32_t)((char *)lane->shared->slots - (char *)pool->arena);
}

void pm_lane_open(struct pm_lane *lane, const struct pm_pool *pool, uint32_t thread, int which)
{
	*lane = (struct pm_lane){
		.shared = pm_arena_lane(&pool->arena->threads[thread], which),
		.owner = thread + 1,
	};
	lane->tail = start_of(lane, pool);
	lane->end = lane->tail + sizeof(struct perfmark_slot);
}

void pm_lane_look(struct pm_lane *lane, const struct pm_pool *pool)
{
	/* In this order, the losses come after all that ->head covers. */
	lane->is_losing = __atomic_load_n(&lane->shared->lost, __ATOMIC_ACQUIRE);
	lane->head = start_of(lane, pool) + __atomic_load_n(&lane->shared->head, __ATOMIC_ACQUIRE);
}

static bool follow_link(struct pm_lane *lane, struct pm_pool *pool, uint64_t chunk)
{
	uint16_t *owners = pool->arena->owners;

	if (chunk >= pool->nr_chunks || !pool->links_left ||
	    __atomic_load_n(&owners[chunk], __ATOMIC_RELAXED) != lane->owner)
		return false;
	pool->links_left--;
	if (lane->end > FIRST_CHUNK)
		__atomic_store_n(&owners[(lane->end - FIRST_CHUNK) / PM_CHUNK_SIZE - 1], 0,
				 __ATOMIC_RELEASE);
	lane->tail = FIRST_CHUNK + (uint32_t)chunk * PM_CHUNK_SIZE;
	lane->end = lane->tail + PM_CHUNK_SIZE;
	return true;
}

/* If the head is in no chunk, nothing can be read from there on either. */
static int skip_to_head(struct pm_lane *lane, const struct pm_pool *pool)
{
	uint32_t chunk = (lane->head - FIRST_CHUNK) / PM_CHUNK_SIZE;
	bool is_sound = chunk < pool->nr_chunks && !(lane->head % sizeof(uint64_t));

	lane->tail = lane->head;
	lane->end = is_sound ? FIRST_CHUNK + (chunk + 1) * PM_CHUNK_SIZE : 0;
	lane->is_weighted = false;
	return -EBADMSG;
}

int pm_lane_peek(struct pm_lane *lane, struct pm_pool *pool)
{
	while (lane->tail != lane->head) {
		bool head_is_here = lane->head > lane->tail && lane->head < lane->end;
		uint64_t left = pm_sub(head_is_here ? lane->head : lane->end, lane->tail);
		const struct perfmark_slot *slot;

		if (left < sizeof(*slot))
			return skip_to_head(lane, pool);
		slot = (const void *)((const char *)pool->arena + lane->tail);
		lane->raw_ns = __atomic_load_n(&slot->raw_ns, __ATOMIC_RELAXED);
		lane->type = __atomic_load_n(&slot->type, __ATOMIC_RELAXED);
		lane->size = __atomic_load_n(&slot->size, __ATOMIC_RELAXED);
		lane->data = slot->data;
		if (lane->size <= PERFMARK_MAX_PAYLOAD && PERFMARK_SLOT_SIZE(lane->size) <= left)
			return 1;
		if (lane->size == PM_SLOT_WEIGHT) {
			lane->is_weighted = true;
			lane->weight = lane->raw_ns;
			lane->tail += sizeof(*slot);
		} else if (lane->size != PM_SLOT_LINK || !follow_link(lane, pool, lane->raw_ns)) {
			return skip_to_head(lane, pool);
		}
	}
	return 0;
}

void pm_lane_pop(struct pm_lane *lane)
{
	lane->tail += PERFMARK_SLOT_SIZE(lane->size);
	lane->is_weighted = false;
}

uint32_t pm_lane_take_losses(struct pm_lane *lane)
{
	if (!lane->is_losing || lane->tail != lane->head)
		return 0;
	lane->is_losing = false;
	return __atomic_exchange_n(&lane->shared->lost, 0, __ATOMIC_RELAXED);
}
