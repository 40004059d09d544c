// SPDX-License-Identifier: MIT
#include "dict.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0xff51afd7ed558ccdULL;
	hash = (hash ^ hash >> 32) * 0xc4ceb9fe1a85ec53ULL;
	return hash ^ hash >> 29;
}

/* Seeded with a random address, so that no file can be built to make its names collide. */
static uint64_t hash_of(uint64_t tag, const char *key, size_t size)
{
	uint64_t hash = mix((uintptr_t)&hash_of + size, tag), word;

	for (; size >= sizeof(word); key += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (uint8_t)*key++;
	return mix(hash, word);
}

void *pm_dict_get(const struct pm_dict *dict, uint64_t tag, const char *key, size_t key_size)
{
	struct pm_dict_entry *entry = pm_table_get(&dict->chains, hash_of(tag, key, key_size));

	while (entry && (entry->tag != tag || entry->key_size != key_size ||
			 memcmp(entry->key, key, key_size)))
		entry = entry->next;
	return entry;
}

void *pm_dict_add(struct pm_dict *dict, uint64_t tag, const char *key, size_t key_size,
		  size_t value_size)
{
	uint64_t hash = hash_of(tag, key, key_size);
	size_t size = value_size + key_size + 1;
	struct pm_dict_entry *entry = calloc(1, size);

	if (!entry)
		return NULL;
	*entry = (struct pm_dict_entry){
		.next = pm_table_get(&dict->chains, hash),
		.tag = tag,
		.key = memcpy((char *)entry + value_size, key, key_size),
		.key_size = key_size,
		.allocated = size,
	};
	if (pm_table_put(&dict->chains, hash, entry)) {
		free(entry);
		return NULL;
	}
	dict->count++;
	dict->bytes += size;
	return entry;
}

void pm_dict_remove(struct pm_dict *dict, void *value)
{
	struct pm_dict_entry *entry = value;
	uint64_t hash = hash_of(entry->tag, entry->key, entry->key_size);
	struct pm_dict_entry *first = pm_table_remove(&dict->chains, hash), **link = &first;

	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
	/* It cannot fail: there is the room that has just been made. */
	if (first)
		pm_table_put(&dict->chains, hash, first);
	dict->count--;
	dict->bytes -= entry->allocated;
	free(entry);
}

void **pm_dict_sorted(const struct pm_dict *dict, int (*compare)(const void *, const void *))
{
	void **values = calloc(dict->count + 1, sizeof(*values));
	size_t position = 0, count = 0;
	struct pm_dict_entry *entry;

	if (!values)
		return NULL;
	while ((entry = pm_table_next(&dict->chains, &position)))
		for (; entry; entry = entry->next)
			values[count++] = entry;
	qsort(values, count, sizeof(*values), compare);
	return values;
}

int pm_dict_by_key(const void *a, const void *b)
{
	const struct pm_dict_entry *one = *(void *const *)a, *other = *(void *const *)b;

	return memcmp(one->key, other->key, pm_min(one->key_size, other->key_size)) ?:
	       pm_compare(one->key_size, other->key_size) ?: pm_compare(one->tag, other->tag);
}

void pm_dict_clear(struct pm_dict *dict, void (*clear_value)(void *))
{
	struct pm_dict_entry *entry, *next;
	size_t position = 0;

	while ((entry = pm_table_next(&dict->chains, &position))) {
		for (; entry; entry = next) {
			next = entry->next;
			if (clear_value)
				clear_value(entry);
			free(entry);
		}
	}
	pm_table_clear(&dict->chains, NULL);
	*dict = (struct pm_dict){};
}
