/* SPDX-License-Identifier: MIT */
/* A recording added up: its spans, counters, repeated marks and threads, each a table of rows. */
#ifndef PERFMARK_STATISTICS_H
#define PERFMARK_STATISTICS_H

#include "base/strbuf.h"
#include "histogram.h"
#include "tracks.h"

/* In each table. Names beyond that are added up as one. */
#define PM_STATS_MAX_ROWS 10000
/* So many rows are shown in detail: those that have the slowest instances. */
#define PM_STATS_MAX_DETAILS 32
#define PM_STATS_MAX_SLOWEST 1000
/* Of each instance: how many of its text marks are kept, and how much of each. */
#define PM_STATS_MAX_NOTES 10
#define PM_STATS_MAX_NOTE 200
/* 0, 1, 2, 5, 10, 20, ... nanoseconds */
#define PM_STATS_NR_BARS 59

enum pm_stats_table { PM_STATS_SPANS, PM_STATS_COUNTERS, PM_STATS_MARKS, PM_STATS_THREADS };

struct pm_notes {
	size_t nr_kept;
	struct pm_note {
		uint64_t time;
		size_t size;
		char text[PM_STATS_MAX_NOTE];
	} kept[];
};

struct pm_instance {
	/* A copy, of which only ->name and ->args may be followed. */
	struct pm_span span;
	struct pm_notes *notes;
	char name[];
};

struct pm_detail {
	uint64_t bars[PM_STATS_NR_BARS];
	/* Longest first. */
	size_t nr_slowest;
	size_t capacity;
	struct pm_instance **slowest;
};

/* What spans took. One that is inside another of the same row adds nothing. */
struct pm_cost {
	uint64_t ns;
	struct pm_split split;
	uint64_t counts[PM_SPAN_MAX_COUNTERS];
};

/* Its key is the name, and then with ->group_by the argument's value. */
struct pm_span_row {
	struct pm_dict_entry entry;
	size_t name_size;
	bool has_value;
	/* It adds up the spans for whose names there was no room. */
	bool is_others;
	size_t index;
	struct pm_span_row *parent, *first_child, *next_sibling;
	int depth;

	/* Of those that were not cut off. */
	struct histogram durations;
	struct pm_cost total;
	uint64_t self_ns;
	uint64_t nr_cut_off;
	uint64_t nr_split;
	uint64_t nr_counted;
	uint64_t nr_migrated;
	struct pm_detail *detail;
};

static inline bool pm_row_counts_are_exact(const struct pm_span_row *row)
{
	return !row->nr_migrated && row->nr_counted == row->durations.count;
}

struct pm_counter_row {
	struct pm_dict_entry entry;
	uint64_t count;
	int64_t min, max, last;
	__int128 sum;
};

/* A long double holds every 64-bit integer, which a double does not. */
static inline long double pm_counter_mean(const struct pm_counter_row *row)
{
	__int128 count = row->count, whole = row->sum / count;

	return (long double)whole + (long double)(row->sum % count) / (long double)count;
}

struct pm_mark_row {
	struct pm_dict_entry entry;
	uint64_t count;
	uint64_t last_time;
	uint64_t last_raw_ns;
	struct histogram intervals;
};

/* Its tag is the tid, and its key the thread's name. */
struct pm_thread_row {
	struct pm_dict_entry entry;
	int32_t pid;
	uint64_t nr_sleeps;
	struct pm_split split;
};

/* Set the first three as needed, and zero the rest. */
struct pm_stats {
	/* How many instances each row of the pass's chosen spans keeps. */
	size_t nr_slowest;
	const char *group_by;
	bool is_tree;

	struct pm_pass *pass;
	struct pm_consumer consumer;
	struct pm_tracks tracks;
	struct pm_dict span_rows, counters, marks, threads;
	/* Those of ->span_rows in the order of printing, and then NULL. */
	struct pm_span_row **order;
	/* Those that have a ->detail, the slowest instance first, and then NULL. */
	struct pm_span_row *detailed[PM_STATS_MAX_DETAILS + 1];
	struct strbuf key;
	size_t nr_instances;
	/* An instance that is shorter than this is kept only if it is its row's slowest. */
	uint64_t least_ns;
	size_t nr_noting;
	/* What a reader of the tables must be told. */
	bool has_too_many_names;
	bool has_too_many_details;
	bool has_too_many_marks;
	bool has_forgotten_marks;
	bool has_estimates;
	uint64_t skipped_ns;
};

/* Call the first before the pass, and the second after it. */
void pm_stats_join(struct pm_stats *stats, struct pm_pass *pass);
int pm_stats_finish(struct pm_stats *stats);
/* Leaves it ready for another pass. */
void pm_stats_clear(struct pm_stats *stats);

/* For statistics.c: detail.c keeps the chosen spans. These return 0 or -ENOMEM. */
int pm_stats_note_text(struct pm_stats *stats, const struct perfmark_mark *mark,
		       const struct pm_span_thread *thread);
int pm_stats_add_detail(struct pm_stats *stats, struct pm_span_row *row, struct pm_span *span);
void pm_stats_order_details(struct pm_stats *stats);
void pm_stats_forget_notes(struct pm_stats *stats, struct pm_span *span);
void pm_stats_free_detail(struct pm_span_row *row);

/* The least duration in that bar of a histogram. */
uint64_t pm_stats_bar_start(size_t bar);
/* The rows of counters, marks or threads in the order of printing; as pm_dict_sorted(). */
void **pm_stats_sorted(const struct pm_stats *stats, enum pm_stats_table table);

static inline bool pm_stats_has_sleeps(const struct pm_stats *stats)
{
	return pm_roles_have_sleeps(&stats->pass->spans.sleeps.roles);
}

#endif
