/* SPDX-License-Identifier: MIT */
/* What the user asks of the triggers. */
#ifndef PERFMARK_TRIGGER_PLAN_H
#define PERFMARK_TRIGGER_PLAN_H

#include "counters/totals.h"
#include "trigger/language/language.h"

#define TRIGGER_MAX_ARGS 16
/* The kernel has a page for what one hit fetches. */
#define TRIGGER_MAX_STRINGS 6
#define TRIGGER_MAX_STRING 512
#define TRIGGER_STOP_COST "each hit stops the thread, which costs two context switches more than a probe"

/* An --arg. */
struct trigger_arg {
	char key[64];
	enum { ARG_NUMBER, ARG_INT, ARG_STRING } type;
	unsigned int number;
};

/* In the file of a recording's windows, each before its payload. They are in no order. */
struct trigger_mark {
	/* CLOCK_MONOTONIC_RAW, outside any time namespace. */
	uint64_t time;
	int32_t pid;
	int32_t tid;
	uint32_t type;
	uint32_t size;
};

struct trigger_plan {
	struct trigger_list list;
	/* The triggers whose role is TRIGGER_DURING. */
	uint32_t during;
	unsigned int nr_args;
	struct trigger_arg args[TRIGGER_MAX_ARGS];
	/* By trigger: a set of those. */
	uint32_t args_of[TRIGGER_MAX];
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
	/* Without it, a recording's windows are sent to their threads, which must be held. */
	bool has_marks_file;
	int marks_fd;
	/* The command has a leak checker, which must be able to trace it. */
	bool checks_leaks;
	/* The user would rather have a seccomp filter than a stop at every system call. */
	bool wants_filter;
	/*
	 * trigger_start() chooses these. Wherever their code allows, func: and usdt: have uprobes,
	 * or else probes in the debug registers. What is left stops the thread, by stops.c if it can.
	 */
	bool uses_uprobes;
	bool uses_registers;
	bool has_safe_stops;
};

static inline uint32_t triggers_of(const struct trigger_plan *plan, enum trigger_kind kind)
{
	return plan->list.of_kind[kind];
}

/* Those whose hits come from the preload library. */
static inline uint32_t triggers_preloaded(const struct trigger_plan *plan)
{
	return triggers_of(plan, TRIGGER_LIB) | triggers_of(plan, TRIGGER_SPAN);
}

/* Those that are looked for in the files that a process has mapped. */
static inline uint32_t triggers_in_files(const struct trigger_plan *plan)
{
	return triggers_of(plan, TRIGGER_FUNC) | triggers_of(plan, TRIGGER_USDT);
}

static inline bool triggers_use_probes(const struct trigger_plan *plan)
{
	return plan->uses_uprobes || triggers_of(plan, TRIGGER_KFUNC);
}

static inline bool triggers_use_preload(const struct trigger_plan *plan)
{
	return triggers_preloaded(plan) || plan->takes_trace_marker;
}

static inline bool triggers_use_tracer(const struct trigger_plan *plan)
{
	return triggers_in_files(plan) || triggers_of(plan, TRIGGER_SYSCALL) ||
	       triggers_of(plan, TRIGGER_KFUNC);
}

static inline bool triggers_use_filter(const struct trigger_plan *plan)
{
	return triggers_of(plan, TRIGGER_SYSCALL) && plan->wants_filter && !plan->attaches &&
	       !plan->checks_leaks;
}

#endif
