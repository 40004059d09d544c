/* SPDX-License-Identifier: MIT */
/*
 * perf's cache of builds in ~/.debug, from which it names frames once a file has changed.
 * With --buildid-mmap perf record leaves the filling of it to us. A failure costs only names.
 */
#ifndef PERFMARK_CACHE_H
#define PERFMARK_CACHE_H

#include "base/dict.h"
#include "decode/perfdata/record.h"

/* All zero is empty. */
struct cache {
	/* The builds that were mapped, where they were, and the pieces of memory that ran. */
	struct pm_dict builds;
	struct cache_range *ranges;
	size_t nr_ranges;
	size_t capacity;
	struct pm_table pieces;
};

/* While recording: keeps the programs of our descendants, which may be gone at the end. */
void cache_keep_running(pid_t perf);

/* Afterwards: give the first all records, and the second keeps the builds that have samples. */
void cache_follow(struct cache *cache, const struct pm_record *record);
void cache_finish(struct cache *cache);

#endif
