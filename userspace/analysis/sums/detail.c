// SPDX-License-Identifier: MIT
/* Of chosen spans: a histogram, and the slowest instances with all that was said in them. */
#include "statistics.h"

/* Open spans that keep the text of their marks. Beyond that they only count them. */
#define MAX_NOTING 20000
/* In all rows together. This leaves room for one in each row, and a full list in those shown. */
#define MAX_INSTANCES (PM_STATS_MAX_ROWS + PM_STATS_MAX_DETAILS * PM_STATS_MAX_SLOWEST)
#define MAX_NAME 1024

uint64_t pm_stats_bar_start(size_t bar)
{
	static const uint64_t steps[] = { 5, 1, 2 };
	uint64_t start = bar ? steps[bar % 3] : 0;

	for (size_t i = 3; i < bar; i += 3)
		start *= 10;
	return start;
}

static size_t bar_of(uint64_t ns)
{
	size_t bar = 0;

	for (; ns >= 10; ns /= 10)
		bar += 3;
	return bar + (ns >= 1) + (ns >= 2) + (ns >= 5);
}

/* @count is how many texts it has had, with this one. */
static int note_in(struct pm_stats *stats, struct pm_span *span, const struct perfmark_mark *mark,
		   uint64_t count)
{
	struct pm_notes *notes = span->notes;
	size_t nr_kept = notes ? notes->nr_kept : 0;
	struct pm_note *note;

	if (!(span->flags & PM_SPAN_CHOSEN) || count > PM_STATS_MAX_NOTES || count != nr_kept + 1 ||
	    stats->nr_noting >= MAX_NOTING)
		return 0;
	notes = realloc(notes, sizeof(*notes) + count * sizeof(*note));
	if (!notes)
		return -ENOMEM;
	notes->nr_kept = count;
	span->notes = notes;
	stats->nr_noting += !nr_kept;
	note = &notes->kept[nr_kept];
	note->time = mark->time_ns;
	note->size = pm_min(mark->name ? mark->name_size : mark->text_size, sizeof(note->text));
	memcpy(note->text, mark->name ?: mark->text, note->size);
	return 0;
}

/* The spans around one that has had its fill have had theirs too, so depth costs nothing. */
int pm_stats_note_text(struct pm_stats *stats, const struct perfmark_mark *mark,
		       const struct pm_span_thread *thread)
{
	struct pm_span *span = thread ? thread->entered : NULL;
	int err = span ? note_in(stats, span, mark, span->nr_texts) : 0;

	span = thread ? thread->between : NULL;
	if (!err && span)
		err = note_in(stats, span, mark, thread->nr_texts - span->nr_texts);
	for (span = thread ? thread->top : NULL;
	     !err && span && span->flags & PM_SPAN_IN_CHOSEN &&
	     thread->nr_texts - span->nr_texts <= PM_STATS_MAX_NOTES; span = span->parent)
		err = note_in(stats, span, mark, thread->nr_texts - span->nr_texts);
	return err;
}

static struct pm_notes *take_notes(struct pm_stats *stats, struct pm_span *span)
{
	struct pm_notes *notes = span->notes;

	stats->nr_noting -= notes && notes->nr_kept;
	span->notes = NULL;
	return notes;
}

void pm_stats_forget_notes(struct pm_stats *stats, struct pm_span *span)
{
	free(take_notes(stats, span));
}

static void drop_last(struct pm_detail *detail)
{
	struct pm_instance *instance = detail->slowest[--detail->nr_slowest];

	pm_span_free_args(instance->span.args);
	pm_span_free_args(instance->span.children);
	free(instance->notes);
	free(instance);
}

/* Raises the bar for being kept, until there is room again. */
static int thin_out(struct pm_stats *stats)
{
	void **rows = pm_dict_sorted(&stats->span_rows, pm_dict_by_key);

	while (rows && stats->nr_instances > MAX_INSTANCES && stats->least_ns < UINT64_MAX) {
		stats->least_ns = pm_add(stats->least_ns, stats->least_ns / 4 + 1);
		for (size_t i = 0; rows[i]; i++) {
			struct pm_detail *detail = ((struct pm_span_row *)rows[i])->detail;

			for (; detail && detail->nr_slowest > 1 &&
			       detail->slowest[detail->nr_slowest - 1]->span.duration_ns <
			       stats->least_ns; stats->nr_instances--)
				drop_last(detail);
		}
	}
	free(rows);
	return rows ? 0 : -ENOMEM;
}

/* Takes the longest few out of the list. */
static struct pm_span_arg *take_longest(struct pm_span_arg **children, size_t count)
{
	struct pm_span_arg **longest = children, *first;

	if (!*children || !count)
		return NULL;
	for (struct pm_span_arg **link = children; *link; link = &(*link)->next)
		if ((*link)->value > (*longest)->value)
			longest = link;
	first = *longest;
	*longest = first->next;
	first->next = take_longest(children, count - 1);
	return first;
}

static int keep_if_slow(struct pm_stats *stats, struct pm_detail *detail, struct pm_span *span)
{
	size_t place = detail->nr_slowest, name_size = pm_min(span->name_size, MAX_NAME);
	struct pm_instance *instance;

	while (place && detail->slowest[place - 1]->span.duration_ns < span->duration_ns)
		place--;
	if (place == stats->nr_slowest || (place && span->duration_ns < stats->least_ns))
		return 0;
	if (pm_reserve(&detail->slowest, &detail->capacity, detail->nr_slowest + 1, sizeof(void *)))
		return -ENOMEM;
	instance = malloc(sizeof(*instance) + name_size);
	if (!instance)
		return -ENOMEM;
	instance->notes = take_notes(stats, span);
	instance->span = *span;
	instance->span.name = memcpy(instance->name, span->name, name_size);
	instance->span.name_size = name_size;
	instance->span.children = take_longest(&span->children, PM_STATS_MAX_CHILDREN);
	instance->recording = stats->pass.recording;
	span->args = NULL;
	if (detail->nr_slowest == stats->nr_slowest)
		drop_last(detail);
	else
		stats->nr_instances++;
	for (size_t i = detail->nr_slowest++; i > place; i--)
		detail->slowest[i] = detail->slowest[i - 1];
	detail->slowest[place] = instance;
	return stats->nr_instances > 2 * (size_t)MAX_INSTANCES ? thin_out(stats) : 0;
}

int pm_stats_add_detail(struct pm_stats *stats, struct pm_span_row *row, struct pm_span *span)
{
	row->detail = row->detail ?: calloc(1, sizeof(*row->detail));
	if (!row->detail)
		return -ENOMEM;
	if (!(span->flags & PM_SPAN_CUT_OFF))
		row->detail->bars[bar_of(span->duration_ns)]++;
	return keep_if_slow(stats, row->detail, span);
}

void pm_stats_redraw_bars(struct pm_span_row *row)
{
	uint64_t longer = 0;

	for (size_t bar = PM_STATS_NR_BARS; row->detail && bar--; longer += row->detail->bars[bar])
		row->detail->bars[bar] =
			histogram_count_from(&row->durations, pm_stats_bar_start(bar)) - longer;
}

static uint64_t longest_ns(const struct pm_span_row *row)
{
	return row->detail->nr_slowest ? row->detail->slowest[0]->span.duration_ns : 0;
}

void pm_stats_order_details(struct pm_stats *stats)
{
	struct pm_span_row **shown = stats->detailed;

	for (struct pm_span_row **row = stats->order; *row; row++) {
		size_t place = PM_STATS_MAX_DETAILS;

		if (!(*row)->detail)
			continue;
		for (; place && (!shown[place - 1] ||
				 longest_ns(shown[place - 1]) < longest_ns(*row)); place--)
			shown[place] = shown[place - 1];
		shown[place] = *row;
		if (!shown[PM_STATS_MAX_DETAILS])
			continue;
		pm_stats_free_detail(shown[PM_STATS_MAX_DETAILS]);
		shown[PM_STATS_MAX_DETAILS] = NULL;
		stats->has_too_many_details = true;
	}
}

void pm_stats_free_detail(struct pm_span_row *row)
{
	if (!row->detail)
		return;
	while (row->detail->nr_slowest)
		drop_last(row->detail);
	free(row->detail->slowest);
	free(row->detail);
	row->detail = NULL;
}
