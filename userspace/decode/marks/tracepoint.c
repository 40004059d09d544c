// SPDX-License-Identifier: MIT
/* A sample of perfmark:mark, as a batch of one. */
#include "batch.h"

/* In the order in which the module stores them. */
enum {
	RAW_NS, SCHED_NS, SEQ, WEIGHT, SENT_RAW_NS,
	WIDTH_NS, NS_PID, NS_TID, PIDNS, SENDER_PID, SENDER_TID, TYPE, SIZE, SOURCE, TRUNCATED,
	TEXT, DATA, NR_FIELDS,
	NR_WIDE = WIDTH_NS,
	NR_NUMBERS = TRUNCATED,
};

static const char *const names[NR_FIELDS] = {
	"raw_ns", "sched_ns", "seq", "weight", "sent_raw_ns",
	"width_ns", "ns_pid", "ns_tid", "pidns", "sender_pid", "sender_tid", "type", "size",
	"source", "truncated", "text", "data",
};

/* A field that is absent has size 0, and cannot be read. */
struct pm_mark_format {
	struct pm_field fields[NR_FIELDS];
};

struct pm_mark_format *pm_mark_format_new(const struct pm_tracepoint *tracepoint)
{
	struct pm_mark_format *format = calloc(1, sizeof(*format));

	for (size_t i = 0; format && i < NR_FIELDS; i++) {
		const struct pm_field *field = pm_tracepoint_field(tracepoint, names[i]);

		if (field)
			format->fields[i] = *field;
	}
	return format;
}

/* Lays the fields out from @offset, and checks that @raw's sizes and places all agree with that. */
static bool fits(struct pm_mark_format *format, struct pm_bytes raw, uint16_t offset)
{
	uint64_t type, size, truncated;
	struct pm_bytes text, data;

	for (size_t i = 0; i < NR_FIELDS; i++) {
		format->fields[i] = (struct pm_field){
			.offset = offset, .size = i < NR_WIDE ? 8 : 4, .is_dynamic = i >= TEXT,
		};
		offset += format->fields[i].size;
	}
	text = pm_field_bytes(&format->fields[TEXT], raw);
	data = pm_field_bytes(&format->fields[DATA], raw);
	if (!text.left || data.overrun || text.at - raw.at != offset ||
	    data.at != text.at + text.left)
		return false;
	pm_field_integer(&format->fields[TYPE], raw, &type);
	pm_field_integer(&format->fields[SIZE], raw, &size);
	pm_field_integer(&format->fields[TRUNCATED], raw, &truncated);
	return truncated == (size > PERFMARK_MAX_TRACEPOINT_PAYLOAD) &&
	       (type ? data.left : text.left) == pm_min(size, PERFMARK_MAX_TRACEPOINT_PAYLOAD);
}

int pm_mark_format_guess(struct pm_bytes raw, struct pm_mark_format **format)
{
	struct pm_mark_format guess;

	/* The fields that all tracepoints begin with take more room under PREEMPT_RT. */
	if (!fits(&guess, raw, 8) && !fits(&guess, raw, 16))
		return 0;
	*format = malloc(sizeof(guess));
	if (!*format)
		return -ENOMEM;
	**format = guess;
	return 0;
}

int pm_batch_open_tracepoint(struct pm_batch *batch, const struct pm_mark_format *format,
			     struct pm_bytes raw)
{
	uint64_t value[NR_NUMBERS];
	struct pm_bytes payload;

	for (size_t i = 0; i < NR_NUMBERS; i++)
		if (!pm_field_integer(&format->fields[i], raw, &value[i]))
			return -EBADMSG;
	payload = pm_field_bytes(&format->fields[value[TYPE] == PERFMARK_TYPE_TEXT ? TEXT : DATA],
				 raw);
	if (payload.overrun || value[SIZE] > PERFMARK_MAX_PAYLOAD)
		return -EBADMSG;
	*batch = (struct pm_batch){
		.head = {
			.source = value[SOURCE],
			.nr_marks = 1,
			.raw_ns = value[RAW_NS],
			.sched_ns = value[SCHED_NS],
			.seq = value[SEQ],
			.width_ns = value[WIDTH_NS],
			.ns_pid = value[NS_PID],
			.ns_tid = value[NS_TID],
			.pidns = value[PIDNS],
		},
		.weight = value[WEIGHT],
		.sender = { value[SENT_RAW_NS], value[SENDER_PID], value[SENDER_TID] },
		.entry = {
			.raw_ns = value[RAW_NS],
			.seq = value[SEQ],
			.type = value[TYPE],
			.size = pm_min(payload.left, value[SIZE]),
			.original_size = value[SIZE],
			.data = payload.at,
		},
	};
	return 0;
}
