// SPDX-License-Identifier: MIT
#include "table.h"

#define FIRST_CAPACITY 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static size_t home(const struct pm_table *table, uint64_t key)
{
	uint64_t hash = (key ^ table->seed) * GOLDEN_RATIO;

	hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
	return (hash >> 32) & (table->capacity - 1);
}

/* The slot of @key, or the free one where it would go. */
static struct pm_table_slot *find(const struct pm_table *table, uint64_t key)
{
	size_t i = home(table, key);

	while (table->slots[i].value && table->slots[i].key != key)
		i = (i + 1) & (table->capacity - 1);
	return &table->slots[i];
}

static int grow(struct pm_table *table)
{
	struct pm_table grown = {
		.capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY,
		.count = table->count,
	};

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	/* A random address, so that no file can be built to make its keys collide. */
	grown.seed = (uintptr_t)grown.slots;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->slots[i].value)
			*find(&grown, table->slots[i].key) = table->slots[i];
	free(table->slots);
	*table = grown;
	return 0;
}

void *pm_table_get(const struct pm_table *table, uint64_t key)
{
	return table->count ? find(table, key)->value : NULL;
}

int pm_table_put(struct pm_table *table, uint64_t key, void *value)
{
	struct pm_table_slot *slot;

	if (table->count >= table->capacity / 2 && grow(table))
		return -ENOMEM;
	slot = find(table, key);
	table->count += !slot->value;
	*slot = (struct pm_table_slot){ key, value };
	return 0;
}

void *pm_table_add(struct pm_table *table, uint64_t key, size_t size)
{
	void *value = calloc(1, size);

	if (value && !pm_table_put(table, key, value))
		return value;
	free(value);
	return NULL;
}

void *pm_table_remove(struct pm_table *table, uint64_t key)
{
	void *value = pm_table_get(table, key);
	size_t mask = table->capacity - 1, hole;

	if (!value)
		return NULL;
	/* Pull back each later entry whose search would now stop at the hole. */
	hole = find(table, key) - table->slots;
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - home(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->count--;
	return value;
}

void *pm_table_next(const struct pm_table *table, size_t *position)
{
	while (*position < table->capacity) {
		void *value = table->slots[(*position)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void **pm_table_sorted(const struct pm_table *table, int (*compare)(const void *, const void *))
{
	void **values = calloc(table->count + 1, sizeof(*values));
	size_t position = 0;

	if (!values)
		return NULL;
	for (size_t i = 0; i < table->count; i++)
		values[i] = pm_table_next(table, &position);
	qsort(values, table->count, sizeof(*values), compare);
	return values;
}

void pm_table_clear(struct pm_table *table, void (*free_value)(void *))
{
	for (size_t i = 0; free_value && i < table->capacity; i++)
		if (table->slots[i].value)
			free_value(table->slots[i].value);
	free(table->slots);
	*table = (struct pm_table){};
}
