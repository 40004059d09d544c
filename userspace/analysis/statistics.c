// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "statistics.h"

#define OTHERS "(others)"
/* Of a name or a value, in a row. */
#define MAX_KEY 1024

/* Finds or adds a row. A full table gives that of OTHERS, under tag 0. */
static void *get_row(struct pm_stats *stats, struct pm_dict *dict, uint64_t tag, const char *key,
		     size_t size, size_t row_size)
{
	void *row = pm_dict_get(dict, tag, key, size);

	if (!row && dict->count >= PM_STATS_MAX_ROWS) {
		stats->has_too_many_names = true;
		tag = 0;
		key = OTHERS;
		size = strlen(key);
		row = pm_dict_get(dict, tag, key, size);
	}
	return row ?: pm_dict_add(dict, tag, key, size, row_size);
}

static struct pm_span_row *span_row(struct pm_stats *stats, struct pm_span_row *parent,
				    const char *name, size_t name_size,
				    const struct pm_span_arg *arg)
{
	size_t count = stats->span_rows.count;
	struct strbuf *key = &stats->key;
	struct pm_span_row *row;
	uint64_t tag;

	name_size = pm_min(name_size, MAX_KEY);
	tag = (parent ? parent->index : 0) << 32 | (arg ? name_size + 1 : 0);
	key->size = 0;
	strbuf_add(key, name, name_size);
	if (arg && arg->text)
		strbuf_add(key, arg->text, pm_min(arg->text_size, MAX_KEY));
	else if (arg)
		strbuf_addf(key, "%" PRId64, arg->value);
	row = get_row(stats, &stats->span_rows, tag, key->at, key->size, sizeof(*row));
	if (!row || row->index)
		return row;
	row->index = count + 1;
	row->has_value = row->entry.tag && arg;
	row->name_size = row->has_value ? name_size : row->entry.key_size;
	row->parent = row->entry.tag ? parent : NULL;
	row->depth = row->parent ? row->parent->depth + 1 : 0;
	return row;
}

static struct pm_span_row *row_of(struct pm_stats *stats, const struct pm_span *span)
{
	const char *group = stats->group_by;
	size_t size;
	const char *name = pm_span_name(span, &size);

	return span_row(stats, stats->is_tree && span->parent ? span->parent->row : NULL, name,
			size, group ? pm_span_find_arg(span, group, strlen(group)) : NULL);
}

/* A tree's row must be there for the spans inside, which end first. */
static int begin_span(void *context, struct pm_span *span)
{
	struct pm_stats *stats = context;

	span->row = stats->is_tree ? row_of(stats, span) : NULL;
	return stats->is_tree && !span->row ? -ENOMEM : 0;
}

static int add_span(const struct pm_stats *stats, struct pm_span_row *row,
		    const struct pm_span *span)
{
	if (span->flags & PM_SPAN_CUT_OFF) {
		row->nr_cut_off++;
		return 0;
	}
	row->self_ns = pm_add(row->self_ns, pm_sub(span->duration_ns, span->children_ns));
	if (pm_span_has_split(span)) {
		row->nr_split++;
		pm_split_add(&row->split, &span->split);
	}
	row->nr_counted += !!span->counts;
	row->nr_migrated += !!(span->flags & PM_SPAN_MIGRATED);
	for (size_t i = 0; span->counts && i < stats->pass->spans.nr_counters; i++)
		row->counts[i] = pm_add(row->counts[i], span->counts[i]);
	return histogram_add(&row->durations, span->duration_ns);
}

static int end_span(void *context, struct pm_span *span)
{
	struct pm_stats *stats = context;
	struct pm_span_row *row = span->row ?: row_of(stats, span);
	int err = row ? add_span(stats, row, span) : -ENOMEM;

	if (!err && span->flags & PM_SPAN_CHOSEN)
		err = pm_stats_add_detail(stats, row, span);
	pm_stats_forget_notes(stats, span);
	return err;
}

static int add_track_span(void *context, const struct perfmark_mark *mark, int64_t begin_ns,
			  uint64_t duration_ns)
{
	struct pm_span_row *row = span_row(context, NULL, mark->name, mark->name_size, NULL);
	const struct pm_span span = { .flags = PM_SPAN_ASYNC, .duration_ns = duration_ns };

	(void)begin_ns;
	return row ? add_span(context, row, &span) : -ENOMEM;
}

static int add_counter(struct pm_stats *stats, const struct perfmark_mark *mark)
{
	struct pm_counter_row *row = get_row(stats, &stats->counters, 0, mark->name,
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
static int forget_single_marks(struct pm_stats *stats)
{
	void **rows = pm_dict_sorted(&stats->marks, pm_dict_by_key);

	if (!rows)
		return -ENOMEM;
	for (size_t i = 0; rows[i]; i++)
		if (!((struct pm_mark_row *)rows[i])->intervals.count)
			pm_dict_remove(&stats->marks, rows[i]);
	free(rows);
	stats->has_forgotten_marks = true;
	stats->has_too_many_marks = stats->marks.count > PM_STATS_MAX_ROWS * 9 / 10;
	return 0;
}

static int add_mark(struct pm_stats *stats, const struct perfmark_mark *mark, const char *text,
		    size_t size)
{
	struct pm_mark_row *row;
	int err = 0;

	/* As echo leaves it. */
	size -= size && text[size - 1] == '\n';
	row = pm_dict_get(&stats->marks, size, text, pm_min(size, MAX_KEY));
	if (row) {
		err = histogram_add(&row->intervals, pm_sub(mark->raw_ns, row->last_raw_ns));
	} else {
		if (stats->marks.count >= PM_STATS_MAX_ROWS && !stats->has_too_many_marks)
			err = forget_single_marks(stats);
		if (err || stats->has_too_many_marks)
			return err;
		row = pm_dict_add(&stats->marks, size, text, pm_min(size, MAX_KEY), sizeof(*row));
		if (!row)
			return -ENOMEM;
	}
	row->last_raw_ns = mark->raw_ns;
	return err;
}

static int take_item(void *context, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	const struct perfmark_mark *mark = item->mark;
	struct pm_stats *stats = context;
	const char *text;
	size_t size;

	if (mark && mark->kind == PERFMARK_KIND_COUNTER)
		return add_counter(stats, mark);
	if (!mark || (mark->kind != PERFMARK_KIND_TEXT && mark->kind != PERFMARK_KIND_INSTANT))
		return 0;
	text = mark->name ?: mark->text;
	size = mark->name ? mark->name_size : mark->text_size;
	return add_mark(stats, mark, text, size) ?: pm_stats_note_text(stats, mark, thread);
}

static int take_wait(void *context, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	struct pm_stats *stats = context;
	const char *name = pm_recording_thread_name(stats->pass->recording, wait->tid);
	struct pm_thread_row *row = get_row(stats, &stats->threads, (uint32_t)wait->tid, name,
					    strlen(name), sizeof(*row));

	(void)thread;
	if (!row)
		return -ENOMEM;
	row->pid = row->entry.tag ? wait->pid : 0;
	row->nr_sleeps += wait->state == PERFMARK_SLEEP_PREEMPTED ? 0 : wait->count;
	pm_split_add_wait(&row->split, wait);
	stats->has_estimates |= wait->flags & PERFMARK_WAIT_AT_MOST;
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		stats->skipped_ns = pm_add(stats->skipped_ns, pm_wait_ns(wait));
	return 0;
}

static int by_sleep(const void *a, const void *b)
{
	const struct pm_thread_row *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(other->split.sleep_ns, one->split.sleep_ns) ?: pm_dict_by_key(a, b);
}

static int by_repeats(const void *a, const void *b)
{
	const struct pm_mark_row *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(other->intervals.count, one->intervals.count) ?: pm_dict_by_key(a, b);
}

void **pm_stats_sorted(const struct pm_stats *stats, enum pm_stats_table table)
{
	if (table == PM_STATS_COUNTERS)
		return pm_dict_sorted(&stats->counters, pm_dict_by_key);
	if (table == PM_STATS_MARKS)
		return pm_dict_sorted(&stats->marks, by_repeats);
	return pm_dict_sorted(&stats->threads, by_sleep);
}

static int by_total(const void *a, const void *b)
{
	const struct pm_span_row *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(other->durations.total, one->durations.total) ?: pm_dict_by_key(a, b);
}

/* The largest first, each followed by the rows inside it. */
static int order_rows(struct pm_stats *stats)
{
	struct pm_span_row **rows =
		(struct pm_span_row **)pm_dict_sorted(&stats->span_rows, by_total);
	struct pm_span_row *row = NULL;

	if (!rows)
		return -ENOMEM;
	for (size_t i = stats->span_rows.count; i--;) {
		struct pm_span_row **first = rows[i]->parent ? &rows[i]->parent->first_child : &row;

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
	stats->order = rows;
	return 0;
}

void pm_stats_join(struct pm_stats *stats, struct pm_pass *pass)
{
	stats->pass = pass;
	stats->consumer = (struct pm_consumer){
		.begin = begin_span, .end = end_span, .wait = take_wait, .item = take_item,
		.context = stats,
	};
	pm_pass_add(pass, &stats->consumer);
	pm_tracks_join(&stats->tracks, pass);
}

int pm_stats_finish(struct pm_stats *stats)
{
	int err = pm_tracks_place(&stats->tracks, PERFMARK_CLOCK_RAW, add_track_span, stats);

	return err ?: order_rows(stats);
}

static void clear_span_row(void *value)
{
	struct pm_span_row *row = value;

	histogram_clear(&row->durations);
	pm_stats_free_detail(row->detail);
}

static void clear_mark_row(void *row)
{
	histogram_clear(&((struct pm_mark_row *)row)->intervals);
}

void pm_stats_clear(struct pm_stats *stats)
{
	pm_dict_clear(&stats->span_rows, clear_span_row);
	pm_dict_clear(&stats->counters, NULL);
	pm_dict_clear(&stats->marks, clear_mark_row);
	pm_dict_clear(&stats->threads, NULL);
	pm_queue_clear(&stats->tracks.waiting);
	free(stats->order);
	free(stats->key.at);
}
