// SPDX-License-Identifier: MIT
#include <linux/perfmark.h>

#include "base/proc.h"
#include "witness.h"

void witness_init(struct witness *witness)
{
	static struct pmc_events events;

	events.nr = 1;
	events.event[0].type = PERFMARK_PERF_TYPE;
	events.event[0].config[0] = PERFMARK_EVENT_MARK | PERFMARK_CONFIG_BUFFERED;
	events.event[0].flags = PMC_USER;
	*witness = (struct witness){
		.tasks.events = &events,
		.nr_cpus = sysconf(_SC_NPROCESSORS_ONLN),
	};
}

static int add_processes(struct pmc_tasks *tasks, const char *list)
{
	struct pm_error error;
	int err = 0;

	while (list && !err) {
		pid_t pid = record_next_id(&list);
		bool is_known = false;

		for (size_t i = 0; i < tasks->nr; i++)
			is_known |= tasks->sets[i]->tid == pid;
		if (!is_known)
			err = pmc_tasks_add_process(tasks, pid, PMC_INHERIT_ALL, &error);
	}
	return err;
}

void witness_start(struct witness *witness, const struct record_request *request, pid_t command)
{
	struct pm_error error;
	int err = 0;

	if (!record_takes_all_marks(request))
		return;
	/* Only with a command does the count begin and end exactly where perf's does. */
	if (!command || record_is_flight(request))
		witness->flags |= PM_EXTENT_GAPS_ARE_LOST;
	if (record_passes(request, 'i', "--no-inherit") || record_passes(request, 0, "--max-size") ||
	    record_is_flight(request))
		return;
	pm_proc_allow_many_files();
	if (command)
		err = pmc_tasks_add_thread(&witness->tasks, command, PMC_INHERIT_ALL, &error);
	else if (request->pids)
		err = add_processes(&witness->tasks, request->pids);
	if (err || pmc_tasks_switch(&witness->tasks, true))
		pmc_tasks_truncate(&witness->tasks, 0);
}

void witness_look(struct witness *witness)
{
	long nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);

	if (nr_cpus > witness->nr_cpus)
		witness->flags |= PM_EXTENT_NEW_CPU;
	witness->nr_cpus = nr_cpus;
}

void witness_stop(struct witness *witness, const struct record_request *request,
		  struct pm_extent *extent)
{
	struct pmc_reading reading = {};
	bool has_count = witness->tasks.nr && !pmc_tasks_switch(&witness->tasks, false) &&
			 !pmc_tasks_read(&witness->tasks, &reading);

	witness_look(witness);
	/* Those events follow their threads to any CPU. */
	if (record_passes(request, 0, "--per-thread") || record_passes(request, 'C', "--cpu"))
		witness->flags &= ~(uint64_t)PM_EXTENT_NEW_CPU;
	if (has_count)
		extent->marks = reading.value;
	else if (witness->flags & PM_EXTENT_NEW_CPU)
		witness->flags |= PM_EXTENT_MAY_LACK_MORE;
	extent->flags |= witness->flags;
	pmc_tasks_truncate(&witness->tasks, 0);
}
