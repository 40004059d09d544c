/* SPDX-License-Identifier: MIT */
/*
 * perf knows a file by its path, and names frames from whichever build it finds there first.
 * So the copy of a recording that is made for naming gives each build a path of its own.
 */
#ifndef PERFMARK_MAPPINGS_H
#define PERFMARK_MAPPINGS_H

#include "base/dict.h"
#include "decode/perfdata/record.h"

#define PM_BUILD_ID_SIZE 20

/* A PERF_RECORD_MMAP2, up to its path. */
struct pm_mapping {
	struct perf_event_header header;
	int32_t pid;
	int32_t tid;
	uint64_t address, size, offset;
	/* The second with PERF_RECORD_MISC_MMAP_BUILD_ID. */
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t id_size, reserved[3];
			uint8_t id[PM_BUILD_ID_SIZE];
		};
	};
	uint32_t protection, flags;
	char path[];
};

/* NULL unless @record is one, with a path that is terminated. */
const struct pm_mapping *pm_mapping_of(const struct pm_record *record);

/* Set the first two as needed and zero the rest. Clear ->builds at the end. */
struct pm_mappings {
	/* Asked once of each file without a build id: whether a namer would take another for it. */
	bool (*is_replaced)(void *context, const struct pm_mapping *mapping, uint64_t time);
	void *context;

	struct pm_dict builds;
};

/* Returns @record's header, or @edited with another path. That has PM_RECORD_MAX bytes. */
const struct perf_event_header *pm_mappings_edit(struct pm_mappings *mappings,
						 const struct pm_record *record, void *edited);

#endif
