// SPDX-License-Identifier: MIT
#include "mappings.h"

#define BUDGET (32 << 20)
/* Builds of one path. The frames of further ones get no names. */
#define MAX_BUILDS 1024
/* Nothing is below this, and the file's own name still shows in its frames. */
#define NOWHERE "/dev/null"

/* Its key is a path. Under tag 0 it counts the builds; any other tag stands for one of them. */
struct build {
	struct pm_dict_entry entry;
	size_t number;
};

const struct pm_mapping *pm_mapping_of(const struct pm_record *record)
{
	const struct pm_mapping *mapping = (const void *)record->header;

	if (record->type != PERF_RECORD_MMAP2 || record->header->size <= sizeof(*mapping) ||
	    !memchr(mapping->path, '\0', record->header->size - sizeof(*mapping)))
		return NULL;
	return mapping;
}

/* Anonymous memory is called "//anon". A program's data has its tables for unwinding. */
static bool is_code_from_file(const struct pm_mapping *mapping)
{
	return (mapping->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
	       (mapping->protection & PROT_EXEC ||
		mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) &&
	       mapping->path[0] == '/' && mapping->path[1] != '/';
}

static struct build *add_build(struct pm_mappings *mappings, uint64_t tag, const char *path)
{
	if (mappings->builds.bytes > BUDGET)
		return NULL;
	return pm_dict_add(&mappings->builds, tag, path, strlen(path), sizeof(struct build));
}

/* How many builds of its path came before it; MAX_BUILDS or more if it must not be named. */
static size_t number_of(struct pm_mappings *mappings, const struct pm_mapping *mapping,
			uint64_t time)
{
	bool has_id = mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
	/* In a build id, these are its bytes from the fifth on. */
	uint64_t tag = (mapping->inode * 0x9e3779b97f4a7c15ULL + mapping->generation +
			mapping->minor) ?: 1;
	size_t length = strlen(mapping->path);
	struct build *build = pm_dict_get(&mappings->builds, tag, mapping->path, length), *all;

	if (build)
		return build->number;
	all = pm_dict_get(&mappings->builds, 0, mapping->path, length) ?:
	      add_build(mappings, 0, mapping->path);
	build = all ? add_build(mappings, tag, mapping->path) : NULL;
	if (!build)
		return MAX_BUILDS;
	if (has_id)
		build->number = all->number++;
	else if (mappings->is_replaced && mappings->is_replaced(mappings->context, mapping, time))
		build->number = MAX_BUILDS;
	return build->number;
}

const struct perf_event_header *pm_mappings_edit(struct pm_mappings *mappings,
						 const struct pm_record *record, void *edited)
{
	const struct pm_mapping *mapping = pm_mapping_of(record);
	struct pm_mapping *copy = edited;
	size_t number = 0, old_size, new_size, trailer_size;
	char *end = copy->path;

	if (mapping && is_code_from_file(mapping))
		number = number_of(mappings, mapping, record->time);
	if (!number || record->header->size > PM_RECORD_MAX - 4 * MAX_BUILDS)
		return record->header;
	*copy = *mapping;
	if (number >= MAX_BUILDS)
		end = stpcpy(end, NOWHERE);
	for (size_t i = 0; number < MAX_BUILDS && i < number; i++)
		end = stpcpy(end, "/.");
	end = stpcpy(end, mapping->path);
	old_size = pm_align8(strlen(mapping->path) + 1);
	new_size = pm_align8(end + 1 - copy->path);
	trailer_size = pm_sub(record->header->size, sizeof(*mapping) + old_size);
	memset(end, 0, copy->path + new_size - end);
	memcpy(copy->path + new_size, mapping->path + old_size, trailer_size);
	copy->header.size = sizeof(*mapping) + new_size + trailer_size;
	return &copy->header;
}
