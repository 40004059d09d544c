/* SPDX-License-Identifier: MIT */
/* A hash table from 64-bit keys to pointers that are not NULL. All zero is empty. */
#ifndef PERFMARK_TABLE_H
#define PERFMARK_TABLE_H

#include "util.h"

struct pm_table {
	struct pm_table_slot {
		uint64_t key;
		void *value;
	} *slots;
	size_t capacity;
	size_t count;
	uint64_t seed;
};

void *pm_table_get(const struct pm_table *table, uint64_t key);
/* Adds or replaces. Returns 0 or -ENOMEM. */
int pm_table_put(struct pm_table *table, uint64_t key, void *value);
/* For a key that is not there. Returns a zeroed value of @size bytes to free(), or NULL. */
void *pm_table_add(struct pm_table *table, uint64_t key, size_t size);
/* Returns what was there, or NULL. */
void *pm_table_remove(struct pm_table *table, uint64_t key);
/* The values, in an order that differs between runs, then NULL. Start *@position at 0. */
void *pm_table_next(const struct pm_table *table, size_t *position);
/* The values and then NULL, in an array to free; NULL if memory is short. @compare is qsort()'s. */
void **pm_table_sorted(const struct pm_table *table, int (*compare)(const void *, const void *));
/* Leaves it empty. @free_value may be NULL. */
void pm_table_clear(struct pm_table *table, void (*free_value)(void *));

#endif
