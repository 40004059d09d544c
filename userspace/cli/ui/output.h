/* SPDX-License-Identifier: MIT */
/* A command's -o, over base/outfile.h. These return an exit status, having reported a failure. */
#ifndef PERFMARK_OUTPUT_H
#define PERFMARK_OUTPUT_H

#include "base/outfile.h"

/* Call it for each input before output_open(). */
int output_spare(const char *name, const char *input);
/* The same for what a command, if there is one, may read: its words and standard input. */
int output_spare_command(const char *name, char **command);
int output_open(struct pm_outfile *file, const char *name, unsigned int flags);
/* Commits the file if @status is 0, and else drops it and returns @status. */
int output_close(struct pm_outfile *file, int status);

#endif
