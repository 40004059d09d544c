// SPDX-License-Identifier: MIT
/* A whole perf.data, through the reader, on two passes that must agree. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/marks/reader.h"
#include "synth.h"
#include "touch.h"

/* A small file may honestly unpack to millions of records. */
#define MAX_ITEMS 20000

static uint64_t touch_record(const struct pm_record *record)
{
	uint64_t sum = touch(record->header, record->header->size);
	const struct pm_tracepoint *tracepoint;

	if (record->type == PERF_RECORD_COMM)
		sum += strlen(record->comm.name);
	if (record->type != PERF_RECORD_SAMPLE || record->is_damaged)
		return sum;
	sum += touch(record->sample.callchain, record->sample.nr_callchain * sizeof(uint64_t));
	sum += touch(record->sample.raw, record->sample.raw_size);
	for (uint32_t i = 0; i < record->sample.nr_counters; i++)
		sum += pm_sample_counter(record, i).value;
	tracepoint = record->event->tracepoint;
	for (size_t i = 0; tracepoint && i < tracepoint->nr_fields; i++) {
		struct pm_bytes bytes =
			pm_field_bytes(&tracepoint->fields[i], pm_sample_raw(record));

		sum += touch(bytes.at, bytes.left);
	}
	return sum;
}

static volatile uint64_t sink;

/* Returns how many marks there are. */
static uint64_t read_pass(struct perfmark_reader *reader)
{
	struct pm_item item;

	for (int i = 0; i < MAX_ITEMS && pm_reader_next(reader, &item) > 0; i++) {
		if (item.mark)
			sink += touch_mark(item.mark);
		if (item.record)
			sink += touch_record(item.record);
	}
	return perfmark_reader_summary(reader)->marks;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	int fd = memfd_create("recording", 0);

	assert(fd >= 0);
	pm_write_all(fd, data, size);
	if (!perfmark_reader_open(reader, synth_path(fd), PERFMARK_READ_ALL | PM_READ_RECORDS)) {
		uint64_t marks = read_pass(reader);
		/* A pipe may describe an event only after its samples. */
		bool must_agree = reader->has_ended && !reader->file->is_pipe_mode &&
				  !pm_queue_top(&reader->records) && !reader->merge.open.count;

		if (!pm_reader_rewind(reader, PERFMARK_READ_ALL | PM_READ_RECORDS)) {
			uint64_t again = read_pass(reader);

			assert(!must_agree || again == marks);
		}
	}
	perfmark_reader_free(reader);
	close(fd);
	return 0;
}
