// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/grid.h"
#include "cli/ui/cli.h"
#include "cli/ui/units.h"
#include "report.h"

#define USUAL_WIDTH 80
#define BAR_WIDTH 40
#define BAR_LABELS_WIDTH 34
#define MAX_INDENT 40
/* Of marks and threads, unless that section was asked for. */
#define BRIEF_ROWS 10

static struct screen screen = { .out = &out_stdout };

static size_t terminal_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return SIZE_MAX;
	return size.ws_col ? pm_max(size.ws_col, 20) : USUAL_WIDTH;
}

static bool may_use_bold(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && *no_color) && term && strcmp(term, "dumb");
}

static void grid_add_name(struct grid *grid, const char *name, size_t size)
{
	grid_add_text(grid, name, size, ESCAPE_TERMINAL);
}

static void grid_add_count(struct grid *grid, uint64_t count)
{
	grid_addf(grid, "%" PRIu64, count);
}

static void add_label(struct strbuf *text, const struct pm_stats *stats,
		      const struct pm_span_row *row)
{
	strbuf_add_escaped(text, row->entry.key, row->name_size, ESCAPE_TERMINAL);
	if (!row->has_value)
		return;
	strbuf_add(text, " ", 1);
	strbuf_add_escaped(text, stats->group_by, strlen(stats->group_by), ESCAPE_TERMINAL);
	strbuf_add(text, "=", 1);
	strbuf_add_escaped(text, row->entry.key + row->name_size,
			   row->entry.key_size - row->name_size, ESCAPE_TERMINAL);
}

static void add_durations(struct grid *grid, bool are_known, const uint64_t *ns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		grid_add(grid, are_known ? format_duration(ns[i]).text : "-");
}

static void add_distribution(struct grid *grid, const struct histogram *histogram)
{
	const uint64_t ns[] = {
		histogram_mean(histogram),
		histogram_percentile(histogram, 500),
		histogram_percentile(histogram, 990),
		histogram_percentile(histogram, 999),
		histogram->max,
	};

	add_durations(grid, histogram->count, ns, ARRAY_SIZE(ns));
}

static void add_span_row(struct grid *grid, const struct pm_stats *stats,
			 const struct pm_span_row *row, bool shows_cut_off)
{
	const struct pm_split *split = &row->total.split;

	strbuf_addf(&grid->cells, "%*s", (int)pm_min(2ULL * row->depth, MAX_INDENT), "");
	add_label(&grid->cells, stats, row);
	grid_end_cell(grid);
	grid_add_count(grid, row->durations.count);
	if (shows_cut_off)
		grid_add_count(grid, row->nr_cut_off);
	add_durations(grid, row->durations.count,
		      (uint64_t[]){ row->total.ns, row->self_ns }, 2);
	add_distribution(grid, &row->durations);
	if (pm_stats_has_sleeps(stats))
		add_durations(grid, row->nr_split,
			      (uint64_t[]){ split->running_ns, split->runnable_ns,
					    split->blocked_ns },
			      3);
	for (size_t i = 0; i < stats->pass->spans.nr_counters; i++) {
		if (row->nr_counted)
			grid_addf(grid, "%s%" PRIu64, pm_row_counts_are_exact(row) ? "" : ">=",
				  row->total.counts[i]);
		else
			grid_add(grid, "-");
	}
}

static void print_spans(const struct pm_stats *stats)
{
	bool shows_cut_off = false;
	struct grid grid = {};

	for (struct pm_span_row **row = stats->order; *row; row++)
		shows_cut_off |= (*row)->nr_cut_off;
	grid_add(&grid, "SPAN", "CALLS", shows_cut_off ? "CUT OFF" : NULL);
	grid_add(&grid, "TOTAL", "SELF", "MEAN", "P50", "P99", "P99.9", "MAX");
	if (pm_stats_has_sleeps(stats))
		grid_add(&grid, "RUNNING", "CPU WAIT", "BLOCKED");
	for (size_t i = 0; i < stats->pass->spans.nr_counters; i++)
		grid_add_name(&grid, stats->pass->spans.counters[i]->name,
			      strlen(stats->pass->spans.counters[i]->name));
	grid_end_headings(&grid);
	for (struct pm_span_row **row = stats->order; *row; row++)
		add_span_row(&grid, stats, *row, shows_cut_off);
	grid_print(&grid, &screen);
}

static void print_bars(const uint64_t *bars)
{
	size_t first = 0, end = PM_STATS_NR_BARS;
	uint64_t most = 0, width = pm_min(pm_sub(screen.width, BAR_LABELS_WIDTH), BAR_WIDTH);

	while (first < end && !bars[first])
		first++;
	while (first < end && !bars[end - 1])
		end--;
	for (size_t i = first; i < end; i++)
		most = pm_max(most, bars[i]);
	for (size_t i = first; i < end; i++) {
		out_printf(&out_stdout, "  %7s .. %7s %10" PRIu64 "%s",
			   format_duration(pm_stats_bar_start(i)).text,
			   i + 1 < PM_STATS_NR_BARS ?
				   format_duration(pm_stats_bar_start(i + 1)).text : "",
			   bars[i], bars[i] && width ? " " : "");
		for (uint64_t drawn = 0; drawn * most < bars[i] * width; drawn++)
			out_char(&out_stdout, '#');
		out_char(&out_stdout, '\n');
	}
}

static void print_args(struct strbuf *line, const struct pm_span *span)
{
	if (span->flags & PM_SPAN_ASYNC)
		strbuf_addf(line, "           id=%" PRIu64, span->id);
	for (const struct pm_span_arg *arg = span->args; arg; arg = arg->next) {
		if (line->size > screen.width / 2)
			screen_line(&screen, line);
		strbuf_addf(line, "%*s", line->size ? 1 : 11, "");
		strbuf_add_escaped(line, arg->key, arg->key_size, ESCAPE_TERMINAL);
		strbuf_add(line, "=", 1);
		if (arg->text)
			strbuf_add_escaped(line, arg->text, arg->text_size, ESCAPE_TERMINAL);
		else
			strbuf_addf(line, "%" PRId64, arg->value);
	}
	if (line->size)
		screen_line(&screen, line);
}

static void print_notes(struct strbuf *line, const struct pm_instance *instance)
{
	size_t nr_kept = instance->notes ? instance->notes->nr_kept : 0;

	for (size_t i = 0; i < nr_kept; i++) {
		const struct pm_note *note = &instance->notes->kept[i];

		strbuf_addf(line, "           +%s  ",
			    format_duration(pm_sub(note->time, instance->span.begin_time)).text);
		strbuf_add_escaped(line, note->text, note->size, ESCAPE_TERMINAL);
		screen_line(&screen, line);
	}
	if (instance->span.nr_texts > nr_kept) {
		strbuf_addf(line, "           and %" PRIu64 " more",
			    instance->span.nr_texts - nr_kept);
		screen_line(&screen, line);
	}
}

static void print_instance(const struct pm_stats *stats, const struct pm_instance *instance,
			   bool needs_name)
{
	const struct pm_span *span = &instance->span;
	struct strbuf line PM_FREE = {};

	strbuf_addf(&line, "  %7s  at %" PRIu64 ".%09" PRIu64 " on ",
		    format_duration(span->duration_ns).text,
		  span->begin_time / (uint64_t)NSEC_PER_SEC,
		  span->begin_time % (uint64_t)NSEC_PER_SEC);
	strbuf_add_escaped(&line, span->comm, strlen(span->comm), ESCAPE_TERMINAL);
	strbuf_addf(&line, " %d/%d%s", span->pid, span->tid,
		    span->flags & PM_SPAN_CUT_OFF ? ", cut off" : "");
	if (needs_name) {
		strbuf_addf(&line, ": ");
		strbuf_add_escaped(&line, span->name, span->name_size, ESCAPE_TERMINAL);
	}
	screen_line(&screen, &line);
	if (pm_stats_has_sleeps(stats) && pm_span_has_split(span)) {
		strbuf_addf(&line, "           running %s, CPU wait %s, blocked %s",
			    format_duration(span->split.running_ns).text,
			  format_duration(span->split.runnable_ns).text,
			  format_duration(span->split.blocked_ns).text);
		screen_line(&screen, &line);
	}
	print_args(&line, span);
	print_notes(&line, instance);
}

static void print_row_heading(const struct pm_stats *stats, const char *what,
			      const struct pm_span_row *row)
{
	struct strbuf heading PM_FREE = {};

	strbuf_addf(&heading, "%s ", what);
	add_label(&heading, stats, row);
	if (row->parent) {
		strbuf_addf(&heading, " in ");
		add_label(&heading, stats, row->parent);
	}
	screen_heading(&screen, &heading);
}

static void print_detail(const struct pm_stats *stats, const struct pm_span_row *row)
{
	if (row->durations.count) {
		print_row_heading(stats, "Durations of", row);
		print_bars(row->detail->bars);
	}
	print_row_heading(stats, "Slowest", row);
	for (size_t i = 0; i < row->detail->nr_slowest; i++)
		print_instance(stats, row->detail->slowest[i], row->is_others);
}

static bool add_counter_row(struct grid *grid, const void *value)
{
	const struct pm_counter_row *row = value;

	grid_add_name(grid, row->entry.key, row->entry.key_size);
	grid_add_count(grid, row->count);
	grid_addf(grid, "%" PRId64, row->min);
	grid_addf(grid, "%.1Lf", pm_counter_mean(row));
	grid_addf(grid, "%" PRId64, row->max);
	grid_addf(grid, "%" PRId64, row->last);
	return true;
}

static bool add_mark_row(struct grid *grid, const void *value)
{
	const struct pm_mark_row *row = value;

	if (row->count == 1)
		return false;
	grid_add_name(grid, row->entry.key, row->entry.key_size);
	grid_add_count(grid, row->count);
	grid_add_count(grid, row->intervals.count);
	add_durations(grid, row->intervals.count, &row->intervals.min, 1);
	add_distribution(grid, &row->intervals);
	return true;
}

static bool add_thread_row(struct grid *grid, const void *value)
{
	const struct pm_thread_row *row = value;

	grid_add_name(grid, row->entry.key, row->entry.key_size);
	grid_addf(grid, "%d", row->pid);
	grid_add_count(grid, row->entry.tag);
	grid_add_count(grid, row->nr_sleeps);
	grid_add(grid, format_duration(row->split.runnable_ns).text);
	grid_add(grid, format_duration(row->split.blocked_ns).text);
	return true;
}

static int print_table(const struct pm_stats *stats, struct report_view view, int section)
{
	static const struct {
		const char *headings[10];
		/* Returns false for a row that is not shown. */
		bool (*add_row)(struct grid *grid, const void *row);
	} tables[] = {
		[PM_STATS_COUNTERS] = { { "COUNTER", "VALUES", "MIN", "MEAN", "MAX", "LAST" },
				      add_counter_row },
		[PM_STATS_MARKS] = { { "MARK", "COUNT", "INTERVALS", "MIN", "MEAN", "P50", "P99",
				     "P99.9", "MAX" },
				   add_mark_row },
		[PM_STATS_THREADS] = { { "THREAD", "PID", "TID", "SLEEPS", "CPU WAIT", "BLOCKED" },
				     add_thread_row },
	};
	size_t room = view.is_brief && section != PM_STATS_COUNTERS ? BRIEF_ROWS : SIZE_MAX;
	void **rows PM_FREE = pm_stats_sorted(stats, section);
	struct grid grid = {}, unshown = {};
	size_t count = 0;

	if (!rows)
		return -ENOMEM;
	grid_add_list(&grid, tables[section].headings);
	grid_end_headings(&grid);
	for (size_t i = 0; rows[i]; i++)
		count += tables[section].add_row(count < room ? &grid : &unshown, rows[i]);
	grid_print(&grid, &screen);
	if (count > room)
		out_printf(&out_stdout, "%zu more: --show %s\n", count - room,
			   report_sections[section]);
	free(unshown.cells.at);
	return 0;
}

int report_print_text(const struct pm_stats *stats, struct report_view view)
{
	int err = 0;

	screen.width = terminal_width();
	screen.has_bold = may_use_bold();
	if (report_shows(view, PM_STATS_SPANS))
		print_spans(stats);
	for (int section = PM_STATS_COUNTERS; !err && section < REPORT_ALL; section++)
		if (report_shows(view, section))
			err = print_table(stats, view, section);
	for (struct pm_span_row *const *row = stats->detailed; *row; row++)
		print_detail(stats, *row);
	return err;
}
