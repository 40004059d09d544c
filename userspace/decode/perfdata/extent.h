/* SPDX-License-Identifier: MIT */
/*
 * When a recording began and ended. perf does not say, and if all its threads
 * slept then neither do its records. "perfmark record" appends this to the file,
 * behind all that perf reads.
 */
#ifndef PERFMARK_EXTENT_H
#define PERFMARK_EXTENT_H

#include "file.h"

#define PM_EXTENT_MAGIC 0x31544e4554584550ULL

/* Every thread that the file names was watched, so one that left no trace was asleep. */
#define PM_EXTENT_ALL_WATCHED 1U

struct pm_extent {
	/* In the recording's clock; 0 if unknown. */
	uint64_t first_time;
	uint64_t last_time;
	uint64_t flags;
	uint64_t magic;
};

/* All zero if the file has none. */
static inline struct pm_extent pm_extent_of(const struct pm_file *file)
{
	struct pm_extent extent;

	if (!file || file->is_pipe_mode || file->file_size < sizeof(extent) ||
	    pm_read_at(file->fd, &extent, sizeof(extent), file->file_size - sizeof(extent)) ||
	    extent.magic != PM_EXTENT_MAGIC)
		return (struct pm_extent){};
	return extent;
}

#endif
