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
int pm_heap_push(struct pm_heap *heap, struct pm_heap_node node);
void pm_heap_replace_top(struct pm_heap *heap, struct pm_heap_node node);
void pm_heap_pop(struct pm_heap *heap);

#endif
