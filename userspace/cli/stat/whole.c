// SPDX-License-Identifier: MIT
/* The counts of the whole command, or of the tasks that we attach to. */
#include "stat.h"

static struct pmc_tasks tasks;
/* Who each set's thread is, noted while it lives. */
static struct pmc_sample *owners;

/* By event: what counting the spans cost while these counters ran. */
static uint64_t costs[PERFMARK_MAX_EVENTS];
static bool is_counting;

static void note_switch(bool start)
{
	uint64_t so_far[PERFMARK_MAX_EVENTS] = {};

	if (start == is_counting)
		return;
	is_counting = start;
	stat_spans_cost(tasks.events->nr, so_far);
	for (unsigned int i = 0; i < tasks.events->nr; i++)
		costs[i] += start ? -so_far[i] : so_far[i];
}

/* Threads pay side by side, so their costs say nothing of the time on the wall. */
static void take_off_costs(struct pmc_reading *readings)
{
	for (unsigned int i = 0; i < tasks.events->nr; i++) {
		struct pmc_reading *reading = &readings[i];
		double share = reading->running < reading->enabled ?
			       (double)reading->running / (double)reading->enabled : 1;

		if (!(tasks.events->event[i].flags & PMC_WALL_CLOCK) && (int64_t)costs[i] > 0)
			reading->value = pm_sub(reading->value,
						(uint64_t)((double)costs[i] * share));
	}
}

static int add_target(const struct stat_target *target)
{
	size_t first_new = tasks.nr;
	struct pm_error error;

	if (target->is_process ? stat_add_process(&tasks, target->id, &error) :
				 pmc_tasks_add_thread(&tasks, target->id, 0, &error))
		return cli_error("%s", error.text);
	for (size_t i = first_new; i < tasks.nr; i++)
		for (size_t j = 0; j < first_new; j++)
			if (tasks.sets[i]->tid == tasks.sets[j]->tid)
				return cli_error("thread %d is named twice, and would count twice",
						 tasks.sets[i]->tid);
	return 0;
}

static int add_targets(const struct stat_job *job)
{
	pm_proc_allow_many_files();
	for (size_t i = 0; i < job->nr_targets; i++)
		if (add_target(&job->targets[i]))
			return EXIT_FAILURE;
	owners = calloc(tasks.nr, sizeof(*owners));
	if (!owners)
		return cli_error("out of memory");
	for (size_t i = 0; i < tasks.nr; i++) {
		owners[i].tid = tasks.sets[i]->tid;
		owners[i].pid = pm_proc_status_id(owners[i].tid, "Tgid:");
		pmc_read_line(owners[i].comm, sizeof(owners[i].comm),
			      "/proc/%d/comm", owners[i].tid);
	}
	return 0;
}

static int add_command(const struct stat_job *job)
{
	unsigned int flags = PMC_INHERIT_ALL;
	struct pm_error error;
	int err;

	if (job->from == STAT_FROM_EXEC && !job->control)
		flags |= PMC_START_ON_EXEC;
	/* By main(), a constructor may have started threads. */
	if (job->from == STAT_FROM_MAIN)
		err = pmc_tasks_add_process(&tasks, job->child.pid, flags, &error);
	else
		err = pmc_tasks_add_thread(&tasks, job->child.pid, flags, &error);
	return err ? cli_error("%s", error.text) : 0;
}

int stat_whole_switch(pid_t id, bool start)
{
	int err = -ESRCH;

	for (size_t i = 0; i < tasks.nr; i++) {
		struct pmc_set *set = tasks.sets[i];

		if (id && set->tid != id && set->pid != id)
			continue;
		err = start ? pmc_set_start(set) : pmc_set_stop(set);
		if (err)
			break;
		note_switch(start);
	}
	return err;
}

static int attach(struct stat_job *job)
{
	int err;

	tasks.events = &job->plan.events;
	if (job->nr_targets ? add_targets(job) : add_command(job))
		return EXIT_FAILURE;
	err = job->control ? 0 : pmc_tasks_switch(&tasks, true);
	if (err)
		return cli_error("cannot start the counters: %s", strerror(-err));
	note_switch(!job->control);
	if (job->nr_targets)
		cli_note("attached to %zu thread%s", tasks.nr, cli_plural(tasks.nr));
	return 0;
}

static int add_sample(struct stat_job *job, struct pmc_tasks *part, struct pmc_sample sample)
{
	struct pmc_reading readings[PERFMARK_MAX_EVENTS];
	int err = pmc_tasks_read(part, readings);

	for (size_t i = 0; i < part->nr; i++)
		sample.calls = pm_max(sample.calls, part->sets[i]->starts);
	take_off_costs(readings);
	sample.total = readings;
	return err ?: pmc_totals_add(&job->totals, &sample);
}

static int collect(struct stat_job *job)
{
	int err = pmc_tasks_switch(&tasks, false);

	note_switch(false);
	if (owners && job->totals.per_thread) {
		for (size_t i = 0; !err && i < tasks.nr; i++)
			err = add_sample(job,
					 &(struct pmc_tasks){ tasks.events, &tasks.sets[i], 1 },
					 owners[i]);
	} else if (!err) {
		err = add_sample(job, &tasks, (struct pmc_sample){ 0 });
	}
	if (err)
		return cli_error("cannot read the counters: %s",
				 err == -EBUSY ? "a pinned event lost its counter" :
				 strerror(-err));
	return 0;
}

static void release(void)
{
	pmc_tasks_truncate(&tasks, 0);
	free(owners);
	owners = NULL;
	is_counting = false;
	memset(costs, 0, sizeof(costs));
}

const struct stat_source stat_whole = {
	.attach = attach,
	.collect = collect,
	.release = release,
};
