// SPDX-License-Identifier: MIT
/* The parts of a perf.data around its records. */
#include "file.h"

#define OLDEST_HEADER_SIZE offsetof(struct pm_file_header, features)
#define MAX_ATTR_SIZE 4096

static bool is_inside(const struct pm_file *file, struct pm_section section)
{
	return section.offset <= file->file_size &&
	       section.size <= file->file_size - section.offset;
}

static int read_section(struct pm_file *file, struct pm_section section, void **data)
{
	int err;

	if (section.size > PM_SECTION_MAX)
		return pm_fail(file->error, -EFBIG,
			       "a section of the header claims %" PRIu64 " bytes (the limit is %d)",
			       section.size, PM_SECTION_MAX);
	*data = malloc(section.size ?: 1);
	if (!*data)
		return -ENOMEM;
	err = pm_read_at(file->fd, *data, section.size, section.offset);
	if (err) {
		free(*data);
		*data = NULL;
	}
	return err;
}

static int read_event(struct pm_file *file, uint64_t offset)
{
	size_t attr_size = file->header.attr_size - sizeof(struct pm_section);
	uint8_t entry[MAX_ATTR_SIZE + sizeof(struct pm_section)];
	struct pm_section section;
	void *ids;
	int err;

	err = pm_read_at(file->fd, entry, file->header.attr_size, offset);
	if (err)
		return err;
	memcpy(&section, entry + attr_size, sizeof(section));
	if (!is_inside(file, section))
		return pm_fail(file->error, -EBADMSG,
			       "damaged header: an event's ids lie outside the file");
	err = read_section(file, section, &ids);
	if (err)
		return err;
	err = pm_meta_add_event(&file->meta, entry, attr_size, ids, section.size / sizeof(uint64_t),
				file->error);
	free(ids);
	return err;
}

static int read_events(struct pm_file *file)
{
	const struct pm_file_header *header = &file->header;
	int err = 0;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct pm_section) ||
	    header->attr_size > MAX_ATTR_SIZE + sizeof(struct pm_section))
		return pm_fail(file->error, -EBADMSG,
			       "damaged header: it claims %" PRIu64 " bytes for each event",
			       header->attr_size);
	if (!is_inside(file, header->attrs))
		return pm_fail(file->error, -EBADMSG,
			       "cut off or damaged: the list of events lies outside the file");
	for (uint64_t i = 0; !err && i < header->attrs.size / header->attr_size; i++)
		err = read_event(file, header->attrs.offset + i * header->attr_size);
	return err;
}

/* The table follows the records, with one entry for each bit that is set. */
static void locate_features(struct pm_file *file)
{
	uint64_t offset = file->header.data.offset + file->header.data.size;

	for (unsigned int i = 0; i < PM_FEATURE_COUNT; i++) {
		struct pm_section section;

		if (!(file->header.features[i / 64] >> i % 64 & 1))
			continue;
		if (!pm_read_at(file->fd, &section, sizeof(section), offset) &&
		    is_inside(file, section))
			file->features[i] = section;
		else
			file->has_damaged_feature = true;
		offset += sizeof(section);
	}
}

int pm_file_read_feature(struct pm_file *file, unsigned int feature, void **data, size_t *size)
{
	if (feature >= PM_FEATURE_COUNT || !file->features[feature].offset)
		return -ENOENT;
	*size = file->features[feature].size;
	return read_section(file, file->features[feature], data);
}

/* The records can be read without any feature, so a bad one is only worth a warning. */
int pm_file_absorb_feature(struct pm_file *file, unsigned int feature, struct pm_bytes bytes)
{
	int err = pm_meta_add_feature(&file->meta, feature, bytes);

	file->has_damaged_feature |= err == -EBADMSG;
	return err == -EBADMSG ? 0 : err;
}

static int read_features(struct pm_file *file)
{
	locate_features(file);
	for (unsigned int i = 0; i < PM_FEATURE_COUNT; i++) {
		size_t size;
		void *data;
		int err;

		if (!pm_meta_wants_feature(i))
			continue;
		err = pm_file_read_feature(file, i, &data, &size);
		if (err == -ENOENT)
			continue;
		if (err)
			return err;
		err = pm_file_absorb_feature(file, i, pm_bytes_of(data, size));
		free(data);
		if (err)
			return err;
	}
	return 0;
}

int pm_file_read_header(struct pm_file *file)
{
	struct pm_file_header *header = &file->header;
	size_t size = pm_min(header->size, sizeof(*header));
	int err;

	if (header->size < OLDEST_HEADER_SIZE)
		return pm_fail(file->error, -EBADMSG,
			       "damaged header: it claims a size of %" PRIu64 " bytes",
			       header->size);
	if (file->file_size < size)
		return pm_fail(file->error, -EBADMSG, "cut off within its header");
	err = pm_read_at(file->fd, header, size, 0) ?: read_events(file);
	if (err)
		return err;
	if (header->data.offset < OLDEST_HEADER_SIZE || header->data.offset > file->file_size)
		return pm_fail(file->error, -EBADMSG,
			       "cut off or damaged: the records lie outside the file");
	/* perf fills in the size, and writes the features, only when it ends. */
	file->is_cut_off = !header->data.size || !is_inside(file, header->data);
	if (!file->is_cut_off)
		return read_features(file);
	header->data.size = file->file_size - header->data.offset;
	return 0;
}
