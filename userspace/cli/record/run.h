/* SPDX-License-Identifier: MIT */
/* Runs the perf that record_plan.h describes, and sums up what it recorded. */
#ifndef PERFMARK_RECORD_RUN_H
#define PERFMARK_RECORD_RUN_H

#include <linux/perfmark.h>

#include "plan.h"

struct record_outcome {
	/* The command's, or perf's if that failed. */
	int status;
	/* All zero where the records tell it well enough. */
	struct perfmark_snapshot began;
	struct perfmark_snapshot ended;
};

/* @line is from record_plan(), and is completed here. */
void record_run(const struct record_request *request, const struct record_machine *machine,
		struct argv *line, struct record_outcome *outcome);

/* Notes the recording's ends in it and prints the last line. Returns false if it is of no use. */
bool record_conclude(const struct record_request *request, const struct record_outcome *outcome);

#endif
