/* SPDX-License-Identifier: MIT */
/*
 * A flight recorder: it follows the spans of a live recording for as long as that lasts, and
 * keeps a file that has only the slow ones, a random sample of the others, and the totals of all.
 */
#ifndef PERFMARK_FLIGHT_H
#define PERFMARK_FLIGHT_H

#include "analysis/sums/statistics.h"
#include "history.h"

/* A span or a moment that the file has, or is about to get. */
struct pm_keep {
	struct pm_kept_span span;
	int32_t pid;
	char comm[PM_COMM_SIZE];
	char name[100];
	bool is_open;
	bool is_cut_off;

	/* The rest is private. Of its class, the lowest in rank is the first to go. */
	uint64_t rank;
	uint64_t serial;
	/* What it holds of the reel: from before its begin, and after a hole up to its end. */
	struct pm_range held[2];
	/* What more of it may take. */
	size_t room;
	size_t size;
	bool has_hole;
	bool is_complete;
	bool is_told;
};

/* From whoever runs perf. Each may be 0. */
struct pm_flight_news {
	/* See struct pm_stream. */
	uint64_t promised;
	/* The last moments up to this time are to be kept. */
	uint64_t moment;
	uint64_t extent_flags;
};

struct pm_keeps {
	struct pm_keep **at;
	size_t nr;
	size_t capacity;
	size_t size;
	/* One that ranks no higher is not kept. */
	uint64_t bar;
};

/* Set the first five, and zero the rest. */
struct pm_flight {
	const struct pm_selector *selector;
	uint64_t around_ns;
	uint64_t max_size;
	const char *path;
	/* Is told of each slow span and moment once the file has it, and of a hung one before. */
	void (*tell)(const struct pm_keep *keep);

	struct pm_kept_counts counts;
	/* By enum pm_why_kept, as of the last file. */
	uint64_t nr_listed[PM_KEPT_IN_CASE];

	/* The rest is private. */
	struct pm_stats stats;
	struct pm_consumer adder, keeper;
	struct pm_reel reel;
	struct pm_history history;
	struct pm_keeps slow, samples;
	/* Those of ->slow that are open, by their spans' serials. */
	struct pm_table open;
	struct histogram durations;
	uint64_t percentile_ns;
	/* All up to this time has come; and the times of the last mark and of the moment to keep. */
	uint64_t now;
	uint64_t mark_time;
	uint64_t moment;
	bool is_at_exit;
	uint64_t first_time, look_time, look_middle, save_time, prune_time;
	size_t pruned_size;
	bool has_news;
	/* The last file, or -1. */
	int fd;
	size_t file_size;
};

/*
 * @recording's reader is live, has PM_SPANS_READ, and is in raw time. These return 0 or a
 * negative errno. Call the third until it gives -ENODATA; it waits a few milliseconds at most.
 */
void pm_flight_start(struct pm_flight *flight, struct pm_recording *recording);
void pm_flight_take_news(struct pm_flight *flight, const struct pm_flight_news *news);
int pm_flight_step(struct pm_flight *flight);
/* Keeps what is open and saves the file, unless there is an @err; and frees all. */
int pm_flight_finish(struct pm_flight *flight, int err);

#endif
