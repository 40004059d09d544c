/* SPDX-License-Identifier: MIT */
/*
 * Writes a perf.data that describes itself as another does, in the same layout,
 * and has the records that it is given. It is one file and not compressed.
 */
#ifndef PERFMARK_WRITER_H
#define PERFMARK_WRITER_H

#include "base/out.h"
#include "base/strbuf.h"
#include "file.h"

struct pm_writer {
	/* The source had a hardware trace, which cannot be cut and was left out. */
	bool dropped_trace;
	/* May be set after the start: PM_FEATURE_COUNT sections, where the source has none. */
	const struct strbuf *features;

	/* The rest is private. */
	struct pm_file *source;
	bool owns_source;
	struct pm_file_header header;
	uint64_t offset;
	uint64_t round_offset;
	uint64_t sample_times[2];
	struct pm_table counters;
	struct out out;
	uint64_t edited[PM_RECORD_MAX / sizeof(uint64_t)];
};

/*
 * Calls return 0 or the first failure so far, as a negative errno. @fd is an empty
 * regular file, and stays the caller's. perf's own records are copied from @source as
 * it is read, so one whole pass must follow.
 */
int pm_writer_start(struct pm_writer *writer, struct pm_file *source, int fd);
/* The same for a recording that has only the events of @meta. A pipe's may go to any @fd. */
int pm_writer_start_anew(struct pm_writer *writer, const struct pm_meta *meta, int fd,
			 bool is_pipe_mode);
/* One of the kernel's records, in time order. With @time not 0, a sample is moved there. */
int pm_writer_add(struct pm_writer *writer, const struct pm_record *record, uint64_t time);
/* A sample that is left out. perf must not charge what its counters rose by to the next one. */
int pm_writer_skip(struct pm_writer *writer, const struct pm_record *record);
/* Whole records, as they are and in any order. Returns their offset in the file. */
uint64_t pm_writer_put(struct pm_writer *writer, const void *data, size_t size);
/* How large the file would be if it were finished now, but for the source's features. */
uint64_t pm_writer_final_size(const struct pm_writer *writer);
/* Writes out what it holds back. */
int pm_writer_flush(struct pm_writer *writer);
/* Also frees what it holds. */
int pm_writer_finish(struct pm_writer *writer);

#endif
