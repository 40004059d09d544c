/* SPDX-License-Identifier: MIT */
/* One list of events, open on several threads. */
#ifndef PERFMARK_COUNTERS_TASKS_H
#define PERFMARK_COUNTERS_TASKS_H

#include "set.h"

/* Set ->events and zero the rest. */
struct pmc_tasks {
	const struct pmc_events *events;
	struct pmc_set **sets;
	size_t nr;
};

/* @flags are those of a set. An id of 0 is the caller. */
int pmc_tasks_add_thread(struct pmc_tasks *tasks, pid_t tid, unsigned int flags,
			 struct pm_error *error);
/* Each thread exactly once, or -EAGAIN if they keep changing. */
int pmc_tasks_add_process(struct pmc_tasks *tasks, pid_t pid, unsigned int flags,
			  struct pm_error *error);
/* Closes all but the first @nr sets. */
void pmc_tasks_truncate(struct pmc_tasks *tasks, size_t nr);

int pmc_tasks_switch(struct pmc_tasks *tasks, bool start);
/* The sum over the threads. */
int pmc_tasks_read(struct pmc_tasks *tasks, struct pmc_reading *sums);

#endif
