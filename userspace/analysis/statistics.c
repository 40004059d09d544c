// SPDX-License-Identifier: MIT
#include "statistics.h"

#define OTHERS "(others)"
/* Of a name or a value, in a row. */
#define MAX_KEY 1024
/* So many spans of its name but of other groups may lie between two calls of a recursion. */
#define MAX_RECURSION_STEP 64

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
	row->is_others = row->entry.key_size != key->size ||
			 memcmp(row->entry.key, key->at, key->size);
	row->has_value = row->entry.tag && arg;
	row->name_size = row->has_value ? name_size : row->entry.key_size;
	row->parent = row->entry.tag ? parent : NULL;
	row->depth = row->parent ? row->parent->depth + 1 : 0;
	return row;
}

static const struct pm_span_arg *group_of(const struct pm_stats *stats, const struct pm_span *span)
{
	const char *key = stats->group_by;

	return key ? pm_span_find_arg(span, key, strlen(key)) : NULL;
}

static struct pm_span_row *row_of(struct pm_stats *stats, const struct pm_span *span)
{
	size_t size;
	const char *name = pm_span_name(span, &size);

	return span_row(stats, stats->is_tree && span->parent ? span->parent->row : NULL, name,
			size, group_of(stats, span));
}

/* A tree's row must be there for the spans inside, which end first. */
static int begin_span(void *context, struct pm_span *span)
{
	struct pm_stats *stats = context;

	span->row = stats->is_tree ? row_of(stats, span) : NULL;
	return stats->is_tree && !span->row ? -ENOMEM : 0;
}

static bool is_same_value(const struct pm_span_arg *a, const struct pm_span_arg *b)
{
	if (!a || !b || !a->text != !b->text)
		return a == b;
	return a->text ? a->text_size == b->text_size && !memcmp(a->text, b->text, a->text_size) :
			 a->value == b->value;
}

/* The nearest span around it that is of its row, or NULL. */
static struct pm_span *recursion_of(const struct pm_stats *stats, const struct pm_span *span)
{
	struct pm_span *outer = stats->is_tree ? NULL : pm_span_namesake(&stats->pass->spans, span);

	for (int i = 0; outer && i < MAX_RECURSION_STEP; i++, outer = outer->outer_namesake)
		if (is_same_value(group_of(stats, span), group_of(stats, outer)))
			return outer;
	return NULL;
}

/* Adds what @cost has beyond @counted. */
static void add_cost(struct pm_cost *sum, const struct pm_cost *cost, const struct pm_cost *counted,
		     size_t nr_counters)
{
	sum->ns = pm_add(sum->ns, pm_sub(cost->ns, counted->ns));
	pm_split_add(&sum->split, &(struct pm_split){
		.running_ns = pm_sub(cost->split.running_ns, counted->split.running_ns),
		.runnable_ns = pm_sub(cost->split.runnable_ns, counted->split.runnable_ns),
		.blocked_ns = pm_sub(cost->split.blocked_ns, counted->split.blocked_ns),
		.sleep_ns = pm_sub(cost->split.sleep_ns, counted->split.sleep_ns),
	});
	for (size_t i = 0; i < nr_counters; i++)
		sum->counts[i] = pm_add(sum->counts[i],
					pm_sub(cost->counts[i], counted->counts[i]));
}

/*
 * Inner spans count as they end, since the one around them may be cut off. That one
 * keeps in ->counted what they have added, and at its own end adds only the rest.
 */
static int add_total(const struct pm_stats *stats, struct pm_span_row *row,
		     const struct pm_span *span)
{
	static const struct pm_cost nothing;
	size_t nr_counters = stats->pass->spans.nr_counters;
	struct pm_span *outer = recursion_of(stats, span);
	const struct pm_cost *counted = span->counted ?: &nothing;
	struct pm_cost cost = *counted;

	if (!(span->flags & PM_SPAN_CUT_OFF)) {
		cost.ns = span->duration_ns;
		if (pm_span_has_split(span))
			cost.split = span->split;
		if (span->counts)
			memcpy(cost.counts, span->counts, nr_counters * sizeof(*cost.counts));
	}
	add_cost(&row->total, &cost, counted, nr_counters);
	if (!outer)
		return 0;
	outer->counted = outer->counted ?: calloc(1, sizeof(cost));
	if (!outer->counted)
		return -ENOMEM;
	add_cost(outer->counted, &cost, &nothing, nr_counters);
	return 0;
}

static int add_span(const struct pm_stats *stats, struct pm_span_row *row,
		    const struct pm_span *span)
{
	int err = add_total(stats, row, span);

	if (err || span->flags & PM_SPAN_CUT_OFF) {
		row->nr_cut_off++;
		return err;
	}
	row->self_ns = pm_add(row->self_ns, pm_sub(span->duration_ns, span->children_ns));
	row->nr_split += pm_span_has_split(span);
	row->nr_counted += !!span->counts;
	row->nr_migrated += !!(span->flags & PM_SPAN_MIGRATED);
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
	free(span->counted);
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
	row->sum += mark->value;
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
		if (((struct pm_mark_row *)rows[i])->count == 1)
			pm_dict_remove(&stats->marks, rows[i]);
	free(rows);
	stats->has_forgotten_marks = true;
	stats->has_too_many_marks = stats->marks.count > PM_STATS_MAX_ROWS * 9 / 10;
	return 0;
}

static int add_mark(struct pm_stats *stats, const struct perfmark_mark *mark, const char *text,
		    size_t size)
{
	uint64_t time = mark->time_ns;
	struct pm_mark_row *row;
	int err = 0;

	/* As echo leaves it. */
	size -= size && text[size - 1] == '\n';
	row = pm_dict_get(&stats->marks, size, text, pm_min(size, MAX_KEY));
	if (!row) {
		if (stats->marks.count >= PM_STATS_MAX_ROWS && !stats->has_too_many_marks)
			err = forget_single_marks(stats);
		if (err || stats->has_too_many_marks)
			return err;
		row = pm_dict_add(&stats->marks, size, text, pm_min(size, MAX_KEY), sizeof(*row));
		if (!row)
			return -ENOMEM;
	}
	/* Where marks were lost, some of this text may have come between. */
	if (row->count++ &&
	    !pm_hindsight_finds_loss(stats->pass->spans.hindsight, row->last_time, &time))
		err = histogram_add(&row->intervals, pm_sub(mark->raw_ns, row->last_raw_ns));
	row->last_time = mark->time_ns;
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

	return pm_compare(other->count, one->count) ?: pm_dict_by_key(a, b);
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

	return pm_compare(other->total.ns, one->total.ns) ?: pm_dict_by_key(a, b);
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
	pm_stats_order_details(stats);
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
	pm_stats_free_detail(row);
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
	*stats = (struct pm_stats){
		.nr_slowest = stats->nr_slowest,
		.group_by = stats->group_by,
		.is_tree = stats->is_tree,
	};
}
