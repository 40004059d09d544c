/* SPDX-License-Identifier: MIT */
/* Runs the perf that plan.h describes, and the command. */
#ifndef PERFMARK_RECORD_RUN_H
#define PERFMARK_RECORD_RUN_H

#include "destination.h"
#include "plan.h"

/* @line is from record_plan(), and is completed here. Returns the exit status. */
int record_run(const struct record_request *request, const struct record_machine *machine,
	       struct destination *to, struct argv *line);

#endif
