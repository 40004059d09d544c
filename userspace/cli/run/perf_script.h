/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_PERF_SCRIPT_H
#define PERFMARK_PERF_SCRIPT_H

#include "analysis/stacks.h"

/* The pm_stack_namer that has stock perf unwind and name the stacks. */
int perf_script_name_stacks(struct pm_stacks *stacks, int fd);

#endif
