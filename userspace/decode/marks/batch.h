/* SPDX-License-Identifier: MIT */
/* The marks in one sample, from the PMU or from the tracepoint. */
#ifndef PERFMARK_BATCH_H
#define PERFMARK_BATCH_H

#include <linux/perfmark_record.h>

#include "decode/perfdata/tracing.h"

struct pm_entry {
	uint64_t raw_ns;
	uint64_t seq;
	uint32_t type;
	uint32_t size;
	uint32_t original_size;
	const uint8_t *data;
	/* If @data is an earlier entry's, these bytes take the place of its first. */
	uint32_t patch_size;
	uint8_t patch[PERFMARK_SHARED_HEAD];
};

struct pm_batch {
	/* From the tracepoint it is made up, with no pid, tid, cpu or lost. */
	struct perfmark_batch head;
	uint64_t weight;
	struct perfmark_sender sender;
	struct perfmark_timens timens;
	/* The current mark, and how many come after it. */
	struct pm_entry entry;
	uint32_t nr_left;

	const uint8_t *entries;
	size_t size;
	size_t next;
	uint64_t age_ns;
	uint32_t word;
};

/*
 * Stands at the first mark. Returns 0; -ENOMSG if @data is no batch at all;
 * -EPROTONOSUPPORT for another version; -EBADMSG.
 */
int pm_batch_open(struct pm_batch *batch, const void *data, size_t size);
/* Needs ->nr_left. Returns 0 or -EBADMSG. */
int pm_batch_advance(struct pm_batch *batch);
/* The current payload, put together in @scratch if it is shared or repeated. */
const void *pm_batch_payload(const struct pm_batch *batch, uint8_t scratch[PERFMARK_MAX_PAYLOAD]);

/* Where perfmark:mark has its fields. Free it with free(). */
struct pm_mark_format *pm_mark_format_new(const struct pm_tracepoint *tracepoint);
/*
 * For a killed perf's file, which has no formats: sets *@format if @raw has the
 * layout of perfmark:mark. Returns 0 or -ENOMEM.
 */
int pm_mark_format_guess(struct pm_bytes raw, struct pm_mark_format **format);
/* Returns 0 or -EBADMSG. */
int pm_batch_open_tracepoint(struct pm_batch *batch, const struct pm_mark_format *format,
			     struct pm_bytes raw);

#endif
