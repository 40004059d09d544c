// SPDX-License-Identifier: MIT
/* A sample of perfmark:mark, as a batch of one. */
#include <errno.h>
#include <stdlib.h>

#include "batch.h"

enum {
	RAW_NS, SCHED_NS, WIDTH_NS, SEQ, SOURCE, NS_PID, NS_TID, PID_NS, WEIGHT, TYPE, SIZE,
	SENDER_PID, SENDER_TID, SENT_NS, NR_NUMBERS,
	TEXT = NR_NUMBERS, DATA, NR_FIELDS
};

static const char *const names[NR_FIELDS] = {
	"raw_ns", "sched_ns", "width_ns", "seq", "source", "ns_pid", "ns_tid", "pid_ns", "weight",
	"type", "size", "sender_pid", "sender_tid", "sent_ns", "text", "data",
};

struct pm_mark_format {
	const struct pm_field *fields[NR_FIELDS];
};

struct pm_mark_format *pm_mark_format_new(const struct pm_tracepoint *tracepoint)
{
	struct pm_mark_format *format = malloc(sizeof(*format));

	for (size_t i = 0; format && i < NR_FIELDS; i++)
		format->fields[i] = pm_tracepoint_field(tracepoint, names[i]);
	return format;
}

int pm_batch_open_tracepoint(struct pm_batch *batch, const struct pm_mark_format *format,
			     struct pm_bytes raw)
{
	uint64_t value[NR_NUMBERS];
	struct pm_bytes payload;

	for (size_t i = 0; i < NR_NUMBERS; i++)
		if (!pm_field_integer(format->fields[i], raw, &value[i]))
			return -EBADMSG;
	payload = pm_field_bytes(format->fields[value[TYPE] == PERFMARK_TYPE_TEXT ? TEXT : DATA], raw);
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
			.pid_ns = value[PID_NS],
		},
		.weight = value[WEIGHT],
		.sender = { value[SENT_NS], value[SENDER_PID], value[SENDER_TID] },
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
