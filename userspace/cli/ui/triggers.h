/* SPDX-License-Identifier: MIT */
/* The options that make a plan of triggers, for stat and record. */
#ifndef PERFMARK_UI_TRIGGERS_H
#define PERFMARK_UI_TRIGGERS_H

#include "trigger/keeper/session.h"
#include "cli.h"

enum { OPT_DURING = 1024, OPT_START, OPT_STOP, OPT_SECCOMP, OPT_SCOPE };

#define TRIGGER_OPTIONS \
	{ "during", required_argument, NULL, OPT_DURING }, \
	{ "start", required_argument, NULL, OPT_START }, \
	{ "stop", required_argument, NULL, OPT_STOP }, \
	{ "seccomp", no_argument, NULL, OPT_SECCOMP }, \
	{ "scope", required_argument, NULL, OPT_SCOPE }

/* Returns false if @option is none of TRIGGER_OPTIONS. These three exit on a mistake. */
bool trigger_take_option(struct trigger_plan *plan, int option, const char *text);
/* An --arg, for the last trigger so far. */
void trigger_take_arg(struct trigger_plan *plan, const char *text);
void trigger_check_usage(const struct trigger_plan *plan);
/*
 * Checks that the machine allows it, and warns of what cannot work on @command, which
 * may be NULL. Returns 0, or an exit status after a message.
 */
int trigger_check_machine(struct trigger_plan *plan, char **command);
/* Starts the keeper, to which the next child then goes unless the plan attaches. Returns as above. */
int trigger_begin(struct trigger_session *session);

#endif
