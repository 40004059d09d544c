/* SPDX-License-Identifier: MIT */
/*
 * Sees the losses that perf cannot: its events exist only on the CPUs that were online
 * at its start, and leave the CPU with their group when counters are short. An event of
 * our own, alone and on every CPU, counts the marks, to be held against those that came.
 *
 * It must start after perf and stop before it, so that it never counts too many.
 */
#ifndef PERFMARK_RECORD_WITNESS_H
#define PERFMARK_RECORD_WITNESS_H

#include "counters/tasks.h"
#include "decode/perfdata/extent.h"
#include "plan.h"

struct witness {
	struct pmc_tasks tasks;
	long nr_cpus;
	uint64_t flags;
};

/* Before perf starts. */
void witness_init(struct witness *witness);
/* @command is the process that is about to run it, or 0 for what @request attaches to. */
void witness_start(struct witness *witness, const struct record_request *request, pid_t command);
/* Several times a second. */
void witness_look(struct witness *witness);
/* Adds what it knows to @extent. */
void witness_stop(struct witness *witness, const struct record_request *request,
		  struct pm_extent *extent);

#endif
