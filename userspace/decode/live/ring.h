/* SPDX-License-Identifier: MIT */
/* The reader's side of one of perf's rings. */
#ifndef PERFMARK_RING_H
#define PERFMARK_RING_H

#include <linux/perf_event.h>

#include "base/util.h"

/* Set ->page and zero the rest. */
struct pm_ring {
	struct perf_event_mmap_page *page;
	/* This round reads from @tail to @head. */
	uint64_t tail;
	uint64_t head;
};

static inline void pm_ring_begin_round(struct pm_ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline void pm_ring_peek(const struct pm_ring *ring, void *to, size_t size)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	size_t start = ring->tail & (ring->page->data_size - 1);
	size_t first = pm_min(size, ring->page->data_size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

/* Copies out the next record, cut to @room bytes. False at the end of the round. */
static inline bool pm_ring_take(struct pm_ring *ring, void *to, size_t room)
{
	struct perf_event_header header;

	if (ring->tail == ring->head)
		return false;
	pm_ring_peek(ring, &header, sizeof(header));
	pm_ring_peek(ring, to, pm_min(header.size, room));
	ring->tail += header.size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	return true;
}

#endif
