// SPDX-License-Identifier: MIT
/* Reading the rings that attach.c has set up. */
#include <sys/ioctl.h>

#include "live.h"

/*
 * The kernel wakes us only for a ring that is filling up: a wake-up for each mark
 * costs too much.
 */
#define POLL_MS 10

void pm_live_stop(struct pm_live *live)
{
	/* This also has the module drain the buffers of the threads that are running. */
	for (size_t i = 0; !live->is_stopped && i < live->nr_events; i++)
		ioctl(live->events[i], PERF_EVENT_IOC_DISABLE, 0);
	if (live->collector)
		pm_collector_stop(live->collector);
	live->is_stopped = true;
}

static int wait_for_collector(struct pm_live *live)
{
	struct pm_collector *collector = live->collector;
	int err;

	if (!live->is_stopped && !collector->is_behind)
		poll(NULL, 0, PM_COLLECTOR_NAP_MS);
	err = pm_collector_round(collector);
	live->horizon = collector->time;
	live->has_ended = collector->has_ended;
	return err;
}

/* perf's first records say which of its events stands in for the marks. */
static int wait_for_stream(struct pm_live *live)
{
	struct pm_collector *collector = live->collector;
	struct pm_stream *stream = &live->stream;

	if (stream->has_ended)
		pm_live_stop(live);
	pm_stream_wait(stream, !collector ? 10 * POLL_MS :
			       collector->is_behind || stream->has_ended ? 0 : PM_COLLECTOR_NAP_MS);
	if (!collector || collector->has_ended || stream->failure)
		return stream->failure;
	live->stand_in = live->stand_in ?: pm_meta_stand_in(&stream->file->meta);
	return live->stand_in ? pm_collector_round(collector) : 0;
}

static bool next_of_stream(struct pm_live *live, struct pm_record *record)
{
	struct pm_collector *collector = live->stand_in ? live->collector : NULL;
	struct pm_stream *stream = &live->stream;

	if (collector && pm_collector_next(collector, record)) {
		if (pm_record_move(record, live->stand_in, &live->composed))
			stream->failure = -ENOMEM;
		return !stream->failure;
	}
	if (pm_stream_next(stream, record))
		return true;
	/* A batch is so much later than its marks at most. */
	live->horizon = pm_sub(stream->horizon, stream->has_ended ? 0 : PERFMARK_BATCH_MAX_AGE_NS);
	if (collector && !collector->has_ended)
		live->horizon = pm_min(live->horizon, collector->time);
	live->has_ended = stream->has_ended && !stream->failure && (!collector || collector->has_ended);
	return false;
}

int pm_live_wait(struct pm_live *live)
{
	int nr_polls = live->nr_cpus + !(live->flags & PM_WATCH_UNTIL_STOPPED);

	if (live->stream.file)
		return wait_for_stream(live);
	if (live->collector)
		return wait_for_collector(live);
	if (!live->is_stopped && poll(live->polls, nr_polls, POLL_MS) > 0 &&
	    live->polls[live->nr_cpus].revents)
		pm_live_stop(live);
	if (!live->is_stopped && live->is_covered)
		pm_live_follow_cpus(live);
	live->round_start = pm_now(CLOCK_MONOTONIC_RAW);
	live->next_ring = 0;
	for (int i = 0; i < live->nr_cpus; i++)
		pm_ring_begin_round(&live->rings[i]);
	return 0;
}

static bool read_record(struct pm_live *live, struct pm_ring *ring, struct pm_record *record)
{
	if (!pm_ring_take(ring, live->record, sizeof(live->record)))
		return false;
	pm_record_parse(&live->meta, (const void *)live->record, record);
	if (record->time > live->newest) {
		live->newest = record->time;
		live->newest_seen_at = 0;
	}
	return true;
}

/* As perf record does when it ends. */
static void read_final_loss(struct pm_live *live, int fd, struct pm_record *record)
{
	static const struct perf_event_header header = {
		PERF_RECORD_LOST_SAMPLES, 0, sizeof(header)
	};
	struct {
		uint64_t count;
		uint64_t lost;
	} values;

	*record = (struct pm_record){
		.header = &header,
		.type = header.type,
		.event = live->meta.events[0],
		.lost = read(fd, &values, sizeof(values)) == sizeof(values) ? values.lost : 0,
	};
}

/* perf's clock cannot be read from here, but it has run on from the newest record as ours has. */
static void end_round(struct pm_live *live)
{
	if (!live->newest)
		return;
	if (!live->newest_seen_at)
		live->newest_seen_at = pm_now(CLOCK_MONOTONIC_RAW);
	live->horizon = pm_max(live->horizon,
			       pm_sub(live->newest + live->round_start, live->newest_seen_at));
}

bool pm_live_next(struct pm_live *live, struct pm_record *record)
{
	if (live->stream.file)
		return next_of_stream(live, record);
	if (live->collector)
		return pm_collector_next(live->collector, record);
	for (; live->next_ring < live->nr_cpus; live->next_ring++)
		if (read_record(live, &live->rings[live->next_ring], record))
			return true;
	if (live->is_stopped && live->next_event < live->nr_events) {
		read_final_loss(live, live->events[live->next_event++], record);
		return true;
	}
	live->has_ended = live->is_stopped;
	end_round(live);
	return false;
}
