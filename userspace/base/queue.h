/* SPDX-License-Identifier: MIT */
/*
 * Sorts blobs of up to 100 KB by (key, order) in bounded memory.
 *
 * Input arrives in long sorted runs, one ring's worth at a time, so blobs stay
 * where they were appended and only the runs' heads are compared. What exceeds
 * the budget goes to a temporary file.
 */
#ifndef PERFMARK_QUEUE_H
#define PERFMARK_QUEUE_H

#include "heap.h"

/* Set ->budget and ->error, and zero the rest. */
struct pm_queue {
	size_t budget;
	struct pm_error *error;

	struct pm_heap runs;
	/* The chunk being appended to, and its last blob while that can still be followed. */
	struct pm_chunk *filling;
	struct pm_blob *last;
	/* The chunk that the last pop emptied, kept so that its blob stays readable. */
	struct pm_chunk *retired;
	struct pm_chunk *spare;
	size_t nr_chunks;
	size_t pushed_since_spill;
	bool has_file;
	int fd;
	uint64_t file_size;
};

/* Adds a blob, which the caller then writes to *@space. Returns 0 or a negative errno. */
int pm_queue_push(struct pm_queue *queue, uint64_t key, uint64_t order, size_t size, void **space);

/* Adds a blob that is a copy of @head, unless that is NULL, and then of @rest. */
static inline int pm_queue_add(struct pm_queue *queue, uint64_t key, uint64_t order,
			       const void *head, size_t head_size, const void *rest, size_t size)
{
	void *space;
	int err = pm_queue_push(queue, key, order, head_size + size, &space);

	if (!err)
		memcpy(head ? mempcpy(space, head, head_size) : space, rest, size);
	return err;
}

/* The keys of heaps and queues are unsigned. This one keeps the order of signed numbers. */
static inline uint64_t pm_signed_key(int64_t number)
{
	return (uint64_t)number ^ 1ULL << 63;
}

/* The least blob's key and order; NULL if there is none. */
static inline const struct pm_heap_node *pm_queue_top(const struct pm_queue *queue)
{
	return queue->runs.count ? queue->runs.nodes : NULL;
}

/*
 * Takes the least blob, which must exist. *@data is aligned to 8 and valid until
 * the next push or pop. Returns 0 or a negative errno.
 */
int pm_queue_pop(struct pm_queue *queue, const void **data);

size_t pm_queue_memory(const struct pm_queue *queue);
/* Leaves it empty and usable. */
void pm_queue_clear(struct pm_queue *queue);

#endif
