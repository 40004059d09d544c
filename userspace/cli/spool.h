/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_SPOOL_H
#define PERFMARK_SPOOL_H

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/ui/cli.h"

/* A temporary file for what may not fit in memory. NULL after a message. */
static inline FILE *spool_open(void)
{
	struct pm_error error = { "out of memory" };
	int fd = pm_temporary_file(&error);
	FILE *spool = fd < 0 ? NULL : fdopen(fd, "w+");

	if (!spool)
		cli_error("%s", error.text);
	return spool;
}

/* Words @err, a negative errno, and returns EXIT_FAILURE. */
static inline int spool_failed(int err)
{
	struct pm_error error;

	pm_temporary_file_failed(&error, err);
	return cli_error("%s", error.text);
}

/* Goes back to read it. Returns an exit status, having reported any failure so far. */
static inline int spool_rewind(FILE *spool)
{
	errno = 0;
	return fseeko(spool, 0, SEEK_SET) || ferror(spool) ? spool_failed(-(errno ?: EIO)) : 0;
}

#endif
