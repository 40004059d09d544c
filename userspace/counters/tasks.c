// SPDX-License-Identifier: MIT
#include <sys/resource.h>

#include "base/proc.h"
#include "tasks.h"

#define MAX_ATTACH_TRIES 10
/* A clone() that began before we attached shows in /proc only when it ends. */
#define CLONE_GRACE_US 2000

static int add_set(struct pmc_tasks *tasks, pid_t pid, pid_t tid, unsigned int flags)
{
	struct pmc_set **sets = reallocarray(tasks->sets, tasks->nr + 1, sizeof(struct pmc_set *));
	int err;

	if (!sets)
		return -ENOMEM;
	tasks->sets = sets;
	err = pmc_set_open(&sets[tasks->nr], tasks->events, tid, flags);
	if (!err)
		sets[tasks->nr++]->pid = pid;
	return err;
}

static int explain(int err, const char *kind, pid_t id, struct pm_error *error)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	id = id ?: getpid();
	switch (err) {
	case 0:
		return 0;
	case -ESRCH:
		return pm_fail(error, err, "there is no %s %d", kind, id);
	case -EACCES:
	case -EPERM:
		return pm_fail(error, -EACCES,
				"cannot count %s %d: it is another user's or privileged, which needs CAP_PERFMON",
				kind, id);
	case -EMFILE:
		return pm_fail(error, err,
				"cannot count %s %d: each event on each thread takes a file descriptor, and %llu are too few; raise 'ulimit -n'",
				kind, id, (unsigned long long)limit.rlim_cur);
	case -EAGAIN:
		return pm_fail(error, err,
				"cannot count %s %d: its threads come and go too fast to find them all",
				kind, id);
	default:
		return pm_fail(error, err, "cannot count %s %d: %s", kind, id, strerror(-err));
	}
}

int pmc_tasks_add_thread(struct pmc_tasks *tasks, pid_t tid, unsigned int flags,
			 struct pm_error *error)
{
	return explain(add_set(tasks, 0, tid, flags), "thread", tid, error);
}

static int check_unchanged(const struct pm_tids *before, pid_t pid)
{
	struct pm_tids after PM_FREE = {};
	int err;

	if (pid || before->nr > 1)
		usleep(CLONE_GRACE_US);
	err = pm_proc_tids(&after, pid);
	if (!err && (after.nr != before->nr ||
		     (after.nr && memcmp(after.tids, before->tids, after.nr * sizeof(pid_t)) != 0)))
		err = -EAGAIN;
	return err;
}

/*
 * Nothing tells whether a thread born meanwhile has inherited its parent's
 * events, and /proc may skip a thread when another exits. So only a pass during
 * which the threads stay the same is good.
 */
static int try_process(struct pmc_tasks *tasks, pid_t pid, unsigned int flags)
{
	size_t first = tasks->nr;
	struct pm_tids threads PM_FREE = {};
	int err = pm_proc_tids(&threads, pid);

	for (size_t i = 0; !err && i < threads.nr; i++) {
		err = add_set(tasks, pid, threads.tids[i], flags);
		/* A main thread that has exited stays in the list. */
		if (err == -ESRCH)
			err = 0;
	}
	if (!err)
		err = check_unchanged(&threads, pid);
	if (!err && tasks->nr == first)
		err = -ESRCH;
	if (err)
		pmc_tasks_truncate(tasks, first);
	return err;
}

int pmc_tasks_add_process(struct pmc_tasks *tasks, pid_t pid, unsigned int flags,
			  struct pm_error *error)
{
	int err = -EAGAIN;

	for (int i = 0; err == -EAGAIN && i < MAX_ATTACH_TRIES; i++)
		err = try_process(tasks, pid, flags | PMC_INHERIT_THREADS);
	return explain(err, "process", pid, error);
}

void pmc_tasks_truncate(struct pmc_tasks *tasks, size_t nr)
{
	while (tasks->nr > nr)
		pmc_set_close(tasks->sets[--tasks->nr]);
	if (!nr) {
		free(tasks->sets);
		tasks->sets = NULL;
	}
}

int pmc_tasks_switch(struct pmc_tasks *tasks, bool start)
{
	int err = 0;

	for (size_t i = 0; !err && i < tasks->nr; i++)
		err = start ? pmc_set_start(tasks->sets[i]) : pmc_set_stop(tasks->sets[i]);
	return err;
}

int pmc_tasks_read(struct pmc_tasks *tasks, struct pmc_reading *sums)
{
	struct pmc_reading readings[PERFMARK_MAX_EVENTS];
	size_t size = tasks->events->nr * sizeof(*sums);

	memset(sums, 0, size);
	memset(readings, 0, size);
	for (size_t i = 0; i < tasks->nr; i++) {
		int err = pmc_set_read(tasks->sets[i], readings);

		if (err)
			return err;
		for (unsigned int j = 0; j < tasks->events->nr; j++) {
			if (!(tasks->events->event[j].flags & PMC_WALL_CLOCK))
				pmc_reading_add(&sums[j], &readings[j]);
			else if (readings[j].value > sums[j].value)
				sums[j] = readings[j];
		}
	}
	return 0;
}
