// SPDX-License-Identifier: MIT
#include <sys/utsname.h>

#include "finish.h"

/* @tail is the extent's record and then the features, whose table says where each one is. */
static int replace_tail(struct pm_file *file, int fd, const void *tail, size_t size)
{
	struct pm_file_header *header = &file->header;
	uint64_t end = header->data.offset + header->data.size;
	int err = pm_write_at(fd, tail, size, end);

	if (err)
		return err;
	if (ftruncate(fd, (off_t)(end + size)))
		return -errno;
	header->data.size += sizeof(struct pm_extent_record);
	return pm_write_at(fd, header, pm_min(header->size, sizeof(*header)), 0);
}

static size_t count_features(const struct pm_file_header *header)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		count += __builtin_popcountll(header->features[i]);
	return count;
}

int pm_finish_whole(struct pm_file *file, int fd, const struct pm_extent *extent)
{
	uint64_t end = file->header.data.offset + file->header.data.size;
	size_t size = file->file_size - end, nr_features = count_features(&file->header);
	struct {
		struct pm_extent_record record;
		struct pm_section table[];
	} *tail;
	int err;

	if (size < nr_features * sizeof(struct pm_section))
		return -EBADMSG;
	tail = malloc(sizeof(*tail) + size);
	if (!tail)
		return -ENOMEM;
	tail->record = pm_extent_record_of(extent);
	err = pm_read_at(fd, tail->table, size, end);
	for (size_t i = 0; !err && i < nr_features; i++)
		tail->table[i].offset += sizeof(tail->record);
	/* The room is claimed before anything moves. */
	if (!err)
		err = pm_write_at(fd, &tail->record, sizeof(tail->record), file->file_size);
	if (!err)
		err = replace_tail(file, fd, tail, sizeof(*tail) + size);
	else if (ftruncate(fd, (off_t)file->file_size))
		err = -errno;
	free(tail);
	return err;
}

int pm_finish_cut_off(struct pm_file *file, int fd, const struct pm_extent *extent,
		      uint32_t pmu_type)
{
	struct pm_file_header *header = &file->header;
	/* Other readers cannot do without the host and the machine, nor we without the PMU. */
	struct {
		struct pm_extent_record record;
		struct pm_section table[3];
		struct {
			uint32_t size;
			char name[68];
		} host, machine;
		struct {
			uint32_t count, type, name_size;
			char name[12];
		} pmus;
	} tail = {
		.record = pm_extent_record_of(extent),
		.host.size = sizeof(tail.host.name),
		.machine.size = sizeof(tail.machine.name),
		.pmus = { 1, pmu_type ?: UINT32_MAX, sizeof(tail.pmus.name), "perfmark" },
	};
	struct utsname system = {};
	uint64_t end = header->data.offset;
	struct pm_record record;

	/* What is compressed, or in a directory's other files, cannot be cut here. */
	while (pm_file_next(file, &record) > 0 && !file->is_compressed &&
	       pm_input_offset(&file->input) + sizeof(tail) <= file->file_size)
		if (!file->tail_left)
			end = pm_input_offset(&file->input);
	if (file->is_compressed || file->is_directory)
		return -EOPNOTSUPP;
	header->data.size = end - header->data.offset;
	memset(header->features, 0, sizeof(header->features));
	header->features[0] = 1ULL << PM_FEATURE_HOSTNAME | 1ULL << PM_FEATURE_ARCH |
			      1ULL << PM_FEATURE_PMU_MAPPINGS;
	uname(&system);
	strcpy(tail.host.name, system.nodename);
	strcpy(tail.machine.name, system.machine);
	tail.table[0] = (struct pm_section){ end + offsetof(typeof(tail), host),
					     sizeof(tail.host) };
	tail.table[1] = (struct pm_section){ tail.table[0].offset + sizeof(tail.host),
					     sizeof(tail.machine) };
	tail.table[2] = (struct pm_section){ tail.table[1].offset + sizeof(tail.machine),
					     sizeof(tail.pmus) };
	return replace_tail(file, fd, &tail, sizeof(tail));
}
