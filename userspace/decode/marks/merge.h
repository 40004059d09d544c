/* SPDX-License-Identifier: MIT */
/*
 * From batches in any order to marks in order of raw time, each placed in the
 * recording's clock.
 *
 * Raw time is the one stamp that every mark has, so the order cannot depend on
 * the path that a mark took. A batch waits whole, under the time of its first
 * mark, and is opened when that comes up.
 */
#ifndef PERFMARK_MERGE_H
#define PERFMARK_MERGE_H

#include "base/queue.h"
#include "decode/perfdata/record.h"
#include "batch.h"

/* What is kept of the sample that carried a batch. */
struct pm_carrier {
	/* The instant of the batch's stamps. */
	uint64_t time;
	/* The descriptor that wrote it or, without ids, the event. */
	uint64_t listener;
	/* Set if it came through the tracepoint. */
	const struct pm_mark_format *format;
	uint32_t event;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	/* Of ->bytes, which are the whole record if that was asked for, else its raw data. */
	uint32_t size;
	uint32_t raw_offset;
	uint32_t raw_size;
	uint64_t bytes[];
};

struct pm_open_batch {
	/* Its ->entry is the mark. */
	struct pm_batch batch;
	/* The recording's clock less raw time, modulo 2^64. */
	uint64_t offset;
	size_t capacity;
	struct pm_carrier *carrier;
};

struct pm_merge {
	struct pm_queue waiting;
	struct pm_heap open;
	size_t open_bytes;
	struct pm_open_batch *spare;
	/* The mark on top has been given out. */
	bool is_taken;
	uint64_t nr_pushed;
	uint64_t offset;
	uint64_t last_raw_ns;
	uint64_t last_time;
	/* Batches that broke off before their last mark. */
	uint64_t damaged;
	uint8_t scratch[PERFMARK_MAX_PAYLOAD];
};

void pm_merge_init(struct pm_merge *merge, struct pm_error *error);
/* Leaves it as pm_merge_init() did. */
void pm_merge_clear(struct pm_merge *merge);

/* @batch stands at its first mark. @bytes are copied in behind @carrier. */
int pm_merge_push(struct pm_merge *merge, const struct pm_batch *batch,
		  const struct pm_carrier *carrier, const void *bytes);

/* Returns 1 and the time of the next mark, 0 if none is here, or a negative errno. */
int pm_merge_peek(struct pm_merge *merge, uint64_t *time);

/*
 * Takes the mark that pm_merge_peek() has just found, at the time that it gave.
 * Valid until the next peek. Sets *@is_late if a later mark has been taken.
 */
const struct pm_open_batch *pm_merge_take(struct pm_merge *merge, uint64_t time, bool *is_late);

#endif
