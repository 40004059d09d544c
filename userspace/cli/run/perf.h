/* SPDX-License-Identifier: MIT */
/* The one way to start the perf on PATH. */
#ifndef PERFMARK_RUN_PERF_H
#define PERFMARK_RUN_PERF_H

#include "child.h"

#define PERF_VERSION(major, minor) ((major) * 1000 + (minor))

/*
 * perf gets a session of its own, out of reach of the terminal's signals, and takes
 * a closed pipe or a limit on file size for an error. It finishes its file only then.
 */
#define PERF_APART 1U

/*
 * @fds become its standard input, output and error, and @argv[0] is "perf". It gets
 * SIGINT if we die. Returns 0 or a negative errno, which is -ENOENT without a perf.
 */
int perf_start(struct child *perf, const char *const *argv, const int fds[3], unsigned int flags);

/* Its PERF_VERSION(); 0 if there is none or it does not say. */
int installed_perf_version(void);

#endif
