/* SPDX-License-Identifier: MIT */
/*
 * --counters: libperfmark counts each span as it does for "perfmark stat", and marks the counts
 * as the span's arguments. perf has no part in it.
 */
#ifndef PERFMARK_RECORD_COUNTERS_H
#define PERFMARK_RECORD_COUNTERS_H

#include "cli/ui/cli.h"

/* Exits on a wrong list of events. */
void counters_take_option(const struct cli_option *option, const char *list);
/* Before the command is forked, and after the recording. They return an exit status. */
int counters_offer(void);
int counters_finish(void);

#endif
