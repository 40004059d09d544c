// SPDX-License-Identifier: MIT
#include "record.h"

#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define SAMPLE_BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define TRAILER_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | TRAILER_AFTER_ID | \
		 PERF_SAMPLE_IDENTIFIER)

static size_t count_bits(uint64_t bits)
{
	size_t count = 0;

	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

/* Returns 0 if it has no id. perf keeps the id at the same place for all events of a file. */
static uint64_t find_id(const struct perf_event_attr *attr, const struct perf_event_header *header)
{
	const uint64_t *words = (const uint64_t *)(header + 1);
	size_t count = header->size / sizeof(*words) - 1, skip = 0;
	bool is_sample = header->type == PERF_RECORD_SAMPLE;
	uint64_t type = attr->sample_type;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
	    (!is_sample && !attr->sample_id_all))
		return 0;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		skip = count_bits(type & (is_sample ? SAMPLE_BEFORE_ID : TRAILER_AFTER_ID));
	if (skip >= count)
		return 0;
	return words[is_sample ? skip : count - 1 - skip];
}

static struct pm_event *find_event(const struct pm_meta *meta, struct pm_record *record)
{
	if (!meta->nr_events)
		return NULL;
	record->id = find_id(&meta->events[0]->attr, record->header);
	if (meta->nr_events == 1 || !record->id)
		return meta->events[0];
	return pm_meta_event_by_id(meta, record->id);
}

static inline uint64_t take_if(struct pm_bytes *bytes, uint64_t present)
{
	return present ? pm_take_u64(bytes) : 0;
}

static inline void take_task(struct pm_bytes *bytes, uint64_t type, struct pm_record *record)
{
	if (!(type & PERF_SAMPLE_TID))
		return;
	record->pid = (int32_t)pm_take_u32(bytes);
	record->tid = (int32_t)pm_take_u32(bytes);
}

static inline void take_ids_and_cpu(struct pm_bytes *bytes, uint64_t type,
				    struct pm_record *record)
{
	take_if(bytes, type & PERF_SAMPLE_ID);
	take_if(bytes, type & PERF_SAMPLE_STREAM_ID);
	if (!(type & PERF_SAMPLE_CPU))
		return;
	record->cpu = (int32_t)pm_take_u32(bytes);
	pm_take_u32(bytes);
}

static size_t counter_words(uint64_t format)
{
	return 1 + count_bits(format & (PERF_FORMAT_ID | PM_FORMAT_LOST));
}

static inline void take_counters(struct pm_bytes *bytes, uint64_t format, struct pm_record *record)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? pm_take_u64(bytes) : 1;

	record->sample.counters = (const uint64_t *)bytes->at;
	record->sample.nr_counters = count;
	pm_take_array(bytes, count_bits(format & FORMAT_TIMES), sizeof(uint64_t));
	pm_take_array(bytes, count, counter_words(format) * sizeof(uint64_t));
}

struct pm_counter pm_sample_counter(const struct pm_record *record, uint32_t index)
{
	uint64_t format = record->event->attr.read_format;
	const uint64_t *word = record->sample.counters;
	struct pm_counter counter = { .place = word };

	if (!(format & PERF_FORMAT_GROUP))
		counter.value = *word++;
	word += count_bits(format & FORMAT_TIMES);
	if (format & PERF_FORMAT_GROUP) {
		word += index * counter_words(format);
		counter.place = word;
		counter.value = *word++;
	}
	if (format & PERF_FORMAT_ID)
		counter.id = *word;
	return counter;
}

/* Stops after the raw data: every field added to the ABI since lies behind it. */
static bool parse_sample(struct pm_bytes bytes, struct pm_record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	uint64_t type = attr->sample_type;

	take_if(&bytes, type & PERF_SAMPLE_IDENTIFIER);
	record->sample.ip = take_if(&bytes, type & PERF_SAMPLE_IP);
	take_task(&bytes, type, record);
	record->time = take_if(&bytes, type & PERF_SAMPLE_TIME);
	take_if(&bytes, type & PERF_SAMPLE_ADDR);
	take_ids_and_cpu(&bytes, type, record);
	if (type & PERF_SAMPLE_PERIOD)
		record->sample.period = pm_take_u64(&bytes);
	else
		record->sample.period = attr->freq ? 1 : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		take_counters(&bytes, attr->read_format, record);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t count = pm_take_u64(&bytes);

		record->sample.callchain = pm_take_array(&bytes, count, sizeof(uint64_t));
		record->sample.nr_callchain = count;
	}
	if (type & PERF_SAMPLE_RAW) {
		record->sample.raw_size = pm_take_u32(&bytes);
		record->sample.raw = pm_take(&bytes, record->sample.raw_size);
	}
	record->sample.rest = bytes.at;
	return !bytes.overrun;
}

/* Other records end in a few of a sample's fields. Cuts them off @body. */
static void parse_trailer(struct pm_bytes *body, struct pm_record *record)
{
	uint64_t type = record->event->attr.sample_type;
	size_t size = count_bits(type & TRAILER) * sizeof(uint64_t);
	struct pm_bytes trailer;

	if (!record->event->attr.sample_id_all || size > body->left)
		return;
	body->left -= size;
	trailer = pm_bytes_of(body->at + body->left, size);
	take_task(&trailer, type, record);
	record->time = take_if(&trailer, type & PERF_SAMPLE_TIME);
	take_ids_and_cpu(&trailer, type, record);
}

static bool parse_other(struct pm_bytes body, struct pm_record *record)
{
	struct pm_bytes before_trailer = body;
	uint16_t misc = record->header->misc;

	/* Old perfs leave the trailer off some records that they make up, so it bounds nothing. */
	if (record->event)
		parse_trailer(&before_trailer, record);
	switch (record->type) {
	case PERF_RECORD_COMM:
		record->comm.pid = (int32_t)pm_take_u32(&body);
		record->comm.tid = (int32_t)pm_take_u32(&body);
		record->comm.name = pm_take_string(&body);
		record->comm.is_exec = misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		pm_take_copy(&body, &record->task, sizeof(record->task));
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->context_switch.is_out = misc & PERF_RECORD_MISC_SWITCH_OUT;
		record->context_switch.is_preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		break;
	case PERF_RECORD_LOST:
		pm_take_u64(&body);
		record->lost = pm_take_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = pm_take_u64(&body);
		break;
	default:
		break;
	}
	return !body.overrun;
}

static void reset(struct pm_record *record, const struct perf_event_header *header)
{
	/* A copy: gcc would clear this much with "rep stos", which is slow to start. */
	static const struct pm_record blank = {
		.pid = PM_UNKNOWN, .tid = PM_UNKNOWN, .cpu = PM_UNKNOWN,
	};

	memcpy(record, &blank, sizeof(blank));
	record->header = header;
	record->type = header->type;
}

void pm_record_parse(const struct pm_meta *meta, const struct perf_event_header *header,
		     struct pm_record *record)
{
	bool whole;

	reset(record, header);
	if (header->type >= PM_RECORD_USER_START)
		return;
	record->event = find_event(meta, record);
	if (header->type == PERF_RECORD_SAMPLE)
		whole = record->event && parse_sample(pm_record_body(header), record);
	else
		whole = parse_other(pm_record_body(header), record);
	if (whole)
		return;
	reset(record, header);
	record->is_damaged = true;
}
