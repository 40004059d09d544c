// SPDX-License-Identifier: MIT
/* The events that perf knows by name on every machine. */
#include <linux/hw_breakpoint.h>

#include "event.h"

/* In these tables "|" separates the spellings of one thing. */
static const char *const hardware[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cpu-cycles|cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branch-instructions|branches",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend|idle-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend|idle-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref-cycles",
};

static const char *const software[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
	[PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
	[PERF_COUNT_SW_PAGE_FAULTS] = "page-faults|faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
	[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
	[PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches|cs",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations|migrations",
	[PERF_COUNT_SW_CGROUP_SWITCHES] = "cgroup-switches",
	[PERF_COUNT_SW_DUMMY] = "dummy",
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache|L1-data|l1-d|l1d",
	[PERF_COUNT_HW_CACHE_L1I] = "L1-instruction|L1-icache|l1-i|l1i",
	[PERF_COUNT_HW_CACHE_LL] = "LLC|L2",
	[PERF_COUNT_HW_CACHE_DTLB] = "Data-TLB|d-tlb|dTLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "Instruction-TLB|i-tlb|iTLB",
	[PERF_COUNT_HW_CACHE_BPU] = "branch|bpu|btb|bpc",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
};

static const char *const cache_operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = "loads|load|read",
	[PERF_COUNT_HW_CACHE_OP_WRITE] = "stores|store|write",
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = "speculative-read|speculative-load|prefetches|prefetch",
};

static const char *const cache_results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = "Reference|access|refs|ops",
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = "misses|miss",
};

/* The index of the word at *@text, which ends at a dash, and which it steps over; or @absent. */
static int take_word(const char **text, const char *const *words, size_t nr, int absent)
{
	for (size_t i = 0; i < nr; i++) {
		for (const char *name = words[i]; name && *name; name += *name == '|') {
			size_t length = strcspn(name, "|");

			if (!strncasecmp(*text, name, length) && strchr("-", (*text)[length])) {
				*text += length + ((*text)[length] && (*text)[length + 1]);
				return (int)i;
			}
			name += length;
		}
	}
	return absent;
}

static bool found(struct pmc_event *event, uint32_t type, uint64_t config)
{
	event->type = type;
	event->config[0] = config;
	if (type != PERF_TYPE_SOFTWARE)
		event->flags |= PMC_CORE | PMC_ANY_CORE;
	return true;
}

static bool find_in(struct pmc_event *event, const char *name, uint32_t type,
		    const char *const *names, size_t nr)
{
	int config = take_word(&name, names, nr, -1);

	return config >= 0 && !*name && found(event, type, config);
}

/* CACHE[-OPERATION][-RESULT] */
static bool find_cache(struct pmc_event *event, const char *name)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches), -1);
	int operation = take_word(&name, cache_operations, ARRAY_SIZE(cache_operations), 0);
	int result = take_word(&name, cache_results, ARRAY_SIZE(cache_results), 0);

	return cache >= 0 && !*name &&
	       found(event, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16);
}

bool pmc_find_generic(struct pmc_event *event, const char *name)
{
	if (!strcmp(name, "duration_time")) {
		event->flags |= PMC_TIME | PMC_WALL_CLOCK;
		name = "dummy";
	}
	return find_in(event, name, PERF_TYPE_HARDWARE, hardware, ARRAY_SIZE(hardware)) ||
	       find_in(event, name, PERF_TYPE_SOFTWARE, software, ARRAY_SIZE(software)) ||
	       find_cache(event, name);
}

/* rHEX */
bool pmc_find_raw(struct pmc_event *event, const char *name)
{
	uint64_t config;

	return name[0] == 'r' && pmc_parse_number(name + 1, 16, &config) &&
	       found(event, PERF_TYPE_RAW, config);
}

/* mem:ADDRESS[/LENGTH][:rwx] */
int pmc_find_breakpoint(struct pmc_event *event, const char *name, struct pm_error *error)
{
	char text[sizeof(event->name)], *access = text, *length, *address;

	if (strncmp(name, "mem:", 4) != 0)
		return -ENOENT;
	strcpy(text, name + 4);
	length = strsep(&access, ":");
	address = strsep(&length, "/");
	event->type = PERF_TYPE_BREAKPOINT;
	event->bp_type = access ? 0 : HW_BREAKPOINT_RW;
	for (; access && *access && strchr("rwx", *access); access++)
		event->bp_type |= *access == 'r' ? HW_BREAKPOINT_R :
				  *access == 'w' ? HW_BREAKPOINT_W : HW_BREAKPOINT_X;
	event->config[2] = event->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	if (!event->bp_type || (access && *access) ||
	    !pmc_parse_number(address, 0, &event->config[1]) ||
	    (length && !pmc_parse_number(length, 0, &event->config[2])))
		return pm_fail(error, -EINVAL, "'%s' is not mem:ADDRESS[/LENGTH][:rwx]", name);
	return 0;
}

/* SYSTEM:NAME */
int pmc_find_tracepoint(struct pmc_event *event, const char *name, struct pm_error *error)
{
	const char *colon = strchr(name, ':'), *tracefs = "/sys/kernel/tracing/events";
	char system[sizeof(event->name)], id[32];
	int err = -EACCES;

	if (!colon || colon == name || !colon[1] || strpbrk(colon + 1, ":/"))
		return -ENOENT;
	snprintf(system, sizeof(system), "%.*s", (int)(colon - name), name);
	if (pmc_find_generic(&(struct pmc_event){}, system))
		return pm_fail(error, -EINVAL, "unknown modifier in '%s'", event->name);
	event->type = PERF_TYPE_TRACEPOINT;
	/* System calls are traced with the caller's registers. */
	if (strcmp(system, "syscalls") != 0)
		event->flags |= PMC_IN_KERNEL;
	if (access(tracefs, X_OK))
		tracefs = "/sys/kernel/debug/tracing/events";
	if (!access(tracefs, X_OK))
		err = pmc_read_line(id, sizeof(id), "%s/%s/%s/id", tracefs, system, colon + 1);
	if (err == -EACCES)
		pmc_unavailable(event, err, "a tracepoint needs /sys/kernel/tracing, %s",
				"mounted and readable");
	else if (err || !pmc_parse_number(id, 10, &event->config[0]))
		return -ENOENT;
	return 0;
}
