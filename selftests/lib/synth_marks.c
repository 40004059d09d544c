// SPDX-License-Identifier: MIT
#include <string.h>

#include "decode/perfdata/record.h"
#include "synth_marks.h"

#define TRACEPOINT_ID 900
#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"

/* Not the module's layout: a reader must go by the names. */
struct tracepoint_record {
	uint64_t common, weight, seq, sched_ns, raw_ns, sent_raw_ns;
	uint32_t width_ns, source, ns_pid, ns_tid, pidns, type, size, sender_pid, sender_tid;
	uint32_t data, text;
	char bytes[PERFMARK_MAX_TRACEPOINT_PAYLOAD];
};

static const char tracepoint_format[] =
	"name: mark\nID: 900\nformat:\n"
	FIELD("u64 weight", 8, 8) FIELD("u64 seq", 16, 8) FIELD("u64 sched_ns", 24, 8)
	FIELD("u64 raw_ns", 32, 8) FIELD("u64 sent_raw_ns", 40, 8) FIELD("u32 width_ns", 48, 4)
	FIELD("u32 source", 52, 4) FIELD("u32 ns_pid", 56, 4) FIELD("u32 ns_tid", 60, 4)
	FIELD("u32 pidns", 64, 4) FIELD("u32 type", 68, 4) FIELD("u32 size", 72, 4)
	FIELD("u32 sender_pid", 76, 4) FIELD("u32 sender_tid", 80, 4)
	FIELD("__data_loc u8[] data", 84, 4) FIELD("__data_loc char[] text", 88, 4);

int synth_mark_event(struct synth *synth, bool buffered)
{
	return synth_event(synth, buffered ? "perfmark/mark,buffered=1/" : "perfmark/mark/",
			   (struct perf_event_attr){
				.type = PERFMARK_PERF_TYPE,
				.config = buffered ? PERFMARK_CONFIG_BUFFERED : 0,
			   });
}

int synth_tracepoint_event(struct synth *synth)
{
	synth_tracepoint_format(synth, "perfmark", tracepoint_format);
	return synth_event(synth, "perfmark:mark", (struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT, .config = TRACEPOINT_ID });
}

static void fill_in(struct synth_batch *batch)
{
	struct perfmark_batch *head = &batch->head;

	head->magic = PERFMARK_BATCH_MAGIC;
	head->version = head->version ?: PERFMARK_BATCH_VERSION;
	head->flags = batch->weight ? PERFMARK_BATCH_WEIGHT : 0;
	head->header_size = sizeof(*head) + (batch->weight ? sizeof(batch->weight) : 0);
	head->nr_marks = batch->nr_marks;
	head->raw_ns = head->raw_ns ?: batch->marks[batch->nr_marks - 1].raw_ns;
	head->sched_ns = head->sched_ns ?: head->raw_ns + SYNTH_SCHED_OFFSET;
	head->pid = head->pid ?: head->tid;
	head->ns_pid = head->ns_pid ?: head->pid;
	head->ns_tid = head->ns_tid ?: head->tid;
}

static bool can_share(const struct synth_mark *a, const struct synth_mark *b)
{
	return a->size == b->size && a->size > PERFMARK_SHARED_HEAD &&
	       !memcmp((const char *)a->data + PERFMARK_SHARED_HEAD,
		       (const char *)b->data + PERFMARK_SHARED_HEAD,
		       a->size - PERFMARK_SHARED_HEAD);
}

/* @shared_with is the offset of the entry whose bytes it shares, or -1. */
static uint8_t *put_entry(uint8_t *to, const struct synth_mark *mark, uint64_t age,
			  ptrdiff_t shared_with)
{
	size_t size = shared_with < 0 ? mark->size : PERFMARK_SHARED_HEAD;
	uint32_t high_age = age >> 32;
	struct perfmark_entry entry = {
		.age_ns = age,
		.size = shared_with < 0 ? size : (size_t)shared_with,
		.type = mark->type,
		.flags = (mark->type > UINT8_MAX ? PERFMARK_ENTRY_WIDE_TYPE : 0) |
			 (high_age ? PERFMARK_ENTRY_WIDE_AGE : 0) |
			 (shared_with < 0 ? 0 : PERFMARK_ENTRY_SHARED),
	};

	to = mempcpy(to, &entry, sizeof(entry));
	if (entry.flags & PERFMARK_ENTRY_WIDE_TYPE)
		to = mempcpy(to, &mark->type, sizeof(mark->type));
	if (high_age)
		to = mempcpy(to, &high_age, sizeof(high_age));
	to = mempcpy(to, mark->data, size);
	return mempcpy(to, "\0\0\0", -size % 4);
}

size_t synth_encode_batch(uint8_t *to, struct synth_batch batch)
{
	const struct synth_mark *original = NULL;
	ptrdiff_t original_offset = 0;
	uint8_t *entries, *at;

	fill_in(&batch);
	entries = mempcpy(to, &batch.head, sizeof(batch.head));
	if (batch.weight)
		entries = mempcpy(entries, &batch.weight, sizeof(batch.weight));
	at = entries;
	for (const struct synth_mark *mark = batch.marks; mark < batch.marks + batch.nr_marks;
	     mark++) {
		bool shares = original && can_share(mark, original);

		if (!shares && mark->size > PERFMARK_SHARED_HEAD) {
			original = mark;
			original_offset = at - entries;
		}
		at = put_entry(at, mark, batch.head.raw_ns - mark->raw_ns,
			       shares ? original_offset : -1);
	}
	return at - to;
}

static void put_sample(struct synth *synth, const struct synth_batch *batch, const void *raw,
		       size_t size)
{
	synth_sample(synth, (struct synth_sample){
		.event = batch->event, .time = batch->time ?: batch->head.sched_ns,
		.pid = batch->head.pid, .tid = batch->head.tid, .cpu = batch->head.cpu,
		.callchain = batch->callchain,
		.nr_callchain = batch->nr_callchain,
		.raw = raw, .raw_size = size });
}

void synth_batch(struct synth *synth, struct synth_batch batch)
{
	static uint8_t raw[PM_RECORD_MAX];

	fill_in(&batch);
	put_sample(synth, &batch, raw, synth_encode_batch(raw, batch));
}

void synth_tracepoint_sample(struct synth *synth, struct synth_batch batch)
{
	const size_t start = offsetof(struct tracepoint_record, bytes);
	const struct synth_mark *mark = batch.marks;
	size_t kept = pm_min(mark->size, PERFMARK_MAX_TRACEPOINT_PAYLOAD);
	struct tracepoint_record record;

	fill_in(&batch);
	record = (struct tracepoint_record){
		.weight = batch.weight ?: 1, .seq = batch.head.seq, .source = batch.head.source,
		.sched_ns = batch.head.sched_ns, .raw_ns = mark->raw_ns,
		.ns_pid = batch.head.ns_pid, .ns_tid = batch.head.ns_tid,
		.pidns = batch.head.pidns, .type = mark->type, .size = mark->size,
	};
	memcpy(record.bytes, mark->data, kept);
	if (mark->type == PERFMARK_TYPE_TEXT) {
		record.bytes[kept - 1] = '\0';
		record.text = kept << 16 | start;
	} else {
		record.data = kept << 16 | start;
	}
	put_sample(synth, &batch, &record, start + kept);
}
