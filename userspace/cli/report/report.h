/* SPDX-License-Identifier: MIT */
/* perfmark report: analysis/statistics.c adds a recording up; text.c and json.c print the sums. */
#ifndef PERFMARK_REPORT_H
#define PERFMARK_REPORT_H

#include "analysis/statistics.h"

#define REPORT_ALL (PM_STATS_THREADS + 1)

/* What to print. */
struct report_view {
	/* An enum pm_stats_table, or REPORT_ALL. */
	int section;
	/* No section was named, so long tables are cut short. */
	bool is_brief;
};

static const char *const report_sections[] = {
	"spans", "counters", "marks", "threads", "all", NULL
};

/* These return 0 or -ENOMEM. */
int report_print_text(const struct pm_stats *stats, struct report_view view);
int report_print_json(const struct pm_stats *stats, struct report_view view);

static inline bool report_shows(struct report_view view, int section)
{
	return view.section == section || view.section == REPORT_ALL;
}

#endif
