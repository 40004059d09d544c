// SPDX-License-Identifier: MIT
#include "decode/perfdata/compose.h"
#include "reel.h"

#define NR_CHUNKS 128
#define CHUNK_SIZE (128 << 10)
/* The two records that may stand around a piece. */
#define CUTS_SIZE 128

struct entry {
	/* Of a buffer's batch, the times between which its marks were made. */
	struct pm_range times;
	struct perf_event_header header;
};

struct pm_reel_chunk {
	struct pm_range times;
	size_t used;
	char bytes[CHUNK_SIZE];
};

struct pm_piece {
	struct pm_range range;
	/* How much of it each holder holds, added up. */
	uint64_t held_ns;
	size_t size;
	/* NULL once it is in the file, at ->offset. */
	char *bytes;
	uint64_t offset;
};

static uint64_t overlap(struct pm_range a, struct pm_range b)
{
	return pm_sub(pm_min(a.to, b.to), pm_max(a.from, b.from));
}

int pm_reel_add(struct pm_reel *reel, const struct pm_item *item)
{
	const struct perf_event_header *header = item->record->header;
	bool is_batch = item->mark && item->mark->source == PERFMARK_SOURCE_BUFFER;
	uint64_t time = item->mark ? item->mark->time_ns : item->record->time;
	struct pm_range times = { time, pm_max(time, is_batch ? item->record->time : 0) + 1 };
	size_t size = sizeof(times) + pm_align8(header->size);
	struct pm_reel_chunk *chunk;

	if (item->mark && item->batch->nr_left + 1 != item->batch->head.nr_marks)
		return 0;
	if (!reel->chunks) {
		reel->chunks = calloc(NR_CHUNKS, sizeof(*chunk));
		if (!reel->chunks)
			return -ENOMEM;
		/* The recorder takes all its memory now, rather than in some busy night. */
		explicit_bzero(reel->chunks, NR_CHUNKS * sizeof(*chunk));
	}
	chunk = &reel->chunks[reel->newest];
	if (size > CHUNK_SIZE - chunk->used) {
		reel->newest = (reel->newest + 1) % NR_CHUNKS;
		reel->middle = reel->chunks[(reel->newest + NR_CHUNKS / 2) % NR_CHUNKS].times.to;
		chunk = &reel->chunks[reel->newest];
		reel->start = pm_max(reel->start, chunk->times.to);
		chunk->used = 0;
	}
	chunk->times.from = chunk->used ? pm_min(chunk->times.from, time) : time;
	chunk->times.to = pm_max(chunk->times.to, times.to);
	memcpy(mempcpy(chunk->bytes + chunk->used, &times, sizeof(times)), header, header->size);
	chunk->used += size;
	return 0;
}

static void end_batch(struct pm_encoder *encoder, struct pm_record record, struct strbuf *out)
{
	record.sample.period = encoder->head.nr_marks;
	record.sample.raw = &encoder->head;
	record.sample.raw_size = encoder->size;
	if (encoder->head.nr_marks)
		pm_record_compose(out, &record);
	encoder->head.nr_marks = 0;
}

void pm_reel_trim(struct pm_reel *reel, const struct pm_record *record, struct pm_range range,
		  struct strbuf *out)
{
	static uint8_t scratch[PERFMARK_MAX_PAYLOAD];
	struct pm_encoder *encoder = &reel->encoder;
	struct pm_batch batch;
	int err = pm_batch_open(&batch, record->sample.raw, record->sample.raw_size);

	for (; !err && batch.entry.raw_ns < range.to;
	     err = batch.nr_left ? pm_batch_advance(&batch) : -ENODATA) {
		uint32_t age_ns = (uint32_t)(batch.head.raw_ns - batch.entry.raw_ns);
		const void *data = pm_batch_payload(&batch, scratch);
		struct perfmark_batch head = batch.head;

		if (batch.entry.raw_ns < range.from ||
		    (encoder->head.nr_marks &&
		     pm_encoder_add(encoder, age_ns, batch.entry.type, data, batch.entry.size)))
			continue;
		end_batch(encoder, *record, out);
		head.seq = batch.entry.seq;
		head.nr_marks = 0;
		head.flags &= ~PERFMARK_BATCH_WEIGHT;
		pm_encoder_start(encoder, &head, NULL, &batch.timens);
		pm_encoder_add(encoder, age_ns, batch.entry.type, data, batch.entry.size);
	}
	end_batch(encoder, *record, out);
}

/* Fills ->scratch with what the ring has of @range, but gives up beyond @limit bytes. */
static void gather(struct pm_reel *reel, struct pm_range range, size_t limit)
{
	struct strbuf *out = &reel->scratch;

	out->size = 0;
	for (size_t i = 1; reel->chunks && i <= NR_CHUNKS; i++) {
		const struct pm_reel_chunk *chunk = &reel->chunks[(reel->newest + i) % NR_CHUNKS];
		size_t at = overlap(chunk->times, range) ? 0 : chunk->used;

		while (at < chunk->used && out->size <= limit) {
			const struct entry *entry = (const void *)(chunk->bytes + at);
			uint64_t inside_ns = overlap(entry->times, range);
			struct pm_record record;

			at += sizeof(entry->times) + pm_align8(entry->header.size);
			if (inside_ns == entry->times.to - entry->times.from) {
				strbuf_add(out, (const char *)&entry->header, entry->header.size);
			} else if (inside_ns) {
				pm_record_parse(reel->meta, &entry->header, &record);
				pm_reel_trim(reel, &record, range, out);
			}
		}
	}
}

/* The index of the first piece that ends after @time. */
static size_t find_piece(const struct pm_reel *reel, uint64_t time)
{
	size_t low = 0, high = reel->nr_pieces;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (reel->pieces[middle].range.to > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static int add_piece(struct pm_reel *reel, size_t index, struct pm_range range)
{
	struct pm_piece piece = { .range = range };

	gather(reel, range, SIZE_MAX);
	piece.size = reel->scratch.size;
	if (reel->scratch.error ||
	    pm_reserve(&reel->pieces, &reel->capacity, reel->nr_pieces + 1, sizeof(piece)))
		return -ENOMEM;
	piece.bytes = malloc(piece.size + 1);
	if (!piece.bytes)
		return -ENOMEM;
	memcpy(piece.bytes, strbuf_str(&reel->scratch), piece.size);
	memmove(reel->pieces + index + 1, reel->pieces + index,
		(reel->nr_pieces++ - index) * sizeof(piece));
	reel->pieces[index] = piece;
	reel->size += piece.size + CUTS_SIZE;
	reel->unsaved += piece.size;
	return 0;
}

int pm_reel_hold(struct pm_reel *reel, struct pm_range *range, bool keeps_end, size_t *room)
{
	if (range->from < reel->start)
		*range = keeps_end ? (struct pm_range){ pm_min(reel->start, range->to), range->to } :
				     (struct pm_range){ range->from, range->from };
	for (gather(reel, *range, *room); reel->scratch.size > *room; gather(reel, *range, *room)) {
		if (keeps_end)
			range->from = range->to - (range->to - range->from) / 2;
		else
			range->to = range->from + (range->to - range->from) / 2;
	}
	*room -= reel->scratch.size;
	for (uint64_t time = range->from; time < range->to;) {
		size_t i = find_piece(reel, time);
		uint64_t next = i < reel->nr_pieces ? reel->pieces[i].range.from : UINT64_MAX;

		if (time < next && add_piece(reel, i, (struct pm_range){ time, pm_min(next, range->to) }))
			return -ENOMEM;
		reel->pieces[i].held_ns += overlap(reel->pieces[i].range, *range);
		time = reel->pieces[i].range.to;
	}
	return 0;
}

void pm_reel_release(struct pm_reel *reel, struct pm_range range)
{
	size_t i = find_piece(reel, range.from);

	while (i < reel->nr_pieces && overlap(reel->pieces[i].range, range)) {
		struct pm_piece *piece = &reel->pieces[i];

		piece->held_ns -= overlap(piece->range, range);
		if (piece->held_ns) {
			i++;
			continue;
		}
		reel->size -= piece->size + CUTS_SIZE;
		reel->unsaved -= piece->bytes ? piece->size : 0;
		free(piece->bytes);
		memmove(piece, piece + 1, (--reel->nr_pieces - i) * sizeof(*piece));
	}
}

bool pm_reel_overlaps(const struct pm_reel *reel, struct pm_range range)
{
	size_t i = find_piece(reel, range.from);

	return i < reel->nr_pieces && overlap(reel->pieces[i].range, range);
}

static void write_cut(struct pm_reel *reel, struct pm_writer *writer, uint64_t time,
		      enum pm_pause cut)
{
	struct pm_event *event = reel->meta->events[0];
	struct strbuf *out = &reel->scratch;

	out->size = 0;
	pm_record_compose(out, &(struct pm_record){
		.type = PERF_RECORD_LOST_SAMPLES, .event = event, .id = *event->ids, .time = time,
	});
	if (!out->error)
		((struct perf_event_header *)out->at)->misc = cut;
	pm_writer_put(writer, out->at, out->size);
}

int pm_reel_write(struct pm_reel *reel, struct pm_writer *writer, int old_fd)
{
	uint64_t time = 1;

	for (struct pm_piece *piece = reel->pieces; piece != reel->pieces + reel->nr_pieces; piece++) {
		char *bytes PM_FREE = piece->bytes ?: malloc(piece->size + 1);
		int err = bytes ? 0 : -ENOMEM;

		if (!err && !piece->bytes)
			err = pm_read_at(old_fd, bytes, piece->size, piece->offset);
		if (err)
			return err;
		if (piece->range.from != time) {
			write_cut(reel, writer, time, PM_PAUSE_BEGINS);
			write_cut(reel, writer, piece->range.from, PM_PAUSE_ENDS);
		}
		piece->bytes = NULL;
		piece->offset = pm_writer_put(writer, bytes, piece->size);
		time = piece->range.to;
	}
	write_cut(reel, writer, time, PM_PAUSE_BEGINS);
	reel->unsaved = 0;
	return reel->scratch.error;
}

void pm_reel_clear(struct pm_reel *reel)
{
	for (size_t i = 0; i < reel->nr_pieces; i++)
		free(reel->pieces[i].bytes);
	free(reel->pieces);
	free(reel->chunks);
	free(reel->scratch.at);
}
