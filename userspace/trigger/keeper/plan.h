/* SPDX-License-Identifier: MIT */
/* What the user asks of the triggers. */
#ifndef PERFMARK_TRIGGER_PLAN_H
#define PERFMARK_TRIGGER_PLAN_H

#include "counters/totals.h"
#include "trigger/language/language.h"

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

static inline uint32_t triggers_of(const struct trigger_plan *plan, enum trigger_kind kind)
{
	return plan->list.of_kind[kind];
}

/* Those whose hits come from the preload library. */
static inline uint32_t triggers_preloaded(const struct trigger_plan *plan)
{
	return triggers_of(plan, TRIGGER_LIB) | triggers_of(plan, TRIGGER_SPAN);
}

/* Those that perf records itself, and the keeper never sees. */
static inline uint32_t triggers_left_to_perf(const struct trigger_plan *plan)
{
	return plan->events ? 0 : triggers_of(plan, TRIGGER_KFUNC);
}

static inline bool triggers_use_preload(const struct trigger_plan *plan)
{
	return triggers_preloaded(plan) || plan->takes_trace_marker;
}

static inline bool triggers_use_tracer(const struct trigger_plan *plan)
{
	return triggers_of(plan, TRIGGER_FUNC) || triggers_of(plan, TRIGGER_SYSCALL) ||
	       (triggers_of(plan, TRIGGER_KFUNC) && plan->events);
}

static inline bool triggers_use_filter(const struct trigger_plan *plan)
{
	return triggers_of(plan, TRIGGER_SYSCALL) && !plan->attaches;
}

#endif
