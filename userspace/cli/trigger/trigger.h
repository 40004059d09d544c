/* SPDX-License-Identifier: MIT */
/*
 * Triggers, as the commands see them. A process of its own, the keeper, watches the
 * program and holds it still at each edge of a window; see keeper.h.
 *
 * Unless it says otherwise, a function returns 0, or an exit status after a message.
 */
#ifndef PERFMARK_TRIGGER_H
#define PERFMARK_TRIGGER_H

#include "cli/ui/cli.h"
#include "counters/totals.h"
#include "trigger/language/language.h"

enum { OPT_DURING = 1024, OPT_START, OPT_STOP, OPT_SCOPE };

#define TRIGGER_OPTIONS \
	{ "during", required_argument, NULL, OPT_DURING }, \
	{ "start", required_argument, NULL, OPT_START }, \
	{ "stop", required_argument, NULL, OPT_STOP }, \
	{ "scope", required_argument, NULL, OPT_SCOPE }

struct trigger_plan {
	struct trigger_list list;
	/* Of the syscall: triggers. */
	int numbers[TRIGGER_MAX];
	bool has_scope;
	bool whole_process;
	/* Of each window on each thread or process: ->count after the first ->skip. */
	uint64_t skip;
	uint64_t count;
	/* What to count in the windows. NULL sends them to the program's recording. */
	const struct pmc_events *events;
	/* The program is running already. */
	bool attaches;
	/* The samples are behind PRELOAD_GATE. */
	bool gates;
	bool takes_trace_marker;
};

/* One for the whole command. */
extern struct trigger_plan trigger_plan;

static inline uint32_t triggers_of(enum trigger_kind kind)
{
	return trigger_plan.list.of_kind[kind];
}

/* Those that need the preload library. */
static inline uint32_t triggers_preloaded(void)
{
	return triggers_of(TRIGGER_LIB) | triggers_of(TRIGGER_SPAN);
}

/* Returns false if @option is none of TRIGGER_OPTIONS. Exits on a mistake. */
bool trigger_take_option(int option, const char *text);
/* Once the plan is filled in. Exits on a mistake. */
void trigger_check_usage(void);
/* Checks that the machine allows it, and warns of what cannot work on @command, or NULL. */
int trigger_check_machine(char **command);

/* Starts the keeper. The command must inherit our environment as it is afterwards. */
int trigger_start(void);
/* What trigger_join() needs; it is closed on exec. */
int trigger_door(void);
/* In the process that is about to exec the command. @fd is the door. */
int trigger_join(int fd);
/* For a running process, or one thread. */
int trigger_attach(pid_t id, bool is_process);
/*
 * Ends the watch and adds the windows to @totals, unless that is NULL. Sets
 * *@incomplete if a message has said that some are missing.
 */
int trigger_finish(struct pmc_totals *totals, bool *incomplete);
/* Ends it without a word, if it is still on. */
void trigger_cancel(void);

/*
 * perf itself records kfunc: triggers, through events that last from trigger_start()
 * to trigger_finish(). Returns the name of one, in a buffer that the next call reuses.
 */
const char *trigger_kernel_event(unsigned int index, bool is_return);

#endif
