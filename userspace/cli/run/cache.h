/* SPDX-License-Identifier: MIT */
/*
 * perf's cache of builds in ~/.debug, from which it names frames once a file has changed.
 * With --buildid-mmap perf record leaves the filling of it to us. A failure costs only names.
 */
#ifndef PERFMARK_CACHE_H
#define PERFMARK_CACHE_H

#include "decode/perfdata/file.h"

/* A packed recording is a directory with the file "data" and a cache of this name. */
#define CACHE_NAME ".debug"

/* While recording: keeps the programs of our descendants, which may be gone at the end. */
void cache_keep_running(pid_t perf);

/*
 * Keeps the builds that have samples in @file, in the user's cache. With a @pack, it copies
 * them to that directory's instead, and warns of each that it cannot. Returns how many it has.
 */
size_t cache_keep_builds(struct pm_file *file, const char *pack);

#endif
