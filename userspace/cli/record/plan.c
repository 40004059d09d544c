// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <linux/perfmark.h>
#include <sys/utsname.h>

#include "cli/run/spelling.h"
#include "decode/perfdata/meta.h"
#include "plan.h"

/* For a recorder that stays on. No timer of the program is likely to keep in step with it. */
#define FLIGHT_HZ "499"

#define STRING(text) #text
#define EXPANDED(macro) STRING(macro)

#define LONG_SLEEP_US 1000

const char *record_value(const struct record_request *request, char letter, const char *name)
{
	size_t length = strlen(name);
	const char *value = NULL;

	for (char **at = request->perf_options.at; at && *at; at++) {
		const char *word = *at, *next = at[1] ?: "";

		if (letter && word[0] == '-' && word[1] == letter)
			value = word[2] ? word + 2 : next;
		else if (!strncmp(word, name, length) && (!word[length] || word[length] == '='))
			value = word[length] ? word + length + 1 : next;
	}
	return value;
}

uint64_t record_parse_size(const char *text, uint64_t unit)
{
	static const char units[] = "BKMG";
	char *end;
	uint64_t size = strtoull(text, &end, 0);
	const char *letter = *end ? strchr(units, toupper(*end)) : NULL;

	if (letter) {
		unit = 1ULL << 10 * (letter - units);
		end += 1 + (end[1] == 'B');
	}
	/* perf's -m may go on with the size of a hardware trace. */
	return (*end && *end != ',') || size > UINT64_MAX / unit ? 0 : size * unit;
}

uint64_t record_asked_ring_kb(const struct record_request *request)
{
	return record_parse_size(record_value(request, 'm', "--mmap-pages") ?: "", getpagesize()) >> 10;
}

static bool mentions(const struct record_request *request, const char *text)
{
	for (size_t i = 0; i < request->perf_options.count; i++)
		if (strstr(request->perf_options.at[i], text))
			return true;
	return false;
}

/* As in a group that reads counters at each mark. */
static bool brings_own_marks(const struct record_request *request)
{
	return mentions(request, "perfmark/mark") ||
	       mentions(request, EXPANDED(PERFMARK_PERF_TYPE) ":0/") ||
	       mentions(request, EXPANDED(PERFMARK_PERF_TYPE) ":256/");
}

bool record_takes_all_marks(const struct record_request *request)
{
	static const char *const choosers[] = {
		"--control", "--overwrite", "--switch-output", "--filter", "--all-kernel",
	};

	for (size_t i = 0; i < ARRAY_SIZE(choosers); i++)
		if (record_passes(request, 0, choosers[i]))
			return false;
	if (brings_own_marks(request) && (mentions(request, "gate") || mentions(request, "overwrite")))
		return false;
	return !request->cgroup && !record_passes(request, 'C', "--cpu") &&
	       !record_passes(request, 'D', "--delay");
}

/* perf's other way is to look at the files when it ends, by which time they may be others. */
static bool maps_build_ids(const struct record_request *request)
{
	struct utsname machine;

	return !record_passes(request, 'B', "--no-buildid") &&
	       !record_passes(request, 0, "--no-buildid-mmap") &&
	       !record_passes(request, 0, "--buildid-all") && !uname(&machine) &&
	       strverscmp(machine.release, "5.12") >= 0;
}

bool record_caches_builds(const struct record_request *request)
{
	return maps_build_ids(request) && !record_passes(request, 'N', "--no-buildid-cache");
}

const char *record_hinders_joining(const struct record_request *request)
{
	/* These choose among perf's records, or make more than one file of them. */
	static const struct {
		char letter;
		const char *name;
	} options[] = {
		{ 'D', "--delay" }, { 0, "--control" }, { 0, "--overwrite" }, { 'i', "--no-inherit" },
		{ 0, "--switch-output" }, { 0, "--timestamp-filename" }, { 0, "--max-size" },
		{ 0, "--threads" }, { 0, "--kcore" },
	};
	const char *clock = record_value(request, 'k', "--clockid") ?: "raw";

	if (!strcasestr(clock, "raw") && strtol(clock, NULL, 10) != CLOCK_MONOTONIC_RAW)
		return "another clock than -k monotonic_raw";
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (record_passes(request, options[i].letter, options[i].name))
			return options[i].name;
	return NULL;
}

const char *record_needs_module(const struct record_request *request)
{
	if (record_attaches(request))
		return record_is_cpu_wide(request) ? "recording whole CPUs or a cgroup" : "attaching";
	if (request->direct)
		return "--direct";
	if (request->has_triggers)
		return "--trace-marker, or sampling only inside span:,";
	if (request->dry_run)
		return "recording marks with perf alone";
	if (mentions(request, "perfmark/") || mentions(request, "perfmark:") ||
	    mentions(request, EXPANDED(PERFMARK_PERF_TYPE) ":") ||
	    strstr(request->sample_event ?: "", "gate"))
		return "a gate or another perfmark event";
	return record_hinders_joining(request);
}

static bool has_stacks(const struct record_request *request)
{
	return strcmp(request->call_graph, "none");
}

/* Only the CPU's own events can have a branch stack; the others follow frame pointers. */
static const char *stack_term(const struct record_request *request)
{
	return strcmp(request->call_graph, "lbr") ? "" : ",call-graph=fp";
}

static void add_event(struct argv *line, const char *event)
{
	argv_add(line, "-e", event);
}

/*
 * The C library has no frame pointers, so only a copy of the stack's top leads back to the
 * program's own function. That is worth its size for the long sleeps, of which there are few.
 */
static void add_by_length(const struct record_request *request, const char *event,
			  struct argv *line)
{
	uint64_t least_us = request->min_sleep_ns / NSEC_PER_USEC;
	bool copies_stacks = !request->has_chosen_call_graph;
	char threshold[40] = "";

	if (least_us)
		snprintf(threshold, sizeof(threshold), ",threshold_us=%" PRIu64, least_us);
	if (!copies_stacks || least_us < LONG_SLEEP_US) {
		argv_add(line, "-e");
		argv_addf(line, "perfmark/%s%s%s/", event, threshold,
			  copies_stacks ? ",below_us=" EXPANDED(LONG_SLEEP_US) : stack_term(request));
	}
	if (copies_stacks) {
		argv_add(line, "-e");
		argv_addf(line, "perfmark/%s,threshold_us=%" PRIu64 ",call-graph=dwarf,stack-size=2048/",
			  event, pm_max(least_us, LONG_SLEEP_US));
	}
}

static void add_sleep_events(const struct record_request *request,
			     const struct record_machine *machine, struct argv *line)
{
	bool is_cpu_wide = record_is_cpu_wide(request);

	if (machine->has_module && !is_cpu_wide) {
		add_by_length(request, "sleep", line);
		add_by_length(request, "wake", line);
		/* perf finds the tables for unwinding through the mappings of data. */
		if (!request->has_chosen_call_graph)
			argv_add(line, "--data");
	} else if (machine->may_see_kernel && has_stacks(request)) {
		argv_add(line, "-e");
		argv_addf(line, "context-switches/period=1%s/", stack_term(request));
	}
	if (is_cpu_wide && machine->has_sched_tracepoints)
		add_event(line, "sched:sched_waking/call-graph=no/");
}

/* The CPU's event goes first, where perf report and perf annotate look. */
static void add_events(const struct record_request *request, const struct record_machine *machine,
		       struct argv *line)
{
	const char *sample = record_sample_event(request, machine);

	if (strcmp(sample, "none"))
		add_event(line, sample);
	else if (!machine->has_module && !machine->has_arena)
		add_event(line, "dummy");
	if (request->sleeps)
		add_sleep_events(request, machine, line);
	if (machine->has_arena)
		add_event(line, "dummy/name=perfmark_marks,call-graph=no,config1="
				EXPANDED(PM_STAND_IN_CONFIG1) "/");
	if (!machine->has_module)
		return;
	if (!brings_own_marks(request)) {
		argv_add(line, "-e");
		argv_addf(line, "perfmark/mark%s/",
			  request->direct ? stack_term(request) : ",buffered=1,call-graph=no");
	}
	add_event(line, "perfmark/clock,call-graph=no/");
}

/*
 * With SVE, perf asks every event for the vector length, which the kernel's software
 * events and tracepoints refuse. Only stacks through SVE's own frames need it.
 */
static void add_registers(const struct record_request *request,
			  const struct record_machine *machine, struct argv *line)
{
	bool has_others = !machine->has_cycles || !machine->has_module || request->sample_event ||
			  (request->sleeps && record_is_cpu_wide(request)) ||
			  record_passes(request, 'e', "--event");

	if (machine->has_sve && has_others && !strncmp(request->call_graph, "dwarf", strlen("dwarf")))
		argv_add(line, "--user-regs=x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,lr,sp,pc");
}

static void add_settings(const struct record_request *request, const struct record_machine *machine,
			 struct argv *line)
{
	argv_add(line, "-R");
	if (maps_build_ids(request))
		argv_add(line, "--buildid-mmap");
	if (has_stacks(request))
		argv_add(line, "--call-graph", request->call_graph);
	add_registers(request, machine, line);
	/* They show preemption, and the sleeps that the recording's ends cut through. */
	if (request->sleeps)
		argv_add(line, "--switch-events");
	/* An older perf asks a newer kernel for its stacks even so, unless told twice. */
	if (!machine->may_see_kernel)
		argv_add(line, "--all-user", "--user-callchains", "--no-bpf-event");
	if (machine->ring_kb && !record_passes(request, 'm', "--mmap-pages")) {
		argv_add(line, "-m");
		argv_addf(line, "%uK", machine->ring_kb);
	}
	/* Only the module can tell us perf's own time, for the recording's two ends. */
	if ((!machine->has_module || record_is_flight(request)) &&
	    !record_passes(request, 'k', "--clockid"))
		argv_add(line, "-k", "monotonic_raw");
	if (record_is_flight(request) && !record_passes(request, 'F', "--freq") &&
	    !record_passes(request, 'c', "--count"))
		argv_add(line, "-F", FLIGHT_HZ);
}

void record_plan(const struct record_request *request, const struct record_machine *machine,
		 const char *path, struct argv *line)
{
	argv_add(line, "perf", "record", "-o", path);
	add_settings(request, machine, line);
	add_events(request, machine, line);
	argv_add_list(line, (const char *const *)request->perf_options.at);
	if (request->pids)
		argv_add(line, "-p", request->pids);
	if (request->all_cpus || request->cgroup)
		argv_add(line, "-a");
	/* It applies to the events before it. */
	if (request->cgroup)
		argv_add(line, "-G", request->cgroup);
}
