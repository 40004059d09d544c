/* SPDX-License-Identifier: MIT */
/*
 * The transport without the module; base/arena.h describes its memory. All but the
 * start is safe in signal handlers.
 */
#ifndef PERFMARK_LIB_ARENA_H
#define PERFMARK_LIB_ARENA_H

#include "base/arena.h"
#include "device.h"

#pragma GCC visibility push(hidden)

/* Finds out what takes system calls, while those are still safe. */
void perfmark_arena_start(void);
/* Fills in the status, which is blank in a new program and in a child of fork(). */
void perfmark_arena_renew(void);

/* The calling thread's entry, or NULL if there is no room. */
struct pm_arena_thread *perfmark_arena_claim(void);
/* For a busy @lane of that entry: leads it into a new chunk, if there is one. */
bool perfmark_arena_extend(struct perfmark_buffer *lane);
/* Stops the marking if the recorder has gone. */
void perfmark_arena_check_recorder(void);

#pragma GCC visibility pop

#endif /* PERFMARK_LIB_ARENA_H */
