// SPDX-License-Identifier: MIT
/*
 * The CPU's own PMUs. A hybrid CPU has one for each kind of core, and a counter counts
 * on one kind only, so an event needs a code for each.
 */
#include "event.h"

/* Intel's topdown metrics are the umasks 0x80 to 0x87 of event 0. */
#define METRIC_MASK 0xf8ff
#define METRIC_CONFIG 0x8000

/* Before Linux 6.6, an arm64 PMU takes a generic event only under its own name for it. */
static const char *const arm_names[][2] = {
	[PERF_COUNT_HW_CPU_CYCLES] = { "cpu_cycles", "cycles" },
	[PERF_COUNT_HW_INSTRUCTIONS] = { "inst_retired", "instructions" },
	[PERF_COUNT_HW_CACHE_REFERENCES] = { "l1d_cache" },
	[PERF_COUNT_HW_CACHE_MISSES] = { "l1d_cache_refill" },
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = { "br_retired" },
	[PERF_COUNT_HW_BRANCH_MISSES] = { "br_mis_pred" },
	[PERF_COUNT_HW_BUS_CYCLES] = { "bus_cycles" },
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = { "stall_frontend" },
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = { "stall_backend" },
};

static bool is_generic(const struct pmc_event *event)
{
	return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

static bool find_alias(const struct pmc_core *core, const char *alias, struct pmc_code *code)
{
	struct pmc_event found = {};
	struct pm_error error;
	char name[sizeof(found.name)];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(alias, ":"), alias);
	if (pmc_apply_alias(&found, core->pmu, name, &error) || found.error)
		return false;
	memcpy(code->config, found.config, sizeof(code->config));
	code->type = core->type;
	return true;
}

bool pmc_core_code(const struct pmc_events *events, unsigned int index,
		   const struct pmc_event *event, unsigned int attempt, struct pmc_code *code)
{
	const struct pmc_core *core = &events->cores[index];
	uint32_t named = is_generic(event) ? event->config[0] >> PMC_PMU_TYPE_SHIFT : event->type;
	uint32_t generic = event->config[0];

	*code = pmc_event_code(event);
	if (!(event->flags & PMC_ANY_CORE) && named != core->type && events->nr_cores > 1)
		return false;
	if (attempt)
		return event->type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(arm_names) &&
		       arm_names[generic][attempt - 1] &&
		       find_alias(core, arm_names[generic][attempt - 1], code);
	if (is_generic(event)) {
		code->config[0] = generic;
		if (events->nr_cores > 1)
			code->config[0] |= (uint64_t)core->type << PMC_PMU_TYPE_SHIFT;
		return true;
	}
	if (event->flags & PMC_ALIAS && !find_alias(core, event->name, code))
		return false;
	if (events->nr_cores > 1)
		code->type = core->type;
	if (core->has_slots && (code->config[0] & METRIC_MASK) == METRIC_CONFIG)
		code->flags |= PMC_CODE_METRIC;
	if (core->has_slots && code->config[0] == PMC_SLOTS_CONFIG)
		code->flags |= PMC_CODE_SLOTS;
	return true;
}
