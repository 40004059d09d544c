/* SPDX-License-Identifier: MIT */
/* Taking a child that we have seized with ptrace to its first instruction, or to main(). */
#ifndef PERFMARK_STAT_RUN_TO_MAIN_H
#define PERFMARK_STAT_RUN_TO_MAIN_H

#include <sys/types.h>

/*
 * Each leaves it stopped there and returns 0, or a negative errno: -ESRCH if it
 * has ended, and can be reaped. Its signals reach it as usual.
 */
int run_to_start(pid_t pid);
/* From the start. It fails unless it gets to main() as glibc's 64-bit programs do. */
int run_to_main(pid_t pid);

#endif
