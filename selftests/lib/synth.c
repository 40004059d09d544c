// SPDX-License-Identifier: MIT
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/perfdata/file.h"
#include "synth.h"

#define MAX_EVENTS 8
/* Small and odd, so that records straddle pieces and the file loses its alignment. */
#define PIECE_SIZE 1001

struct buffer {
	size_t size;
	uint8_t bytes[PM_RECORD_MAX];
};

struct synth {
	struct synth_options options;
	int fd;
	FILE *file;
	struct perf_event_attr attrs[MAX_EVENTS];
	const char *names[MAX_EVENTS];
	int nr_events;
	bool started;
	struct pm_file_header header;
	ZSTD_CStream *compressor;
	struct buffer tracing;
	struct buffer record;
};

static void put(struct buffer *buffer, const void *data, size_t size)
{
	if (size >= sizeof(buffer->bytes) - buffer->size)
		errx(EXIT_FAILURE, "synth: a record is too large");
	if (data)
		memcpy(buffer->bytes + buffer->size, data, size);
	else
		memset(buffer->bytes + buffer->size, 0, size);
	buffer->size += size;
}

static void put32(struct buffer *buffer, uint32_t value)
{
	put(buffer, &value, sizeof(value));
}

static void put64(struct buffer *buffer, uint64_t value)
{
	put(buffer, &value, sizeof(value));
}

static void put_if(struct buffer *buffer, uint64_t present, uint64_t value)
{
	if (present)
		put64(buffer, value);
}

static void put_string(struct buffer *buffer, const char *string)
{
	put(buffer, string, strlen(string) + 1);
}

static void pad(struct buffer *buffer)
{
	put(buffer, NULL, pm_align8(buffer->size) - buffer->size);
}

static void write_out(struct synth *synth, const void *data, size_t size)
{
	if (fwrite(data, 1, size, synth->file) != size)
		err(EXIT_FAILURE, "synth: write");
}

static void write_record(struct synth *synth, uint32_t type, const void *body, size_t size)
{
	struct perf_event_header header = { .type = type, .size = sizeof(header) + size };

	write_out(synth, &header, sizeof(header));
	write_out(synth, body, size);
}

struct synth *synth_new(struct synth_options options)
{
	struct synth *synth = calloc(1, sizeof(*synth));

	if (!synth)
		err(EXIT_FAILURE, "synth");
	options.attr_size = options.attr_size ?: sizeof(struct perf_event_attr);
	synth->options = options;
	synth->fd = options.path ? open(options.path, O_RDWR | O_CREAT | O_TRUNC, 0644) :
				   memfd_create("synth", 0);
	synth->file = synth->fd < 0 ? NULL : fdopen(dup(synth->fd), "w");
	if (!synth->file)
		err(EXIT_FAILURE, "synth: open");
	if (options.compress)
		synth->compressor = ZSTD_createCStream();
	return synth;
}

int synth_event(struct synth *synth, const char *name, struct perf_event_attr attr)
{
	attr.size = synth->options.attr_size;
	attr.sample_type = attr.sample_type ?: SYNTH_SAMPLE_TYPE;
	attr.sample_id_all = 1;
	synth->attrs[synth->nr_events] = attr;
	synth->names[synth->nr_events] = name;
	return synth->nr_events++;
}

void synth_tracepoint_format(struct synth *synth, const char *system, const char *format)
{
	struct buffer *tracing = &synth->tracing;

	put_string(tracing, "\027\010Dtracing0.6");
	put(tracing, "\0\010", 2);
	put32(tracing, 4096);
	put_string(tracing, "header_page");
	put64(tracing, 0);
	put_string(tracing, "header_event");
	put64(tracing, 0);
	put32(tracing, 0);
	put32(tracing, 1);
	put_string(tracing, system);
	put32(tracing, 1);
	put64(tracing, strlen(format));
	put(tracing, format, strlen(format));
	/* No kernel symbols, printk formats or task names. */
	put(tracing, NULL, 4 + 4 + 8);
	pad(tracing);
}

static struct buffer *fresh(struct synth *synth)
{
	synth->record.size = 0;
	return &synth->record;
}

static void put_attr(struct synth *synth, struct buffer *buffer, int event)
{
	size_t known = pm_min(synth->options.attr_size, sizeof(struct perf_event_attr));

	put(buffer, &synth->attrs[event], known);
	for (size_t i = known; i < synth->options.attr_size; i++)
		put(buffer, "\xa5", 1);
}

static void put_event_desc(struct synth *synth, struct buffer *buffer)
{
	put32(buffer, synth->nr_events);
	put32(buffer, synth->options.attr_size);
	for (int i = 0; i < synth->nr_events; i++) {
		put_attr(synth, buffer, i);
		put32(buffer, 1);
		put32(buffer, strlen(synth->names[i]) + 1);
		put_string(buffer, synth->names[i]);
		put64(buffer, SYNTH_FIRST_ID + i);
	}
}

static void start_pipe(struct synth *synth)
{
	struct buffer *buffer;

	write_out(synth, (uint64_t[]){ PM_FILE_MAGIC, PM_PIPE_HEADER_SIZE }, PM_PIPE_HEADER_SIZE);
	for (int i = 0; i < synth->nr_events; i++) {
		buffer = fresh(synth);
		put_attr(synth, buffer, i);
		put64(buffer, SYNTH_FIRST_ID + i);
		write_record(synth, PM_RECORD_ATTR, buffer->bytes, buffer->size);
	}
	buffer = fresh(synth);
	put64(buffer, PM_FEATURE_EVENT_DESC);
	put_event_desc(synth, buffer);
	write_record(synth, PM_RECORD_FEATURE, buffer->bytes, buffer->size);
	if (!synth->tracing.size)
		return;
	write_record(synth, PM_RECORD_TRACING_DATA, (uint32_t[]){ synth->tracing.size, 0 }, 8);
	write_out(synth, synth->tracing.bytes, synth->tracing.size);
}

static void start_file(struct synth *synth)
{
	struct pm_file_header *header = &synth->header;
	struct buffer *buffer = fresh(synth);

	header->magic = PM_FILE_MAGIC;
	header->size = sizeof(*header);
	header->attr_size = synth->options.attr_size + sizeof(struct pm_section);
	header->attrs.offset = sizeof(*header) + synth->nr_events * sizeof(uint64_t);
	header->attrs.size = synth->nr_events * header->attr_size;
	header->data.offset = header->attrs.offset + header->attrs.size;
	header->features[0] = 1 << PM_FEATURE_EVENT_DESC |
			      !!synth->tracing.size << PM_FEATURE_TRACING_DATA;
	put(buffer, header, sizeof(*header));
	for (int i = 0; i < synth->nr_events; i++)
		put64(buffer, SYNTH_FIRST_ID + i);
	for (int i = 0; i < synth->nr_events; i++) {
		put_attr(synth, buffer, i);
		put64(buffer, sizeof(*header) + i * sizeof(uint64_t));
		put64(buffer, sizeof(uint64_t));
	}
	write_out(synth, buffer->bytes, buffer->size);
}

static void start(struct synth *synth)
{
	if (!synth->started)
		(synth->options.pipe_mode ? start_pipe : start_file)(synth);
	synth->started = true;
}

static void compress(struct synth *synth, const void *data, size_t size, ZSTD_EndDirective mode)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t unflushed;

	do {
		uint64_t piece[2 + PIECE_SIZE / 8] = {};
		ZSTD_outBuffer out = { piece + 1, PIECE_SIZE, 0 };

		unflushed = ZSTD_compressStream2(synth->compressor, &out, &in, mode);
		piece[0] = out.pos;
		if (out.pos && synth->options.compress == PM_RECORD_COMPRESSED)
			write_record(synth, PM_RECORD_COMPRESSED, piece + 1, out.pos);
		else if (out.pos)
			write_record(synth, PM_RECORD_COMPRESSED2, piece, 8 + pm_align8(out.pos));
	} while (in.pos < in.size || (mode == ZSTD_e_flush && unflushed));
}

void synth_bytes(struct synth *synth, const void *data, size_t size)
{
	start(synth);
	if (synth->compressor)
		compress(synth, NULL, 0, ZSTD_e_flush);
	write_out(synth, data, size);
}

void synth_round(struct synth *synth)
{
	struct perf_event_header round = { PM_RECORD_FINISHED_ROUND, 0, sizeof(round) };

	synth_bytes(synth, &round, sizeof(round));
}

static struct buffer *begin_record(struct synth *synth, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	start(synth);
	put(fresh(synth), &header, sizeof(header));
	return &synth->record;
}

static void end_record(struct synth *synth)
{
	struct buffer *record = &synth->record;
	uint16_t size = record->size;

	memcpy(record->bytes + offsetof(struct perf_event_header, size), &size, sizeof(size));
	if (synth->compressor)
		compress(synth, record->bytes, size, ZSTD_e_continue);
	else
		write_out(synth, record->bytes, size);
}

static void put_common(struct buffer *buffer, uint64_t type, const struct synth_sample *sample)
{
	if (type & PERF_SAMPLE_TID) {
		put32(buffer, sample->pid);
		put32(buffer, sample->tid);
	}
	put_if(buffer, type & PERF_SAMPLE_TIME, sample->time);
	put_if(buffer, type & PERF_SAMPLE_ADDR, 0xadd2);
	put_if(buffer, type & PERF_SAMPLE_ID, SYNTH_FIRST_ID + sample->event);
	put_if(buffer, type & PERF_SAMPLE_STREAM_ID, 0x57);
	if (type & PERF_SAMPLE_CPU) {
		put32(buffer, sample->cpu);
		put32(buffer, 0);
	}
}

static void put_counters(struct buffer *buffer, uint64_t format, const struct synth_sample *sample)
{
	bool group = format & PERF_FORMAT_GROUP;

	put64(buffer, group ? sample->nr_counters : sample->counters[0]);
	put_if(buffer, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 2000);
	put_if(buffer, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 1000);
	for (size_t i = 0; i < (group ? sample->nr_counters : 1); i++) {
		put_if(buffer, group, sample->counters[i]);
		put_if(buffer, format & PERF_FORMAT_ID, SYNTH_FIRST_ID + i);
		put_if(buffer, format & PERF_FORMAT_LOST, 0);
	}
}

void synth_sample(struct synth *synth, struct synth_sample sample)
{
	struct buffer *buffer = begin_record(synth, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	uint64_t type = synth->attrs[sample.event].sample_type;

	put_if(buffer, type & PERF_SAMPLE_IDENTIFIER, SYNTH_FIRST_ID + sample.event);
	put_if(buffer, type & PERF_SAMPLE_IP, sample.ip);
	put_common(buffer, type, &sample);
	put_if(buffer, type & PERF_SAMPLE_PERIOD, sample.period ?: 1);
	if (type & PERF_SAMPLE_READ)
		put_counters(buffer, synth->attrs[sample.event].read_format, &sample);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		put64(buffer, sample.nr_callchain);
		put(buffer, sample.callchain, sample.nr_callchain * sizeof(uint64_t));
	}
	if (type & PERF_SAMPLE_RAW) {
		put32(buffer, pm_align8(4 + sample.raw_size) - 4);
		put(buffer, sample.raw, sample.raw_size);
		pad(buffer);
	}
	/* Each later field has a form that is one zero word. */
	for (uint64_t bit = PERF_SAMPLE_BRANCH_STACK; bit; bit <<= 1)
		put_if(buffer, type & bit & ~PERF_SAMPLE_IDENTIFIER, 0);
	end_record(synth);
}

void synth_record(struct synth *synth, uint32_t type, uint16_t misc, const void *body, size_t size,
		  struct synth_sample trailer)
{
	struct buffer *buffer = begin_record(synth, type, misc);
	uint64_t sample_type = synth->attrs[trailer.event].sample_type;

	put(buffer, body, size);
	pad(buffer);
	put_common(buffer, sample_type & ~PERF_SAMPLE_ADDR, &trailer);
	put_if(buffer, sample_type & PERF_SAMPLE_IDENTIFIER, SYNTH_FIRST_ID + trailer.event);
	end_record(synth);
}

void synth_comm(struct synth *synth, const char *name, struct synth_sample trailer)
{
	struct {
		int32_t pid, tid;
		char name[16];
	} body = { trailer.pid, trailer.tid, "" };

	snprintf(body.name, sizeof(body.name), "%s", name);
	synth_record(synth, PERF_RECORD_COMM, 0, &body, sizeof(body), trailer);
}

static void finish_file(struct synth *synth)
{
	uint64_t end = ftello(synth->file);
	struct buffer *desc = fresh(synth);
	size_t first = !synth->tracing.size;
	struct pm_section table[2];
	size_t table_size = sizeof(table) - first * sizeof(*table);

	put_event_desc(synth, desc);
	table[0] = (struct pm_section){ end + table_size, synth->tracing.size };
	table[1] = (struct pm_section){ table[0].offset + table[0].size, desc->size };
	write_out(synth, table + first, table_size);
	write_out(synth, synth->tracing.bytes, synth->tracing.size);
	write_out(synth, desc->bytes, desc->size);
	synth->header.data.size = end - synth->header.data.offset;
	fseeko(synth->file, 0, SEEK_SET);
	write_out(synth, &synth->header, sizeof(synth->header));
}

int synth_finish(struct synth *synth)
{
	int fd = synth->fd;

	synth_bytes(synth, "", 0);
	if (!synth->options.pipe_mode && !synth->options.killed)
		finish_file(synth);
	if (fclose(synth->file))
		err(EXIT_FAILURE, "synth: write");
	ZSTD_freeCStream(synth->compressor);
	free(synth);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

const char *synth_path(int fd)
{
	static char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

uint64_t synth_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state ^ *state >> 29) * 0x9e3779b97f4a7c15ULL >> 16;
}
