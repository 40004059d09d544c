/* SPDX-License-Identifier: MIT */
/*
 * An output that the user has named. A file appears under its name whole, or not
 * at all, so that a failure leaves the old one as it was. A stream, which is a
 * FIFO, a device, "-", a name for an open descriptor or the file that standard
 * output or error already goes to, is simply written to.
 *
 * Calls return 0, or a negative errno with the cause in @error.
 */
#ifndef PERFMARK_OUTFILE_H
#define PERFMARK_OUTFILE_H

#include "util.h"

/* Only the user may read a new file, as with perf's own. */
#define PM_OUTFILE_PRIVATE 1U
/* ->fd is an empty regular file even for a stream, which gets it all at the commit. */
#define PM_OUTFILE_SEEKABLE 2U

struct pm_outfile {
	/* What the caller writes to. */
	int fd;

	/* The rest is private. */
	const char *name;
	bool is_stream;
	/* The commit copies into the old file, which keeps its links, owner and mode. */
	bool is_in_place;
	/* The stream, if ->fd stands in for it; else -1. */
	int stream_fd;
	/* The name with its links followed. */
	char path[PATH_MAX];
};

/* Where @name leads. Returns 0 or a negative errno. */
int pm_outfile_follow(const char *name, char path[PATH_MAX]);
bool pm_outfile_is_stream(const char *name);
/* Fails if writing to @name would change @input: a file, a directory, or "-" for standard input. */
int pm_outfile_spare(const char *name, const char *input, struct pm_error *error);
/* The same for a word of a program's command line, if it is a file's name or ends in "=FILE". */
int pm_outfile_spare_argument(const char *name, const char *word, struct pm_error *error);

/* @name must outlive the file. One of the next two ends it. */
int pm_outfile_open(struct pm_outfile *file, const char *name, unsigned int flags,
		    struct pm_error *error);
int pm_outfile_commit(struct pm_outfile *file, struct pm_error *error);
void pm_outfile_drop(struct pm_outfile *file);

#endif
