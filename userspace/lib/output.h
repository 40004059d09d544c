/* SPDX-License-Identifier: MIT */
/* Where the counts that PERFMARK_EVENTS asks for go. Calls return 0 or a negative errno. */
#ifndef PERFMARK_LIB_OUTPUT_H
#define PERFMARK_LIB_OUTPUT_H

#include "counters/totals.h"

/* Before main(), with the value of PERFMARK_OUTPUT. A file that is there stays as it is. */
int pmc_output_choose(const char *name, struct pm_error *error);
/* Writes JSON to the chosen place, or a table to standard error if none was chosen. */
int pmc_output_write(const struct pmc_totals *totals, struct pm_error *error);

#endif
