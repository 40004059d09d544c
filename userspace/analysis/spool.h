/* SPDX-License-Identifier: MIT */
/* A temporary file for what may not fit in memory. Failures are worded in @error. */
#ifndef PERFMARK_SPOOL_H
#define PERFMARK_SPOOL_H

#include "base/util.h"

static inline int pm_spool_open(FILE **spool, struct pm_error *error)
{
	int fd = pm_temporary_file(error);

	if (fd < 0)
		return fd;
	*spool = fdopen(fd, "w+");
	return *spool ? 0 : -ENOMEM;
}

/* Goes back to read it, and returns any failure so far. */
static inline int pm_spool_rewind(FILE *spool, struct pm_error *error)
{
	errno = 0;
	if (fseeko(spool, 0, SEEK_SET) || ferror(spool))
		return pm_temporary_file_failed(error, -(errno ?: EIO));
	return 0;
}

#endif
