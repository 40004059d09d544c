// SPDX-License-Identifier: MIT
/* Of chosen spans: a histogram, and the slowest instances with all that was said in them. */
#include <errno.h>
#include <stdlib.h>

#include "statistics.h"

/* Open spans that keep the text of their marks. Beyond that they only count them. */
#define MAX_NOTING 20000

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

static int note_in(struct pm_stats *stats, struct pm_span *span, const struct perfmark_mark *mark)
{
	struct pm_notes *notes = span->notes;
	size_t count = notes ? notes->nr_kept : 0;
	bool keeps = count < PM_STATS_MAX_NOTES && stats->nr_noting < MAX_NOTING;
	struct pm_note *note;

	if (!(span->flags & PM_SPAN_CHOSEN))
		return 0;
	if (keeps || !notes) {
		notes = realloc(notes, sizeof(*notes) + (count + keeps) * sizeof(*note));
		if (!notes)
			return -ENOMEM;
		notes->count = span->notes ? notes->count : 0;
		notes->nr_kept = count + keeps;
		span->notes = notes;
	}
	notes->count++;
	if (!keeps)
		return 0;
	stats->nr_noting += !count;
	note = &notes->kept[count];
	note->time = mark->time_ns;
	note->size = pm_min(mark->name ? mark->name_size : mark->text_size, sizeof(note->text));
	memcpy(note->text, mark->name ?: mark->text, note->size);
	return 0;
}

int pm_stats_note_text(struct pm_stats *stats, const struct perfmark_mark *mark,
		       const struct pm_span_thread *thread)
{
	int err = thread && thread->entered ? note_in(stats, thread->entered, mark) : 0;

	for (struct pm_span *span = thread ? thread->top : NULL;
	     !err && span && span->flags & PM_SPAN_IN_CHOSEN; span = span->parent)
		err = note_in(stats, span, mark);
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

static void free_instance(struct pm_instance *instance)
{
	pm_span_free_args(instance->span.args);
	free(instance->notes);
	free(instance);
}

static int keep_if_slow(struct pm_stats *stats, struct pm_detail *detail, struct pm_span *span)
{
	struct pm_instance *instance;
	size_t place = detail->nr_slowest;

	while (place && detail->slowest[place - 1]->span.duration_ns < span->duration_ns)
		place--;
	if (place == stats->nr_slowest)
		return 0;
	instance = malloc(sizeof(*instance));
	if (!instance)
		return -ENOMEM;
	instance->notes = take_notes(stats, span);
	instance->span = *span;
	span->args = NULL;
	if (detail->nr_slowest == stats->nr_slowest)
		free_instance(detail->slowest[--detail->nr_slowest]);
	for (size_t i = detail->nr_slowest++; i > place; i--)
		detail->slowest[i] = detail->slowest[i - 1];
	detail->slowest[place] = instance;
	return 0;
}

int pm_stats_add_detail(struct pm_stats *stats, struct pm_span_row *row, struct pm_span *span)
{
	if (!row->detail && stats->nr_details == PM_STATS_MAX_DETAILS) {
		stats->has_too_many_details = true;
		return 0;
	}
	if (!row->detail) {
		row->detail = calloc(1, sizeof(*row->detail) + stats->nr_slowest * sizeof(void *));
		if (!row->detail)
			return -ENOMEM;
		stats->nr_details++;
	}
	if (!(span->flags & PM_SPAN_CUT_OFF))
		row->detail->bars[bar_of(span->duration_ns)]++;
	return keep_if_slow(stats, row->detail, span);
}

void pm_stats_free_detail(struct pm_detail *detail)
{
	for (size_t i = 0; detail && i < detail->nr_slowest; i++)
		free_instance(detail->slowest[i]);
	free(detail);
}
