/* SPDX-License-Identifier: MIT */
/* perfmark report: gather.c adds a recording up; text.c and json.c print the sums. */
#ifndef PERFMARK_REPORT_H
#define PERFMARK_REPORT_H

#include "analysis/histogram.h"
#include "cli/selector.h"
#include "base/strbuf.h"

/* In each table. Names beyond that are added up as one. */
#define REPORT_MAX_ROWS 10000
#define REPORT_MAX_DETAILS 32
#define REPORT_MAX_SLOWEST 1000
/* Of each instance: how many of its text marks are kept, and how much of each. */
#define REPORT_MAX_NOTES 10
#define REPORT_MAX_NOTE 200
/* 0, 1, 2, 5, 10, 20, ... nanoseconds */
#define REPORT_NR_BARS 59

enum report_section { REPORT_SPANS, REPORT_COUNTERS, REPORT_MARKS, REPORT_THREADS, REPORT_ALL };

extern const char *const report_sections[];

struct report_notes {
	/* All that were made. */
	uint64_t count;
	size_t nr_kept;
	struct report_note {
		uint64_t time;
		size_t size;
		char text[REPORT_MAX_NOTE];
	} kept[];
};

struct report_instance {
	/* A copy, of which only ->args may be followed. */
	struct pm_span span;
	struct report_notes *notes;
};

struct report_detail {
	uint64_t bars[REPORT_NR_BARS];
	/* Longest first. */
	size_t nr_slowest;
	struct report_instance *slowest[];
};

/* Its key is the name, and then with --group-by the argument's value. */
struct report_span {
	struct pm_dict_entry entry;
	size_t name_size;
	bool has_value;
	size_t index;
	struct report_span *parent, *first_child, *next_sibling;
	int depth;

	/* Of those that were not cut off. */
	struct histogram durations;
	uint64_t self_ns;
	uint64_t nr_cut_off;
	uint64_t nr_split;
	struct pm_split split;
	uint64_t nr_counted;
	uint64_t nr_migrated;
	uint64_t counts[PM_SPAN_MAX_COUNTERS];
	struct report_detail *detail;
};

struct report_counter {
	struct pm_dict_entry entry;
	uint64_t count;
	int64_t min, max, last;
	double sum;
};

struct report_mark {
	struct pm_dict_entry entry;
	uint64_t last_raw_ns;
	struct histogram intervals;
};

/* Its tag is the tid, and its key the thread's name. */
struct report_thread {
	struct pm_dict_entry entry;
	int32_t pid;
	uint64_t nr_sleeps;
	struct pm_split split;
};

struct report {
	struct walk walk;
	struct selector selector;
	size_t nr_slowest;
	const char *group_by;
	bool is_tree;
	enum report_section section;
	/* No section was named, so long tables are cut short. */
	bool is_brief;

	struct pm_spans spans;
	struct pm_dict span_rows, counters, marks, threads;
	/* Those of ->span_rows in the order of printing, and then NULL. */
	struct report_span **order;
	struct strbuf key;
	size_t nr_details;
	size_t nr_noting;
	/* What a reader of the tables must be told. */
	bool has_too_many_names;
	bool has_too_many_details;
	bool has_too_many_marks;
	bool has_forgotten_marks;
	bool has_estimates;
	uint64_t skipped_ns;
};

/* These return an exit status, having reported a failure. */
int report_gather(struct report *report);
int report_print_text(const struct report *report);
int report_print_json(const struct report *report);
void report_clear(struct report *report);

/* For gather.c: detail.c keeps what --span adds. These return 0 or -ENOMEM. */
int report_note_text(struct report *report, const struct perfmark_mark *mark,
		     const struct pm_span_thread *thread);
int report_add_detail(struct report *report, struct report_span *row, struct pm_span *span);
void report_forget_notes(struct report *report, struct pm_span *span);
void report_free_detail(struct report_detail *detail);

/* The least duration in that bar of a histogram. */
uint64_t report_bar_start(size_t bar);
/* The rows of counters, marks or threads in the order of printing; as pm_dict_sorted(). */
void **report_sorted(const struct report *report, enum report_section section);

static inline bool report_has_sleeps(const struct report *report)
{
	return pm_roles_have_sleeps(&report->spans.sleeps.roles);
}

static inline bool report_shows(const struct report *report, enum report_section section)
{
	return report->section == section || report->section == REPORT_ALL;
}

/* No thread's time can be split for an async span that none has entered. */
static inline bool span_has_split(const struct pm_span *span)
{
	return (span->flags & (PM_SPAN_ASYNC | PM_SPAN_ENTERED)) != PM_SPAN_ASYNC;
}

#endif
