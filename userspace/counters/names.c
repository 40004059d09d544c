// SPDX-License-Identifier: MIT
/* The events that perf knows by name on every machine. */
#include <linux/hw_breakpoint.h>

#include "event.h"

/* In these tables "|" separates the spellings of one thing. */
static const struct builtin {
	const char *names;
	uint32_t type;
	uint32_t config;
} builtins[] = {
	{ "cpu-cycles|cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branch-instructions|branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend|idle-cycles-frontend",
	  PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend|idle-cycles-backend",
	  PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults|faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	{ "context-switches|cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations|migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES },
	{ "dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY },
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

/* What follows one of @names in @text, up to a dash or the end; else NULL. */
static const char *after_name(const char *text, const char *names)
{
	while (*names) {
		size_t length = strcspn(names, "|");

		if (!strncasecmp(text, names, length) && (!text[length] || text[length] == '-'))
			return text + length;
		names += length + !!names[length];
	}
	return NULL;
}

int pmc_find_builtin(struct pmc_event *event, const char *name, struct pm_error *error)
{
	(void)error;
	if (!strcmp(name, "duration_time")) {
		event->flags |= PMC_TIME | PMC_WALL_CLOCK;
		name = "dummy";
	}
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
		const char *rest = after_name(name, builtins[i].names);

		if (!rest || *rest)
			continue;
		event->type = builtins[i].type;
		event->config[0] = builtins[i].config;
		if (event->type == PERF_TYPE_HARDWARE)
			event->flags |= PMC_CORE | PMC_ANY_CORE;
		return 0;
	}
	return -ENOENT;
}

/* The index of the word at *@text, which it steps over; or @absent. */
static int take_word(const char **text, const char *const *words, size_t nr, int absent)
{
	for (size_t i = 0; i < nr; i++) {
		const char *rest = after_name(*text, words[i]);

		if (rest) {
			*text = rest + (rest[0] && rest[1]);
			return (int)i;
		}
	}
	return absent;
}

/* CACHE[-OPERATION][-RESULT] */
int pmc_find_cache(struct pmc_event *event, const char *name, struct pm_error *error)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches), -1);
	int operation = take_word(&name, cache_operations, ARRAY_SIZE(cache_operations), 0);
	int result = take_word(&name, cache_results, ARRAY_SIZE(cache_results), 0);

	(void)error;
	if (cache < 0 || *name)
		return -ENOENT;
	event->type = PERF_TYPE_HW_CACHE;
	event->config[0] = cache | operation << 8 | result << 16;
	event->flags |= PMC_CORE | PMC_ANY_CORE;
	return 0;
}

/* rHEX */
int pmc_find_raw(struct pmc_event *event, const char *name, struct pm_error *error)
{
	uint64_t config;

	(void)error;
	if (name[0] != 'r' || !pmc_parse_number(name + 1, 16, &config))
		return -ENOENT;
	event->type = PERF_TYPE_RAW;
	event->config[0] = config;
	event->flags |= PMC_CORE | PMC_ANY_CORE;
	return 0;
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

static const char *find_tracefs(void)
{
	static const char *const places[] = {
		"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events",
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (!access(places[i], X_OK))
			return places[i];
	return NULL;
}

/* SYSTEM:NAME */
int pmc_find_tracepoint(struct pmc_event *event, const char *name, struct pm_error *error)
{
	const char *colon = strchr(name, ':'), *tracefs;
	struct pmc_event other = { 0 };
	char system[sizeof(event->name)], id[32];
	int err = -EACCES;

	if (!colon || colon == name || !colon[1] || strpbrk(colon + 1, ":/"))
		return -ENOENT;
	snprintf(system, sizeof(system), "%.*s", (int)(colon - name), name);
	if (!pmc_find_builtin(&other, system, error) || !pmc_find_cache(&other, system, error))
		return pm_fail(error, -EINVAL, "unknown modifier in '%s'", event->name);
	event->type = PERF_TYPE_TRACEPOINT;
	/* System calls are traced with the caller's registers. */
	if (strcmp(system, "syscalls") != 0)
		event->flags |= PMC_IN_KERNEL;
	tracefs = find_tracefs();
	if (tracefs)
		err = pmc_read_line(id, sizeof(id), "%s/%s/%s/id", tracefs, system, colon + 1);
	if (err == -EACCES)
		pmc_unavailable(event, err, "a tracepoint needs /sys/kernel/tracing, %s",
				"mounted and readable");
	else if (err || !pmc_parse_number(id, 10, &event->config[0]))
		return -ENOENT;
	return 0;
}
