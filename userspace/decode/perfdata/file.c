// SPDX-License-Identifier: MIT
#include <byteswap.h>
#include <dirent.h>

#include "file.h"

#define EVENT_UPDATE_NAME 2

static int is_part(const struct dirent *entry)
{
	const char *number = entry->d_name + strlen("data.");

	return !strncmp(entry->d_name, "data.", strlen("data.")) && *number &&
	       !number[strspn(number, "0123456789")];
}

static int open_directory(struct pm_file *file)
{
	int count;

	file->is_directory = true;
	file->directory_fd = file->fd;
	file->fd = openat(file->directory_fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 && errno == ENOENT)
		return pm_fail(file->error, -EISDIR,
			       "a directory, and not one that perf made: it has no file 'data'");
	if (file->fd < 0)
		return -errno;
	count = scandirat(file->directory_fd, ".", &file->parts, is_part, versionsort);
	if (count < 0)
		return -errno;
	file->nr_parts = count;
	return 0;
}

static int check_magic(struct pm_file *file)
{
	static const struct {
		const char *start;
		const char *cause;
	} strangers[] = {
		{ "PERFFILE", "written by a perf older than 3.4, whose format is not supported" },
		{ "\x1f\x8b", "compressed with gzip; pipe it through zcat and use -i -" },
		{ "\x28\xb5\x2f\xfd",
		  "compressed with zstd; pipe it through zstdcat and use -i -" },
		{ "\3757zXZ", "compressed with xz; pipe it through xzcat and use -i -" },
		{ "\027\010Dtraci", "a trace-cmd file, not a perf.data; use trace-cmd report" },
	};
	const struct pm_window *window = &file->input.window;
	int err = pm_input_fill(&file->input, PM_PIPE_HEADER_SIZE);

	if (err && err != -ENODATA)
		return err;
	if (!pm_window_size(window))
		return pm_fail(file->error, -EBADMSG, "empty: perf recorded nothing into it");
	memcpy(&file->header, pm_window_data(window),
	       pm_min(pm_window_size(window), PM_PIPE_HEADER_SIZE));
	if (file->header.magic == PM_FILE_MAGIC)
		return err ? pm_fail(file->error, -EBADMSG, "cut off within its header") : 0;
	if (file->header.magic == bswap_64(PM_FILE_MAGIC))
		return pm_fail(file->error, -ENOTSUP,
			       "recorded in the other byte order (%s-endian); read it on such a machine",
			       PM_IS_BIG_ENDIAN ? "little" : "big");
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		if (!memcmp(&file->header, strangers[i].start, strlen(strangers[i].start)))
			return pm_fail(file->error, -ENOTSUP, "%s", strangers[i].cause);
	return pm_fail(file->error, -EBADMSG, "not a perf.data file");
}

static int spool(struct pm_file *file)
{
	int fd = pm_input_spool(&file->input, file->error);

	if (fd < 0)
		return fd;
	close(file->fd);
	file->fd = fd;
	file->file_size = file->input.position;
	file->input.is_seekable = true;
	return 0;
}

static int open_input(struct pm_file *file)
{
	struct stat status;
	int err;

	if (fstat(file->fd, &status))
		return -errno;
	if (S_ISDIR(status.st_mode)) {
		err = open_directory(file);
		if (err)
			return err;
		if (fstat(file->fd, &status))
			return -errno;
	}
	if (isatty(file->fd))
		return pm_fail(file->error, -EINVAL,
			       "a terminal; pipe a recording in, or use -i FILE");
	file->file_size = status.st_size;
	file->input.fd = file->fd;
	file->input.limit = UINT64_MAX;
	file->input.is_seekable = S_ISREG(status.st_mode) && !lseek(file->fd, 0, SEEK_CUR);
	return 0;
}

static bool take_extent(struct pm_file *file, const struct pm_extent_record *record)
{
	if (record->header.type != PM_RECORD_EXTENT || record->header.size != sizeof(*record) ||
	    record->magic != PM_EXTENT_MAGIC)
		return false;
	file->extent = record->extent;
	return true;
}

/* Sleeps need it from the first record on. */
static void find_extent(struct pm_file *file)
{
	uint64_t end = file->is_pipe_mode ? file->file_size :
					    file->header.data.offset + file->header.data.size;
	struct pm_extent_record record;
	/* Release 0.1 put the times, the flags and the magic number behind all else. */
	uint64_t old[4];

	if (!pm_read_at(file->fd, &record, sizeof(record), end - sizeof(record)) &&
	    take_extent(file, &record))
		return;
	if (!pm_read_at(file->fd, old, sizeof(old), file->file_size - sizeof(old)) &&
	    old[3] == PM_EXTENT_MAGIC)
		file->extent = (struct pm_extent){ old[0], old[1], old[2], 0, 0 };
}

static int start(struct pm_file *file, unsigned int flags)
{
	int err = open_input(file) ?: check_magic(file);

	if (err)
		return err;
	file->is_pipe_mode = file->header.size == PM_PIPE_HEADER_SIZE;
	if (!file->input.is_seekable) {
		if (file->is_pipe_mode && !(flags & PM_FILE_REWINDABLE)) {
			file->input.window.start += PM_PIPE_HEADER_SIZE;
			return 0;
		}
		/* Outside pipe mode, what explains the records comes after them. */
		err = spool(file);
	}
	if (!err && !file->is_pipe_mode)
		err = pm_file_read_header(file);
	if (err)
		return err;
	find_extent(file);
	return pm_file_rewind(file);
}

int pm_file_open_fd(int fd, unsigned int flags, struct pm_error *error, struct pm_file **result)
{
	struct pm_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return -ENOMEM;
	file->error = error;
	file->directory_fd = -1;
	file->part_fd = -1;
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	err = file->fd < 0 ? -errno : start(file, flags);
	if (err) {
		pm_file_close(file);
		return err;
	}
	*result = file;
	return 0;
}

int pm_file_open(const char *path, unsigned int flags, struct pm_error *error,
		 struct pm_file **file)
{
	int fd PM_CLOSE = -1;

	if (!strcmp(path, "-"))
		return pm_file_open_fd(STDIN_FILENO, flags, error, file);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : pm_file_open_fd(fd, flags, error, file);
}

void pm_file_close(struct pm_file *file)
{
	if (!file)
		return;
	pm_close_at(&file->fd);
	pm_close_at(&file->part_fd);
	pm_close_at(&file->directory_fd);
	for (int i = 0; i < file->nr_parts; i++)
		free(file->parts[i]);
	free(file->parts);
	free(file->tail_copy);
	pm_unpacker_reset(&file->unpacker);
	pm_meta_clear(&file->meta);
	free(file);
}

static void start_stream(struct pm_file *file, int fd, uint64_t offset, uint64_t limit)
{
	pm_input_seek(&file->input, fd, offset, limit);
	pm_unpacker_reset(&file->unpacker);
	file->tail_left = 0;
}

int pm_file_rewind(struct pm_file *file)
{
	const struct pm_section *data = &file->header.data;

	if (!file->input.is_seekable)
		return -ESPIPE;
	if (file->is_pipe_mode)
		start_stream(file, file->fd, PM_PIPE_HEADER_SIZE, file->file_size);
	else
		start_stream(file, file->fd, data->offset, data->offset + data->size);
	file->next_part = 0;
	for (size_t i = 0; i < file->meta.nr_events; i++)
		file->meta.events[i]->samples = 0;
	return 0;
}

int pm_file_percent(const struct pm_file *file)
{
	const struct pm_input *input = &file->input;
	int within;

	if (!input->is_seekable)
		return -1;
	within = (int)(100.0 * (double)input->position / (double)pm_max(input->limit, 1));
	if (!file->nr_parts)
		return within;
	return file->next_part ? ((file->next_part - 1) * 100 + within) / file->nr_parts : 0;
}

static int open_next_part(struct pm_file *file)
{
	const char *name = file->parts[file->next_part++]->d_name;
	struct stat status;

	pm_close_at(&file->part_fd);
	file->part_fd = openat(file->directory_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->part_fd < 0 || fstat(file->part_fd, &status)) {
		int err = -errno;

		return pm_fail(file->error, err, "%s: %s", name, strerror(-err));
	}
	start_stream(file, file->part_fd, 0, status.st_size);
	return 0;
}

static int refuse(struct pm_file *file, const char *what)
{
	return pm_fail(file->error, -EBADMSG, "damaged near byte %" PRIu64 "%s%s: %s",
		       pm_input_offset(&file->input), file->next_part ? " of " : "",
		       file->next_part ? file->parts[file->next_part - 1]->d_name : "", what);
}

static inline int fill(struct pm_file *file, struct pm_window *window, size_t size)
{
	if (pm_window_size(window) >= size)
		return 0;
	if (window == &file->input.window)
		return pm_input_fill(&file->input, size);
	return pm_unpacker_fill(&file->unpacker, size, file->error);
}

/* -ENODATA if @window's source has no whole record left. */
static inline int take_record(struct pm_file *file, struct pm_window *window,
			      const struct perf_event_header **record)
{
	struct perf_event_header header;
	int err = fill(file, window, sizeof(header));

	if (err)
		return err;
	memcpy(&header, pm_window_data(window), sizeof(header));
	/* After a crash, the part of a file that never reached the disk reads as zeros. */
	if (header.size < sizeof(header))
		return file->is_cut_off && window == &file->input.window ?
		       -ENODATA : refuse(file, "a record is shorter than its own header");
	err = fill(file, window, header.size);
	if (err)
		return err;
	if (window->start % 8)
		*record = memcpy(file->aligned, pm_window_data(window), header.size);
	else
		*record = pm_window_data(window);
	window->start += header.size;
	return 0;
}

static int next_piece(struct pm_file *file, uint64_t *left, const void **data)
{
	struct pm_window *window = &file->input.window;
	int err = pm_input_fill(&file->input, 1);
	size_t size = pm_min(*left, pm_window_size(window));

	*data = pm_window_data(window);
	if (err == -ENODATA) {
		file->is_cut_off = true;
		*left = 0;
		return 0;
	}
	if (err)
		return err;
	window->start += size;
	*left -= size;
	return (int)size;
}

int pm_file_next_tail(struct pm_file *file, const void **data)
{
	int size = (int)file->tail_left;

	if (!file->tail_left)
		return 0;
	if (!file->tail_is_copied)
		return next_piece(file, &file->tail_left, data);
	*data = file->tail_copy;
	file->tail_left = 0;
	return size;
}

static int absorb_tracing_data(struct pm_file *file, uint64_t left)
{
	size_t capacity = 0;

	if (left > PM_SECTION_MAX)
		return refuse(file, "the tracepoint formats claim more than 64 MB");
	file->tail_is_copied = true;
	while (left) {
		const void *piece = NULL;
		int size = next_piece(file, &left, &piece);

		if (size <= 0)
			return size;
		if (pm_reserve(&file->tail_copy, &capacity, file->tail_left + size, 1))
			return -ENOMEM;
		memcpy((char *)file->tail_copy + file->tail_left, piece, size);
		file->tail_left += size;
	}
	return pm_file_absorb_feature(file, PM_FEATURE_TRACING_DATA,
				      pm_bytes_of(file->tail_copy, file->tail_left));
}

static int absorb_attr(struct pm_file *file, struct pm_bytes body)
{
	struct pm_bytes peek = body;
	const void *attr;
	uint32_t size;

	pm_take_u32(&peek);
	size = pm_take_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
	attr = pm_take(&body, size);
	if (!attr || size < PERF_ATTR_SIZE_VER0)
		return refuse(file, "an event's attributes do not fit their record");
	return pm_meta_add_event(&file->meta, attr, size, body.at, body.left / sizeof(uint64_t),
				 file->error);
}

static int absorb_update(struct pm_file *file, struct pm_bytes body)
{
	uint64_t kind = pm_take_u64(&body);
	struct pm_event *event = pm_meta_event_by_id(&file->meta, pm_take_u64(&body));

	if (kind != EVENT_UPDATE_NAME || !event || !body.left)
		return 0;
	return pm_meta_name_event(event, (const char *)body.at, body.left);
}

/* What a file has in its header, a pipe has in records. They count on the first pass only. */
static int absorb(struct pm_file *file, const struct perf_event_header *header)
{
	struct pm_bytes body = pm_record_body(header);
	uint64_t feature;

	if (!file->is_pipe_mode || pm_input_offset(&file->input) <= file->absorbed)
		return 0;
	file->absorbed = pm_input_offset(&file->input);
	switch (header->type) {
	case PM_RECORD_ATTR:
		return absorb_attr(file, body);
	case PM_RECORD_EVENT_UPDATE:
		return absorb_update(file, body);
	case PM_RECORD_FEATURE:
		feature = pm_take_u64(&body);
		return pm_file_absorb_feature(file, pm_min(feature, PM_FEATURE_COUNT), body);
	default:
		return 0;
	}
}

/* Returns 1 if the caller should have the record, 0 if it is used up. */
static int handle_user_record(struct pm_file *file, const struct perf_event_header **header)
{
	struct pm_bytes body = pm_record_body(*header);
	uint64_t size = body.left;

	switch ((*header)->type) {
	case PM_RECORD_COMPRESSED:
	case PM_RECORD_COMPRESSED2:
		/* The second kind is padded, so it states its size. */
		if ((*header)->type == PM_RECORD_COMPRESSED2)
			size = pm_take_u64(&body);
		if (size > body.left)
			return refuse(file, "compressed data does not fit its record");
		file->is_compressed = true;
		/* Not from the aligned copy, which the records inside will need. */
		return pm_unpacker_feed(&file->unpacker,
					(const char *)pm_window_data(&file->input.window) -
					body.left, size);
	case PM_RECORD_EXTENT:
		return !take_extent(file, (const void *)*header);
	case PM_RECORD_AUXTRACE:
		file->tail_left = pm_take_u64(&body);
		file->tail_is_copied = false;
		return 1;
	case PM_RECORD_TRACING_DATA:
		*header = memmove(file->aligned, *header, (*header)->size);
		return absorb_tracing_data(file, pm_take_u32(&body)) ?: 1;
	default:
		return absorb(file, *header) ?: 1;
	}
}

static bool can_be_compressed(uint32_t type)
{
	return type != PM_RECORD_COMPRESSED && type != PM_RECORD_COMPRESSED2 &&
	       type != PM_RECORD_AUXTRACE && type != PM_RECORD_TRACING_DATA;
}

/* Returns 1, 0 to be called again, or -ENODATA at the end of this file of records. */
static int step(struct pm_file *file, const struct perf_event_header **header)
{
	const void *skipped;
	int err;

	if (file->tail_left) {
		err = pm_file_next_tail(file, &skipped);
		return err < 0 ? err : 0;
	}
	if (file->unpacker.stream) {
		err = take_record(file, &file->unpacker.window, header);
		if (!err && !can_be_compressed((*header)->type))
			return refuse(file, "compressed data holds a record that cannot be there");
		if (err != -ENODATA)
			return err ?: 1;
	}
	err = take_record(file, &file->input.window, header);
	if (err)
		return err;
	return (*header)->type < PM_RECORD_USER_START ? 1 : handle_user_record(file, header);
}

int pm_file_next(struct pm_file *file, struct pm_record *record)
{
	const struct perf_event_header *header = NULL;
	int result;

	while ((result = step(file, &header)) != 1) {
		if (result == -ENODATA) {
			file->is_cut_off |= pm_window_size(&file->input.window) ||
					    pm_window_size(&file->unpacker.window);
			if (file->next_part == file->nr_parts)
				return 0;
			result = open_next_part(file);
		}
		if (result)
			return result;
	}
	pm_record_parse(&file->meta, header, record);
	if (record->type == PERF_RECORD_SAMPLE && record->event)
		record->event->samples++;
	else if (record->type >= PM_RECORD_USER_START && file->tap)
		file->tap(file->tap_context, record);
	return 1;
}
