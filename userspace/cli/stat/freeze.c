// SPDX-License-Identifier: MIT
/*
 * Holding a process still, when its threads change too fast to attach to them.
 * Unlike SIGSTOP, ptrace is hidden from its parent and ends if we die.
 */
#include "base/ptrace.h"
#include "base/table.h"
#include "stat.h"

/* -ESRCH if it exits instead. */
static int freeze_thread(pid_t tid)
{
	struct pm_stop stop;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return -errno;
	for (;;) {
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
		if (pm_ptrace_wait(tid, 0, &stop))
			return -ESRCH;
		if (stop.event)
			return 0;
		pm_ptrace_resume(&stop, PTRACE_CONT);
	}
}

static void thaw(void *tid)
{
	ptrace(PTRACE_DETACH, (pid_t)(intptr_t)tid, 0, 0);
}

/* Returns how many threads were not frozen when it began, or a negative errno. */
static int freeze_others(struct pm_table *frozen, pid_t pid)
{
	struct pm_tids listed PM_FREE = {};
	int found = pm_proc_tids(&listed, pid);

	for (size_t i = 0; found >= 0 && i < listed.nr; i++) {
		intptr_t tid = listed.tids[i];
		int err;

		if (pm_table_get(frozen, tid))
			continue;
		if (pm_table_put(frozen, tid, (void *)tid))
			return -ENOMEM;
		err = freeze_thread((pid_t)tid);
		if (err)
			pm_table_remove(frozen, tid);
		/* A thread that is exiting refuses too, and a main thread may stay so. */
		found += err != -EPERM || i;
	}
	return frozen->count ? found : -EPERM;
}

int stat_add_process(struct pmc_tasks *tasks, pid_t pid, struct pm_error *error)
{
	int err = pmc_tasks_add_process(tasks, pid, PMC_INHERIT_ALL, error), found = 1;
	struct pm_table frozen = {};

	if (err != -EAGAIN)
		return err;
	for (int tries = 1000; found > 0 && tries; tries--)
		found = freeze_others(&frozen, pid);
	if (found >= 0)
		err = pmc_tasks_add_process(tasks, pid, PMC_INHERIT_ALL, error);
	pm_table_clear(&frozen, thaw);
	return err;
}
