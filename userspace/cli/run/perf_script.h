/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_PERF_SCRIPT_H
#define PERFMARK_PERF_SCRIPT_H

#include "analysis/stacks.h"

/* Has stock perf unwind and name these stacks, from this machine's files. */
void perf_script_prepare(struct pm_stacks *stacks, struct pm_recording *recording);

#endif
