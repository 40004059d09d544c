/* SPDX-License-Identifier: MIT */
/* Between the functions that we stand in for, and the line to the keeper. */
#ifndef PERFMARK_PRELOAD_HOOKS_H
#define PERFMARK_PRELOAD_HOOKS_H

#include "trigger/language/preload.h"

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Constant once constructors of priority 102 run. */
extern struct trigger_list triggers;

/*
 * Tells the keeper of @hit's ->triggers, if there are any, and waits until it has
 * dealt with them. Without a keeper it does nothing. Changes errno.
 */
void tell_keeper(struct preload_hit *hit);

#endif
