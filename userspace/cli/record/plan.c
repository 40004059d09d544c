// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <linux/perfmark.h>

#include "cli/run/spelling.h"
#include "plan.h"

#define STRING(text) #text
#define EXPANDED(macro) STRING(macro)

bool record_passes(const struct record_request *request, char letter, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < request->perf_options.count; i++) {
		const char *word = request->perf_options.at[i];

		if (letter && word[0] == '-' && word[1] == letter)
			return true;
		if (!strncmp(word, name, length) && (!word[length] || word[length] == '='))
			return true;
	}
	return false;
}

/* As in a group that reads counters at each mark. */
static bool brings_own_marks(const struct record_request *request)
{
	for (size_t i = 0; i < request->perf_options.count; i++)
		if (strstr(request->perf_options.at[i], "perfmark/mark") ||
		    strstr(request->perf_options.at[i], EXPANDED(PERFMARK_PERF_TYPE) ":0/"))
			return true;
	return false;
}

static bool has_stacks(const struct record_request *request)
{
	return strcmp(request->call_graph, "none");
}

static void add_event(struct argv *line, const char *event)
{
	argv_add(line, "-e", event);
}

static void add_sleep_events(const struct record_request *request,
			     const struct record_machine *machine, struct argv *line)
{
	bool is_cpu_wide = record_is_cpu_wide(request);

	if (machine->has_module && !is_cpu_wide) {
		argv_add(line, "-e");
		if (request->min_sleep_ns)
			argv_addf(line, "perfmark/sleep,threshold_us=%" PRIu64 "/",
				   request->min_sleep_ns / (uint64_t)NSEC_PER_USEC);
		else
			argv_add(line, "perfmark/sleep/");
	} else if (machine->may_see_kernel && has_stacks(request)) {
		add_event(line, "context-switches/period=1/");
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
	else if (!machine->has_module)
		add_event(line, "dummy");
	if (request->sleeps)
		add_sleep_events(request, machine, line);
	if (!machine->has_module)
		return;
	if (!brings_own_marks(request))
		add_event(line, request->direct ? "perfmark/mark/" :
						  "perfmark/mark,buffered=1,call-graph=no/");
	add_event(line, "perfmark/clock,call-graph=no/");
}

static void add_settings(const struct record_request *request, const struct record_machine *machine,
			 struct argv *line)
{
	argv_add(line, "-R");
	if (has_stacks(request))
		argv_add(line, "--call-graph", request->call_graph);
	/* They show preemption, and the sleeps that the recording's ends cut through. */
	if (request->sleeps)
		argv_add(line, "--switch-events");
	/* An older perf asks a newer kernel for its stacks even so, unless told twice. */
	if (!machine->may_see_kernel)
		argv_add(line, "--all-user", "--user-callchains", "--no-bpf-event");
	if (machine->ring_mb && !record_passes(request, 'm', "--mmap-pages")) {
		argv_add(line, "-m");
		argv_addf(line, "%uM", machine->ring_mb);
	}
	/* Only the module can tell us perf's own time, for the recording's two ends. */
	if (!machine->has_module && !record_passes(request, 'k', "--clockid"))
		argv_add(line, "-k", "monotonic_raw");
}

void record_plan(const struct record_request *request, const struct record_machine *machine,
		 struct argv *line)
{
	argv_add(line, "perf", "record", "-o", request->output);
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
