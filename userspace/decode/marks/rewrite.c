// SPDX-License-Identifier: MIT
#include <perfmark/types.h>

#include "base/strbuf.h"
#include "rewrite.h"

#define BUDGET (8 << 20)
#define BEFORE_PERIOD (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
		       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | \
		       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

static const char padding[8];

struct sequence {
	uint64_t next;
	uint64_t nr_dropped;
};

struct thread {
	struct sequence own, sent;
	bool is_in_async;
	/* The batch that is being filled: its header, and its sample up to there and after. */
	struct perfmark_batch head;
	struct strbuf sample, tail;
	size_t raw_offset;
	/* Where its period is, if that counts the marks; else 0. */
	size_t period_offset;
	uint64_t time;
};

static int write_sample(struct pm_rewriter *rewriter, const void *sample)
{
	struct pm_record record;

	pm_record_parse(&rewriter->writer->source->meta, sample, &record);
	return pm_writer_add(rewriter->writer, &record, 0);
}

static int close_batch(struct pm_rewriter *rewriter, struct thread *thread)
{
	struct strbuf *sample = &thread->sample;
	uint64_t period = thread->head.nr_marks;
	uint32_t raw_size;
	void *space;
	int err;

	if (!thread->head.nr_marks)
		return 0;
	strbuf_add(sample, padding, pm_align8(sample->size) - sample->size);
	raw_size = sample->size - thread->raw_offset;
	strbuf_add(sample, thread->tail.at, thread->tail.size);
	if (sample->error || thread->tail.error)
		return -ENOMEM;
	((struct perf_event_header *)sample->at)->size = sample->size;
	memcpy(sample->at + thread->raw_offset - sizeof(raw_size), &raw_size, sizeof(raw_size));
	memcpy(sample->at + thread->raw_offset, &thread->head, sizeof(thread->head));
	if (thread->period_offset)
		memcpy(sample->at + thread->period_offset, &period, sizeof(period));
	thread->head.nr_marks = 0;
	err = pm_queue_push(&rewriter->waiting, thread->time, rewriter->nr_batches++, sample->size,
			    &space);
	if (!err)
		memcpy(space, sample->at, sample->size);
	return err;
}

static void open_batch(struct thread *thread, const struct pm_item *item, uint64_t seq)
{
	const struct pm_record *record = item->record;
	const char *bytes = (const char *)record->header;
	uint64_t type = record->event->attr.sample_type;
	size_t raw_end;

	thread->raw_offset = (const char *)record->sample.raw - bytes;
	raw_end = thread->raw_offset + record->sample.raw_size;
	thread->period_offset = type & PERF_SAMPLE_PERIOD &&
				record->sample.period == item->batch->head.nr_marks ?
				8 * (1 + __builtin_popcountll(type & BEFORE_PERIOD)) : 0;
	thread->head = item->batch->head;
	thread->head.version = PERFMARK_BATCH_VERSION;
	thread->head.seq = seq;
	thread->head.nr_marks = 0;
	thread->time = item->mark->source == PERFMARK_SOURCE_BUFFER ? record->time : 0;
	thread->sample.size = 0;
	thread->tail.size = 0;
	strbuf_add(&thread->sample, bytes, thread->raw_offset + thread->head.header_size);
	strbuf_add(&thread->tail, bytes + raw_end, record->header->size - raw_end);
}

static int add_entry(struct pm_rewriter *rewriter, struct thread *thread,
		     const struct pm_item *item, uint64_t seq, bool as_leave)
{
	uint64_t age_ns = item->batch->head.raw_ns - item->mark->raw_ns;
	uint32_t type = as_leave ? PERFMARK_TYPE_ASYNC_LEAVE : item->mark->type;
	struct perfmark_entry entry = {
		.age_ns = age_ns,
		.size = as_leave ? 0 : item->mark->size,
		.type = type > UINT8_MAX ? 0 : type,
		.flags = (type > UINT8_MAX ? PERFMARK_ENTRY_WIDE_TYPE : 0) |
			 (age_ns >> 32 ? PERFMARK_ENTRY_WIDE_AGE : 0),
	};
	size_t room = sizeof(entry) + 3 * sizeof(uint64_t) + entry.size;
	int err = 0;

	/* Payloads that the original shared are written out, and may need several samples. */
	if (thread->head.raw_ns != item->batch->head.raw_ns ||
	    thread->head.source != item->batch->head.source ||
	    thread->head.seq + thread->head.nr_marks != seq ||
	    thread->sample.size + thread->tail.size + room > UINT16_MAX)
		err = close_batch(rewriter, thread);
	if (!thread->head.nr_marks)
		open_batch(thread, item, seq);
	thread->head.nr_marks++;
	strbuf_add(&thread->sample, (char *)&entry, sizeof(entry));
	strbuf_add(&thread->sample, (char *)&type, type > UINT8_MAX ? sizeof(type) : 0);
	strbuf_add(&thread->sample, (char *)&(uint32_t){ age_ns >> 32 }, age_ns >> 32 ? 4 : 0);
	strbuf_add(&thread->sample, item->mark->data, entry.size);
	strbuf_add(&thread->sample, padding, -entry.size & 3);
	return err;
}

/* The tracepoint's sample is copied as it is, but for its place in the sequence. */
static int copy_tracepoint(struct pm_rewriter *rewriter, struct thread *thread,
			   const struct pm_record *record, uint64_t seq)
{
	const struct pm_tracepoint *tracepoint = record->event->tracepoint;
	const struct pm_field *field = tracepoint ? pm_tracepoint_field(tracepoint, "seq") : NULL;
	size_t raw_offset = (const char *)record->sample.raw - (const char *)record->header;
	int err = close_batch(rewriter, thread);

	thread->sample.size = 0;
	strbuf_add(&thread->sample, (const char *)record->header, record->header->size);
	if (err || thread->sample.error)
		return err ?: -ENOMEM;
	if (field && field->offset + sizeof(seq) <= record->sample.raw_size)
		memcpy(thread->sample.at + raw_offset + field->offset, &seq, sizeof(seq));
	return write_sample(rewriter, thread->sample.at);
}

static int write_until(struct pm_rewriter *rewriter, uint64_t time)
{
	const struct pm_heap_node *next;
	const void *sample;
	int err = 0;

	while (!err && (next = pm_queue_top(&rewriter->waiting)) && next->key <= time)
		err = pm_queue_pop(&rewriter->waiting, &sample) ?: write_sample(rewriter, sample);
	return err;
}

/* Returns the mark's new place in its sequence. */
static uint64_t renumber(struct thread *thread, const struct perfmark_mark *mark, bool drops)
{
	struct sequence *sequence = mark->source == PERFMARK_SOURCE_SENT ? &thread->sent :
									   &thread->own;

	if (mark->source == PERFMARK_SOURCE_KERNEL)
		return mark->seq;
	if (mark->seq < sequence->next)
		sequence->nr_dropped = 0;
	sequence->next = mark->seq + 1;
	sequence->nr_dropped += drops;
	return mark->seq - sequence->nr_dropped;
}

int pm_rewriter_take(struct pm_rewriter *rewriter, const struct pm_item *item, enum pm_rewrite how)
{
	const struct perfmark_mark *mark = item->mark;
	uint64_t key = pm_thread_key(mark);
	struct thread *thread = pm_table_get(&rewriter->threads, key) ?:
				pm_table_add(&rewriter->threads, key, sizeof(*thread));
	bool enters = mark->kind == PERFMARK_KIND_ASYNC_ENTER;
	uint64_t seq;
	int err = 0;

	if (!thread)
		return -ENOMEM;
	if (how == PM_REWRITE_DROP && enters && thread->is_in_async)
		how = PM_REWRITE_AS_LEAVE;
	if (how == PM_REWRITE_AS_LEAVE && !item->batch->entries)
		how = enters ? PM_REWRITE_KEEP : PM_REWRITE_DROP;
	if (enters || mark->kind == PERFMARK_KIND_ASYNC_LEAVE)
		thread->is_in_async = enters && how == PM_REWRITE_KEEP;
	seq = renumber(thread, mark, how == PM_REWRITE_DROP);
	if (how == PM_REWRITE_DROP && mark->source != PERFMARK_SOURCE_BUFFER)
		return pm_writer_skip(rewriter->writer, item->record);
	if (!item->batch->entries)
		return how == PM_REWRITE_DROP ? 0 :
		       copy_tracepoint(rewriter, thread, item->record, seq);
	if (how != PM_REWRITE_DROP)
		err = add_entry(rewriter, thread, item, seq, how == PM_REWRITE_AS_LEAVE);
	if (!err && !item->batch->nr_left)
		err = close_batch(rewriter, thread);
	return err ?: write_until(rewriter, 0);
}

static int end_thread(struct pm_rewriter *rewriter, struct thread *thread)
{
	int err = close_batch(rewriter, thread);

	free(thread->sample.at);
	free(thread->tail.at);
	free(thread);
	return err;
}

int pm_rewriter_advance(struct pm_rewriter *rewriter, const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	struct thread *thread = record->type != PERF_RECORD_EXIT ? NULL :
				pm_table_remove(&rewriter->threads, (uint32_t)record->task.tid);
	int err = thread ? end_thread(rewriter, thread) : 0;

	return err ?: write_until(rewriter, item->mark ? item->mark->time_ns : record->time);
}

void pm_rewriter_start(struct pm_rewriter *rewriter, struct pm_writer *writer,
		       struct pm_error *error)
{
	*rewriter = (struct pm_rewriter){ writer, .waiting = { .budget = BUDGET, .error = error } };
}

int pm_rewriter_finish(struct pm_rewriter *rewriter)
{
	struct thread *thread;
	size_t position = 0;
	int err = 0;

	while ((thread = pm_table_next(&rewriter->threads, &position)))
		err = end_thread(rewriter, thread) ?: err;
	if (!err)
		err = write_until(rewriter, UINT64_MAX);
	pm_table_clear(&rewriter->threads, NULL);
	pm_queue_clear(&rewriter->waiting);
	return err;
}
