/* SPDX-License-Identifier: MIT */
/*
 * Events: from perf's spelling to what perf_event_open() needs. Names that begin
 * with pmc_ are internal to libperfmark and the command.
 */
#ifndef PERFMARK_COUNTERS_EVENT_H
#define PERFMARK_COUNTERS_EVENT_H

#include <linux/perf_event.h>
#include <perfmark/counters.h>

#include "base/util.h"

enum pmc_event_flag {
	/* From modifiers. With none of the first three, all modes count. */
	PMC_USER	= 1 << 0,
	PMC_KERNEL	= 1 << 1,
	PMC_HYPERVISOR	= 1 << 2,
	PMC_HOST	= 1 << 3,
	PMC_GUEST	= 1 << 4,
	PMC_NOT_IDLE	= 1 << 5,
	PMC_PINNED	= 1 << 6,
	PMC_EXCLUSIVE	= 1 << 7,
	PMC_WEAK	= 1 << 8,
	/* From the kind of event. */
	PMC_IN_KERNEL	= 1 << 16,	/* would always be 0 without the kernel */
	PMC_TIME	= 1 << 17,	/* nanoseconds, blind to modes */
	PMC_WALL_CLOCK	= 1 << 18,	/* duration_time, which the kernel does not have */
	PMC_CORE	= 1 << 19,	/* takes one of the CPU's counters */
	PMC_ANY_CORE	= 1 << 20,	/* and its name does not say of which kind of core */
	PMC_ALIAS	= 1 << 21,	/* for each kind says in sysfs what the name stands for */
};

#define PMC_MODES (PMC_USER | PMC_KERNEL | PMC_HYPERVISOR)

/* Part of a ledger: no pointers, and one layout for 32 and 64 bits. */
struct pmc_event {
	uint64_t config[3];
	uint32_t type;
	uint32_t bp_type;
	uint32_t flags;
	uint32_t precise;
	/* Events in the same braces share a number that is not 0. */
	uint32_t group;
	/* If not 0 it is not available, and ->reason says why. */
	int32_t error;
	char name[256];
	char reason[208];
};

#define PMC_MAX_CORES 4
/* PERF_PMU_TYPE_SHIFT, which is newer than some systems' headers. */
#define PMC_PMU_TYPE_SHIFT 32
#define PMC_SLOTS_CONFIG 0x400

enum pmc_code_flag {
	PMC_CODE_VALID	= 1 << 0,
	/* Intel's topdown events. */
	PMC_CODE_SLOTS	= 1 << 1,
	PMC_CODE_METRIC	= 1 << 2,
};

/* What one PMU is asked for. */
struct pmc_code {
	uint64_t config[3];
	uint32_t type;
	uint32_t flags;
};

/* A kind of core. */
struct pmc_core {
	char pmu[32];
	uint32_t type;
	uint32_t has_slots;
	/* An event that is opened only for the time that it runs. */
	struct pmc_code stand_in;
};

struct pmc_events {
	uint32_t nr;
	uint32_t nr_cores;
	struct pmc_event event[PERFMARK_MAX_EVENTS];
	struct pmc_core cores[PMC_MAX_CORES];
	/* By event and core. An event that has none takes one counter, with its own code. */
	struct pmc_code codes[PERFMARK_MAX_EVENTS][PMC_MAX_CORES];
};

static inline struct pmc_code pmc_event_code(const struct pmc_event *event)
{
	return (struct pmc_code){
		{ event->config[0], event->config[1], event->config[2] }, event->type, PMC_CODE_VALID
	};
}

PM_PRINTF(3, 4) void pmc_unavailable(struct pmc_event *event, int err, const char *format, ...);

/* Of the event with which @text begins; 0 at a comma, a brace or a blank. */
size_t pmc_event_length(const char *text);
/* Appends @list's events. One that is well spelled but missing here is no failure. */
int pmc_events_parse(struct pmc_events *events, const char *list, struct pm_error *error);

/*
 * Tries each event on the calling thread. It settles whether the kernel is
 * counted and on which cores, and marks those that are not available.
 */
void pmc_events_try(struct pmc_events *events);

/* PERFMARK_COUNT_USER, _KERNEL and _NS, as they apply. */
unsigned int pmc_event_traits(const struct pmc_event *event);

/* The kinds of name, without modifiers. Each of these says whether the name is of its kind. */
bool pmc_find_generic(struct pmc_event *event, const char *name);
bool pmc_find_raw(struct pmc_event *event, const char *name);
bool pmc_find_pfm(struct pmc_event *event, const char *name);
/* These return 0, -ENOENT if it is not, or another error with words in @error. */
int pmc_find_breakpoint(struct pmc_event *event, const char *name, struct pm_error *error);
int pmc_find_tracepoint(struct pmc_event *event, const char *name, struct pm_error *error);
int pmc_find_alias(struct pmc_event *event, const char *name, struct pm_error *error);
/* Sets the fields that the PMU's @alias stands for. */
int pmc_apply_alias(struct pmc_event *event, const char *pmu, const char *alias,
		    struct pm_error *error);
/* PMU/TERMS/. It cuts @terms up. */
int pmc_find_in_pmu(struct pmc_event *event, const char *pmu, char *terms, struct pm_error *error);

/* Returns how many kinds of core there are: 0 without a PMU, and more than 1 on a hybrid CPU. */
unsigned int pmc_cores_find(struct pmc_core cores[PMC_MAX_CORES]);
/*
 * A code with which the kind of core at @index may count @event, if there is one. When
 * the kernel refuses it, a later @attempt may give another.
 */
#define PMC_NR_ATTEMPTS 3
bool pmc_core_code(const struct pmc_events *events, unsigned int index,
		   const struct pmc_event *event, unsigned int attempt, struct pmc_code *code);

/* Where the PMUs are described; tests have their own. */
extern const char *pmc_pmu_directory;

/* The first line of the small file whose path @format gives. */
PM_PRINTF(3, 4) int pmc_read_line(char *line, size_t size, const char *format, ...);
/* kernel.perf_event_paranoid, or 0 if it cannot be read. */
int pmc_paranoia(void);
/* All of @text as a number; @base as for strtoull(). */
bool pmc_parse_number(const char *text, int base, uint64_t *value);

#endif
