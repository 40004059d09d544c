/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_ARENA_JOIN_H
#define PERFMARK_ARENA_JOIN_H

#include "decode/perfdata/record.h"

/* Gives the next record in time and returns 1; 0 at the end; or a negative errno. */
typedef int pm_join_source(void *context, struct pm_record *record);

/*
 * Writes perf's recording at @path to @fd, with those of @source among its
 * records. They become those of the event that perf has recorded as their stand-in.
 * Returns 0, or a negative errno with the cause in @error.
 */
int pm_join(const char *path, pm_join_source *source, void *context, int fd, struct pm_error *error);
/* The same for a collector's recording. */
int pm_join_marks(const char *path, int marks_fd, int fd, struct pm_error *error);

#endif
