/* SPDX-License-Identifier: MIT */
/* Recordings added up: spans, counters, records, repeated marks and threads, each a table. */
#ifndef PERFMARK_STATISTICS_H
#define PERFMARK_STATISTICS_H

#include "analysis/histogram.h"
#include "analysis/selector.h"
#include "base/strbuf.h"
#include "numbers.h"

/* In each table. Names beyond that are added up as one. */
#define PM_STATS_MAX_ROWS 10000
/* So many rows are shown in detail: those that have the slowest instances. */
#define PM_STATS_MAX_DETAILS 32
#define PM_STATS_MAX_SLOWEST 1000
/* Of each instance: how many of its text marks are kept, and how much of each. */
#define PM_STATS_MAX_NOTES 10
#define PM_STATS_MAX_NOTE 200
#define PM_STATS_MAX_CHILDREN 8
#define PM_STATS_MAX_GROUPS 8
/* 0, 1, 2, 5, 10, 20, ... nanoseconds */
#define PM_STATS_NR_BARS 59

enum pm_stats_table {
	PM_STATS_SPANS, PM_STATS_COUNTERS, PM_STATS_RECORDS, PM_STATS_MARKS, PM_STATS_THREADS
};

struct pm_notes {
	size_t nr_kept;
	struct pm_note {
		uint64_t time;
		size_t size;
		char text[PM_STATS_MAX_NOTE];
	} kept[];
};

struct pm_instance {
	/* A copy, of which only ->name, ->args and ->children, longest first, may be followed. */
	struct pm_span span;
	const struct pm_recording *recording;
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

/* Its key is the name, and then for each of ->group_by a uint16_t size and a value. */
struct pm_span_row {
	struct pm_dict_entry entry;
	size_t name_size;
	/* Of the first value that is a range: which. */
	size_t range;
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
	/* Of the threads that ran it, which async spans have none. */
	uint64_t nr_threads, threads_ns, greatest_thread_ns;
	bool has_too_many_threads;
	struct pm_detail *detail;
};

/* A counter's. Or a record's: its tag is the type, and its key the name, maybe a NUL and a field. */
struct pm_number_row {
	struct pm_dict_entry entry;
	size_t index;
	uint64_t count;
	struct pm_numbers numbers;
};

struct pm_mark_row {
	struct pm_dict_entry entry;
	uint64_t count;
	const struct pm_recording *last_recording;
	uint64_t last_time;
	uint64_t last_raw_ns;
	struct histogram intervals;
};

/* Its tag is the recording's index and the tid, and its key the thread's name. */
struct pm_thread_row {
	struct pm_dict_entry entry;
	const char *path;
	int32_t pid;
	uint64_t nr_sleeps;
	struct pm_split split;
};

/* Set the first group, ->pass.recording and ->pass.spans.chosen as needed, and zero the rest. */
struct pm_stats {
	/* How many instances each row of chosen spans keeps. */
	size_t nr_slowest;
	/* Keys for pm_span_value(). */
	const char *group_by[PM_STATS_MAX_GROUPS];
	size_t nr_groups;
	bool keeps_values;
	bool is_tree;
	/* The rows are of the chosen spans alone; in a tree, also of those inside. */
	bool only_chosen;
	/* What chose them, if anything did. */
	const struct pm_selector *selector;
	struct pm_ranges ranges[PM_STATS_MAX_GROUPS];
	struct pm_pass pass;

	/* From here on, each pass starts anew. */
	struct pm_dict span_rows, counters, records, marks, threads;
	/* What each thread spent in each row. */
	struct pm_table shares;
	/* Those of ->span_rows in the order of printing, and then NULL. */
	struct pm_span_row **order;
	/* Those that have a ->detail, the slowest instance first, and then NULL. */
	struct pm_span_row *detailed[PM_STATS_MAX_DETAILS + 1];
	struct strbuf key, outer_key;
	size_t nr_instances;
	/* An instance that is shorter than this is kept only if it is its row's slowest. */
	uint64_t least_ns;
	size_t nr_noting;
	/* What a reader of the tables must be told. */
	bool has_value[PM_STATS_MAX_GROUPS];
	/* All recordings have. */
	bool has_sleeps;
	/* The rows of spans lack those that a recording has not kept. */
	bool is_kept_only;
	bool is_live;
	bool has_too_many_names;
	bool has_too_many_details;
	bool has_too_many_marks;
	bool has_forgotten_marks;
	bool has_estimates;
	uint64_t skipped_ns;
};

/* Reads the recordings, and reads them again if it must. */
int pm_stats_run(struct pm_stats *stats);
/* For a live pass: a consumer that adds up only spans, and the section that pm_kept reads of them. */
struct pm_consumer pm_stats_live(struct pm_stats *stats);
int pm_stats_put_totals(const struct pm_stats *stats, struct strbuf *section);
void pm_stats_clear(struct pm_stats *stats);

/* For statistics.c: detail.c keeps the chosen spans. These return 0 or -ENOMEM. */
int pm_stats_note_text(struct pm_stats *stats, const struct perfmark_mark *mark,
		       const struct pm_span_thread *thread);
int pm_stats_add_detail(struct pm_stats *stats, struct pm_span_row *row, struct pm_span *span);
/* Makes the bars of all the row's spans, chosen or not. */
void pm_stats_redraw_bars(struct pm_span_row *row);
void pm_stats_order_details(struct pm_stats *stats);
void pm_stats_forget_notes(struct pm_stats *stats, struct pm_span *span);
void pm_stats_free_detail(struct pm_span_row *row);

/* The least duration in that bar of a histogram. */
uint64_t pm_stats_bar_start(size_t bar);
/* The rows of a table but that of spans, in the order of printing; as pm_dict_sorted(). */
void **pm_stats_sorted(const struct pm_stats *stats, enum pm_stats_table table);
/* The row's value for that one of ->group_by; NULL if its spans have none. */
const char *pm_row_value(const struct pm_span_row *row, size_t group, size_t *size);

#endif
