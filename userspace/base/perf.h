/* SPDX-License-Identifier: MIT */
/* The kernel's perf events: opening one, and the reader's side of a ring. */
#ifndef PERFMARK_PERF_H
#define PERFMARK_PERF_H

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "util.h"

/* Returns a descriptor that is closed on exec, or a negative errno. */
static inline int pm_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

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
