// SPDX-License-Identifier: MIT
#include "merge.h"

#define WAITING_BUDGET (24 << 20)
/* Beyond this many bytes of batches that overlap in time, marks come out late. */
#define OPEN_BUDGET (8 << 20)
/* CPUs' unstable clocks differ by a tick at most. A longer way back is a step of the clock. */
#define MAX_SKEW_NS (10 * NSEC_PER_MSEC)
#define TID_BITS 22
#define SEQ_MASK ((1ULL << (63 - TID_BITS)) - 1)

void pm_merge_init(struct pm_merge *merge, struct pm_error *error)
{
	memset(merge, 0, offsetof(struct pm_merge, scratch));
	merge->waiting.budget = WAITING_BUDGET;
	merge->waiting.error = error;
}

void pm_merge_clear(struct pm_merge *merge)
{
	for (size_t i = 0; i < merge->open.count; i++)
		free(merge->open.nodes[i].item);
	free(merge->open.nodes);
	free(merge->spare);
	pm_queue_clear(&merge->waiting);
	pm_merge_init(merge, merge->waiting.error);
}

/* Among marks of one time: the tracepoint's copy last, as it may be shortened; then in sequence. */
static uint64_t order_of(const struct pm_carrier *carrier, uint64_t seq)
{
	return (uint64_t)!!carrier->format << 63 | (seq & SEQ_MASK) << TID_BITS |
	       (carrier->tid & ((1 << TID_BITS) - 1));
}

int pm_merge_push(struct pm_merge *merge, const struct pm_batch *batch,
		  const struct pm_carrier *carrier, const void *bytes)
{
	uint64_t seq = batch->head.source <= PERFMARK_SOURCE_SENT ? batch->head.seq :
								   merge->nr_pushed;

	merge->nr_pushed++;
	return pm_queue_add(&merge->waiting, batch->entry.raw_ns, order_of(carrier, seq), carrier,
			    sizeof(*carrier), bytes, carrier->size);
}

static struct pm_open_batch *allocate(struct pm_merge *merge, size_t size)
{
	struct pm_open_batch *open = merge->spare;

	merge->spare = NULL;
	size += sizeof(*open);
	if (!open || open->capacity < size) {
		free(open);
		open = malloc(size);
		if (!open)
			return NULL;
		open->capacity = size;
		open->carrier = (struct pm_carrier *)(open + 1);
	}
	merge->open_bytes += open->capacity;
	return open;
}

static void release(struct pm_merge *merge, struct pm_open_batch *open)
{
	merge->open_bytes -= open->capacity;
	free(merge->spare);
	merge->spare = open;
}

/*
 * The recording's clock was read up to width_ns after raw time, which leaves a
 * range for their offset. Keeping the last offset while it stays in range puts
 * all threads' marks on one line, and disarms a reading that was interrupted.
 */
static uint64_t choose_offset(struct pm_merge *merge, const struct pm_open_batch *open)
{
	uint64_t highest = open->carrier->time - open->batch.head.raw_ns;
	int64_t below = (int64_t)(highest - merge->offset);

	if (!merge->offset || below < 0)
		merge->offset = highest;
	else if (below > open->batch.head.width_ns)
		merge->offset = highest - open->batch.head.width_ns;
	return merge->offset;
}

static int open_next(struct pm_merge *merge)
{
	struct pm_heap_node node = *pm_queue_top(&merge->waiting);
	const struct pm_carrier *carrier;
	struct pm_open_batch *open;
	struct pm_bytes raw;
	const void *blob;
	int err;

	err = pm_queue_pop(&merge->waiting, &blob);
	if (err)
		return err;
	carrier = blob;
	open = allocate(merge, sizeof(*carrier) + carrier->size);
	if (!open)
		return -ENOMEM;
	carrier = memcpy(open->carrier, carrier, sizeof(*carrier) + carrier->size);
	raw = pm_bytes_of((const char *)carrier->bytes + carrier->raw_offset, carrier->raw_size);
	/* It opened once before it was pushed. */
	if (carrier->format)
		pm_batch_open_tracepoint(&open->batch, carrier->format, raw);
	else
		pm_batch_open(&open->batch, raw.at, raw.left);
	open->offset = choose_offset(merge, open);
	node.item = open;
	err = pm_heap_push(&merge->open, node);
	if (err)
		release(merge, open);
	return err;
}

static void drop_taken(struct pm_merge *merge)
{
	struct pm_heap_node node = merge->open.nodes[0];
	struct pm_open_batch *open = node.item;

	merge->is_taken = false;
	if (open->batch.nr_left && !pm_batch_advance(&open->batch)) {
		node.key = open->batch.entry.raw_ns;
		node.order = order_of(open->carrier, open->batch.entry.seq);
		pm_heap_replace_top(&merge->open, node);
		return;
	}
	merge->damaged += !!open->batch.nr_left;
	pm_heap_pop(&merge->open);
	release(merge, open);
}

static uint64_t next_raw_ns(const struct pm_merge *merge)
{
	const struct pm_heap_node *waiting = pm_queue_top(&merge->waiting);
	uint64_t raw_ns = waiting ? waiting->key : UINT64_MAX;

	for (size_t child = 1; child <= 2 && child < merge->open.count; child++)
		raw_ns = pm_min(raw_ns, merge->open.nodes[child].key);
	return raw_ns;
}

static uint64_t place(const struct pm_merge *merge, const struct pm_open_batch *open)
{
	const struct pm_batch *batch = &open->batch;
	uint64_t raw_ns = batch->entry.raw_ns;
	uint64_t time = raw_ns + open->offset;

	if (batch->head.source == PERFMARK_SOURCE_BUFFER) {
		/* The stamp is the program's word, and may lie before the clock's zero. */
		if (time > open->carrier->time)
			time = 0;
	} else if (open->carrier->time - time <= next_raw_ns(merge) - raw_ns) {
		/* Just what perf shows for the sample, unless the next mark came before that. */
		time = open->carrier->time;
	}
	if (raw_ns >= merge->last_raw_ns && pm_sub(merge->last_time, time) <= MAX_SKEW_NS)
		time = pm_max(time, merge->last_time);
	return time;
}

int pm_merge_peek(struct pm_merge *merge, uint64_t *time)
{
	const struct pm_heap_node *waiting;

	if (merge->is_taken)
		drop_taken(merge);
	while ((waiting = pm_queue_top(&merge->waiting)) && merge->open_bytes < OPEN_BUDGET &&
	       (!merge->open.count || pm_heap_before(waiting, merge->open.nodes))) {
		int err = open_next(merge);

		if (err)
			return err;
	}
	if (!merge->open.count)
		return 0;
	*time = place(merge, merge->open.nodes->item);
	return 1;
}

const struct pm_open_batch *pm_merge_take(struct pm_merge *merge, uint64_t time, bool *is_late)
{
	const struct pm_open_batch *open = merge->open.nodes->item;

	*is_late = open->batch.entry.raw_ns < merge->last_raw_ns;
	if (!*is_late) {
		merge->last_raw_ns = open->batch.entry.raw_ns;
		merge->last_time = time;
	}
	merge->is_taken = true;
	return open;
}
