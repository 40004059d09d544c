// SPDX-License-Identifier: MIT
#include "chains.h"

/* The kernel unwinds a deferred chain into one page, behind a small header. */
#define MAX_DEFERRED_FRAMES 510

static const uint8_t *end_of(const struct pm_record *record)
{
	return (const uint8_t *)record->header + record->header->size;
}

/* For --call-graph dwarf. A kernel thread has no registers, and a short stack leaves room. */
static bool fills_stack_copy(const struct pm_record *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	const uint8_t *rest = sample->sample.rest;
	struct pm_bytes bytes = pm_bytes_of(rest, end_of(sample) - rest);
	uint64_t size;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return true;
	if (!(attr->sample_type & PERF_SAMPLE_REGS_USER) || !pm_take_u64(&bytes))
		return false;
	pm_take_array(&bytes, __builtin_popcountll(attr->sample_regs_user), sizeof(uint64_t));
	size = pm_take_u64(&bytes);
	pm_take(&bytes, size);
	return size && pm_take_u64(&bytes) == size;
}

enum pm_cut pm_chain_cut(const struct pm_record *sample, uint32_t max_stack)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	uint32_t depth = 0;

	for (uint32_t i = 0; i < sample->sample.nr_callchain; i++)
		depth += sample->sample.callchain[i] < PERF_CONTEXT_MAX;
	if (attr->sample_max_stack ? depth == attr->sample_max_stack :
				     depth && (depth == max_stack || depth == PM_USUAL_MAX_STACK))
		return PM_IS_CUT;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return PM_MAY_BE_CUT;
	return attr->sample_type & PERF_SAMPLE_STACK_USER && fills_stack_copy(sample) ?
		       PM_MAY_BE_CUT : PM_IS_WHOLE;
}

/* A stripped C library or loader shows only as its file. */
bool pm_frame_begins_thread(const char *name, size_t size)
{
	static const char *const starts[] = {
		"_start", "__libc_start_", "start_thread", "thread_start", "clone", "__clone",
		"__GI___clone", "_dl_start", "runtime.goexit", "runtime.rt0_go", "runtime.mstart",
		"[libc.so", "[libc-", "[ld-",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (size >= strlen(starts[i]) && !memcmp(name, starts[i], strlen(starts[i])))
			return true;
	return false;
}

bool pm_chain_is_deferred(const struct pm_record *sample)
{
	uint32_t count = sample->sample.nr_callchain;

	return count >= 2 && sample->sample.callchain[count - 2] == PM_CONTEXT_USER_DEFERRED;
}

enum pm_cut pm_chain_complete(const struct pm_record *sample, const struct pm_record *rest,
			      struct perf_event_header *whole)
{
	const uint64_t *start = (const uint64_t *)sample->header, *chain = sample->sample.callchain;
	const uint64_t *marker = chain + sample->sample.nr_callchain - 2;
	struct pm_bytes body = rest ? pm_record_body(rest->header) : (struct pm_bytes){};
	uint64_t cookie = pm_take_u64(&body), count = pm_take_u64(&body), *to;
	const void *frames = pm_take_array(&body, count, sizeof(*to));
	size_t room = (PM_RECORD_MAX - 1 - sample->header->size) / sizeof(*to);
	bool is_missing = !frames || cookie != marker[1];
	size_t kept = is_missing ? 0 : pm_min(count, room);

	to = mempcpy(whole, start, (marker - start) * sizeof(*to));
	*to++ = PERF_CONTEXT_USER;
	if (kept)
		to = mempcpy(to, frames, kept * sizeof(*to));
	memcpy(to, marker + 2, end_of(sample) - (const uint8_t *)(marker + 2));
	((uint64_t *)whole)[chain - 1 - start] = marker - chain + 1 + kept;
	whole->size = sample->header->size - sizeof(*to) + kept * sizeof(*to);
	return is_missing || kept < count || count >= MAX_DEFERRED_FRAMES ? PM_IS_CUT : PM_IS_WHOLE;
}
