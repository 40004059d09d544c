/* SPDX-License-Identifier: MIT */
/* One perf record, from a file or a live ring, taken apart. */
#ifndef PERFMARK_RECORD_H
#define PERFMARK_RECORD_H

#include "meta.h"

/* The records that perf adds to the kernel's. */
enum {
	PM_RECORD_USER_START = 64,
	PM_RECORD_ATTR = 64,
	PM_RECORD_TRACING_DATA = 66,
	PM_RECORD_FINISHED_ROUND = 68,
	PM_RECORD_AUXTRACE_INFO = 70,
	PM_RECORD_AUXTRACE = 71,
	PM_RECORD_AUXTRACE_ERROR = 72,
	PM_RECORD_THREAD_MAP = 73,
	PM_RECORD_EVENT_UPDATE = 78,
	PM_RECORD_FEATURE = 80,
	PM_RECORD_COMPRESSED = 81,
	PM_RECORD_COMPRESSED2 = 83,
};

/*
 * From Linux 6.19. A call chain may end in this marker and a cookie. Its user part then
 * comes when the thread leaves the kernel, in this record: the cookie, a count and the frames.
 */
#define PM_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define PM_RECORD_CALLCHAIN_DEFERRED 22

/* PERF_FORMAT_LOST, which is newer than some systems' headers. */
#define PM_FORMAT_LOST (1U << 4)
#define PM_RECORD_MAX 65536
/* A pid, tid or CPU that the record does not give. */
#define PM_UNKNOWN (-1)

struct pm_record {
	/* The record as the file has it, ->size bytes, aligned to 8. All pointers lead into it. */
	const struct perf_event_header *header;
	uint32_t type;
	/* Its fields ran past its end, or it is a sample of no known event. Use only the header. */
	bool is_damaged;
	/* NULL for perf's own records. */
	struct pm_event *event;
	/* Which of the event's descriptors wrote it: one per CPU and attached thread. */
	uint64_t id;
	/* 0 if it has none, as in what perf made up for tasks that ran before it did. */
	uint64_t time;
	/* The task that was running. */
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	union {
		/* PERF_RECORD_SAMPLE. What the event did not ask for is zero or NULL. */
		struct {
			uint64_t ip;
			/* The event's fixed period if the sample has none. */
			uint64_t period;
			/* Innermost first, with the PERF_CONTEXT_* markers. */
			const uint64_t *callchain;
			uint32_t nr_callchain;
			/* See pm_sample_counter(). */
			uint32_t nr_counters;
			const uint64_t *counters;
			/* Aligned to 4 only. */
			const void *raw;
			uint32_t raw_size;
			/* Where the fields behind the raw data begin. */
			const void *rest;
		} sample;
		/* PERF_RECORD_COMM */
		struct {
			int32_t pid;
			int32_t tid;
			const char *name;
			bool is_exec;
		} comm;
		/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
		struct {
			int32_t pid;
			int32_t parent_pid;
			int32_t tid;
			int32_t parent_tid;
		} task;
		/* PERF_RECORD_SWITCH and PERF_RECORD_SWITCH_CPU_WIDE */
		struct {
			bool is_out;
			bool is_preempted;
		} context_switch;
		/* PERF_RECORD_LOST: records of any kind. PERF_RECORD_LOST_SAMPLES: ->event's. */
		uint64_t lost;
	};
};

/* One value that a sample read: its own event's, or one of its group's under ":S". */
struct pm_counter {
	/* For pm_meta_event_by_id(). Values are running totals, kept for each id. */
	uint64_t id;
	uint64_t value;
	/* Where the record has ->value. */
	const uint64_t *place;
};

/* @header must be aligned to 8, with ->size bytes readable and at least a header's worth. */
void pm_record_parse(const struct pm_meta *meta, const struct perf_event_header *header,
		     struct pm_record *record);

/* perf record --off-cpu times its sums from here on, so that they sort last. */
#define PM_MADE_UP_TIME (~0ULL << 32)

/*
 * Its time if that shows the recording to have been running then, else 0. The records that
 * describe code do not: perf inject adds those of a JIT, timed long before or after.
 */
static inline uint64_t pm_record_live_time(const struct pm_record *record)
{
	const uint32_t live = 1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_LOST |
			      1 << PERF_RECORD_COMM | 1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT |
			      1 << PERF_RECORD_THROTTLE | 1 << PERF_RECORD_UNTHROTTLE |
			      1 << PERF_RECORD_AUX | 1 << PERF_RECORD_SWITCH |
			      1 << PERF_RECORD_SWITCH_CPU_WIDE;

	return record->type < 32 && live >> record->type & 1 && record->time < PM_MADE_UP_TIME ?
		       record->time : 0;
}

/*
 * A recording that keeps only slow spans has nothing between a pause and the next resumption.
 * Each is a PERF_RECORD_LOST_SAMPLES of no samples, with this for its misc.
 */
enum pm_pause { PM_PAUSE_NONE, PM_PAUSE_BEGINS = 1 << 13, PM_PAUSE_ENDS = 1 << 14 };

static inline enum pm_pause pm_record_pause(const struct pm_record *record)
{
	uint16_t misc = record->type == PERF_RECORD_LOST_SAMPLES ? record->header->misc : 0;

	return misc == PM_PAUSE_BEGINS || misc == PM_PAUSE_ENDS ? misc : PM_PAUSE_NONE;
}

/* What follows the header. */
static inline struct pm_bytes pm_record_body(const struct perf_event_header *header)
{
	return pm_bytes_of(header + 1, header->size - sizeof(*header));
}

static inline struct pm_bytes pm_sample_raw(const struct pm_record *record)
{
	return pm_bytes_of(record->sample.raw, record->sample.raw_size);
}

/* @index is below ->sample.nr_counters; 0 is the group's leader. */
struct pm_counter pm_sample_counter(const struct pm_record *record, uint32_t index);

#endif
