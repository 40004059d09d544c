// SPDX-License-Identifier: MIT
/*
 * Holding a process still, when its threads change too fast to attach to them.
 * Unlike SIGSTOP, ptrace is hidden from its parent and ends if we die.
 */
#include "base/ptrace.h"
#include "stat.h"

static bool is_frozen(const struct pm_tids *frozen, pid_t tid)
{
	for (size_t i = 0; i < frozen->nr; i++)
		if (frozen->tids[i] == tid)
			return true;
	return false;
}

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

/* Returns how many threads were not frozen when it began, or a negative errno. */
static int freeze_listed(struct pm_tids *frozen, const struct pm_tids *listed)
{
	pid_t *tids = reallocarray(frozen->tids, frozen->nr + listed->nr + 1, sizeof(*tids));
	int found = 0;

	if (!tids)
		return -ENOMEM;
	frozen->tids = tids;
	for (size_t i = 0; i < listed->nr; i++) {
		int err;

		if (is_frozen(frozen, listed->tids[i]))
			continue;
		err = freeze_thread(listed->tids[i]);
		if (!err)
			tids[frozen->nr++] = listed->tids[i];
		/* A thread that is exiting refuses too, and a main thread may stay so. */
		found += err != -EPERM || i;
	}
	return frozen->nr ? found : -EPERM;
}

int stat_freeze(struct pm_tids *frozen, pid_t pid)
{
	int found = 1;

	*frozen = (struct pm_tids){ 0 };
	for (int tries = 1000; found > 0 && tries; tries--) {
		struct pm_tids listed;

		found = pm_proc_tids(&listed, pid) ?: freeze_listed(frozen, &listed);
		free(listed.tids);
	}
	return found < 0 ? found : 0;
}

void stat_thaw(struct pm_tids *frozen)
{
	for (size_t i = 0; i < frozen->nr; i++)
		ptrace(PTRACE_DETACH, frozen->tids[i], 0, 0);
	free(frozen->tids);
}
