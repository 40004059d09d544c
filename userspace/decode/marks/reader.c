// SPDX-License-Identifier: MIT
#include <perfmark/types.h>

#include "reader.h"
#include "types.h"

#define RECORDS_BUDGET (12 << 20)
/*
 * perf's promise about rounds fails now and then, as when a virtual CPU stalls
 * inside a record. A file is in no hurry, so this much more is always held back.
 */
#define FILE_SLACK (1 << 20)
/* How long a live mark waits for older ones: the module drains each buffer every 25 ms. */
#define LIVE_HOLD_NS (35 * NSEC_PER_MSEC)

#define OPEN_FLAGS (PERFMARK_READ_ALL | PM_READ_RECORDS | PM_READ_REWINDABLE)
#define WATCH_FLAGS (PERFMARK_READ_ALL | PERFMARK_WATCH_DIRECT | PERFMARK_WATCH_ON_EXEC | \
		     PM_WATCH_UNTIL_STOPPED)

struct perfmark_reader *perfmark_reader_new(void)
{
	struct perfmark_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->records.budget = RECORDS_BUDGET;
	reader->records.error = &reader->error;
	pm_merge_init(&reader->merge, &reader->error);
	return reader;
}

static void forget_pass(struct perfmark_reader *reader)
{
	pm_queue_clear(&reader->records);
	pm_merge_clear(&reader->merge);
	pm_threads_clear(&reader->threads);
	pm_tally_clear(&reader->tally);
	pm_layouts_clear(&reader->layouts, false);
	reader->is_renaming = false;
	reader->first_time = 0;
	reader->last_time = 0;
	reader->round_time = 0;
	reader->horizon = 0;
	reader->has_ended = false;
	reader->failure = 0;
}

void perfmark_reader_free(struct perfmark_reader *reader)
{
	if (!reader)
		return;
	forget_pass(reader);
	pm_table_clear(&reader->parsers, free);
	pm_layouts_clear(&reader->layouts, true);
	pm_file_close(reader->file);
	pm_live_close(reader->live);
	free(reader);
}

/* Passes @err on, in strerror()'s words if nobody has found better ones. */
static int explain(struct perfmark_reader *reader, int err)
{
	if (err < 0 && !reader->error.text[0])
		pm_error_set(&reader->error, "%s", strerror(-err));
	return err;
}

const char *perfmark_reader_error(const struct perfmark_reader *reader)
{
	return reader ? reader->error.text : strerror(ENOMEM);
}

static int prepare(struct perfmark_reader *reader, unsigned int flags, unsigned int known)
{
	if (!reader)
		return -ENOMEM;
	if (reader->meta)
		return pm_fail(&reader->error, -EBUSY, "the reader already has an input");
	if (flags & ~known)
		return pm_fail(&reader->error, -EINVAL, "unknown flags %#x", flags & ~known);
	reader->error.text[0] = '\0';
	reader->flags = flags;
	return 0;
}

static int opened(struct perfmark_reader *reader, int err)
{
	if (err)
		return explain(reader, err);
	reader->meta = reader->file ? &reader->file->meta : pm_live_meta(reader->live);
	reader->threads.are_live = reader->live;
	return explain(reader, pm_tally_update(&reader->tally, reader->meta));
}

int perfmark_reader_open(struct perfmark_reader *reader, const char *path, unsigned int flags)
{
	unsigned int file_flags = flags & PM_READ_REWINDABLE ? PM_FILE_REWINDABLE : 0;

	return prepare(reader, flags, OPEN_FLAGS) ?:
	       opened(reader, pm_file_open(path, file_flags, &reader->error, &reader->file));
}

int perfmark_reader_watch(struct perfmark_reader *reader, pid_t pid, unsigned int flags)
{
	return prepare(reader, flags, WATCH_FLAGS) ?:
	       opened(reader, pm_live_open(pid, flags, &reader->error, &reader->live));
}

int pm_reader_watch_feeds(struct perfmark_reader *reader, int fd, const struct pm_handover *arena,
			  pid_t command, unsigned int flags)
{
	return prepare(reader, flags, OPEN_FLAGS) ?:
	       opened(reader, pm_live_open_feeds(fd, arena, command, &reader->error, &reader->live));
}

void perfmark_reader_stop(struct perfmark_reader *reader)
{
	if (reader->live)
		pm_live_stop(reader->live);
}

int pm_reader_rewind(struct perfmark_reader *reader, unsigned int flags)
{
	int err = reader->file ? pm_file_rewind(reader->file) : -ESPIPE;

	reader->error.text[0] = '\0';
	if (!err) {
		forget_pass(reader);
		reader->flags = flags;
	}
	return opened(reader, err);
}

int perfmark_reader_add_parser(struct perfmark_reader *reader, uint32_t type,
			       perfmark_parser *parser, void *context)
{
	int err = pm_parsers_add(&reader->parsers, type, parser, context);

	return err ? pm_fail(&reader->error, err, "a parser for type %u: %s",
			     type, strerror(-err)) : 0;
}

int perfmark_reader_add_layout(struct perfmark_reader *reader, const char *layout)
{
	return explain(reader, pm_layouts_add(&reader->layouts, PM_ANY_PROCESS, layout, strlen(layout),
					      false, &reader->error));
}

const struct perfmark_summary *perfmark_reader_summary(struct perfmark_reader *reader)
{
	if (reader->meta)
		reader->summary = pm_tally_sum(&reader->tally, reader->meta,
					       pm_reader_extent(reader), reader->threads.missing,
					       reader->file && reader->file->is_cut_off);
	reader->summary.damaged += reader->merge.damaged;
	return &reader->summary;
}

struct pm_reader_facts pm_reader_facts(const struct perfmark_reader *reader)
{
	return (struct pm_reader_facts){
		.meta = reader->meta,
		.file = reader->file,
		.accounts = reader->tally.accounts,
		.nr_accounts = reader->tally.nr_accounts,
		.first_time = reader->first_time,
		.last_time = reader->last_time,
	};
}

static void note_time(struct perfmark_reader *reader, uint64_t time)
{
	if (time && (time < reader->first_time || !reader->first_time))
		reader->first_time = time;
	reader->last_time = pm_max(reader->last_time, time);
}

/* The instant of a batch's stamps, in the recording's clock. */
static uint64_t time_of(const struct pm_record *record, const struct pm_batch *batch)
{
	const struct perf_event_attr *attr = &record->event->attr;

	if (!attr->use_clockid)
		return batch->head.sched_ns;
	return attr->clockid == CLOCK_MONOTONIC_RAW || !record->time ? batch->head.raw_ns :
								       record->time;
}

static int queue_batch(struct perfmark_reader *reader, const struct pm_record *record,
		       const struct pm_batch *batch, const struct pm_mark_format *format)
{
	const void *bytes = reader->flags & PM_READ_RECORDS ? record->header : record->sample.raw;
	const struct pm_carrier carrier = {
		.time = time_of(record, batch),
		.listener = record->id ?: record->event->index,
		.format = format,
		.event = record->event->index,
		.pid = format ? record->pid : (int32_t)batch->head.pid,
		.tid = format ? record->tid : (int32_t)batch->head.tid,
		.cpu = format ? record->cpu : (int32_t)batch->head.cpu,
		.size = bytes == record->header ? record->header->size : record->sample.raw_size,
		.raw_offset = (const char *)record->sample.raw - (const char *)bytes,
		.raw_size = record->sample.raw_size,
	};
	int err = pm_tally_batch(&reader->tally, record, batch);

	/* A CPU-wide listener that has just begun gets a layout right after its first record. */
	if (batch->entry.type == PERFMARK_TYPE_LAYOUT)
		pm_layouts_add(&reader->layouts, carrier.pid, (const char *)batch->entry.data,
			       batch->entry.size, true, &(struct pm_error){});
	note_time(reader, carrier.time);
	if (batch->head.source == PERFMARK_SOURCE_BUFFER)
		note_time(reader, pm_sub(carrier.time, batch->head.raw_ns - batch->entry.raw_ns));
	if (batch->head.source == PERFMARK_SOURCE_MODULE && !(reader->flags & PERFMARK_READ_ALL))
		return err;
	return err ?: pm_merge_push(&reader->merge, batch, &carrier, bytes);
}

static int queue_record(struct perfmark_reader *reader, const struct pm_record *record)
{
	bool names_thread = record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
			    record->type == PERF_RECORD_EXIT || pm_record_pause(record);
	uint64_t time = record->time == UINT64_MAX ? 0 : record->time;
	uint64_t order = reader->nr_records++;

	note_time(reader, pm_record_live_time(record));
	if (!names_thread && !(reader->flags & PM_READ_RECORDS))
		return 0;
	if (time && record->event->attr.write_backward)
		order = ~order;
	return pm_queue_add(&reader->records, time, order, NULL, 0, record->header,
			    record->header->size);
}

static int take_sample(struct perfmark_reader *reader, const struct pm_record *record)
{
	const struct pm_event *event = record->event;
	struct pm_account *account = &reader->tally.accounts[event->index];
	struct pm_batch batch;
	int err;

	if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->tracepoint && event->samples == 1 &&
	    pm_mark_format_guess(pm_sample_raw(record), &account->format))
		return -ENOMEM;
	if ((!account->may_be_ours && !account->format) || !record->sample.raw)
		return queue_record(reader, record);
	if (account->format)
		err = pm_batch_open_tracepoint(&batch, account->format, pm_sample_raw(record));
	else
		err = pm_batch_open(&batch, record->sample.raw, record->sample.raw_size);
	if (!err)
		return queue_batch(reader, record, &batch, account->format);
	if (err == -EPROTONOSUPPORT)
		return pm_fail(&reader->error, err,
			       "its marks are not in version %d or %d of the record format; update perfmark",
			       PERFMARK_BATCH_VERSION, PERFMARK_BATCH_PACKED);
	if (err == -ENOMSG && !account->carries_marks)
		return queue_record(reader, record);
	reader->tally.counts.damaged++;
	return 0;
}

/* Whatever perf reads after this round was written after it finished the one before. */
static void finish_round(struct perfmark_reader *reader)
{
	if (!reader->meta->has_backward)
		reader->horizon = pm_sub(reader->round_time,
					 reader->tally.has_buffered ?
					 PERFMARK_BATCH_MAX_AGE_NS : 0);
	reader->round_time = reader->last_time;
}

static int take_record(struct perfmark_reader *reader, const struct pm_record *record)
{
	reader->tally.counts.samples += record->type == PERF_RECORD_SAMPLE;
	if (record->is_damaged) {
		reader->tally.counts.damaged++;
		return 0;
	}
	if (record->type == PM_RECORD_FINISHED_ROUND)
		finish_round(reader);
	if (record->type == PERF_RECORD_FORK || record->type == PM_RECORD_THREAD_MAP)
		pm_tally_threads(&reader->tally, record);
	if (record->type >= PM_RECORD_USER_START)
		return 0;
	if (reader->tally.meta_version != reader->meta->version &&
	    pm_tally_update(&reader->tally, reader->meta))
		return -ENOMEM;
	if (record->type == PERF_RECORD_SAMPLE)
		return take_sample(reader, record);
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
		pm_tally_loss(&reader->tally, record);
	return queue_record(reader, record);
}

/* Returns 1 after a round, 0 after the last, or a negative errno. */
static int read_live_round(struct perfmark_reader *reader)
{
	uint64_t hold = reader->tally.has_buffered ? LIVE_HOLD_NS : NSEC_PER_MSEC;
	int result = pm_live_wait(reader->live);
	struct pm_record record;

	while (!result && pm_live_next(reader->live, &record))
		result = take_record(reader, &record);
	reader->horizon = pm_sub(reader->live->horizon, hold);
	reader->round_is_over = true;
	return result ?: !reader->live->has_ended;
}

/* Reads until more may be delivered than before. Returns as above. */
static int read_file(struct perfmark_reader *reader, bool wants_slack)
{
	size_t chunks = reader->merge.waiting.nr_chunks + reader->records.nr_chunks;
	struct pm_record record;
	int result;

	while ((result = pm_file_next(reader->file, &record)) > 0) {
		result = take_record(reader, &record);
		if (result || record.type == PM_RECORD_FINISHED_ROUND)
			return result ?: 1;
		if (wants_slack &&
		    reader->merge.waiting.nr_chunks + reader->records.nr_chunks > chunks)
			return 1;
	}
	return result;
}

static void read_more(struct perfmark_reader *reader, bool wants_slack)
{
	int result = reader->live ? read_live_round(reader) : read_file(reader, wants_slack);

	if (result > 0)
		return;
	reader->has_ended = true;
	reader->failure = result ?: pm_tally_update(&reader->tally, reader->meta);
}

/* A new process has its parent's layouts, and a new program has none. */
static int follow_process(struct perfmark_reader *reader, const struct pm_record *record)
{
	if (record->type == PERF_RECORD_FORK && record->time &&
	    record->task.pid != record->task.parent_pid)
		return pm_layouts_inherit(&reader->layouts, record->task.pid, record->task.parent_pid);
	if (record->type == PERF_RECORD_COMM && record->header->misc & PERF_RECORD_MISC_COMM_EXEC)
		return pm_layouts_inherit(&reader->layouts, record->comm.pid, 0);
	return 0;
}

static int deliver_record(struct perfmark_reader *reader, struct pm_item *item)
{
	const void *header;
	int err = pm_queue_pop(&reader->records, &header);

	if (err)
		return err;
	pm_record_parse(reader->meta, header, &reader->record);
	if (reader->record.time >= PM_MADE_UP_TIME)
		reader->record.time = 0;
	err = follow_process(reader, &reader->record);
	if (err)
		return err;
	*item = (struct pm_item){ .record = &reader->record };
	/* Whatever the caller ends at this record still belongs to the old name. */
	reader->is_renaming = reader->record.type == PERF_RECORD_COMM &&
			      reader->flags & PM_READ_RECORDS;
	if (reader->is_renaming)
		return 1;
	return pm_threads_take_record(&reader->threads, &reader->record) ?:
	       !!(reader->flags & PM_READ_RECORDS);
}

static void describe(struct perfmark_mark *mark, const struct pm_open_batch *open)
{
	const struct pm_batch *batch = &open->batch;
	bool is_buffered = batch->head.source == PERFMARK_SOURCE_BUFFER;

	mark->raw_ns = batch->entry.raw_ns;
	mark->sched_ns = is_buffered ? 0 : batch->head.sched_ns;
	mark->seq = batch->entry.seq;
	mark->weight = batch->weight;
	mark->pid = open->carrier->pid;
	mark->tid = open->carrier->tid;
	mark->ns_pid = (int32_t)batch->head.ns_pid;
	mark->ns_tid = (int32_t)batch->head.ns_tid;
	mark->pidns = batch->head.pidns;
	mark->cpu = open->carrier->cpu;
	mark->source = batch->head.source;
	mark->flags = (mark->sched_ns ? PERFMARK_HAS_SCHED_NS : 0) |
		      (batch->entry.size < batch->entry.original_size ? PERFMARK_IS_TRUNCATED : 0);
	mark->sent_raw_ns = batch->sender.raw_ns;
	mark->sender_pid = (int32_t)batch->sender.pid;
	mark->sender_tid = (int32_t)batch->sender.tid;
	mark->type = batch->entry.type;
	mark->original_size = batch->entry.original_size;
	mark->size = batch->entry.size;
}

static int deliver_mark(struct perfmark_reader *reader, uint64_t time, struct pm_item *item)
{
	struct perfmark_mark *mark = &reader->mark;
	const struct pm_open_batch *open;
	bool is_late;
	int result;

	open = pm_merge_take(&reader->merge, time, &is_late);
	describe(mark, open);
	result = pm_threads_take_mark(&reader->threads, mark, open->carrier->listener);
	if (result == PM_MARK_IS_REPEAT && mark->source != PERFMARK_SOURCE_MODULE)
		reader->tally.accounts[open->carrier->event].marks--;
	if (result != PM_MARK_IS_NEW)
		return result < 0 ? result : 0;
	mark->time_ns = time;
	mark->data = pm_batch_payload(&open->batch, reader->merge.scratch);
	if (mark->type == PERFMARK_TYPE_FORMAT)
		pm_format_expand(mark, reader->text);
	pm_mark_parse(mark, &reader->parsers);
	if (pm_layouts_take(&reader->layouts, mark))
		return -ENOMEM;
	if (mark->flags & PERFMARK_IS_MALFORMED)
		reader->tally.counts.misfits += mark->name || mark->kind == PERFMARK_KIND_LAYOUT;
	if (mark->kind != PERFMARK_KIND_LAYOUT || mark->flags & PERFMARK_IS_MALFORMED)
		reader->tally.counts.marks += mark->source != PERFMARK_SOURCE_MODULE;
	else if (!(reader->flags & (PERFMARK_READ_ALL | PM_READ_RECORDS)) &&
		 !(mark->flags & PERFMARK_IS_AFTER_GAP))
		return 0;
	reader->tally.counts.late += is_late;
	*item = (struct pm_item){ .mark = mark, .batch = &open->batch };
	if (reader->flags & PM_READ_RECORDS) {
		pm_record_parse(reader->meta, (const void *)open->carrier->bytes, &reader->record);
		item->record = &reader->record;
	}
	return 1;
}

static bool lacks_slack(const struct perfmark_reader *reader)
{
	return reader->file && reader->file->input.is_seekable &&
	       pm_queue_memory(&reader->merge.waiting) + pm_queue_memory(&reader->records) <
	       FILE_SLACK;
}

/* Returns 1 with an item, 0 to be called again, -ENODATA at the end, or another errno. */
static int step(struct perfmark_reader *reader, struct pm_item *item)
{
	const struct pm_heap_node *record = pm_queue_top(&reader->records);
	uint64_t time = UINT64_MAX;
	int has_mark = pm_merge_peek(&reader->merge, &time);
	bool record_is_next = record && record->key <= time;
	bool is_due;

	if (has_mark < 0)
		return has_mark;
	is_due = (has_mark || record) &&
		 (reader->has_ended || (record_is_next ? record->key : time) <= reader->horizon);
	if (is_due && (reader->has_ended || !lacks_slack(reader)))
		return record_is_next ? deliver_record(reader, item) :
					deliver_mark(reader, time, item);
	if (reader->has_ended)
		return reader->failure ?: -ENODATA;
	if (reader->round_is_over) {
		reader->round_is_over = false;
		return -EAGAIN;
	}
	read_more(reader, is_due);
	return 0;
}

int pm_reader_next(struct perfmark_reader *reader, struct pm_item *item)
{
	int result = 0;

	if (!reader->meta)
		return pm_fail(&reader->error, -EINVAL, "the reader has no input");
	if (reader->is_renaming)
		result = pm_threads_take_record(&reader->threads, &reader->record);
	reader->is_renaming = false;
	while (!result)
		result = step(reader, item);
	if (result > 0 || result == -EAGAIN)
		return result;
	return result == -ENODATA ? 0 : explain(reader, result);
}

int perfmark_reader_next(struct perfmark_reader *reader, const struct perfmark_mark **mark)
{
	struct pm_item item = {};
	int result;

	do {
		result = pm_reader_next(reader, &item);
	} while (result > 0 && !item.mark);
	*mark = item.mark;
	return result;
}
