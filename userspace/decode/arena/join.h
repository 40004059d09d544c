/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_ARENA_JOIN_H
#define PERFMARK_ARENA_JOIN_H

#include "base/util.h"

/*
 * Writes perf's recording at @path to @fd, with a collector's from @marks_fd among its
 * records. They become those of the event that perf has recorded as their stand-in.
 * Returns 0, or a negative errno with the cause in @error.
 */
int pm_join_marks(const char *path, int marks_fd, int fd, struct pm_error *error);

#endif
