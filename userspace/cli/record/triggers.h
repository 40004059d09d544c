/* SPDX-License-Identifier: MIT */
/* Triggers in perfmark record. An int result is 0, or an exit status after a message. */
#ifndef PERFMARK_RECORD_TRIGGERS_H
#define PERFMARK_RECORD_TRIGGERS_H

#include "cli/ui/triggers.h"
#include "decode/perfdata/meta.h"
#include "plan.h"

enum { OPT_SKIP = OPT_SCOPE + 1, OPT_COUNT, OPT_TRACE_MARKER, OPT_JOIN };

/* --join is not for users: it is how the command that perf starts finds the keeper. */
#define RECORD_TRIGGER_OPTIONS \
	TRIGGER_OPTIONS, \
	{ "skip", required_argument, NULL, OPT_SKIP }, \
	{ "count", required_argument, NULL, OPT_COUNT }, \
	{ "trace-marker", no_argument, NULL, OPT_TRACE_MARKER }, \
	{ "join", required_argument, NULL, OPT_JOIN }

/* Returns false if @option is none of those. */
bool record_triggers_take_option(int option, const char *text);
/* Exits on a mistake. With --join it becomes the command, and does not return. */
void record_triggers_check(struct record_request *request);
/* Before record_plan(): starts the keeper, and changes @request to suit. */
int record_triggers_start(struct record_request *request, const struct record_machine *machine);
/* Once perf records the processes of -p. */
int record_triggers_attach(const struct record_request *request);
/* Once perf has ended. */
void record_triggers_finish(void);
/* Once the recording has been read: only it tells whether a kfunc: fired. */
void record_triggers_check_probes(const struct pm_meta *meta);
/* Whether one of those two has said that windows are missing. */
bool record_triggers_missed(void);

#endif
