/* SPDX-License-Identifier: MIT */
/* The time and size of a recording so far, on standard error if that is a terminal. */
#ifndef PERFMARK_RECORD_METER_H
#define PERFMARK_RECORD_METER_H

#include <stdint.h>

/* @path is the recording's file or directory, or NULL. It draws once a second. */
void meter_show(uint64_t elapsed_ns, const char *path);
/* Call it before any other output. */
void meter_clear(void);

#endif
