// SPDX-License-Identifier: MIT
/* What a selector adds to a row: a histogram, and the slowest instances. */
#include "cli/ui/cli.h"
#include "cli/ui/units.h"
#include "export/json.h"
#include "report.h"

#define BAR_WIDTH 40
#define BAR_LABELS_WIDTH 34
#define INDENT "           "

static void add_name(struct strbuf *text, const char *before, const char *name, size_t size)
{
	strbuf_add(text, before, strlen(before));
	strbuf_add_escaped(text, name, size, ESCAPE_TERMINAL);
}

void report_add_label(struct strbuf *text, const struct pm_stats *stats,
		      const struct pm_span_row *row)
{
	add_name(text, "", row->entry.key, row->name_size);
	for (size_t i = 0, size; i < stats->nr_groups; i++) {
		const char *value = pm_row_value(row, i, &size);

		if (!value)
			continue;
		add_name(text, " ", stats->group_by[i], strlen(stats->group_by[i]));
		add_name(text, "=", value, size);
	}
}

static void print_bars(const struct screen *screen, const uint64_t *bars)
{
	size_t first = 0, end = PM_STATS_NR_BARS;
	uint64_t most = 0, width = pm_min(pm_sub(screen->width, BAR_LABELS_WIDTH), BAR_WIDTH);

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

static void end_line(struct screen *screen, struct strbuf *line)
{
	if (line->size)
		screen_line(screen, line);
}

static void print_split(struct screen *screen, struct strbuf *line,
			const struct pm_instance *instance)
{
	const struct pm_split *split = &instance->span.split;

	if (!pm_span_has_split(&instance->span))
		return;
	if (instance->recording->has_sleeps)
		strbuf_addf(line, INDENT "running %s, CPU wait %s, blocked %s",
			    format_duration(split->running_ns).text,
			    format_duration(split->runnable_ns).text,
			    format_duration(split->blocked_ns).text);
	if (instance->span.flags & PM_SPAN_ASYNC)
		strbuf_addf(line, "%squeued %s", line->size ? ", " : INDENT,
			    format_duration(split->queued_ns).text);
	end_line(screen, line);
}

static void print_args(struct screen *screen, struct strbuf *line, const struct pm_span *span)
{
	if (pm_span_has_id(span))
		strbuf_addf(line, INDENT "id=%" PRIu64, span->id);
	for (const struct pm_span_arg *arg = span->args; arg; arg = arg->next) {
		char room[PM_NUMBER_SIZE];
		size_t size;
		const char *text = pm_arg_text(arg, room, &size);

		if (line->size > screen->width / 2)
			screen_line(screen, line);
		add_name(line, line->size ? " " : INDENT, arg->key, arg->key_size);
		add_name(line, "=", text, size);
	}
	end_line(screen, line);
}

static void print_children(struct screen *screen, struct strbuf *line, const struct pm_span *span)
{
	uint64_t rest_ns = span->children_ns;

	for (const struct pm_span_arg *child = span->children; child; child = child->next) {
		strbuf_addf(line, INDENT "%7s", format_duration((uint64_t)child->value).text);
		add_name(line, " in ", child->key, child->key_size);
		if (child->calls > 1)
			strbuf_addf(line, " (%" PRIu64 " calls)", child->calls);
		screen_line(screen, line);
		rest_ns = pm_sub(rest_ns, (uint64_t)child->value);
	}
	if (rest_ns)
		strbuf_addf(line, INDENT "%7s in other spans", format_duration(rest_ns).text);
	end_line(screen, line);
}

static void print_notes(struct screen *screen, struct strbuf *line,
			const struct pm_instance *instance)
{
	size_t nr_kept = instance->notes ? instance->notes->nr_kept : 0;

	for (size_t i = 0; i < nr_kept; i++) {
		const struct pm_note *note = &instance->notes->kept[i];

		strbuf_addf(line, INDENT "+%s",
			    format_duration(pm_sub(note->time, instance->span.begin_time)).text);
		add_name(line, "  ", note->text, note->size);
		screen_line(screen, line);
	}
	if (instance->span.nr_texts > nr_kept)
		strbuf_addf(line, INDENT "and %" PRIu64 " more", instance->span.nr_texts - nr_kept);
	end_line(screen, line);
}

static void print_instance(struct report *report, const struct pm_instance *instance,
			   bool needs_name)
{
	const struct pm_span *span = &instance->span;
	struct strbuf line PM_FREE = {};

	strbuf_addf(&line, "  %7s  at %" PRIu64 ".%09" PRIu64,
		    format_duration(span->duration_ns).text,
		    span->begin_time / (uint64_t)NSEC_PER_SEC,
		    span->begin_time % (uint64_t)NSEC_PER_SEC);
	add_name(&line, " on ", span->comm, strlen(span->comm));
	strbuf_addf(&line, " %d/%d", span->pid, span->tid);
	if (report->stats.pass.recording->next)
		add_name(&line, " in ", instance->recording->path, strlen(instance->recording->path));
	if (span->flags & PM_SPAN_CUT_OFF)
		strbuf_addf(&line, ", cut off");
	if (needs_name)
		add_name(&line, ": ", span->name, span->name_size);
	screen_line(&report->screen, &line);
	print_split(&report->screen, &line, instance);
	print_args(&report->screen, &line, span);
	print_children(&report->screen, &line, span);
	print_notes(&report->screen, &line, instance);
}

static void print_heading(struct report *report, const char *what, const struct pm_span_row *row)
{
	struct strbuf heading PM_FREE = {};

	strbuf_addf(&heading, "%s ", what);
	report_add_label(&heading, &report->stats, row);
	if (row->parent) {
		strbuf_addf(&heading, " in ");
		report_add_label(&heading, &report->stats, row->parent);
	}
	screen_heading(&report->screen, &heading);
}

void report_print_detail(struct report *report, const struct pm_span_row *row)
{
	if (row->durations.count) {
		print_heading(report, "Durations of", row);
		print_bars(&report->screen, row->detail->bars);
	}
	print_heading(report, "Slowest", row);
	for (size_t i = 0; i < row->detail->nr_slowest; i++)
		print_instance(report, row->detail->slowest[i], row->is_others);
}

static void put_inside(struct out *out, const struct pm_instance *instance)
{
	const struct pm_notes *notes = instance->notes;

	json_open(out, "children", '[');
	for (const struct pm_span_arg *child = instance->span.children; child; child = child->next) {
		json_open(out, NULL, '{');
		json_text(out, "span", child->key, child->key_size);
		json_u64(out, "calls", child->calls);
		json_u64(out, "total_ns", (uint64_t)child->value);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "marks", '[');
	for (size_t i = 0; notes && i < notes->nr_kept; i++) {
		json_open(out, NULL, '{');
		json_time(out, (int64_t)notes->kept[i].time);
		json_text(out, "text", notes->kept[i].text, notes->kept[i].size);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_u64(out, "more_marks", instance->span.nr_texts - (notes ? notes->nr_kept : 0));
}

static void put_instance(struct out *out, const struct pm_instance *instance, bool needs_file)
{
	const struct pm_span *span = &instance->span;
	bool is_split = instance->recording->has_sleeps && pm_span_has_split(span);

	json_open(out, NULL, '{');
	json_text(out, "span", span->name, span->name_size);
	json_time(out, (int64_t)span->begin_time);
	json_u64(out, "duration_ns", span->duration_ns);
	json_u64(out, "self_ns", pm_sub(span->duration_ns, span->children_ns));
	json_i64(out, "pid", span->pid);
	json_i64(out, "tid", span->tid);
	json_str(out, "comm", span->comm);
	if (needs_file)
		json_str(out, "file", instance->recording->path);
	if (pm_span_has_id(span))
		json_id(out, "id", span->id);
	json_bool(out, "cut_off", span->flags & PM_SPAN_CUT_OFF);
	json_known(out, "running_ns", is_split, span->split.running_ns);
	json_known(out, "runnable_ns", is_split, span->split.runnable_ns);
	json_known(out, "blocked_ns", is_split, span->split.blocked_ns);
	json_known(out, "sleep_ns", is_split, span->split.sleep_ns);
	json_known(out, "queued_ns", pm_span_has_split(span), span->split.queued_ns);
	json_open(out, "args", '{');
	json_span_args(out, span->args, NULL);
	json_close(out, '}');
	put_inside(out, instance);
	json_close(out, '}');
}

void report_put_detail(struct out *out, const struct pm_stats *stats,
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
		put_instance(out, detail->slowest[i], stats->pass.recording->next);
	json_close(out, ']');
}
