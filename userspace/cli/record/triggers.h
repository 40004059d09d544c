/* SPDX-License-Identifier: MIT */
/* Triggers in perfmark record. An int result is 0, or an exit status after a message. */
#ifndef PERFMARK_RECORD_TRIGGERS_H
#define PERFMARK_RECORD_TRIGGERS_H

#include "cli/ui/triggers.h"
#include "destination.h"
#include "plan.h"

enum { OPT_SKIP = OPT_SCOPE + 1, OPT_COUNT, OPT_TRACE_MARKER, OPT_ARG };

#define RECORD_TRIGGER_OPTIONS \
	TRIGGER_OPTIONS, \
	{ "skip", required_argument, NULL, OPT_SKIP }, \
	{ "count", required_argument, NULL, OPT_COUNT }, \
	{ "trace-marker", no_argument, NULL, OPT_TRACE_MARKER }, \
	{ "arg", required_argument, NULL, OPT_ARG }

/* Returns false if @option is none of those. */
bool record_triggers_take_option(int option, const char *text);
/* Exits on a mistake. */
void record_triggers_check(struct record_request *request);
/* Before record_plan(): starts the keeper, and changes @request to suit. */
int record_triggers_start(struct record_request *request, const struct record_machine *machine,
			  const struct destination *to);
/* Once perf records the processes of -p. */
int record_triggers_attach(const struct record_request *request);
/* Whether the windows are added to the recording at its end. */
bool record_triggers_join(void);
/* Once perf has ended: at the raw time @end, unless that is 0. It fails if windows are missing. */
int record_triggers_finish(const struct destination *to, uint64_t end);

#endif
