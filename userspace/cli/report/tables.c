// SPDX-License-Identifier: MIT
/*
 * Each table is described once, by a function that puts a row's cells. A cell has a key for
 * JSON and a heading for text, and is left out of the one for which it has NULL.
 */
#include "cli/ui/cli.h"
#include "cli/ui/units.h"
#include "export/json.h"
#include "report.h"

#define MAX_INDENT 40
/* Of marks and threads, unless that section was asked for. */
#define BRIEF_ROWS 10

/* A table's first row is put twice, and the first time gives the headings. */
static bool has_cell(struct report *report, const char *heading)
{
	if (heading && !report->json && !report->grid.nr_columns)
		grid_add_text(&report->grid, heading, strlen(heading), ESCAPE_TERMINAL);
	return heading && report->grid.nr_columns;
}

static void put_text(struct report *report, const char *key, const char *heading, const char *text,
		     size_t size)
{
	if (report->json && key)
		json_text(&out_stdout, key, text, size);
	else if (has_cell(report, heading))
		grid_add_text(&report->grid, text, size, ESCAPE_TERMINAL);
}

/* NULL is what was not measured. */
static void put_figure(struct report *report, const char *key, const char *heading,
		       const char *figure)
{
	if (report->json && key)
		json_number(&out_stdout, key, figure ?: "null");
	else if (has_cell(report, heading))
		grid_add(&report->grid, figure ?: "-");
}

static void put_number(struct report *report, const char *key, const char *heading, bool is_known,
		       long double number)
{
	char room[PM_NUMBER_SIZE];

	put_figure(report, key, heading, is_known ? pm_number_text(number, room) : NULL);
}

static void put_ns(struct report *report, const char *key, const char *heading, bool is_known,
		   uint64_t ns)
{
	if (report->json || !is_known)
		put_number(report, key, heading, is_known, ns);
	else
		put_figure(report, key, heading, format_duration(ns).text);
}

static void put_distribution(struct report *report, const char *min, const struct histogram *of)
{
	put_ns(report, "min_ns", min, of->count, of->min);
	put_ns(report, "mean_ns", "MEAN", of->count, histogram_mean(of));
	put_ns(report, "p50_ns", "P50", of->count, histogram_percentile(of, 500));
	put_ns(report, "p99_ns", "P99", of->count, histogram_percentile(of, 990));
	put_ns(report, "p999_ns", "P99.9", of->count, histogram_percentile(of, 999));
	put_ns(report, "max_ns", "MAX", of->count, of->max);
}

static void put_groups(struct out *out, const struct pm_stats *stats, const struct pm_span_row *row)
{
	size_t size;
	const char *value = pm_row_value(row, 0, &size);

	json_text(out, "group", value, size);
	json_open(out, "groups", '{');
	for (size_t i = 0; i < stats->nr_groups; i++) {
		value = pm_row_value(row, i, &size);
		json_text_key(out, stats->group_by[i], strlen(stats->group_by[i]));
		json_text(out, NULL, value, size);
	}
	json_close(out, '}');
}

static void put_span_name(struct report *report, const struct pm_span_row *row)
{
	const struct pm_stats *stats = &report->stats;

	put_text(report, "span", NULL, row->entry.key, row->name_size);
	if (has_cell(report, "SPAN")) {
		strbuf_addf(&report->grid.cells, "%*s", (int)pm_min(2ULL * row->depth, MAX_INDENT),
			    "");
		report_add_label(&report->grid.cells, stats, row);
		grid_end_cell(&report->grid);
	}
	if (report->json && stats->nr_groups)
		put_groups(&out_stdout, stats, row);
	if (stats->is_tree) {
		put_number(report, "depth", NULL, true, row->depth);
		put_text(report, "parent", NULL, row->parent ? row->parent->entry.key : NULL,
			 row->parent ? row->parent->name_size : 0);
	}
}

static void put_counts(struct report *report, const struct pm_span_row *row)
{
	const struct pm_spans *spans = &report->stats.pass.spans;
	bool are_exact = !row->nr_migrated && row->nr_counted == row->durations.count;

	if (report->json)
		json_open(&out_stdout, "counts", '{');
	for (size_t i = 0; i < spans->nr_counters; i++) {
		const char *event = spans->counters[i]->name;

		if (report->json) {
			json_text_key(&out_stdout, event, strlen(event));
			json_known(&out_stdout, NULL, row->nr_counted, row->total.counts[i]);
		} else if (!row->nr_counted) {
			put_figure(report, NULL, event, NULL);
		} else if (has_cell(report, event)) {
			grid_addf(&report->grid, "%s%" PRIu64, are_exact ? "" : ">=",
				  row->total.counts[i]);
		}
	}
	if (report->json)
		json_close(&out_stdout, '}');
	put_figure(report, "counts_are_exact", NULL, are_exact ? "true" : "false");
	put_number(report, "counted_calls", NULL, true, row->nr_counted);
}

/* The greatest thread's total over the mean. */
static void put_imbalance(struct report *report, const struct pm_span_row *row)
{
	bool is_known = row->nr_threads && !row->has_too_many_threads;
	char figure[PM_NUMBER_SIZE];

	snprintf(figure, sizeof(figure), "%.*f", report->json ? 4 : 2, !row->threads_ns ? 1 :
		 (double)row->greatest_thread_ns * (double)row->nr_threads / (double)row->threads_ns);
	put_number(report, "threads", report->has_threads ? "THREADS" : NULL, is_known,
		   row->nr_threads);
	put_figure(report, "imbalance", report->has_threads ? "IMBALANCE" : NULL,
		   is_known && row->nr_threads > 1 ? figure : NULL);
}

static void put_span(struct report *report, const void *value)
{
	const struct pm_span_row *row = value;
	const struct pm_split *split = &row->total.split;
	bool has_sleeps = report->stats.has_sleeps, is_split = has_sleeps && row->nr_split;
	bool has_total = report->json || row->durations.count;

	put_span_name(report, row);
	put_number(report, "calls", report->stats.is_kept_only ? "KEPT" : "CALLS", true, row->durations.count);
	put_number(report, "cut_off", report->has_cut_off ? "CUT OFF" : NULL, true, row->nr_cut_off);
	put_ns(report, "total_ns", "TOTAL", has_total, row->total.ns);
	put_ns(report, "self_ns", "SELF", has_total, row->self_ns);
	put_distribution(report, NULL, &row->durations);
	put_ns(report, "running_ns", has_sleeps ? "RUNNING" : NULL, is_split, split->running_ns);
	put_ns(report, "runnable_ns", has_sleeps ? "CPU WAIT" : NULL, is_split, split->runnable_ns);
	put_ns(report, "blocked_ns", has_sleeps ? "BLOCKED" : NULL, is_split, split->blocked_ns);
	put_ns(report, "sleep_ns", NULL, is_split, split->sleep_ns);
	put_ns(report, "queued_ns", report->has_queues ? "QUEUED" : NULL, row->nr_split,
	       split->queued_ns);
	put_imbalance(report, row);
	put_figure(report, "kept_only", NULL, report->stats.is_kept_only ? "true" : "false");
	if (report->stats.pass.spans.nr_counters)
		put_counts(report, row);
	if (report->json && row->detail)
		report_put_detail(&out_stdout, &report->stats, row->detail);
}

static long double as_given(const struct pm_numbers *numbers, long double one)
{
	return numbers->are_single ? pm_widen_float((double)one) : one;
}

static void put_numbers(struct report *report, const struct pm_numbers *of)
{
	const char *format = of->has_fractions || of->are_single ? "%.6Lg" : "%.1Lf";
	char mean[PM_NUMBER_SIZE];

	if (report->json && !of->are_single)
		format = of->has_fractions ? "%.15Lg" : "%.20Lg";
	snprintf(mean, sizeof(mean), format, pm_numbers_mean(of));
	put_number(report, "min", "MIN", of->count, as_given(of, of->min));
	put_figure(report, "mean", "MEAN", of->count ? mean : NULL);
	put_number(report, "max", "MAX", of->count, as_given(of, of->max));
	put_number(report, "last", "LAST", of->count, as_given(of, of->last));
}

static void put_counter(struct report *report, const void *value)
{
	const struct pm_number_row *row = value;

	put_text(report, "counter", "COUNTER", row->entry.key, row->entry.key_size);
	put_number(report, "values", "VALUES", true, row->numbers.count);
	put_numbers(report, &row->numbers);
}

static void put_record(struct report *report, const void *value)
{
	const struct pm_number_row *row = value;
	size_t size = strlen(row->entry.key), field_size = pm_sub(row->entry.key_size, size + 1);
	char type[PM_NUMBER_SIZE];

	report->grid.text_columns = 1 << 1 | 1 << 2;
	put_text(report, "record", "RECORD", row->entry.key, size);
	put_text(report, "type", "TYPE", type,
		 snprintf(type, sizeof(type), "0x%" PRIx64, row->entry.tag));
	put_text(report, "field", "FIELD", field_size ? row->entry.key + size + 1 : NULL, field_size);
	put_number(report, "count", "COUNT", true, field_size ? row->numbers.count : row->count);
	put_numbers(report, &row->numbers);
}

static void put_mark(struct report *report, const void *value)
{
	const struct pm_mark_row *row = value;

	put_text(report, "mark", "MARK", row->entry.key, row->entry.key_size);
	put_number(report, "count", "COUNT", true, row->count);
	put_number(report, "intervals", "INTERVALS", true, row->intervals.count);
	put_distribution(report, "MIN", &row->intervals);
}

static void put_thread(struct report *report, const void *value)
{
	const struct pm_thread_row *row = value;

	put_text(report, "thread", "THREAD", row->entry.key, row->entry.key_size);
	put_number(report, "pid", "PID", true, row->pid);
	put_number(report, "tid", "TID", true, (uint32_t)row->entry.tag);
	put_number(report, "sleeps", "SLEEPS", true, row->nr_sleeps);
	put_ns(report, "runnable_ns", "CPU WAIT", true, row->split.runnable_ns);
	put_ns(report, "blocked_ns", "BLOCKED", true, row->split.blocked_ns);
	put_ns(report, "sleep_ns", NULL, true, row->split.sleep_ns);
	if (report->stats.pass.recording->next)
		put_text(report, "file", "FILE", row->path, strlen(row->path));
}

static void print_table(struct report *report, int section, void *const *rows)
{
	static void (*const put_row[])(struct report *report, const void *row) = {
		[PM_STATS_SPANS] = put_span, [PM_STATS_COUNTERS] = put_counter,
		[PM_STATS_RECORDS] = put_record, [PM_STATS_MARKS] = put_mark,
		[PM_STATS_THREADS] = put_thread,
	};
	size_t room = report->is_brief && section >= PM_STATS_MARKS ? BRIEF_ROWS : SIZE_MAX, count;

	if (rows[0] && !report->json) {
		put_row[section](report, rows[0]);
		grid_end_headings(&report->grid);
	}
	for (count = 0; rows[count]; count++) {
		if (report->json)
			json_begin_line(&out_stdout);
		if (count < room)
			put_row[section](report, rows[count]);
		if (report->json)
			json_end_line(&out_stdout);
	}
	grid_print(&report->grid, &report->screen);
	if (count > room)
		out_printf(&out_stdout, "%zu more: --show %s\n", count - room,
			   report_sections[section]);
}

int report_print(struct report *report)
{
	const struct pm_stats *stats = &report->stats;

	for (struct pm_span_row **row = stats->order; *row; row++) {
		report->has_cut_off |= (*row)->nr_cut_off;
		report->has_queues |= (*row)->nr_split && (*row)->total.split.queued_ns;
		report->has_threads |= (*row)->nr_threads > 1;
	}
	if (report_shows(report, PM_STATS_SPANS))
		print_table(report, PM_STATS_SPANS, (void *const *)stats->order);
	for (int section = PM_STATS_COUNTERS; section < REPORT_ALL; section++) {
		void **rows PM_FREE = pm_stats_sorted(stats, section);

		if (!rows)
			return -ENOMEM;
		if (report_shows(report, section))
			print_table(report, section, rows);
	}
	for (struct pm_span_row *const *row = stats->detailed; *row && !report->json; row++)
		report_print_detail(report, *row);
	return 0;
}
