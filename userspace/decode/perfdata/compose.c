// SPDX-License-Identifier: MIT
#include "compose.h"

#define LEADING_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW)

static const char zeros[64];

static void add_u64(struct strbuf *out, bool is_wanted, uint64_t value)
{
	if (is_wanted)
		strbuf_add(out, (const char *)&value, sizeof(value));
}

static void add_pair(struct strbuf *out, bool is_wanted, int32_t first, int32_t second)
{
	const int32_t pair[] = { first, second };

	if (is_wanted)
		strbuf_add(out, (const char *)pair, sizeof(pair));
}

/* Both a sample and the end of any other record have these, in this order. */
static void add_ids_and_cpu(struct strbuf *out, uint64_t type, const struct pm_record *record)
{
	add_u64(out, type & PERF_SAMPLE_ID, record->id);
	add_u64(out, type & PERF_SAMPLE_STREAM_ID, record->id);
	/* Readers take it for an index. */
	add_pair(out, type & PERF_SAMPLE_CPU, record->cpu < 0 ? 0 : record->cpu, 0);
}

static void add_sample(struct strbuf *out, const struct pm_record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	uint32_t size = pm_align8(record->sample.raw_size + sizeof(size)) - sizeof(size);
	uint64_t type = attr->sample_type;

	add_u64(out, type & PERF_SAMPLE_IDENTIFIER, record->id);
	add_u64(out, type & PERF_SAMPLE_IP, 0);
	add_pair(out, type & PERF_SAMPLE_TID, record->pid, record->tid);
	add_u64(out, type & PERF_SAMPLE_TIME, record->time);
	add_u64(out, type & PERF_SAMPLE_ADDR, 0);
	add_ids_and_cpu(out, type, record);
	add_u64(out, type & PERF_SAMPLE_PERIOD, record->sample.period);
	add_u64(out, type & PERF_SAMPLE_CALLCHAIN, 0);
	strbuf_add(out, (const char *)&size, sizeof(size));
	strbuf_add(out, record->sample.raw, record->sample.raw_size);
	strbuf_add(out, zeros, size - record->sample.raw_size);

	/* Each later field is one word when it is empty. */
	for (uint64_t rest = type & ~(uint64_t)LEADING_FIELDS; rest; rest &= rest - 1)
		add_u64(out, true, 0);
	add_u64(out, type & PERF_SAMPLE_BRANCH_STACK &&
		attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
}

static void add_other(struct strbuf *out, const struct pm_record *record)
{
	uint64_t type = record->event->attr.sample_id_all ? record->event->attr.sample_type : 0;

	if (record->type == PERF_RECORD_COMM) {
		size_t length = strlen(record->comm.name);

		add_pair(out, true, record->pid, record->tid);
		strbuf_add(out, record->comm.name, length);
		strbuf_add(out, zeros, pm_align8(length + 1) - length);
	} else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK) {
		add_pair(out, true, record->pid, record->pid);
		add_pair(out, true, record->tid, record->tid);
		add_u64(out, true, record->time);
	} else {
		add_u64(out, true, record->lost);
	}
	add_pair(out, type & PERF_SAMPLE_TID, record->pid, record->tid);
	add_u64(out, type & PERF_SAMPLE_TIME, record->time);
	add_ids_and_cpu(out, type, record);
	add_u64(out, type & PERF_SAMPLE_IDENTIFIER, record->id);
}

void pm_record_compose(struct strbuf *out, const struct pm_record *record)
{
	struct perf_event_header header = { .type = record->type };
	size_t start = out->size;

	strbuf_add(out, zeros, sizeof(header));
	if (record->type == PERF_RECORD_SAMPLE) {
		header.misc = PERF_RECORD_MISC_USER;
		add_sample(out, record);
	} else {
		add_other(out, record);
	}
	header.size = out->size - start;
	if (!out->error)
		memcpy(out->at + start, &header, sizeof(header));
}

int pm_record_move(struct pm_record *record, struct pm_event *event, struct strbuf *room)
{
	const struct pm_meta alone = { .events = &event, .nr_events = 1 };

	record->event = event;
	record->id = event->ids[0];
	room->size = 0;
	pm_record_compose(room, record);
	if (!room->error)
		pm_record_parse(&alone, (const void *)room->at, record);
	return room->error;
}
