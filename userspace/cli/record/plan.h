/* SPDX-License-Identifier: MIT */
/* From what the user wants and the machine allows to perf's command line. Nothing is run here. */
#ifndef PERFMARK_RECORD_PLAN_H
#define PERFMARK_RECORD_PLAN_H

#include "analysis/selector.h"
#include "cli/ui/argv.h"

struct record_request {
	const char *output;
	/* Whom to watch. With none of these three, ->command. */
	const char *pids;
	const char *cgroup;
	bool all_cpus;
	/* NULL if there is none. */
	char **command;
	/* 0 for no limit. */
	uint64_t duration_ns;
	bool sleeps;
	uint64_t min_sleep_ns;
	bool direct;
	bool no_module;
	/* It is to print perf's command line. */
	bool dry_run;
	/* It has a trigger whose marks go through the device. */
	bool has_triggers;
	/* perf's --call-graph, or "none". */
	const char *call_graph;
	bool has_chosen_call_graph;
	/* The event that samples the CPU, "none", or NULL to choose. */
	const char *sample_event;
	/* If it is set, only these spans are kept. */
	struct pm_selector selector;
	uint64_t around_ns;
	uint64_t max_size;
	/* For perf, as typed. */
	struct argv perf_options;
};

struct record_machine {
	/* PERF_VERSION() */
	int perf_version;
	bool has_module;
	/* The marks come through shared memory instead. Only then may there be no perf. */
	bool has_arena;
	bool has_perf;
	bool has_cycles;
	bool has_sve;
	bool may_see_kernel;
	bool has_sched_tracepoints;
	/* One for each CPU or thread. */
	unsigned int nr_rings;
	/* The largest that each can be, up to the default or to the user's -m; 0 if none fits. */
	unsigned int ring_kb;
};

/* Returns 0, or an exit status after saying why @request cannot be recorded here. */
int record_probe(const struct record_request *request, struct record_machine *machine);

/* Appends "perf record" and all options, up to but without "--" and the command. */
void record_plan(const struct record_request *request, const struct record_machine *machine,
		 const char *path, struct argv *line);

/*
 * The word that follows an option that the user gave perf, or NULL if they did not.
 * @letter is 0 if it has no short form.
 */
const char *record_value(const struct record_request *request, char letter, const char *name);
/* A number that may have B, K, M or G after it, in bytes; else in @unit. 0 if it is none. */
uint64_t record_parse_size(const char *text, uint64_t unit);
/* The user's -m, or 0. */
uint64_t record_asked_ring_kb(const struct record_request *request);
/* No option picks among the marks of the watched threads, so one that is missing is lost. */
bool record_takes_all_marks(const struct record_request *request);
/* Whether it is for us to fill the cache of builds; see cache.h. */
bool record_caches_builds(const struct record_request *request);

/* The option of perf's that keeps us from joining in with its records, or NULL. */
const char *record_hinders_joining(const struct record_request *request);
/* What in @request the arena cannot give, or NULL. */
const char *record_needs_module(const struct record_request *request);

/* The first id of a list such as "12,34". *@list moves to the next, or becomes NULL. */
static inline pid_t record_next_id(const char **list)
{
	const char *comma = strchr(*list, ',');
	pid_t id = (pid_t)strtol(*list, NULL, 10);

	*list = comma ? comma + 1 : NULL;
	return id;
}

static inline bool record_passes(const struct record_request *request, char letter,
				 const char *name)
{
	return record_value(request, letter, name);
}

static inline bool record_is_flight(const struct record_request *request)
{
	return pm_selector_is_set(&request->selector);
}

static inline const char *record_sample_event(const struct record_request *request,
					      const struct record_machine *machine)
{
	return request->sample_event ?: machine->has_cycles ? "cycles" : "cpu-clock";
}

static inline bool record_is_cpu_wide(const struct record_request *request)
{
	return request->all_cpus || request->cgroup || record_passes(request, 'C', "--cpu");
}

/* Whether it watches something other than its command. */
static inline bool record_attaches(const struct record_request *request)
{
	return request->pids || record_is_cpu_wide(request) ||
	       record_passes(request, 't', "--tid") || record_passes(request, 'u', "--uid");
}

#endif
