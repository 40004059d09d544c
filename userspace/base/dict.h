/* SPDX-License-Identifier: MIT */
/* A hash table from a number and a string of any bytes to a value that it stores. */
#ifndef PERFMARK_DICT_H
#define PERFMARK_DICT_H

#include "table.h"

/* The first member of each value. */
struct pm_dict_entry {
	struct pm_dict_entry *next;
	uint64_t tag;
	/* A copy, with a NUL behind it. */
	const char *key;
	size_t key_size;
	size_t allocated;
};

/* All zero is empty. */
struct pm_dict {
	struct pm_table chains;
	size_t count;
	size_t bytes;
};

void *pm_dict_get(const struct pm_dict *dict, uint64_t tag, const char *key, size_t key_size);
/* For a key that is not there. Returns a value that is zero behind its entry, or NULL. */
void *pm_dict_add(struct pm_dict *dict, uint64_t tag, const char *key, size_t key_size,
		  size_t value_size);
/* Frees @value. */
void pm_dict_remove(struct pm_dict *dict, void *value);
/* As pm_table_sorted(). */
void **pm_dict_sorted(const struct pm_dict *dict, int (*compare)(const void *, const void *));
/* For it: by key, and then by tag. */
int pm_dict_by_key(const void *a, const void *b);
/* Leaves it empty. @clear_value, which may be NULL, frees what a value points to. */
void pm_dict_clear(struct pm_dict *dict, void (*clear_value)(void *));

#endif
