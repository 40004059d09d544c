/* SPDX-License-Identifier: MIT */
/* Which events carry marks, and the accounts of what each brought and lost. */
#ifndef PERFMARK_TALLY_H
#define PERFMARK_TALLY_H

#include <perfmark/decode.h>

#include "decode/perfdata/extent.h"
#include "decode/perfdata/record.h"
#include "batch.h"

struct pm_account {
	/* Its samples may be batches: it is ours, or a cut-off file does not say whose it is. */
	bool may_be_ours;
	bool carries_marks;
	/* Set for the tracepoint. */
	struct pm_mark_format *format;
	uint64_t marks;
	/* The same losses, as its batches tell them and as perf read them at the end. */
	uint64_t running_lost;
	uint64_t final_lost;
};

/* Marks if it carries them, else samples. */
static inline uint64_t pm_account_lost(const struct pm_account *account)
{
	return pm_max(account->running_lost, account->final_lost);
}

/* All zero is empty. */
struct pm_tally {
	/* By the events' indexes. */
	struct pm_account *accounts;
	size_t nr_accounts;
	size_t capacity;
	uint64_t meta_version;
	bool has_buffered;
	/* perf watched CPUs, not tasks. */
	bool is_cpu_wide;
	bool has_new_threads;
	/* All but ->lost, ->lost_samples and ->flags are kept up to date. */
	struct perfmark_summary counts;
	struct pm_table lost_by_id;
};

/* Brings ->accounts in line with @meta. Returns 0 or -ENOMEM, as does the next. */
int pm_tally_update(struct pm_tally *tally, const struct pm_meta *meta);
int pm_tally_batch(struct pm_tally *tally, const struct pm_record *record,
		   const struct pm_batch *batch);
/* For PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES. */
void pm_tally_loss(struct pm_tally *tally, const struct pm_record *record);

/* For PERF_RECORD_FORK and PM_RECORD_THREAD_MAP. */
void pm_tally_threads(struct pm_tally *tally, const struct pm_record *record);

/* @missing is what the gaps in the threads' sequences add up to. */
struct perfmark_summary pm_tally_sum(const struct pm_tally *tally, const struct pm_meta *meta,
				     const struct pm_extent *extent, uint64_t missing,
				     bool is_cut_off);
void pm_tally_clear(struct pm_tally *tally);

#endif
