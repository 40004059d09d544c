/* SPDX-License-Identifier: MIT */
/*
 * A perf.data in any of its forms, record by record in the order written. For
 * time order and for marks, see reader.h.
 *
 * Calls return a negative errno on failure. They leave the cause in the error
 * given to pm_file_open(), unless the errno says it all.
 */
#ifndef PERFMARK_FILE_H
#define PERFMARK_FILE_H

#include "extent.h"
#include "input.h"
#include "record.h"

#define PM_FILE_MAGIC 0x32454c4946524550ULL

struct pm_section {
	uint64_t offset;
	uint64_t size;
};

/* A pipe's header ends after ->size. */
struct pm_file_header {
	uint64_t magic;
	uint64_t size;
	/* Of an attribute and the section of its ids. */
	uint64_t attr_size;
	struct pm_section attrs;
	struct pm_section data;
	struct pm_section event_types;
	uint64_t features[PM_FEATURE_COUNT / 64];
};

#define PM_PIPE_HEADER_SIZE offsetof(struct pm_file_header, attr_size)

struct pm_file {
	struct pm_file_header header;
	/* In pipe mode it fills as records are read, and is whole by the first sample. */
	struct pm_meta meta;
	/* All zero if it has none. From a pipe it comes only at the end. */
	struct pm_extent extent;
	/* Written by "perf record -o -": attributes and features are among the records. */
	bool is_pipe_mode;
	bool is_directory;
	/* These three may turn true as late as the last record. */
	bool is_compressed;
	bool is_cut_off;
	bool has_damaged_feature;
	/* If set, it is shown each of perf's own records as that is read, and may take its tail. */
	void (*tap)(void *context, const struct pm_record *record);
	void *tap_context;

	/* The rest is private. */
	struct pm_error *error;
	int fd;
	uint64_t file_size;
	struct pm_section features[PM_FEATURE_COUNT];
	/* A directory's data.N files follow the records of its "data". */
	int directory_fd;
	int part_fd;
	struct dirent **parts;
	int nr_parts;
	int next_part;
	/* Records before this offset have had their effect on ->meta. */
	uint64_t absorbed;
	uint64_t tail_left;
	void *tail_copy;
	bool tail_is_copied;
	struct pm_input input;
	struct pm_unpacker unpacker;
	uint64_t aligned[PM_RECORD_MAX / sizeof(uint64_t)];
};

/* Copy a pipe to a temporary file first, so that pm_file_rewind() works. */
#define PM_FILE_REWINDABLE 1U

/* @path is a file, a directory, or "-" for standard input. @error must outlive the file. */
int pm_file_open(const char *path, unsigned int flags, struct pm_error *error,
		 struct pm_file **file);
/* The same for a descriptor, of which it keeps a duplicate. */
int pm_file_open_fd(int fd, unsigned int flags, struct pm_error *error, struct pm_file **result);
void pm_file_close(struct pm_file *file);

/*
 * Returns 1 and a record that is valid until the next call, or 0 at the end.
 * Compressed records are replaced by those inside them. A directory's files
 * come one after another, and have no PM_RECORD_FINISHED_ROUND.
 */
int pm_file_next(struct pm_file *file, struct pm_record *record);

/*
 * PM_RECORD_AUXTRACE and PM_RECORD_TRACING_DATA are followed by bytes that their
 * size does not cover. Returns the size of the next piece of those, and 0 when
 * there is no more. It ends the record's validity. Unread pieces are skipped.
 */
int pm_file_next_tail(struct pm_file *file, const void **data);

/* Back to the first record, with each event's ->samples zero. -ESPIPE for a plain pipe. */
int pm_file_rewind(struct pm_file *file);

/* Of the records read so far, from 0 to 100; -1 for a pipe. */
int pm_file_percent(const struct pm_file *file);

/*
 * Reads a feature section into memory that the caller frees. -ENOENT if it is
 * absent, as all are in pipe mode and from a killed perf; -EFBIG over 64 MB.
 */
int pm_file_read_feature(struct pm_file *file, unsigned int feature, void **data, size_t *size);

/* For file.c: header.c reads a seekable file's header, attributes and features. */
int pm_file_read_header(struct pm_file *file);
int pm_file_absorb_feature(struct pm_file *file, unsigned int feature, struct pm_bytes bytes);

#define PM_SECTION_MAX (64 << 20)

#endif
