/* SPDX-License-Identifier: MIT */
/*
 * What "perfmark record" knows of a recording and perf does not say. It is the last
 * of the file's records; see perfmark(5).
 */
#ifndef PERFMARK_EXTENT_H
#define PERFMARK_EXTENT_H

#include <linux/perf_event.h>
#include <stdint.h>

/* PERF_RECORD_HEADER_EVENT_TYPE, which no perf has written since 3.10 and all readers skip. */
#define PM_RECORD_EXTENT 65
#define PM_EXTENT_MAGIC 0x31544e4554584550ULL

/* Every thread that the file names was watched, so one that left no trace was asleep. */
#define PM_EXTENT_ALL_WATCHED	(1U << 0)
/* The thread that perf found at its start was a command that waited to be run. */
#define PM_EXTENT_LAUNCHED	(1U << 1)
/* The marks were never switched off, so each gap in a thread's sequence is a loss. */
#define PM_EXTENT_GAPS_ARE_LOST	(1U << 2)
/* More marks may be lost than anything in the file tells. */
#define PM_EXTENT_MAY_LACK_MORE	(1U << 3)
/* A CPU came online, on which perf had no events. */
#define PM_EXTENT_NEW_CPU	(1U << 4)
/* perf did not live to finish the file. */
#define PM_EXTENT_SALVAGED	(1U << 5)

struct pm_extent {
	/* In the recording's clock; 0 if unknown. */
	uint64_t first_time;
	uint64_t last_time;
	uint64_t flags;
	/* At least this many were made while it was recorded. */
	uint64_t marks;
	/* At least this many were lost, where the file has only some of those that came. */
	uint64_t lost;
};

struct pm_extent_record {
	struct perf_event_header header;
	uint64_t magic;
	struct pm_extent extent;
	uint64_t reserved[3];
};

static inline struct pm_extent_record pm_extent_record_of(const struct pm_extent *extent)
{
	return (struct pm_extent_record){
		.header = { .type = PM_RECORD_EXTENT, .size = sizeof(struct pm_extent_record) },
		.magic = PM_EXTENT_MAGIC,
		.extent = *extent,
	};
}

#endif
