// SPDX-License-Identifier: MIT
#include "statistics.h"

#define OTHERS "(others)"
/* Of a name or a value, in a row. */
#define MAX_KEY 1024
/* So many spans of its name but of other groups may lie between two calls of a recursion. */
#define MAX_RECURSION_STEP 64
#define MAX_SHARES (1 << 18)
#define NO_VALUE UINT16_MAX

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

const char *pm_row_value(const struct pm_span_row *row, size_t group, size_t *size)
{
	struct pm_bytes values = pm_bytes_of(row->entry.key, row->entry.key_size);
	const char *value = pm_take(&values, row->name_size);
	uint16_t value_size = 0;

	for (size_t i = 0; i <= group; i++) {
		pm_take_copy(&values, &value_size, sizeof(value_size));
		value = value_size == NO_VALUE ? NULL : pm_take(&values, value_size);
	}
	*size = value ? value_size : 0;
	return values.overrun ? NULL : value;
}

static void add_value(struct strbuf *key, const char *text, size_t size)
{
	uint16_t kept = text ? pm_min(size, MAX_KEY) : NO_VALUE;

	strbuf_add(key, (const char *)&kept, sizeof(kept));
	if (text)
		strbuf_add(key, text, kept);
}

/* Makes the key of its row, and returns its pm_span_row.range. */
static size_t make_key(struct pm_stats *stats, const struct pm_span *span, struct strbuf *key)
{
	size_t size, first_range = 0;
	const char *name = pm_span_name(span, &size);

	key->size = 0;
	strbuf_add(key, name, pm_min(size, MAX_KEY));
	for (size_t i = 0; i < stats->nr_groups; i++) {
		char low[PM_NUMBER_SIZE], high[PM_NUMBER_SIZE], both[2 * PM_NUMBER_SIZE + 2];
		struct pm_ranges *ranges = &stats->ranges[i];
		struct pm_value room;
		const struct pm_span_arg *arg = pm_span_value(stats->pass.recording, span,
			stats->group_by[i], strlen(stats->group_by[i]), &room);
		const char *text = arg ? pm_arg_text(arg, low, &size) : NULL;

		stats->has_value[i] |= !!arg;
		if (arg && !arg->text && ranges->are_set) {
			size_t range = pm_ranges_find(ranges, arg->value);

			first_range = first_range ?: range + 1;
			text = both;
			size = snprintf(both, sizeof(both), "%s..%s",
					pm_number_text(ranges->at[range], low),
					pm_number_text(ranges->at[range + 1], high));
		} else if (arg && !arg->text) {
			pm_ranges_survey(ranges, arg->value);
		}
		add_value(key, text, size);
	}
	return first_range;
}

static struct pm_span_row *row_of(struct pm_stats *stats, const struct pm_span *span,
				  struct pm_span_row *parent)
{
	size_t range = make_key(stats, span, &stats->key), size;
	struct pm_span_row *row;

	pm_span_name(span, &size);
	size = pm_min(size, MAX_KEY);
	row = stats->key.error ? NULL :
	      get_row(stats, &stats->span_rows, (parent ? parent->index : 0) << 32 | (size + 1),
		      stats->key.at, stats->key.size, sizeof(*row));
	if (!row || row->index)
		return row;
	row->index = stats->span_rows.count;
	row->is_others = !row->entry.tag;
	row->name_size = row->is_others ? row->entry.key_size : size;
	row->range = range;
	row->parent = row->is_others ? NULL : parent;
	row->depth = row->parent ? row->parent->depth + 1 : 0;
	return row;
}

/* A tree's row must be there for the spans inside, which end first. */
static int begin_span(void *context, struct pm_span *span)
{
	struct pm_stats *stats = context;
	const struct pm_span *outer;

	if (!stats->is_tree || (stats->only_chosen && !pm_span_is_in_chosen(span)))
		return 0;
	outer = pm_span_outer(span);
	span->row = row_of(stats, span, outer ? outer->row : NULL);
	return span->row ? 0 : -ENOMEM;
}

/* The nearest span around it that is of its row, or NULL. */
static struct pm_span *recursion_of(struct pm_stats *stats, const struct pm_span *span)
{
	struct pm_span *outer = stats->is_tree ? NULL : pm_span_namesake(&stats->pass.spans, span);

	for (int i = 0; outer && i < MAX_RECURSION_STEP; i++, outer = outer->outer_namesake) {
		make_key(stats, outer, &stats->outer_key);
		if (stats->outer_key.size == stats->key.size &&
		    !memcmp(stats->outer_key.at, stats->key.at, stats->key.size))
			return outer;
	}
	return NULL;
}

static int add_share(struct pm_stats *stats, struct pm_span_row *row, int32_t tid, uint64_t ns)
{
	uint64_t key = row->index << 48 | stats->pass.recording->index << 32 | (uint32_t)tid;
	uint64_t *share = pm_table_get(&stats->shares, key);

	row->has_too_many_threads |= stats->is_live || (!share && stats->shares.count == MAX_SHARES);
	if (row->has_too_many_threads)
		return 0;
	row->nr_threads += !share;
	share = share ?: pm_table_add(&stats->shares, key, sizeof(*share));
	if (!share)
		return -ENOMEM;
	*share = pm_add(*share, ns);
	row->threads_ns = pm_add(row->threads_ns, ns);
	row->greatest_thread_ns = pm_max(row->greatest_thread_ns, *share);
	return 0;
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
		.queued_ns = cost->split.queued_ns,
	});
	for (size_t i = 0; i < nr_counters; i++)
		sum->counts[i] = pm_add(sum->counts[i],
					pm_sub(cost->counts[i], counted->counts[i]));
}

/*
 * Inner spans count as they end, since the one around them may be cut off. That one
 * keeps in ->counted what they have added, and at its own end adds only the rest.
 * One that has no @row only passes that on.
 */
static int add_total(struct pm_stats *stats, struct pm_span_row *row, const struct pm_span *span)
{
	static const struct pm_cost nothing;
	size_t nr_counters = stats->pass.spans.nr_counters;
	struct pm_span *outer = recursion_of(stats, span);
	const struct pm_cost *counted = span->counted ?: &nothing;
	struct pm_cost cost = *counted;

	if (row && !(span->flags & PM_SPAN_CUT_OFF)) {
		cost.ns = span->duration_ns;
		cost.split = span->split;
		if (span->counts)
			memcpy(cost.counts, span->counts, nr_counters * sizeof(*cost.counts));
		add_cost(&row->total, &cost, counted, nr_counters);
		if (!(span->flags & PM_SPAN_ASYNC) &&
		    add_share(stats, row, span->tid, pm_sub(cost.ns, counted->ns)))
			return -ENOMEM;
	}
	if (!outer)
		return 0;
	outer->counted = outer->counted ?: calloc(1, sizeof(cost));
	if (!outer->counted)
		return -ENOMEM;
	add_cost(outer->counted, &cost, &nothing, nr_counters);
	return 0;
}

static int add_span(struct pm_stats *stats, struct pm_span_row *row, const struct pm_span *span)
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
	bool is_chosen = span->flags & PM_SPAN_CHOSEN;
	struct pm_span_row *row = span->row;
	int err = 0;

	if (stats->pass.recording->kept.totals && !stats->is_kept_only) {
		row = is_chosen ? row_of(stats, span, NULL) : NULL;
		err = is_chosen && !row ? -ENOMEM : 0;
	} else if (row || (!stats->is_tree && (is_chosen || !stats->only_chosen))) {
		row = row ?: row_of(stats, span, NULL);
		err = row ? add_span(stats, row, span) : -ENOMEM;
	} else if (span->counted) {
		make_key(stats, span, &stats->key);
		err = add_total(stats, NULL, span);
	}
	if (!err && is_chosen)
		err = pm_stats_add_detail(stats, row, span);
	pm_stats_forget_notes(stats, span);
	free(span->counted);
	return err;
}

static int add_counter(struct pm_stats *stats, const struct perfmark_mark *mark)
{
	struct pm_number_row *row = get_row(stats, &stats->counters, 0, mark->name,
					     pm_min(mark->name_size, MAX_KEY), sizeof(*row));

	if (!row)
		return -ENOMEM;
	pm_numbers_add(&row->numbers, pm_counter_value(mark));
	return 0;
}

/* Counts it in the row of its type, or with a @field in that one's. */
static struct pm_number_row *count_record(struct pm_stats *stats, const struct perfmark_mark *mark,
					  const char *field)
{
	struct strbuf *key = &stats->key;
	struct pm_number_row *row;

	key->size = 0;
	strbuf_add(key, mark->name ?: "", pm_min(mark->name_size, MAX_KEY));
	if (mark->kind == PERFMARK_KIND_DATA)
		strbuf_addf(key, mark->flags & PERFMARK_IS_MALFORMED ? "(malformed)" : "(bytes)");
	if (field) {
		strbuf_add(key, "", 1);
		strbuf_add(key, field, strnlen(field, MAX_KEY));
	}
	row = key->error ? NULL :
	      get_row(stats, &stats->records, mark->type, key->at, key->size, sizeof(*row));
	if (row && !row->count++)
		row->index = stats->records.count;
	return row;
}

static int add_record(struct pm_stats *stats, const struct perfmark_mark *mark)
{
	struct pm_number_row *row = count_record(stats, mark, NULL);

	for (const struct perfmark_field *field = mark->fields; row && row->entry.tag && field;
	     field = field->next) {
		if (field->text)
			continue;
		row = count_record(stats, mark, field->name);
		for (size_t i = 0; row && row->entry.tag && i < field->count; i++)
			pm_numbers_add(&row->numbers, pm_field_number(field, i));
		if (row)
			row->numbers.are_single = pm_field_is_float(field);
	}
	return row ? 0 : -ENOMEM;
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
	if (row->count++ && row->last_recording == stats->pass.recording &&
	    !pm_hindsight_finds_loss(stats->pass.spans.hindsight, row->last_time, &time))
		err = histogram_add(&row->intervals, pm_sub(mark->raw_ns, row->last_raw_ns));
	row->last_recording = stats->pass.recording;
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

	stats->pass.was_misled |= pm_spans_defer(&stats->pass.spans, item);
	if (mark && mark->kind == PERFMARK_KIND_COUNTER)
		return add_counter(stats, mark);
	if (mark && (mark->kind == PERFMARK_KIND_RECORD || mark->kind == PERFMARK_KIND_DATA))
		return add_record(stats, mark);
	if (!mark || (mark->kind != PERFMARK_KIND_TEXT && mark->kind != PERFMARK_KIND_INSTANT))
		return 0;
	text = pm_mark_label(mark, &size);
	return add_mark(stats, mark, text, size) ?: pm_stats_note_text(stats, mark, thread);
}

static int take_wait(void *context, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	struct pm_stats *stats = context;
	const struct pm_recording *recording = stats->pass.recording;
	const char *name = pm_recording_thread_name(recording, wait->tid);
	struct pm_thread_row *row = get_row(stats, &stats->threads,
					    recording->index << 32 | (uint32_t)wait->tid, name,
					    strlen(name), sizeof(*row));

	(void)thread;
	if (!row)
		return -ENOMEM;
	row->pid = row->entry.tag ? wait->pid : 0;
	row->path = row->entry.tag ? recording->path : "";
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

/* A type comes before its fields, and those in the order of the layout. */
static int by_type(const void *a, const void *b)
{
	const struct pm_number_row *one = *(void *const *)a, *other = *(void *const *)b;

	return strcmp(one->entry.key, other->entry.key) ?:
	       pm_compare(one->entry.tag, other->entry.tag) ?: pm_compare(one->index, other->index);
}

void **pm_stats_sorted(const struct pm_stats *stats, enum pm_stats_table table)
{
	void **rows;

	if (table == PM_STATS_COUNTERS)
		return pm_dict_sorted(&stats->counters, pm_dict_by_key);
	if (table == PM_STATS_RECORDS)
		return pm_dict_sorted(&stats->records, by_type);
	if (table == PM_STATS_THREADS)
		return pm_dict_sorted(&stats->threads, by_sleep);
	rows = pm_dict_sorted(&stats->marks, by_repeats);
	for (size_t i = 0; rows && i < stats->marks.count; i++)
		if (((struct pm_mark_row *)rows[i])->count == 1)
			rows[i] = NULL;
	return rows;
}

/* Ranges come last, each name's together and in their own order. */
static int by_total(const void *a, const void *b)
{
	const struct pm_span_row *one = *(void *const *)a, *other = *(void *const *)b;

	if (one->range && other->range)
		return memcmp(one->entry.key, other->entry.key,
			      pm_min(one->name_size, other->name_size)) ?:
		       pm_compare(one->name_size, other->name_size) ?:
		       pm_compare(one->range, other->range) ?: pm_dict_by_key(a, b);
	return pm_compare(one->range, other->range) ?: pm_compare(other->total.ns, one->total.ns) ?:
	       pm_dict_by_key(a, b);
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
	pm_dict_clear(&stats->records, NULL);
	pm_table_clear(&stats->shares, free);
	free(stats->order);
	free(stats->key.at);
	free(stats->outer_key.at);
	memset(&stats->span_rows, 0, sizeof(*stats) - offsetof(struct pm_stats, span_rows));
}

struct pm_consumer pm_stats_live(struct pm_stats *stats)
{
	stats->is_live = true;
	return (struct pm_consumer){ .end = end_span, .context = stats };
}

int pm_stats_put_totals(const struct pm_stats *stats, struct strbuf *section)
{
	struct pm_span_row **rows PM_FREE = (void *)pm_dict_sorted(&stats->span_rows, pm_dict_by_key);

	for (size_t i = 0; rows && rows[i]; i++)
		pm_kept_put_total(section, rows[i]->entry.key, rows[i]->name_size, rows[i]);
	return rows ? section->error : -ENOMEM;
}

static struct pm_span_row *row_for_total(void *context, const char *name, size_t size)
{
	struct pm_stats *stats = context;
	struct pm_span_row *row = NULL;

	if (!stats->selector || pm_selector_has_name(stats->selector, name, size))
		row = row_of(stats, &(struct pm_span){ .name = name, .name_size = size }, NULL);
	if (row)
		row->has_too_many_threads = true;
	return row;
}

/* The totals know a span by its name alone. */
static bool lacks_spans(const struct pm_stats *stats)
{
	bool needs_spans = stats->is_tree || stats->nr_groups ||
			   (stats->selector && !pm_selector_is_by_name(stats->selector));

	pm_for_each_recording(each, stats->pass.recording)
		if (each->kept.counts && (needs_spans || !each->kept.totals))
			return true;
	return false;
}

int pm_stats_run(struct pm_stats *stats)
{
	struct pm_consumer consumer = {
		.begin = begin_span, .end = end_span, .wait = take_wait, .item = take_item,
		.context = stats,
	};
	bool must_read = true, has_totals = false;
	int err = 0;

	stats->pass.spans.consumers = &consumer;
	stats->pass.spans.wants_children = true;
	while (!err && must_read) {
		pm_stats_clear(stats);
		stats->is_kept_only = lacks_spans(stats);
		err = pm_pass_run_all(&stats->pass, "reading");
		must_read = stats->pass.was_misled;
		for (size_t i = 0; i < stats->nr_groups && !stats->keeps_values; i++)
			must_read |= pm_ranges_set(&stats->ranges[i]);
	}
	stats->pass.spans.consumers = NULL;
	stats->has_sleeps = true;
	pm_for_each_recording(each, stats->pass.recording) {
		stats->has_sleeps &= each->has_sleeps;
		if (err || !each->kept.totals || stats->is_kept_only)
			continue;
		has_totals = true;
		err = pm_kept_add_totals(&each->kept, row_for_total, stats);
	}
	if (!err)
		err = order_rows(stats);
	for (struct pm_span_row **row = stats->detailed; has_totals && *row; row++)
		pm_stats_redraw_bars(*row);
	return err;
}
