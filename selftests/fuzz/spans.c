// SPDX-License-Identifier: MIT
/* A whole perf.data, through the pairing of spans and sleeps and out through the writer. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/spans.h"
#include "decode/perfdata/writer.h"
#include "synth.h"

#define MAX_ITEMS 20000

static struct pm_writer writer;
static uint64_t nr_ended;

static int check_span(void *spans, struct pm_span *span)
{
	const struct pm_split *split = &span->split;

	nr_ended++;
	assert(span->begin_time <= span->end_time);
	assert(split->running_ns + split->runnable_ns + split->blocked_ns + split->queued_ns ==
	       span->duration_ns);
	pm_span_find_arg(span, "key", strlen("key"));
	pm_spans_chosen_ns(spans, span->begin_time, span->end_time);
	return 0;
}

static int copy_item(void *context, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	const struct pm_spans *spans = context;

	if (item->record->type == PERF_RECORD_SAMPLE && !pm_thread_is_in_chosen(thread))
		return pm_writer_skip(&writer, item->record);
	return pm_writer_add(&writer, item->record, spans->nr_spans);
}

static void read_spans(struct perfmark_reader *reader)
{
	const struct pm_span_set chosen = { (uint64_t[]){ 0x5555555555555555 }, 1 };
	struct pm_spans spans = {
		.chosen = &chosen, .wants_children = true, .between = "*", .sleeps.wants_stacks = true,
	};
	struct pm_consumer consumer = { .end = check_span, .item = copy_item, .context = &spans };
	struct pm_hindsight hindsight = {};
	struct pm_item item;

	nr_ended = 0;
	spans.consumers = &consumer;
	pm_spans_start(&spans, reader, &hindsight);
	for (int i = 0; i < MAX_ITEMS && pm_reader_next(reader, &item) > 0; i++)
		if (pm_spans_take(&spans, &item))
			break;
	pm_spans_finish(&spans);
	assert(nr_ended == spans.nr_spans);
	pm_spans_clear(&spans);
	pm_hindsight_clear(&hindsight);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	int input = memfd_create("input", 0), output = memfd_create("output", 0);

	assert(input >= 0 && output >= 0);
	pm_write_all(input, data, size);
	if (!perfmark_reader_open(reader, synth_path(input), PM_SPANS_READ)) {
		if (!pm_writer_start(&writer, reader->file, output))
			read_spans(reader);
		pm_writer_finish(&writer);
	}
	perfmark_reader_free(reader);
	close(input);
	close(output);
	return 0;
}
