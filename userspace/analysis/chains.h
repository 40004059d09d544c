/* SPDX-License-Identifier: MIT */
/* Call chains that are not whole: those that were cut, and those whose user part comes later. */
#ifndef PERFMARK_CHAINS_H
#define PERFMARK_CHAINS_H

#include "decode/perfdata/record.h"

/* kernel.perf_event_max_stack, unless someone has changed it. */
#define PM_USUAL_MAX_STACK 127

enum pm_cut {
	PM_IS_WHOLE,
	/* Its outermost frames are missing. */
	PM_IS_CUT,
	/* It will be unwound from a part of the stack, and only its frames can tell. */
	PM_MAY_BE_CUT,
};

/* @max_stack is the kernel's limit, which a recording seldom states. */
enum pm_cut pm_chain_cut(const struct pm_record *sample, uint32_t max_stack);
/* Whether a thread's outermost frames may have this name. */
bool pm_frame_begins_thread(const char *name, size_t size);

bool pm_chain_is_deferred(const struct pm_record *sample);
/*
 * Writes such a sample to @whole, which has PM_RECORD_MAX bytes, with the frames of @rest.
 * That is a PM_RECORD_CALLCHAIN_DEFERRED, which may be another's, or NULL if none came.
 */
enum pm_cut pm_chain_complete(const struct pm_record *sample, const struct pm_record *rest,
			      struct perf_event_header *whole);

#endif
