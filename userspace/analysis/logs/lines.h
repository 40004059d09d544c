/* SPDX-License-Identifier: MIT */
/* The lines of a text file, which can be read more than once. */
#ifndef PERFMARK_LOG_LINES_H
#define PERFMARK_LOG_LINES_H

#include "log.h"

struct pm_lines {
	FILE *file;
	off_t start;
	bool is_cut;

	/* The last line as it is, and whether it is a later piece of a long one. */
	uint64_t number;
	bool is_piece;
	size_t size;
	char text[PM_LOG_MAX_LINE + 1];
	/* The same without its colour codes. */
	char plain[PM_LOG_MAX_LINE + 1];
};

/* @lines is all zero, and @fd stays the caller's. Refuses a file that is not text. */
int pm_lines_open(struct pm_lines *lines, int fd, struct pm_error *error);
/* Takes the next line that is not blank. A failed read looks like the end, but to ferror(). */
bool pm_lines_next(struct pm_lines *lines);
void pm_lines_rewind(struct pm_lines *lines);
void pm_lines_close(struct pm_lines *lines);

#endif
