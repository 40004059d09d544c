// SPDX-License-Identifier: MIT
#include <linux/perfmark_record.h>
#include <perfmark/types.h>

#include "decode/marks/layout.h"
#include "decode/marks/threads.h"
#include "print.h"

#define HAS_ID (1U << 0)
#define HAS_VALUE (1U << 1)
/* The id only pairs a thread's marks: a person has no use for it. */
#define HAS_SPAN_ID (1U << 2)

/* A number in a payload that begins with a structure. */
struct detail {
	const char *key;
	uint8_t offset;
	uint8_t size;
};

#define DETAIL(type, key, field) \
	{ key, offsetof(struct type, field), sizeof(((struct type *)NULL)->field) }

static const struct detail snapshot_details[] = {
	DETAIL(perfmark_snapshot, "snapshot_sched_ns", sched_ns),
	DETAIL(perfmark_snapshot, "snapshot_raw_ns", raw_ns),
	DETAIL(perfmark_snapshot, "mono_ns", mono_ns),
	DETAIL(perfmark_snapshot, "boot_ns", boot_ns),
	DETAIL(perfmark_snapshot, "real_ns", real_ns),
	DETAIL(perfmark_snapshot, "tai_ns", tai_ns),
	DETAIL(perfmark_snapshot, "width_ns", width_ns),
	{}
};

static const struct detail sleep_details[] = {
	DETAIL(perfmark_sleep, "blocked_ns", blocked_ns),
	DETAIL(perfmark_sleep, "runnable_ns", runnable_ns),
	DETAIL(perfmark_sleep, "skipped_ns", skipped_ns),
	DETAIL(perfmark_sleep, "nr_skipped", nr_skipped),
	DETAIL(perfmark_sleep, "waker_pid", waker_pid),
	DETAIL(perfmark_sleep, "waker_tid", waker_tid),
	{}
};

static const struct detail wake_details[] = {
	DETAIL(perfmark_wake, "blocked_ns", blocked_ns),
	DETAIL(perfmark_wake, "woken_pid", pid),
	DETAIL(perfmark_wake, "woken_tid", tid),
	{}
};

static const struct detail reading_details[] = {
	DETAIL(perfmark_clock_reading, "hz", hz),
	DETAIL(perfmark_clock_reading, "before_ns", before_ns),
	DETAIL(perfmark_clock_reading, "after_ns", after_ns),
	{}
};

/* What a kind has beside its name and text. */
static const struct layout {
	unsigned int has;
	const struct detail *details;
} layouts[] = {
	[PERFMARK_KIND_BEGIN] = { HAS_SPAN_ID, NULL },
	[PERFMARK_KIND_END] = { HAS_SPAN_ID, NULL },
	[PERFMARK_KIND_ARG_INT] = { HAS_SPAN_ID | HAS_VALUE, NULL },
	[PERFMARK_KIND_ARG_STR] = { HAS_SPAN_ID, NULL },
	[PERFMARK_KIND_ASYNC_BEGIN] = { HAS_ID, NULL },
	[PERFMARK_KIND_ASYNC_END] = { HAS_ID, NULL },
	[PERFMARK_KIND_ASYNC_ENTER] = { HAS_ID, NULL },
	[PERFMARK_KIND_COUNTER] = { HAS_VALUE, NULL },
	[PERFMARK_KIND_SNAPSHOT] = { 0, snapshot_details },
	[PERFMARK_KIND_SLEEP] = { 0, sleep_details },
	[PERFMARK_KIND_WAKE] = { 0, wake_details },
	[PERFMARK_KIND_CLOCK_READING] = { 0, reading_details },
};

static const struct layout *layout_of(const struct perfmark_mark *mark)
{
	return &layouts[mark->kind < ARRAY_SIZE(layouts) ? mark->kind : PERFMARK_KIND_DATA];
}

static uint64_t read_detail(const struct perfmark_mark *mark, const struct detail *detail)
{
	struct pm_bytes bytes =
		pm_bytes_of((const char *)mark->data + detail->offset, detail->size);

	return detail->size == sizeof(uint64_t) ? pm_take_u64(&bytes) : pm_take_u32(&bytes);
}

static const char *sleep_state(const struct perfmark_mark *mark)
{
	static const char *const names[] = {
		[PERFMARK_SLEEP_NONE] = "none",
		[PERFMARK_SLEEP_INTERRUPTIBLE] = "interruptible",
		[PERFMARK_SLEEP_UNINTERRUPTIBLE] = "uninterruptible",
		[PERFMARK_SLEEP_STOPPED] = "stopped",
		[PERFMARK_SLEEP_PREEMPTED] = "preempted",
	};
	struct perfmark_sleep sleep;

	memcpy(&sleep, mark->data, sizeof(sleep));
	if (sleep.flags & PERFMARK_SLEEP_FLAG_IOWAIT)
		return "iowait";
	return sleep.state < ARRAY_SIZE(names) ? names[sleep.state] : "unknown";
}

static uint64_t ticks_of(const struct perfmark_mark *mark)
{
	static const struct detail ticks = DETAIL(perfmark_clock_reading, "ticks", ticks);

	return read_detail(mark, &ticks);
}

static void put_track_span(struct out *out, const struct perfmark_mark *mark)
{
	out_str(out, " clock=");
	out_text(out, mark->clock, mark->clock_size);
	out_printf(out, " begin=%" PRIu64 " end=%" PRIu64, mark->begin, mark->end);
}

/* Ticks are strings, as ids are: they may well need all 64 bits. */
static void put_track_span_keys(struct out *out, const struct perfmark_mark *mark)
{
	json_text(out, "clock", mark->clock, mark->clock_size);
	json_id(out, "begin", mark->begin);
	json_id(out, "end", mark->end);
}

static void put_ids(struct out *out, int32_t pid, int32_t tid)
{
	out_i64(out, pid);
	out_char(out, '/');
	out_i64(out, tid);
}

static void put_thread(struct out *out, const struct perfmark_mark *mark)
{
	if (*mark->comm)
		out_text(out, mark->comm, strlen(mark->comm));
	else
		out_char(out, '-');
	out_char(out, ' ');
	put_ids(out, mark->pid, mark->tid);
	if (mark->ns_pid == mark->pid && mark->ns_tid == mark->tid)
		return;
	out_char(out, '(');
	put_ids(out, mark->ns_pid, mark->ns_tid);
	out_char(out, ')');
}

/* A thread's label is the same line after line, and a third of the work of printing one. */
static void put_thread_cached(struct out *out, const struct perfmark_mark *mark)
{
	static struct label {
		int32_t ids[4];
		char comm[PM_COMM_SIZE];
		size_t size;
		char text[128];
	} labels[64];
	const int32_t ids[] = { mark->pid, mark->tid, mark->ns_pid, mark->ns_tid };
	struct label *label = &labels[(uint32_t)mark->tid % ARRAY_SIZE(labels)];
	size_t start;

	if (sizeof(out->buffer) - out->used < sizeof(label->text))
		out_flush(out);
	if (label->size && !memcmp(label->ids, ids, sizeof(ids)) &&
	    !memcmp(label->comm, mark->comm, PM_COMM_SIZE)) {
		out_bytes(out, label->text, label->size);
		return;
	}
	start = out->used;
	put_thread(out, mark);
	memcpy(label->ids, ids, sizeof(ids));
	memcpy(label->comm, mark->comm, PM_COMM_SIZE);
	label->size = out->used - start;
	memcpy(label->text, out->buffer + start, label->size);
}

static void put_value(struct out *out, const struct perfmark_mark *mark, bool json)
{
	if (mark->flags & PERFMARK_IS_FRACTION)
		pm_print_real(out, mark->real, sizeof(mark->real), json);
	else
		out_i64(out, mark->value);
}

static void put_meaning(struct out *out, const struct perfmark_mark *mark)
{
	const struct layout *layout = layout_of(mark);

	if (mark->name) {
		out_char(out, ' ');
		out_text(out, mark->name, mark->name_size);
	}
	if (mark->kind == PERFMARK_KIND_TEXT || mark->kind == PERFMARK_KIND_ARG_STR ||
	    mark->kind == PERFMARK_KIND_LAYOUT) {
		out_char(out, mark->name ? '=' : ' ');
		out_text(out, mark->text, mark->text_size);
	}
	if (layout->has & HAS_VALUE) {
		out_char(out, '=');
		put_value(out, mark, false);
	}
	for (const struct perfmark_field *field = mark->fields; field; field = field->next) {
		out_char(out, ' ');
		out_text(out, field->name, strlen(field->name));
		out_char(out, '=');
		pm_field_print(out, field);
	}
	if (layout->has & HAS_ID) {
		out_str(out, " id=");
		out_u64(out, mark->id);
	}
	if (mark->kind == PERFMARK_KIND_SLEEP)
		out_printf(out, " %s", sleep_state(mark));
	if (mark->kind == PERFMARK_KIND_CLOCK_READING)
		out_printf(out, " ticks=%" PRIu64, ticks_of(mark));
	if (mark->track) {
		out_str(out, " track=");
		out_text(out, mark->track, mark->track_size);
	}
	if (mark->kind == PERFMARK_KIND_TRACK_SPAN)
		put_track_span(out, mark);
	for (const struct detail *detail = layout->details; detail && detail->key; detail++) {
		out_printf(out, " %s=", detail->key);
		out_u64(out, read_detail(mark, detail));
	}
}

static void put_data(struct out *out, const struct perfmark_mark *mark)
{
	out_str(out, " type=0x");
	for (int shift = (31 - __builtin_clz(mark->type | 1)) & ~3; shift >= 0; shift -= 4)
		out_char(out, "0123456789abcdef"[mark->type >> shift & 15]);
	if (mark->size)
		out_char(out, ' ');
	out_hex(out, mark->data, mark->size);
}

static bool has_duration(const struct perfmark_mark *mark)
{
	return mark->end && mark->kind != PERFMARK_KIND_TRACK_SPAN;
}

static void put_remarks(struct out *out, const struct perfmark_mark *mark)
{
	if (mark->weight != 1 && mark->source != PERFMARK_SOURCE_MODULE) {
		out_str(out, " [weight ");
		out_u64(out, mark->weight);
		out_char(out, ']');
	}
	if (mark->source == PERFMARK_SOURCE_SENT && mark->sender_tid)
		out_printf(out, " [sent by %d/%d]", mark->sender_pid, mark->sender_tid);
	if (mark->source == PERFMARK_SOURCE_KERNEL)
		out_str(out, " [kernel]");
	if (mark->flags & PERFMARK_IS_TRUNCATED)
		out_printf(out, " [truncated from %u bytes]", mark->original_size);
	if (mark->flags & PERFMARK_IS_MALFORMED)
		out_str(out, " [malformed]");
	if (mark->flags & PERFMARK_IS_AFTER_GAP)
		out_str(out, " [after a gap]");
}

void print_mark_text(struct out *out, const struct perfmark_mark *mark)
{
	out_char(out, ' ');
	put_thread_cached(out, mark);
	out_char(out, ' ');
	out_str(out, perfmark_kind_name(mark->kind));
	if (mark->kind == PERFMARK_KIND_DATA)
		put_data(out, mark);
	else
		put_meaning(out, mark);
	if (has_duration(mark)) {
		out_str(out, " duration_ns=");
		out_u64(out, mark->end - mark->begin);
	}
	put_remarks(out, mark);
	out_char(out, '\n');
}

static void put_origin_keys(struct out *out, const struct perfmark_mark *mark)
{
	static const char *const sources[] = {
		[PERFMARK_SOURCE_DIRECT] = "direct",
		[PERFMARK_SOURCE_BUFFER] = "buffered",
		[PERFMARK_SOURCE_SENT] = "sent",
		[PERFMARK_SOURCE_KERNEL] = "kernel",
		[PERFMARK_SOURCE_MODULE] = "module",
	};

	json_u64(out, "raw_ns", mark->raw_ns);
	if (mark->flags & PERFMARK_HAS_SCHED_NS)
		json_u64(out, "sched_ns", mark->sched_ns);
	json_i64(out, "pid", mark->pid);
	json_i64(out, "tid", mark->tid);
	json_i64(out, "ns_pid", mark->ns_pid);
	json_i64(out, "ns_tid", mark->ns_tid);
	json_u64(out, "pidns", mark->pidns);
	json_str(out, "comm", mark->comm);
	if (mark->cpu >= 0)
		json_i64(out, "cpu", mark->cpu);
	json_u64(out, "seq", mark->seq);
	json_str(out, "source",
		 mark->source < ARRAY_SIZE(sources) ? sources[mark->source] : "unknown");
	if (mark->source != PERFMARK_SOURCE_SENT)
		return;
	json_i64(out, "sender_pid", mark->sender_pid);
	json_i64(out, "sender_tid", mark->sender_tid);
	json_u64(out, "sent_raw_ns", mark->sent_raw_ns);
}

static void put_meaning_keys(struct out *out, const struct perfmark_mark *mark)
{
	const struct layout *layout = layout_of(mark);

	json_str(out, "kind", perfmark_kind_name(mark->kind));
	if (mark->name)
		json_text(out, "name", mark->name, mark->name_size);
	if (mark->text)
		json_text(out, "text", mark->text, mark->text_size);
	if (layout->has & (HAS_ID | HAS_SPAN_ID))
		json_id(out, "id", mark->id);
	if (layout->has & HAS_VALUE) {
		json_key(out, "value");
		put_value(out, mark, true);
	}
	if (mark->fields) {
		json_open(out, "fields", '{');
		for (const struct perfmark_field *field = mark->fields; field; field = field->next)
			pm_field_json(out, field);
		json_close(out, '}');
	}
	if (mark->depth)
		json_u64(out, "depth", mark->depth);
	if (mark->kind == PERFMARK_KIND_SLEEP)
		json_str(out, "state", sleep_state(mark));
	if (mark->kind == PERFMARK_KIND_CLOCK_READING)
		json_id(out, "ticks", ticks_of(mark));
	if (mark->track)
		json_text(out, "track", mark->track, mark->track_size);
	if (mark->kind == PERFMARK_KIND_TRACK_SPAN)
		put_track_span_keys(out, mark);
	for (const struct detail *detail = layout->details; detail && detail->key; detail++)
		json_u64(out, detail->key, read_detail(mark, detail));
	/* JSON cannot hold the bytes that are not UTF-8, so the payload comes too. */
	if (mark->kind == PERFMARK_KIND_DATA || !text_is_utf8(mark->name, mark->name_size) ||
	    !text_is_utf8(mark->text, mark->text_size))
		json_hex(out, "data", mark->data, mark->size);
}

void print_mark_keys(struct out *out, const struct perfmark_mark *mark)
{
	put_origin_keys(out, mark);
	json_u64(out, "type", mark->type);
	json_u64(out, "size", mark->original_size);
	json_u64(out, "weight", mark->weight);
	put_meaning_keys(out, mark);
	if (has_duration(mark))
		json_u64(out, "duration_ns", mark->end - mark->begin);
	if (mark->flags & PERFMARK_IS_TRUNCATED)
		json_bool(out, "truncated", true);
	if (mark->flags & PERFMARK_IS_MALFORMED)
		json_bool(out, "malformed", true);
	if (mark->flags & PERFMARK_IS_AFTER_GAP)
		json_bool(out, "after_gap", true);
}
