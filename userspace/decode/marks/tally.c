// SPDX-License-Identifier: MIT
/*
 * A loss is told up to five ways: by the running count in later batches, by the
 * final count that perf reads, by PERF_RECORD_LOST, by a gap in a thread's
 * sequence, and by the extent's count of the marks that were made. Each event
 * tells it again. None of them may be added to another.
 */
#include <linux/perfmark.h>

#include "reader.h"

/* Samples that the user's own filter dropped. */
#define LOST_SAMPLES_MISC_BPF (1 << 15)
#define MAX_LOSING_IDS (1 << 18)

static bool is_ours(const struct pm_meta *meta, const struct pm_event *event)
{
	return event->attr.type == PERFMARK_PERF_TYPE ||
	       (meta->perfmark_type && event->attr.type == meta->perfmark_type);
}

bool pm_event_is(const struct pm_meta *meta, const struct pm_event *event, unsigned int which)
{
	if (pm_event_stands_in(event))
		return which == PERFMARK_EVENT_MARK;
	return is_ours(meta, event) && (event->attr.config & PERFMARK_CONFIG_EVENT) == which;
}

static int open_account(struct pm_account *account, const struct pm_meta *meta,
			const struct pm_event *event)
{
	bool is_tracepoint = event->tracepoint && !strcmp(event->tracepoint->name, "perfmark:mark");

	account->may_be_ours = is_tracepoint || is_ours(meta, event) || pm_event_stands_in(event) ||
			       (!meta->perfmark_type && event->attr.type >= PERF_TYPE_MAX);
	account->carries_marks |= is_tracepoint || pm_event_is(meta, event, PERFMARK_EVENT_MARK);
	if (!is_tracepoint || account->format)
		return 0;
	account->format = pm_mark_format_new(event->tracepoint);
	return account->format ? 0 : -ENOMEM;
}

int pm_tally_update(struct pm_tally *tally, const struct pm_meta *meta)
{
	if (pm_reserve(&tally->accounts, &tally->capacity, meta->nr_events,
		       sizeof(*tally->accounts)))
		return -ENOMEM;
	tally->meta_version = meta->version;
	while (tally->nr_accounts < meta->nr_events)
		tally->accounts[tally->nr_accounts++] = (struct pm_account){};
	for (size_t i = 0; i < meta->nr_events; i++) {
		struct pm_account *account = &tally->accounts[i];

		if (open_account(account, meta, meta->events[i]))
			return -ENOMEM;
		if (account->may_be_ours && !account->format)
			tally->has_buffered |= pm_event_stands_in(meta->events[i]) ||
					       meta->events[i]->attr.config & PERFMARK_CONFIG_BUFFERED;
	}
	return 0;
}

/* A batch has its descriptor's running count. Without ids, only the CPU tells those apart. */
static int note_running_count(struct pm_tally *tally, struct pm_account *account, uint64_t key,
			      uint64_t count)
{
	uint64_t *known = pm_table_get(&tally->lost_by_id, key);

	if (!known) {
		if (tally->lost_by_id.count == MAX_LOSING_IDS)
			return 0;
		known = pm_table_add(&tally->lost_by_id, key, sizeof(*known));
		if (!known)
			return -ENOMEM;
	}
	account->running_lost = pm_add(account->running_lost, pm_sub(count, *known));
	*known = pm_max(*known, count);
	return 0;
}

int pm_tally_batch(struct pm_tally *tally, const struct pm_record *record,
		   const struct pm_batch *batch)
{
	struct pm_account *account = &tally->accounts[record->event->index];

	if (batch->head.source != PERFMARK_SOURCE_MODULE) {
		account->carries_marks = true;
		account->marks += batch->head.nr_marks;
	}
	if (!batch->head.lost)
		return 0;
	return note_running_count(tally, account, record->id ?: ~(uint64_t)batch->head.cpu,
				  batch->head.lost);
}

void pm_tally_loss(struct pm_tally *tally, const struct pm_record *record)
{
	if (record->type == PERF_RECORD_LOST) {
		tally->counts.lost_records = pm_add(tally->counts.lost_records, record->lost);
	} else if (record->event && !(record->header->misc & LOST_SAMPLES_MISC_BPF)) {
		struct pm_account *account = &tally->accounts[record->event->index];

		account->final_lost = pm_add(account->final_lost, record->lost);
	}
}

void pm_tally_threads(struct pm_tally *tally, const struct pm_record *record)
{
	struct pm_bytes map = pm_record_body(record->header);

	/* perf makes up a fork without a time for each task that ran before it did. */
	if (record->type == PERF_RECORD_FORK)
		tally->has_new_threads |= record->time != 0;
	else if (pm_take_u64(&map))
		tally->is_cpu_wide = (int32_t)pm_take_u64(&map) == -1;
}

/* Up to version 6.12, perf turns inheritance off for a group whose samples read it. */
static bool misses_threads(const struct pm_tally *tally, const struct pm_meta *meta)
{
	for (size_t i = 0; tally->has_new_threads && !tally->is_cpu_wide &&
	     i < meta->nr_events; i++)
		if (meta->events[i]->attr.sample_type & PERF_SAMPLE_READ &&
		    !meta->events[i]->attr.inherit)
			return true;
	return false;
}

/* Marks that read a group may have left the CPU with it, unless a gate explains their gaps. */
static bool may_be_multiplexed(const struct pm_tally *tally, const struct pm_meta *meta)
{
	bool reads_group = false, has_hardware = false;

	for (size_t i = 0; i < tally->nr_accounts; i++) {
		const struct perf_event_attr *attr = &meta->events[i]->attr;

		if (pm_event_is(meta, meta->events[i], PERFMARK_EVENT_GATE))
			return false;
		if (tally->accounts[i].carries_marks)
			reads_group |= attr->sample_type & PERF_SAMPLE_READ;
		else if (!is_ours(meta, meta->events[i]))
			has_hardware |= attr->type != PERF_TYPE_SOFTWARE &&
					attr->type != PERF_TYPE_TRACEPOINT;
	}
	return reads_group && has_hardware;
}

struct perfmark_summary pm_tally_sum(const struct pm_tally *tally, const struct pm_meta *meta,
				     const struct pm_extent *extent, uint64_t missing,
				     bool is_cut_off)
{
	struct perfmark_summary sum = tally->counts;
	bool has_final_count = false, is_sure;
	uint64_t made = extent->marks, brought = 0, windows = 0;

	for (size_t i = 0; i < tally->nr_accounts; i++) {
		const struct perf_event_attr *attr = &meta->events[i]->attr;
		const struct pm_account *account = &tally->accounts[i];

		if (!account->carries_marks) {
			sum.lost_samples = pm_add(sum.lost_samples, pm_account_lost(account));
			continue;
		}
		sum.flags |= PERFMARK_SUMMARY_HAS_EVENT;
		/* Beside the module's, it has the windows of triggers and no other marks. */
		if (pm_event_stands_in(meta->events[i]) && attr->config2) {
			windows = account->marks;
			continue;
		}
		if (!(attr->sample_type & PERF_SAMPLE_RAW))
			sum.flags |= PERFMARK_SUMMARY_LACKS_RAW;
		has_final_count |= account->final_lost && !account->format;
		/* Every such event was offered every mark. */
		made = pm_max(made, pm_add(account->marks, pm_account_lost(account)));
		brought = pm_max(brought, account->marks);
	}
	/* ->marks lags behind while some wait to be sorted. */
	sum.lost = pm_sub(made, pm_max(brought, pm_sub(sum.marks, windows)));
	sum.lost = pm_max(sum.lost, extent->lost);
	/* A gap alone proves nothing: the event may have been switched off, as by a gate. */
	is_sure = !is_cut_off && !meta->has_backward && (has_final_count || !sum.lost_records);
	if (missing > sum.lost && !extent->marks && may_be_multiplexed(tally, meta))
		is_sure = false;
	if (!is_sure || extent->flags & PM_EXTENT_GAPS_ARE_LOST)
		sum.lost = pm_max(sum.lost, missing);
	if (!is_sure || extent->flags & PM_EXTENT_MAY_LACK_MORE)
		sum.flags |= PERFMARK_SUMMARY_LOST_AT_LEAST;
	if (is_cut_off)
		sum.flags |= PERFMARK_SUMMARY_CUT_OFF;
	if (misses_threads(tally, meta))
		sum.flags |= PERFMARK_SUMMARY_MISSED_THREADS;
	return sum;
}

void pm_tally_clear(struct pm_tally *tally)
{
	for (size_t i = 0; i < tally->nr_accounts; i++)
		free(tally->accounts[i].format);
	free(tally->accounts);
	pm_table_clear(&tally->lost_by_id, free);
	*tally = (struct pm_tally){};
}
