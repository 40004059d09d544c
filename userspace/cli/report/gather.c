// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "report.h"

#define OTHERS "(others)"
/* Of a name or a value, in a row. */
#define MAX_KEY 1024

/* Finds or adds a row. A full table gives that of OTHERS, under tag 0. */
static void *get_row(struct report *report, struct pm_dict *dict, uint64_t tag, const char *key,
		     size_t size, size_t row_size)
{
	void *row = pm_dict_get(dict, tag, key, size);

	if (!row && dict->count >= REPORT_MAX_ROWS) {
		report->has_too_many_names = true;
		tag = 0;
		key = OTHERS;
		size = strlen(key);
		row = pm_dict_get(dict, tag, key, size);
	}
	return row ?: pm_dict_add(dict, tag, key, size, row_size);
}

static struct report_span *span_row(struct report *report, struct report_span *parent,
				    const char *name, size_t name_size,
				    const struct pm_span_arg *arg)
{
	size_t count = report->span_rows.count;
	struct strbuf *key = &report->key;
	struct report_span *row;
	uint64_t tag;

	name_size = pm_min(name_size, MAX_KEY);
	tag = (parent ? parent->index : 0) << 32 | (arg ? name_size + 1 : 0);
	key->size = 0;
	strbuf_add(key, name, name_size);
	if (arg && arg->text)
		strbuf_add(key, arg->text, pm_min(arg->text_size, MAX_KEY));
	else if (arg)
		strbuf_addf(key, "%" PRId64, arg->value);
	row = get_row(report, &report->span_rows, tag, key->at, key->size, sizeof(*row));
	if (!row || row->index)
		return row;
	row->index = count + 1;
	row->has_value = row->entry.tag && arg;
	row->name_size = row->has_value ? name_size : row->entry.key_size;
	row->parent = row->entry.tag ? parent : NULL;
	row->depth = row->parent ? row->parent->depth + 1 : 0;
	return row;
}

static struct report_span *row_of(struct report *report, const struct pm_span *span)
{
	const char *group = report->group_by;
	size_t size;
	const char *name = span_name(span, &size);

	return span_row(report, report->is_tree && span->parent ? span->parent->row : NULL, name,
			size, group ? pm_span_find_arg(span, group, strlen(group)) : NULL);
}

/* A tree's row must be there for the spans inside, which end first. */
static int begin_span(struct pm_spans *spans, struct pm_span *span)
{
	struct report *report = spans->context;

	span->row = report->is_tree ? row_of(report, span) : NULL;
	return report->is_tree && !span->row ? -ENOMEM : 0;
}

static int add_span(const struct report *report, struct report_span *row,
		    const struct pm_span *span)
{
	if (span->flags & PM_SPAN_CUT_OFF) {
		row->nr_cut_off++;
		return 0;
	}
	row->self_ns = pm_add(row->self_ns, pm_sub(span->duration_ns, span->children_ns));
	if (span_has_split(span)) {
		row->nr_split++;
		pm_split_add(&row->split, &span->split);
	}
	row->nr_counted += !!span->counts;
	row->nr_migrated += !!(span->flags & PM_SPAN_MIGRATED);
	for (size_t i = 0; span->counts && i < report->spans.nr_counters; i++)
		row->counts[i] = pm_add(row->counts[i], span->counts[i]);
	return histogram_add(&row->durations, span->duration_ns);
}

static int end_span(struct pm_spans *spans, struct pm_span *span)
{
	struct report *report = spans->context;
	struct report_span *row = span->row ?: row_of(report, span);
	int err = row ? add_span(report, row, span) : -ENOMEM;

	if (!err && span->flags & PM_SPAN_CHOSEN)
		err = report_add_detail(report, row, span);
	report_forget_notes(report, span);
	return err;
}

static int add_track_span(const struct perfmark_mark *mark, int64_t begin_ns, int64_t end_ns,
			  void *context)
{
	struct report_span *row = span_row(context, NULL, mark->name, mark->name_size, NULL);
	const struct pm_span span = {
		.flags = PM_SPAN_ASYNC,
		.duration_ns = end_ns > begin_ns ? (uint64_t)end_ns - begin_ns : 0,
	};

	return row ? add_span(context, row, &span) : -ENOMEM;
}

static int add_counter(struct report *report, const struct perfmark_mark *mark)
{
	struct report_counter *row = get_row(report, &report->counters, 0, mark->name,
					     pm_min(mark->name_size, MAX_KEY), sizeof(*row));

	if (!row)
		return -ENOMEM;
	if (!row->count || mark->value < row->min)
		row->min = mark->value;
	if (!row->count || mark->value > row->max)
		row->max = mark->value;
	row->last = mark->value;
	row->sum += (double)mark->value;
	row->count++;
	return 0;
}

/* Most texts are never repeated, and must not keep out those that are. */
static int forget_single_marks(struct report *report)
{
	void **rows = pm_dict_sorted(&report->marks, pm_dict_by_key);

	if (!rows)
		return -ENOMEM;
	for (size_t i = 0; rows[i]; i++)
		if (!((struct report_mark *)rows[i])->intervals.count)
			pm_dict_remove(&report->marks, rows[i]);
	free(rows);
	report->has_forgotten_marks = true;
	report->has_too_many_marks = report->marks.count > REPORT_MAX_ROWS * 9 / 10;
	return 0;
}

static int add_mark(struct report *report, const struct perfmark_mark *mark, const char *text,
		    size_t size)
{
	struct report_mark *row;
	int err = 0;

	/* As echo leaves it. */
	size -= size && text[size - 1] == '\n';
	row = pm_dict_get(&report->marks, size, text, pm_min(size, MAX_KEY));
	if (row) {
		err = histogram_add(&row->intervals, pm_sub(mark->raw_ns, row->last_raw_ns));
	} else {
		if (report->marks.count >= REPORT_MAX_ROWS && !report->has_too_many_marks)
			err = forget_single_marks(report);
		if (err || report->has_too_many_marks)
			return err;
		row = pm_dict_add(&report->marks, size, text, pm_min(size, MAX_KEY), sizeof(*row));
		if (!row)
			return -ENOMEM;
	}
	row->last_raw_ns = mark->raw_ns;
	return err;
}

static int take_item(struct pm_spans *spans, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	const struct perfmark_mark *mark = item->mark;
	struct report *report = spans->context;
	const char *text;
	size_t size;

	if (mark && mark->kind == PERFMARK_KIND_COUNTER)
		return add_counter(report, mark);
	if (!mark || (mark->kind != PERFMARK_KIND_TEXT && mark->kind != PERFMARK_KIND_INSTANT))
		return 0;
	text = mark->name ?: mark->text;
	size = mark->name ? mark->name_size : mark->text_size;
	return add_mark(report, mark, text, size) ?: report_note_text(report, mark, thread);
}

static int take_wait(struct pm_spans *spans, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	const char *name = pm_threads_name(&spans->reader->threads, wait->tid);
	struct report *report = spans->context;
	struct report_thread *row = get_row(report, &report->threads, (uint32_t)wait->tid, name,
					    strlen(name), sizeof(*row));

	(void)thread;
	if (!row)
		return -ENOMEM;
	row->pid = row->entry.tag ? wait->pid : 0;
	row->nr_sleeps += wait->state == PERFMARK_SLEEP_PREEMPTED ? 0 : wait->count;
	pm_split_add_wait(&row->split, wait);
	report->has_estimates |= wait->flags & PERFMARK_WAIT_AT_MOST;
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		report->skipped_ns = pm_add(report->skipped_ns, pm_wait_ns(wait));
	return 0;
}

static int by_sleep(const void *a, const void *b)
{
	const struct report_thread *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(other->split.sleep_ns, one->split.sleep_ns) ?: pm_dict_by_key(a, b);
}

static int by_repeats(const void *a, const void *b)
{
	const struct report_mark *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(other->intervals.count, one->intervals.count) ?: pm_dict_by_key(a, b);
}

void **report_sorted(const struct report *report, enum report_section section)
{
	if (section == REPORT_COUNTERS)
		return pm_dict_sorted(&report->counters, pm_dict_by_key);
	if (section == REPORT_MARKS)
		return pm_dict_sorted(&report->marks, by_repeats);
	return pm_dict_sorted(&report->threads, by_sleep);
}

static int by_total(const void *a, const void *b)
{
	const struct report_span *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(other->durations.total, one->durations.total) ?: pm_dict_by_key(a, b);
}

/* The largest first, each followed by the rows inside it. */
static int order_rows(struct report *report)
{
	struct report_span **rows =
		(struct report_span **)pm_dict_sorted(&report->span_rows, by_total);
	struct report_span *row = NULL;

	if (!rows)
		return walk_failed(&report->walk, -ENOMEM);
	for (size_t i = report->span_rows.count; i--;) {
		struct report_span **first = rows[i]->parent ? &rows[i]->parent->first_child : &row;

		rows[i]->next_sibling = *first;
		*first = rows[i];
	}
	for (size_t i = 0; row; i++) {
		rows[i] = row;
		if (row->first_child) {
			row = row->first_child;
			continue;
		}
		while (row->parent && !row->next_sibling)
			row = row->parent;
		row = row->next_sibling;
	}
	report->order = rows;
	return 0;
}

int report_gather(struct report *report)
{
	static const struct pm_span_ops ops = {
		.begin = begin_span, .end = end_span, .wait = take_wait, .item = take_item,
	};

	report->spans.ops = &ops;
	report->spans.context = report;
	report->spans.chosen = &report->selector.chosen;
	return walk_spans(&report->walk, &report->spans, "reading") ?:
	       walk_track_spans(&report->walk, PERFMARK_CLOCK_RAW, add_track_span, report) ?:
	       order_rows(report);
}

static void clear_span_row(void *value)
{
	struct report_span *row = value;

	histogram_clear(&row->durations);
	report_free_detail(row->detail);
}

static void clear_mark_row(void *row)
{
	histogram_clear(&((struct report_mark *)row)->intervals);
}

void report_clear(struct report *report)
{
	pm_dict_clear(&report->span_rows, clear_span_row);
	pm_dict_clear(&report->counters, NULL);
	pm_dict_clear(&report->marks, clear_mark_row);
	pm_dict_clear(&report->threads, NULL);
	pm_spans_clear(&report->spans);
	selector_clear(&report->selector);
	pm_recording_close(&report->walk.clocks);
	free(report->order);
	free(report->key.at);
}
