// SPDX-License-Identifier: MIT
#include <linux/perfmark.h>

#include "hindsight.h"

/* Beyond these, memory would grow with the recording. Losses then run together. */
#define MAX_LOSSES (1 << 20)
#define MAX_LISTENERS (1 << 18)

struct listener {
	/* Its count of lost marks, and the last time at which it had lost no more. */
	uint64_t lost;
	uint64_t time;
	/* What perf read at the end. */
	uint64_t final_lost;
};

static int add_loss(struct pm_losses *losses, struct pm_loss loss)
{
	while (losses->nr &&
	       (losses->at[losses->nr - 1].to > loss.from || losses->nr == MAX_LOSSES)) {
		losses->nr--;
		loss.from = pm_min(loss.from, losses->at[losses->nr].from);
		loss.to = pm_max(loss.to, losses->at[losses->nr].to);
	}
	if (pm_reserve(&losses->at, &losses->capacity, losses->nr + 1, sizeof(loss)))
		return -ENOMEM;
	losses->at[losses->nr++] = loss;
	return 0;
}

int pm_hindsight_add_gap(struct pm_hindsight *hindsight, uint64_t from, uint64_t to)
{
	if (hindsight->is_complete)
		return 0;
	hindsight->has_misled |= from < hindsight->asked_until;
	return add_loss(&hindsight->gaps, (struct pm_loss){ from, to });
}

int pm_hindsight_take(struct pm_hindsight *hindsight, const struct pm_meta *meta,
		      const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	struct listener *listener;
	uint64_t key, time, age_ns;
	int err = 0;

	/* Each batch once, and the final counts. */
	if (hindsight->is_complete ||
	    (item->mark ? item->batch->nr_left : record->type != PERF_RECORD_LOST_SAMPLES) ||
	    !record->event || !pm_event_is(meta, record->event, PERFMARK_EVENT_MARK))
		return 0;
	key = record->id ?: item->mark ? ~(uint64_t)item->mark->cpu : 0;
	listener = pm_table_get(&hindsight->listeners, key);
	if (!listener && hindsight->listeners.count == MAX_LISTENERS)
		return add_loss(&hindsight->overflows, (struct pm_loss){ 0, UINT64_MAX });
	listener = listener ?: pm_table_add(&hindsight->listeners, key, sizeof(*listener));
	if (!listener)
		return -ENOMEM;
	if (!item->mark) {
		listener->final_lost = pm_add(listener->final_lost, record->lost);
		return 0;
	}
	time = pm_max(record->time, item->mark->time_ns);
	if (item->batch->head.lost < listener->lost)
		return 0;
	if (item->batch->head.lost > listener->lost)
		err = add_loss(&hindsight->overflows, (struct pm_loss){ listener->time, time });
	/* A mark that is older than this batch may still wait in another thread's buffer. */
	age_ns = record->event->attr.config & PERFMARK_CONFIG_BUFFERED ?
		 PERFMARK_BATCH_MAX_AGE_NS : 0;
	listener->lost = item->batch->head.lost;
	listener->time = pm_max(listener->time, pm_sub(time, age_ns));
	return err;
}

int pm_hindsight_add_leak(struct pm_hindsight *hindsight, uint64_t begin, struct pm_leak leak)
{
	struct pm_leak *kept;

	if (hindsight->is_complete)
		return 0;
	kept = pm_table_add(&hindsight->leaks, begin, sizeof(leak));
	if (!kept)
		return -ENOMEM;
	*kept = leak;
	hindsight->has_misled = true;
	return 0;
}

/* No gap shows the loss of a thread's first or last marks. */
int pm_hindsight_finish(struct pm_hindsight *hindsight, struct perfmark_reader *reader)
{
	struct pm_losses *overflows = &hindsight->overflows;
	const struct listener *listener;
	size_t position = 0;
	int err = 0;

	if (hindsight->is_complete ||
	    perfmark_reader_summary(reader)->lost <= reader->threads.missing)
		return 0;
	while (!err && (listener = pm_table_next(&hindsight->listeners, &position)))
		if (listener->final_lost > listener->lost)
			err = add_loss(overflows, (struct pm_loss){ listener->time, UINT64_MAX });
	hindsight->needs_overflows = true;
	hindsight->has_misled |= overflows->nr && overflows->at[0].from < hindsight->asked_until;
	return err;
}

static bool find_loss(const struct pm_losses *losses, uint64_t from, uint64_t *to)
{
	size_t low = 0, high = losses->nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (losses->at[middle].to > from)
			high = middle;
		else
			low = middle + 1;
	}
	if (low == losses->nr || losses->at[low].from >= *to)
		return false;
	*to = pm_max(from, losses->at[low].from);
	return true;
}

bool pm_hindsight_finds_loss(struct pm_hindsight *hindsight, uint64_t from, uint64_t *to)
{
	bool found = find_loss(&hindsight->gaps, from, to);

	found |= hindsight->needs_overflows && find_loss(&hindsight->overflows, from, to);
	hindsight->asked_until = pm_max(hindsight->asked_until, *to);
	return found;
}

bool pm_hindsight_doubts(const struct pm_hindsight *hindsight, uint64_t begin, uint64_t end)
{
	const struct pm_leak *leak = pm_table_get(&hindsight->leaks, begin);

	return leak && (end < leak->before || end == leak->last);
}

void pm_hindsight_clear(struct pm_hindsight *hindsight)
{
	free(hindsight->gaps.at);
	free(hindsight->overflows.at);
	pm_table_clear(&hindsight->listeners, free);
	pm_table_clear(&hindsight->leaks, free);
}
