/* SPDX-License-Identifier: MIT */
/* A file that appears under its name whole, or not at all. */
#ifndef PERFMARK_OUTFILE_H
#define PERFMARK_OUTFILE_H

#include <limits.h>

#include "decode/perfdata/file.h"

struct outfile {
	int fd;
	/* As typed, and with its links followed. */
	const char *name;
	char path[PATH_MAX];
};

/*
 * These two return an exit status, having reported a failure. Only the user may
 * read the file, as with perf's own. It is refused if it is @input or inside it.
 */
int outfile_open(struct outfile *file, const char *name, const struct pm_file *input);
/* Gives it its name if @status is 0, and else drops it. */
int outfile_close(struct outfile *file, int status);

#endif
