/* SPDX-License-Identifier: MIT */
/*
 * Does for the arena what the module does for its buffers: turns what the threads have
 * written into perf's records, with readings of the clocks and counts of the losses.
 */
#ifndef PERFMARK_ARENA_COLLECTOR_H
#define PERFMARK_ARENA_COLLECTOR_H

#include "decode/perfdata/compose.h"
#include "clocks.h"
#include "encode.h"
#include "lane.h"

/* How long to wait after a round that is not behind. */
#define PM_COLLECTOR_NAP_MS 5

struct pm_collector {
	/* Its one event is that of the records. */
	struct pm_meta meta;
	/* Also make the COMM and EXIT records that perf would. */
	bool follows_threads;
	/* After a round: it had all marks up to this time; more are waiting; it was the last. */
	uint64_t time;
	bool is_behind;
	bool has_ended;

	/* The rest is private. */
	struct pm_pool pool;
	struct pm_collected *threads[PM_ARENA_THREADS];
	pid_t command;
	uint32_t pidns;
	uint32_t next_made_up_id;
	struct pm_own_clocks clocks;
	uint64_t last_round;
	uint64_t next_snapshot;
	uint64_t end;
	uint64_t lost;
	struct strbuf records;
	size_t next_record;
	struct pm_encoder encoder;
};

/* Before @command runs. Returns 0 or -ENOMEM. */
int pm_collector_open(const struct pm_handover *arena, pid_t command, struct pm_collector **result);
void pm_collector_close(struct pm_collector *collector);

/* When the calling thread dies, however it does, the programs stop marking. */
void pm_collector_tie_to_thread(struct pm_collector *collector);
/* The rounds go on up to the present moment, and then end. */
void pm_collector_stop(struct pm_collector *collector);

/* Collects the next few milliseconds. Rounds are in time order. Returns 0 or -ENOMEM. */
int pm_collector_round(struct pm_collector *collector);
/* False at the end of the round, until which the record is valid. */
bool pm_collector_next(struct pm_collector *collector, struct pm_record *record);

#endif
