/* SPDX-License-Identifier: MIT */
/*
 * Records as they are made, read in rounds: from the kernel's rings, one to a CPU, or
 * without the module from a collector, or from a running perf, with or without a collector.
 */
#ifndef PERFMARK_LIVE_H
#define PERFMARK_LIVE_H

#include <poll.h>

#include "base/perf.h"
#include "decode/arena/collector.h"
#include "stream.h"

/* One more flag for perfmark_reader_watch(): the end of the process does not end the watch. */
#define PM_WATCH_UNTIL_STOPPED (1U << 29)

struct pm_live {
	/* Only its flags are used. */
	struct pm_extent extent;
	/* After a round: every record written before this time has been read. */
	uint64_t horizon;
	/* After a round: it was the last. */
	bool has_ended;
	struct pm_stream stream;

	/* The rest is private. */
	struct pm_collector *collector;
	/* Beside a stream: the event to which the collector's records go, and the last of them. */
	struct pm_event *stand_in;
	struct strbuf composed;
	struct pm_meta meta;
	struct pm_error *error;
	struct perf_event_attr attr;
	unsigned int flags;
	int nr_cpus;
	/* For the whole machine: how many CPUs were online, and which have an event. */
	long nr_online;
	bool *is_covered;
	size_t ring_size;
	struct pm_ring *rings;
	/* One for each ring, then one for the watched process. */
	struct pollfd *polls;
	int *events;
	size_t nr_events;
	size_t events_capacity;
	bool is_stopped;
	int next_ring;
	size_t next_event;
	/* On our own clock: when this round began, and when the newest record had been seen. */
	uint64_t round_start;
	uint64_t newest_seen_at;
	uint64_t newest;
	uint64_t record[PM_RECORD_MAX / sizeof(uint64_t)];
};

/* See perfmark_reader_watch(). @error must outlive it. */
int pm_live_open(pid_t pid, unsigned int flags, struct pm_error *error, struct pm_live **result);
/* From perf's pipe unless @fd is -1, and from the @arena if it has memory. */
int pm_live_open_feeds(int fd, const struct pm_handover *arena, pid_t command,
		       struct pm_error *error, struct pm_live **result);
void pm_live_close(struct pm_live *live);

static inline struct pm_meta *pm_live_meta(struct pm_live *live)
{
	if (live->stream.file)
		return &live->stream.file->meta;
	return live->collector ? &live->collector->meta : &live->meta;
}

/* Watching the whole machine takes an event on each CPU, which must be online to get one. */
void pm_live_follow_cpus(struct pm_live *live);

/* Makes the next round the last. That ends with each descriptor's PERF_RECORD_LOST_SAMPLES. */
void pm_live_stop(struct pm_live *live);
/* Waits a few milliseconds at most, and begins a round. Returns 0 or -ENOMEM. */
int pm_live_wait(struct pm_live *live);
/* False at the end of the round. The record is valid until the next call. */
bool pm_live_next(struct pm_live *live, struct pm_record *record);

#endif
