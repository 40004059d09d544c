/* SPDX-License-Identifier: MIT */
/* Which build of a program a file holds, and whether it is the one that was recorded. */
#ifndef PERFMARK_BUILDS_H
#define PERFMARK_BUILDS_H

#include "analysis/mappings.h"
#include "decode/perfdata/file.h"

/* Opens @path if it is a regular file. Else returns -1, having disturbed no device. */
int build_open(const char *path);
/* Returns its size, or 0 if @fd is no ELF file with a build id. */
size_t build_id_read(int fd, uint8_t id[PM_BUILD_ID_SIZE]);

/* The id of the file that perf record found at @path when it ended, if it looked. */
bool build_find_noted_id(struct pm_file *file, const char *path, uint8_t id[PM_BUILD_ID_SIZE]);

/* For pm_mappings.is_replaced. @recording is a struct pm_recording. */
bool build_is_replaced(void *recording, const struct pm_mapping *mapping, uint64_t time);

#endif
