/* SPDX-License-Identifier: MIT */
/*
 * The reader as the command sees it: marks and all other records in one stream.
 *
 *	file.c or live.c -> reader.c -+- merge.c: marks, by raw time ----+-> items
 *				      +- a queue: the rest, by perf time -+
 */
#ifndef PERFMARK_READER_H
#define PERFMARK_READER_H

#include <perfmark/decode.h>

#include "decode/live/live.h"
#include "decode/perfdata/file.h"
#include "layout.h"
#include "merge.h"
#include "tally.h"
#include "threads.h"

/* More flags for perfmark_reader_open(). The first asks for the kernel's other records too. */
#define PM_READ_RECORDS		(1U << 30)
#define PM_READ_REWINDABLE	(1U << 31)

/* All of it is valid until the next call. */
struct pm_item {
	/* NULL for a record that carries no marks. */
	const struct perfmark_mark *mark;
	/* The mark's batch: its stamps, their width, the time namespace. */
	const struct pm_batch *batch;
	/*
	 * Only with PM_READ_RECORDS: the record, or the sample that carried the mark.
	 * A sample's stack and counters are not those of a PERFMARK_SOURCE_BUFFER mark.
	 */
	const struct pm_record *record;
};

struct perfmark_reader {
	/* One of these two is set. */
	struct pm_file *file;
	struct pm_live *live;
	/* In pipe mode it is whole only once an item has a time, or at the end. */
	struct pm_meta *meta;
	/* As of the last item. */
	struct pm_threads threads;
	struct pm_tally tally;
	/* Of the first and the last thing read so far that had a time; else 0. */
	uint64_t first_time;
	uint64_t last_time;

	/* The rest is private. */
	unsigned int flags;
	struct pm_error error;
	struct pm_table parsers;
	struct pm_layouts layouts;
	char text[PERFMARK_MAX_PAYLOAD];
	struct pm_queue records;
	struct pm_merge merge;
	uint64_t nr_records;
	uint64_t round_time;
	/* Nothing that is still unread is older than this. */
	uint64_t horizon;
	bool round_is_over;
	bool has_ended;
	/* What ended the input; given out once all that came before it has been. */
	int failure;
	struct perfmark_mark mark;
	struct pm_record record;
	/* ->threads has yet to see ->record. */
	bool is_renaming;
	struct perfmark_summary summary;
};

/* As perfmark_reader_next(). Records without a time come as early as they can. */
int pm_reader_next(struct perfmark_reader *reader, struct pm_item *item);
/* Starts another pass, with all counts at zero. A pipe needs PM_READ_REWINDABLE. */
int pm_reader_rewind(struct perfmark_reader *reader, unsigned int flags);

/* What is known of the input so far. The command asks this, and leaves the fields alone. */
struct pm_reader_facts {
	const struct pm_meta *meta;
	/* NULL while watching. */
	struct pm_file *file;
	/* By the events' indexes. */
	const struct pm_account *accounts;
	size_t nr_accounts;
	uint64_t first_time;
	uint64_t last_time;
};

struct pm_reader_facts pm_reader_facts(const struct perfmark_reader *reader);

/* As perfmark_reader_watch(), from pm_live_open_feeds(). An arena lasts until perfmark_reader_stop(). */
int pm_reader_watch_feeds(struct perfmark_reader *reader, int fd, const struct pm_handover *arena,
			  pid_t command, unsigned int flags);

/* Needs an input. */
static inline const struct pm_extent *pm_reader_extent(const struct perfmark_reader *reader)
{
	return reader->file ? &reader->file->extent : &reader->live->extent;
}

/* Whether it is this enum perfmark_event. A killed perf's file may not tell. */
bool pm_event_is(const struct pm_meta *meta, const struct pm_event *event, unsigned int which);

#endif
