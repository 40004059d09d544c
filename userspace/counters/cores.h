/* SPDX-License-Identifier: MIT */
/* The kinds of core, and how each one's PMU spells an event. */
#ifndef PERFMARK_COUNTERS_CORES_H
#define PERFMARK_COUNTERS_CORES_H

#include "event.h"

#define PMC_NR_ATTEMPTS 3

/* Returns how many kinds there are: 0 without a PMU, and more than 1 on a hybrid CPU. */
unsigned int pmc_cores_find(struct pmc_core cores[PMC_MAX_CORES]);

/*
 * A code with which the kind of core at @index may count @event, if there is one. When
 * the kernel refuses it, a later @attempt may give another.
 */
bool pmc_core_code(const struct pmc_events *events, unsigned int index,
		   const struct pmc_event *event, unsigned int attempt, struct pmc_code *code);

#endif
