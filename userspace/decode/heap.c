// SPDX-License-Identifier: MIT
#include <errno.h>

#include "heap.h"

int pm_heap_push(struct pm_heap *heap, struct pm_heap_node node)
{
	size_t i = heap->count;

	if (pm_reserve(&heap->nodes, &heap->capacity, i + 1, sizeof(node)))
		return -ENOMEM;
	heap->count++;
	for (; i && pm_heap_before(&node, &heap->nodes[(i - 1) / 2]); i = (i - 1) / 2)
		heap->nodes[i] = heap->nodes[(i - 1) / 2];
	heap->nodes[i] = node;
	return 0;
}

void pm_heap_replace_top(struct pm_heap *heap, struct pm_heap_node node)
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

void pm_heap_pop(struct pm_heap *heap)
{
	heap->count--;
	pm_heap_replace_top(heap, heap->nodes[heap->count]);
}
