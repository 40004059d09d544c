/* SPDX-License-Identifier: MIT */
/* A binary heap with the least (key, order) on top. All zero is empty. */
#ifndef PERFMARK_HEAP_H
#define PERFMARK_HEAP_H

#include "util.h"

struct pm_heap_node {
	uint64_t key;
	uint64_t order;
	void *item;
};

struct pm_heap {
	/* The top is nodes[0]. Freed with free(). */
	struct pm_heap_node *nodes;
	size_t count;
	size_t capacity;
};

static inline bool pm_heap_before(const struct pm_heap_node *a, const struct pm_heap_node *b)
{
	return a->key != b->key ? a->key < b->key : a->order < b->order;
}

/* Returns 0 or -ENOMEM. */
static inline int pm_heap_push(struct pm_heap *heap, struct pm_heap_node node)
{
	size_t i = heap->count;

	if (i == heap->capacity && pm_reserve(&heap->nodes, &heap->capacity, i + 1, sizeof(node)))
		return -ENOMEM;
	heap->count++;
	for (; i && pm_heap_before(&node, &heap->nodes[(i - 1) / 2]); i = (i - 1) / 2)
		heap->nodes[i] = heap->nodes[(i - 1) / 2];
	heap->nodes[i] = node;
	return 0;
}

static inline void pm_heap_replace_top(struct pm_heap *heap, struct pm_heap_node node)
{
	struct pm_heap_node *nodes = heap->nodes;
	size_t i = 0;

	for (size_t child = 1; child < heap->count; i = child, child = 2 * i + 1) {
		if (child + 1 < heap->count && pm_heap_before(&nodes[child + 1], &nodes[child]))
			child++;
		if (!pm_heap_before(&nodes[child], &node))
			break;
		nodes[i] = nodes[child];
	}
	nodes[i] = node;
}

static inline void pm_heap_pop(struct pm_heap *heap)
{
	if (--heap->count)
		pm_heap_replace_top(heap, heap->nodes[heap->count]);
}

#endif
