// SPDX-License-Identifier: MIT
#include "writer.h"

/* perf sorts a round in memory. */
#define ROUND_BYTES (1 << 20)

/* A running total as the source last had it, and how much of it has been left out. */
struct counter {
	uint64_t value;
	uint64_t skipped;
};

static void note(struct pm_writer *writer, int err)
{
	writer->out.error = writer->out.error ?: err;
}

uint64_t pm_writer_put(struct pm_writer *writer, const void *data, size_t size)
{
	writer->offset += size;
	if (size)
		out_bytes(&writer->out, data, size);
	return writer->offset - size;
}

static void patch(struct pm_writer *writer, const void *data, size_t size, uint64_t offset)
{
	out_flush(&writer->out);
	note(writer, pm_write_at(writer->out.fd, data, size, offset));
}

static void put_round(struct pm_writer *writer)
{
	const struct perf_event_header round = { PM_RECORD_FINISHED_ROUND, 0, sizeof(round) };

	pm_writer_put(writer, &round, sizeof(round));
	writer->round_offset = writer->offset;
}

static void put_events(struct pm_writer *writer)
{
	const struct pm_meta *meta = &writer->source->meta;
	struct pm_section ids = { .offset = writer->offset };

	for (size_t i = 0; i < meta->nr_events; i++)
		pm_writer_put(writer, meta->events[i]->ids, meta->events[i]->nr_ids * sizeof(uint64_t));
	writer->header.attrs.offset = writer->offset;
	for (size_t i = 0; i < meta->nr_events; i++) {
		ids.offset += ids.size;
		ids.size = meta->events[i]->nr_ids * sizeof(uint64_t);
		pm_writer_put(writer, meta->events[i]->file_attr, meta->events[i]->file_attr_size);
		pm_writer_put(writer, &ids, sizeof(ids));
	}
	writer->header.attrs.size = writer->offset - writer->header.attrs.offset;
	writer->header.data.offset = writer->offset;
}

static bool is_still_true(uint64_t feature)
{
	return feature != PM_FEATURE_AUXTRACE && feature != PM_FEATURE_DIR_FORMAT &&
	       feature != PM_FEATURE_COMPRESSED && feature != PM_FEATURE_TOTALS;
}

static bool is_kept(struct pm_writer *writer, const struct pm_record *record)
{
	struct pm_bytes body = pm_record_body(record->header);

	if (record->type >= PM_RECORD_AUXTRACE_INFO && record->type <= PM_RECORD_AUXTRACE_ERROR) {
		writer->dropped_trace = true;
		return false;
	}
	if (record->type == PM_RECORD_FEATURE)
		return is_still_true(pm_take_u64(&body));
	return record->type != PM_RECORD_FINISHED_ROUND;
}

/* They have no time, and explain others that are read after them. */
static void put_perfs_record(void *context, const struct pm_record *record)
{
	struct pm_writer *writer = context;
	const void *piece;
	int size;

	if (!is_kept(writer, record))
		return;
	pm_writer_put(writer, record->header, record->header->size);
	while ((size = pm_file_next_tail(writer->source, &piece)) > 0)
		pm_writer_put(writer, piece, size);
}

int pm_writer_start(struct pm_writer *writer, struct pm_file *source, int fd)
{
	memset(writer, 0, offsetof(struct pm_writer, out.buffer));
	writer->source = source;
	writer->out.fd = fd;
	writer->header.magic = PM_FILE_MAGIC;
	writer->header.size = source->is_pipe_mode ? PM_PIPE_HEADER_SIZE : sizeof(writer->header);
	writer->header.attr_size = source->header.attr_size;
	pm_writer_put(writer, &writer->header, writer->header.size);
	if (!source->is_pipe_mode) {
		put_events(writer);
		/* With this header, a file that is never finished reads as a killed perf's. */
		patch(writer, &writer->header, sizeof(writer->header), 0);
		lseek(fd, 0, SEEK_END);
	}
	source->tap = put_perfs_record;
	source->tap_context = writer;
	return writer->out.error;
}

int pm_writer_start_anew(struct pm_writer *writer, const struct pm_meta *meta, int fd,
			 bool is_pipe_mode)
{
	struct pm_file *blank = calloc(1, sizeof(*blank));

	if (!blank)
		return -ENOMEM;
	blank->meta = *meta;
	blank->is_pipe_mode = is_pipe_mode;
	blank->header.attr_size = meta->events[0]->file_attr_size + sizeof(struct pm_section);
	pm_writer_start(writer, blank, fd);
	writer->owns_source = true;
	for (size_t i = 0; is_pipe_mode && i < meta->nr_events; i++) {
		const struct pm_event *event = meta->events[i];
		size_t ids_size = event->nr_ids * sizeof(uint64_t);
		const struct perf_event_header header = {
			PM_RECORD_ATTR, 0, sizeof(header) + event->file_attr_size + ids_size
		};

		pm_writer_put(writer, &header, sizeof(header));
		pm_writer_put(writer, event->file_attr, event->file_attr_size);
		pm_writer_put(writer, event->ids, ids_size);
	}
	return 0;
}

/* An inherited event has one id and a total for each thread. */
static struct counter *find_counter(struct pm_writer *writer, const struct pm_record *record,
				    uint64_t id)
{
	uint64_t key = id ^
		       (record->event->attr.inherit ? (uint64_t)(uint32_t)record->tid << 40 : 0);
	struct counter *counter = pm_table_get(&writer->counters, key) ?:
				  pm_table_add(&writer->counters, key, sizeof(*counter));

	if (!counter)
		note(writer, -ENOMEM);
	return counter;
}

/* @copy is the sample as it will be written, or NULL if it will not. */
static void follow_counters(struct pm_writer *writer, const struct pm_record *record,
			    uint64_t *copy)
{
	for (uint32_t i = 0; i < record->sample.nr_counters; i++) {
		struct pm_counter reading = pm_sample_counter(record, i);
		struct counter *counter;

		if (!pm_meta_event_by_id(&writer->source->meta, reading.id))
			continue;
		counter = find_counter(writer, record, reading.id);
		if (!counter)
			return;
		if (copy)
			copy[reading.place - (const uint64_t *)record->header] -= counter->skipped;
		else
			counter->skipped += reading.value - counter->value;
		counter->value = reading.value;
	}
}

int pm_writer_skip(struct pm_writer *writer, const struct pm_record *record)
{
	follow_counters(writer, record, NULL);
	return writer->out.error;
}

static const void *edit_sample(struct pm_writer *writer, const struct pm_record *record,
			       uint64_t time)
{
	uint64_t type = record->event->attr.sample_type;
	uint64_t before_time = type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);

	writer->sample_times[0] = writer->sample_times[0] ?: time ?: record->time;
	writer->sample_times[1] = time ?: record->time ?: writer->sample_times[1];
	if (!time && !record->sample.nr_counters)
		return record->header;
	memcpy(writer->edited, record->header, record->header->size);
	if (time && type & PERF_SAMPLE_TIME)
		writer->edited[1 + __builtin_popcountll(before_time)] = time;
	follow_counters(writer, record, writer->edited);
	return writer->edited;
}

int pm_writer_add(struct pm_writer *writer, const struct pm_record *record, uint64_t time)
{
	pm_writer_put(writer, record->type == PERF_RECORD_SAMPLE ? edit_sample(writer, record, time) :
							 record->header, record->header->size);
	if (writer->offset - writer->round_offset >= ROUND_BYTES)
		put_round(writer);
	return writer->out.error;
}

int pm_writer_flush(struct pm_writer *writer)
{
	return out_flush(&writer->out);
}

static size_t given_size(const struct pm_writer *writer, unsigned int feature)
{
	return writer->features ? writer->features[feature].size : 0;
}

uint64_t pm_writer_final_size(const struct pm_writer *writer)
{
	uint64_t size = writer->offset + sizeof(struct perf_event_header);

	for (unsigned int i = 0; i < PM_FEATURE_COUNT; i++)
		size += given_size(writer, i) ? given_size(writer, i) + sizeof(struct pm_section) : 0;
	return size;
}

static void put_feature(struct pm_writer *writer, unsigned int feature)
{
	void *data = NULL;
	size_t size = 0;
	int err;

	if (given_size(writer, feature)) {
		pm_writer_put(writer, writer->features[feature].at, given_size(writer, feature));
		return;
	}
	if (feature == PM_FEATURE_SAMPLE_TIME) {
		pm_writer_put(writer, writer->sample_times, sizeof(writer->sample_times));
		return;
	}
	err = pm_file_read_feature(writer->source, feature, &data, &size);
	if (!err)
		pm_writer_put(writer, data, size);
	note(writer, err);
	free(data);
}

static void put_features(struct pm_writer *writer)
{
	struct pm_section table[PM_FEATURE_COUNT] = {};
	unsigned int features[PM_FEATURE_COUNT];
	uint64_t table_offset = writer->offset;
	size_t count = 0;

	for (unsigned int i = 0; i < PM_FEATURE_COUNT; i++)
		if (given_size(writer, i) || (writer->source->features[i].offset && is_still_true(i)))
			features[count++] = i;
	pm_writer_put(writer, table, count * sizeof(*table));
	for (size_t i = 0; i < count; i++) {
		writer->header.features[features[i] / 64] |= 1ULL << features[i] % 64;
		table[i].offset = writer->offset;
		put_feature(writer, features[i]);
		table[i].size = writer->offset - table[i].offset;
	}
	patch(writer, table, count * sizeof(*table), table_offset);
}

int pm_writer_finish(struct pm_writer *writer)
{
	writer->source->tap = NULL;
	/* perf takes a file without records for one that was never finished. */
	put_round(writer);
	if (!writer->source->is_pipe_mode) {
		writer->header.data.size = writer->offset - writer->header.data.offset;
		put_features(writer);
		patch(writer, &writer->header, sizeof(writer->header), 0);
	}
	out_flush(&writer->out);
	pm_table_clear(&writer->counters, free);
	if (writer->owns_source)
		free(writer->source);
	return writer->out.error;
}
