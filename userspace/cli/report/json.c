// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "export/json.h"
#include "report.h"

/* What was not measured is null, never 0. */
static void json_known(struct out *out, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_u64(out, key, value);
	else
		json_str(out, key, NULL);
}

static void put_distribution(struct out *out, const struct histogram *histogram)
{
	json_known(out, "min_ns", histogram->count, histogram->min);
	json_known(out, "mean_ns", histogram->count, histogram_mean(histogram));
	json_known(out, "p50_ns", histogram->count, histogram_percentile(histogram, 500));
	json_known(out, "p99_ns", histogram->count, histogram_percentile(histogram, 990));
	json_known(out, "p999_ns", histogram->count, histogram_percentile(histogram, 999));
	json_known(out, "max_ns", histogram->count, histogram->max);
}

static void put_waits(struct out *out, bool is_known, const struct pm_split *split)
{
	json_known(out, "runnable_ns", is_known, split->runnable_ns);
	json_known(out, "blocked_ns", is_known, split->blocked_ns);
	json_known(out, "sleep_ns", is_known, split->sleep_ns);
}

static void put_split(struct out *out, bool is_known, const struct pm_split *split)
{
	json_known(out, "running_ns", is_known, split->running_ns);
	put_waits(out, is_known, split);
}

static void put_instance(struct out *out, const struct pm_stats *stats,
			 const struct pm_instance *instance)
{
	const struct pm_notes *notes = instance->notes;
	const struct pm_span *span = &instance->span;

	json_open(out, NULL, '{');
	json_text(out, "span", span->name, span->name_size);
	json_time(out, (int64_t)span->begin_time);
	json_u64(out, "duration_ns", span->duration_ns);
	json_i64(out, "pid", span->pid);
	json_i64(out, "tid", span->tid);
	json_str(out, "comm", span->comm);
	if (span->flags & PM_SPAN_ASYNC)
		json_id(out, "id", span->id);
	json_bool(out, "cut_off", span->flags & PM_SPAN_CUT_OFF);
	put_split(out, pm_stats_has_sleeps(stats) && pm_span_has_split(span), &span->split);
	json_open(out, "args", '{');
	json_span_args(out, span->args, NULL);
	json_close(out, '}');
	json_open(out, "marks", '[');
	for (size_t i = 0; notes && i < notes->nr_kept; i++) {
		json_open(out, NULL, '{');
		json_time(out, (int64_t)notes->kept[i].time);
		json_text(out, "text", notes->kept[i].text, notes->kept[i].size);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_u64(out, "more_marks", span->nr_texts - (notes ? notes->nr_kept : 0));
	json_close(out, '}');
}

static void put_detail(struct out *out, const struct pm_stats *stats,
		       const struct pm_detail *detail)
{
	json_open(out, "histogram", '[');
	for (size_t i = 0; i < PM_STATS_NR_BARS; i++) {
		if (!detail->bars[i])
			continue;
		json_open(out, NULL, '{');
		json_u64(out, "from_ns", pm_stats_bar_start(i));
		json_known(out, "to_ns", i + 1 < PM_STATS_NR_BARS, pm_stats_bar_start(i + 1));
		json_u64(out, "calls", detail->bars[i]);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "slowest", '[');
	for (size_t i = 0; i < detail->nr_slowest; i++)
		put_instance(out, stats, detail->slowest[i]);
	json_close(out, ']');
}

static void put_counts(struct out *out, const struct pm_stats *stats, const struct pm_span_row *row)
{
	json_open(out, "counts", '{');
	for (size_t i = 0; i < stats->pass->spans.nr_counters; i++) {
		const char *event = stats->pass->spans.counters[i]->name;

		json_text_key(out, event, strlen(event));
		json_known(out, NULL, row->nr_counted, row->total.counts[i]);
	}
	json_close(out, '}');
	json_bool(out, "counts_are_exact", pm_row_counts_are_exact(row));
	json_u64(out, "counted_calls", row->nr_counted);
}

static void put_span(struct out *out, const struct pm_stats *stats, const struct pm_span_row *row)
{
	json_begin_line(out);
	json_text(out, "span", row->entry.key, row->name_size);
	if (stats->group_by)
		json_text(out, "group", row->has_value ? row->entry.key + row->name_size : NULL,
			  row->entry.key_size - row->name_size);
	if (stats->is_tree) {
		json_i64(out, "depth", row->depth);
		json_text(out, "parent", row->parent ? row->parent->entry.key : NULL,
			  row->parent ? row->parent->name_size : 0);
	}
	json_u64(out, "calls", row->durations.count);
	json_u64(out, "cut_off", row->nr_cut_off);
	json_u64(out, "total_ns", row->total.ns);
	json_u64(out, "self_ns", row->self_ns);
	put_distribution(out, &row->durations);
	put_split(out, pm_stats_has_sleeps(stats) && row->nr_split, &row->total.split);
	if (stats->pass->spans.nr_counters)
		put_counts(out, stats, row);
	if (row->detail)
		put_detail(out, stats, row->detail);
	json_end_line(out);
}

static void put_counter(struct out *out, const void *value)
{
	const struct pm_counter_row *row = value;

	json_begin_line(out);
	json_text(out, "counter", row->entry.key, row->entry.key_size);
	json_u64(out, "values", row->count);
	json_i64(out, "min", row->min);
	json_key(out, "mean");
	out_printf(out, "%.20Lg", pm_counter_mean(row));
	json_i64(out, "max", row->max);
	json_i64(out, "last", row->last);
	json_end_line(out);
}

static void put_mark(struct out *out, const void *value)
{
	const struct pm_mark_row *row = value;

	if (row->count == 1)
		return;
	json_begin_line(out);
	json_text(out, "mark", row->entry.key, row->entry.key_size);
	json_u64(out, "count", row->count);
	json_u64(out, "intervals", row->intervals.count);
	put_distribution(out, &row->intervals);
	json_end_line(out);
}

static void put_thread(struct out *out, const void *value)
{
	const struct pm_thread_row *row = value;

	json_begin_line(out);
	json_text(out, "thread", row->entry.key, row->entry.key_size);
	json_i64(out, "pid", row->pid);
	json_u64(out, "tid", row->entry.tag);
	json_u64(out, "sleeps", row->nr_sleeps);
	put_waits(out, true, &row->split);
	json_end_line(out);
}

int report_print_json(const struct pm_stats *stats, struct report_view view)
{
	static void (*const put_row[])(struct out *out, const void *row) = {
		[PM_STATS_COUNTERS] = put_counter,
		[PM_STATS_MARKS] = put_mark,
		[PM_STATS_THREADS] = put_thread,
	};

	for (struct pm_span_row **row = stats->order; *row && report_shows(view, PM_STATS_SPANS);
	     row++)
		put_span(&out_stdout, stats, *row);
	for (int section = PM_STATS_COUNTERS; section < REPORT_ALL; section++) {
		void **rows PM_FREE = pm_stats_sorted(stats, section);

		if (!rows)
			return -ENOMEM;
		for (size_t i = 0; rows[i] && report_shows(view, section); i++)
			put_row[section](&out_stdout, rows[i]);
	}
	return 0;
}
