/* SPDX-License-Identifier: MIT */
/*
 * The latest records of a live recording, in a ring, and the pieces of time that have been
 * taken from it for good. A piece lasts as long as someone holds any part of it.
 */
#ifndef PERFMARK_REEL_H
#define PERFMARK_REEL_H

#include "base/strbuf.h"
#include "decode/arena/encode.h"
#include "decode/marks/reader.h"
#include "decode/perfdata/writer.h"

/* ->to is the first time after it. */
struct pm_range {
	uint64_t from;
	uint64_t to;
};

/* Set ->meta, and zero the rest. An int result is 0 or a negative errno. */
struct pm_reel {
	const struct pm_meta *meta;

	/* The ring has all from ->start on. What is older than ->middle will soon be gone. */
	uint64_t start;
	uint64_t middle;
	/* What the pieces take at most in a file, and what they take in memory. */
	size_t size;
	size_t unsaved;

	/* The rest is private. The pieces are in order and apart. */
	struct pm_reel_chunk *chunks;
	size_t newest;
	struct pm_piece *pieces;
	size_t nr_pieces;
	size_t capacity;
	struct strbuf scratch;
	struct pm_encoder encoder;
};

/* The recording's clock must be raw time, which is that of the marks. */
int pm_reel_add(struct pm_reel *reel, const struct pm_item *item);
/* Appends the marks that @record has in @range, as a record of their own. */
void pm_reel_trim(struct pm_reel *reel, const struct pm_record *record, struct pm_range range,
		  struct strbuf *out);

/*
 * Holds as much of @range as fits in *@room bytes, which it lowers. The range shrinks towards
 * its start, or with @keeps_end towards its end. It must lie in the past.
 */
int pm_reel_hold(struct pm_reel *reel, struct pm_range *range, bool keeps_end, size_t *room);
void pm_reel_release(struct pm_reel *reel, struct pm_range range);
bool pm_reel_overlaps(const struct pm_reel *reel, struct pm_range range);

/*
 * Writes the pieces, with a pause between those that do not touch. They then leave memory: the
 * next call copies them from this call's file, which it gets as @old_fd.
 */
int pm_reel_write(struct pm_reel *reel, struct pm_writer *writer, int old_fd);
void pm_reel_clear(struct pm_reel *reel);

#endif
