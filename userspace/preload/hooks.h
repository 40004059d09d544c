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

/* What a program gets in place of a file of tracefs. Only a marker replaces one that works. */
struct stand_in {
	const char *name;
	const char *to_open;
	const char *to_test;
	bool is_marker;
	bool is_raw;
};

/* NULL unless @path leads to such a file. Both change errno. */
const struct stand_in *marker_stand_in(int directory, const char *path);
/* Makes the writes to @fd, which is the device, records as trace_marker_raw takes them. */
void marker_make_raw(int fd);

#endif
