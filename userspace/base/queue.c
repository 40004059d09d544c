// SPDX-License-Identifier: MIT
#include "queue.h"

#define CHUNK_SIZE (128 << 10)

struct pm_blob {
	uint64_t key;
	uint64_t order;
	/* With this header and padding. Zero in a struct block. */
	uint32_t size;
	uint32_t offset_in_chunk : 31;
	uint32_t ends_run : 1;
};

struct pm_chunk {
	struct pm_chunk *next_spare;
	/* One for each run in it, and one while it is being filled. */
	size_t users;
	size_t used;
	uint8_t bytes[CHUNK_SIZE] __attribute__((aligned(8)));
};

/* Stands in the heap for a chunk of one run that is in the file. */
struct block {
	struct pm_blob head;
	uint64_t offset;
	size_t size;
};

static struct pm_heap_node node_of(struct pm_blob *blob)
{
	return (struct pm_heap_node){ blob->key, blob->order, blob };
}

static struct pm_chunk *chunk_of(struct pm_blob *blob)
{
	return (void *)((char *)blob - blob->offset_in_chunk - offsetof(struct pm_chunk, bytes));
}

static struct pm_chunk *get_chunk(struct pm_queue *queue)
{
	struct pm_chunk *chunk = queue->spare;

	if (chunk)
		queue->spare = chunk->next_spare;
	else
		chunk = malloc(sizeof(*chunk));
	if (!chunk)
		return NULL;
	chunk->users = 1;
	chunk->used = 0;
	queue->nr_chunks++;
	return chunk;
}

static void put_chunk(struct pm_queue *queue, struct pm_chunk *chunk)
{
	if (!chunk || --chunk->users)
		return;
	chunk->next_spare = queue->spare;
	queue->spare = chunk;
	queue->nr_chunks--;
}

static struct pm_blob *append(struct pm_chunk *chunk, const struct pm_blob *head)
{
	struct pm_blob *blob = (void *)(chunk->bytes + chunk->used);

	*blob = (struct pm_blob){ head->key, head->order, head->size, chunk->used, true };
	chunk->used += blob->size;
	return blob;
}

/* Moves past the top of @runs, which is in memory. */
static void advance(struct pm_queue *queue, struct pm_heap *runs)
{
	struct pm_blob *blob = runs->nodes->item;

	if (!blob->ends_run) {
		pm_heap_replace_top(runs, node_of((void *)((char *)blob + blob->size)));
		return;
	}
	pm_heap_pop(runs);
	if (blob == queue->last)
		queue->last = NULL;
	put_chunk(queue, queue->retired);
	queue->retired = chunk_of(blob);
}

static void clear_runs(struct pm_queue *queue, struct pm_heap *runs)
{
	for (size_t i = 0; i < runs->count; i++) {
		struct pm_blob *blob = runs->nodes[i].item;

		if (blob->size)
			put_chunk(queue, chunk_of(blob));
		else
			free(blob);
	}
	free(runs->nodes);
	*runs = (struct pm_heap){};
}

static int write_block(struct pm_queue *queue, struct pm_chunk *chunk)
{
	const struct pm_blob *first = (void *)chunk->bytes;
	int err = pm_write_all(queue->fd, chunk->bytes, chunk->used);
	struct block *block;

	if (err)
		return pm_temporary_file_failed(queue->error, err);
	block = malloc(sizeof(*block));
	if (!block)
		return -ENOMEM;
	*block = (struct block){
		.head = { .key = first->key, .order = first->order },
		.offset = queue->file_size,
		.size = chunk->used,
	};
	queue->file_size += chunk->used;
	chunk->used = 0;
	err = pm_heap_push(&queue->runs, node_of(&block->head));
	if (err)
		free(block);
	return err;
}

/* Merges @runs into blocks in the file, and moves its blocks over as they are. */
static int write_runs(struct pm_queue *queue, struct pm_heap *runs, struct pm_chunk *chunk)
{
	struct pm_blob *last = NULL;
	int err;

	while (runs->count) {
		struct pm_blob *blob = runs->nodes->item;

		if (!blob->size) {
			if (pm_heap_push(&queue->runs, node_of(blob)))
				return -ENOMEM;
			pm_heap_pop(runs);
			continue;
		}
		if (blob->size > CHUNK_SIZE - chunk->used) {
			err = write_block(queue, chunk);
			if (err)
				return err;
		} else if (last) {
			last->ends_run = false;
		}
		last = append(chunk, blob);
		memcpy(last + 1, blob + 1, blob->size - sizeof(*blob));
		advance(queue, runs);
	}
	return chunk->used ? write_block(queue, chunk) : 0;
}

static int spill(struct pm_queue *queue)
{
	struct pm_heap runs = queue->runs;
	struct pm_chunk *chunk;
	int err;

	if (!queue->has_file) {
		queue->fd = pm_temporary_file(queue->error);
		if (queue->fd < 0)
			return queue->fd;
		queue->has_file = true;
	}
	chunk = malloc(sizeof(*chunk));
	if (!chunk)
		return -ENOMEM;
	chunk->used = 0;
	queue->runs = (struct pm_heap){};
	queue->pushed_since_spill = 0;
	err = write_runs(queue, &runs, chunk);
	queue->last = NULL;
	clear_runs(queue, &runs);
	free(chunk);
	return err;
}

/* Brings the block on top back into memory. */
static int load(struct pm_queue *queue)
{
	struct block *block = queue->runs.nodes->item;
	struct pm_chunk *chunk = get_chunk(queue);
	int err;

	if (!chunk)
		return -ENOMEM;
	err = pm_read_at(queue->fd, chunk->bytes, block->size, block->offset);
	if (err) {
		put_chunk(queue, chunk);
		return pm_temporary_file_failed(queue->error, err);
	}
	/* Only to save disk space, where the file system can. */
	fallocate(queue->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)block->offset,
		  (off_t)block->size);
	queue->runs.nodes->item = chunk->bytes;
	free(block);
	return 0;
}

size_t pm_queue_memory(const struct pm_queue *queue)
{
	return queue->nr_chunks * CHUNK_SIZE + queue->runs.count * sizeof(*queue->runs.nodes);
}

static int next_chunk(struct pm_queue *queue)
{
	put_chunk(queue, queue->filling);
	queue->filling = NULL;
	queue->last = NULL;
	/* Blocks that came back can fill the budget alone; do not write them out at every turn. */
	queue->pushed_since_spill += CHUNK_SIZE;
	if (pm_queue_memory(queue) > queue->budget &&
	    queue->pushed_since_spill > queue->budget / 2) {
		int err = spill(queue);

		if (err)
			return err;
	}
	queue->filling = get_chunk(queue);
	return queue->filling ? 0 : -ENOMEM;
}

int pm_queue_push(struct pm_queue *queue, uint64_t key, uint64_t order, size_t size, void **space)
{
	struct pm_blob head = {
		.key = key, .order = order, .size = sizeof(head) + pm_align8(size)
	};
	struct pm_blob *blob, *last;

	if (!queue->filling || head.size > CHUNK_SIZE - queue->filling->used) {
		int err = next_chunk(queue);

		if (err)
			return err;
	}
	last = queue->last;
	queue->last = NULL;
	blob = append(queue->filling, &head);
	*space = blob + 1;
	if (last && (key > last->key || (key == last->key && order > last->order))) {
		last->ends_run = false;
	} else {
		if (pm_heap_push(&queue->runs, node_of(blob)))
			return -ENOMEM;
		queue->filling->users++;
	}
	queue->last = blob;
	return 0;
}

int pm_queue_pop(struct pm_queue *queue, const void **data)
{
	struct pm_blob *blob = queue->runs.nodes->item;

	if (!blob->size) {
		int err = load(queue);

		if (err)
			return err;
		blob = queue->runs.nodes->item;
	}
	*data = blob + 1;
	advance(queue, &queue->runs);
	return 0;
}

void pm_queue_clear(struct pm_queue *queue)
{
	clear_runs(queue, &queue->runs);
	put_chunk(queue, queue->filling);
	put_chunk(queue, queue->retired);
	while (queue->spare) {
		struct pm_chunk *chunk = queue->spare;

		queue->spare = chunk->next_spare;
		free(chunk);
	}
	if (queue->has_file)
		close(queue->fd);
	*queue = (struct pm_queue){ .budget = queue->budget, .error = queue->error };
}
