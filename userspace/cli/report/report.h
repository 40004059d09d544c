/* SPDX-License-Identifier: MIT */
/* perfmark report: analysis/sums/ adds recordings up; tables.c and slowest.c print the sums. */
#ifndef PERFMARK_REPORT_H
#define PERFMARK_REPORT_H

#include "analysis/sums/statistics.h"
#include "base/grid.h"

#define REPORT_ALL (PM_STATS_THREADS + 1)

struct report {
	struct pm_stats stats;
	/* An enum pm_stats_table, or REPORT_ALL. */
	int section;
	/* No section was named, so long tables are cut short. */
	bool is_brief;
	bool json;
	struct screen screen;
	/* The table that is being printed as text. */
	struct grid grid;
	/* Some row of spans has these. */
	bool has_cut_off, has_queues, has_threads;
};

static const char *const report_sections[] = {
	"spans", "counters", "records", "marks", "threads", "all", NULL
};

/* Returns 0 or -ENOMEM. */
int report_print(struct report *report);

/* slowest.c: a row's histogram and instances, below the tables or as keys of its line. */
void report_print_detail(struct report *report, const struct pm_span_row *row);
void report_put_detail(struct out *out, const struct pm_stats *stats,
		       const struct pm_detail *detail);
/* Its name, and its values for --group-by. */
void report_add_label(struct strbuf *text, const struct pm_stats *stats,
		      const struct pm_span_row *row);

static inline bool report_shows(const struct report *report, int section)
{
	return report->section == section || report->section == REPORT_ALL;
}

#endif
