// SPDX-License-Identifier: MIT
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/proc.h"
#include "cli/ui/cli.h"
#include "counters/event.h"
#include "descendants.h"

/*
 * A shell may end before what it has put in the background has loaded the library. So
 * a process that is awake, and has had less CPU time than this, gets a while to do that.
 */
#define YOUNG_MS 250
#define PATIENCE_NS (3 * NSEC_PER_SEC)

struct pids {
	pid_t *at;
	size_t nr;
	size_t capacity;
};

static struct {
	struct pids strangers;
	/* The descendant that was last found to use the library, and when. */
	pid_t user;
	uint64_t seen_ns;
	bool has_told;
} family;

static void add_children_of_thread(struct pids *pids, pid_t pid, pid_t tid)
{
	char name[40];

	snprintf(name, sizeof(name), "task/%d/children", tid);
	pm_for_each_piece(word, pm_proc_open(pid, name), ' ')
		pm_append(pids->at, pids->nr, pids->capacity, (pid_t)strtol(word.at, NULL, 10));
}

/* Returns a thread that is sure to have the process's memory, which the first may not. */
static pid_t add_children(struct pids *pids, pid_t pid)
{
	struct pm_tids threads PM_FREE = {};
	pid_t last = pid;

	pm_proc_tids(&threads, pid);
	for (size_t i = 0; i < threads.nr; i++) {
		last = threads.tids[i];
		add_children_of_thread(pids, pid, last);
	}
	return last;
}

void descendants_adopt(const struct child *command)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	family.strangers.nr = 0;
	family.user = 0;
	family.seen_ns = 0;
	add_children(&family.strangers, getpid());
	for (size_t i = 0; i < family.strangers.nr; i++)
		if (family.strangers.at[i] == command->pid)
			family.strangers.at[i] = 0;
}

/* Lists our adopted children. A script that waits for one to go would wait for its zombie. */
static void list_orphans(struct pids *orphans, const struct child *command)
{
	size_t nr = 0;

	add_children_of_thread(orphans, getpid(), getpid());
	for (size_t i = 0; i < orphans->nr; i++) {
		bool is_orphan = command->ended || orphans->at[i] != command->pid;

		for (size_t j = 0; j < family.strangers.nr; j++)
			is_orphan &= orphans->at[i] != family.strangers.at[j];
		if (!is_orphan)
			continue;
		waitpid(orphans->at[i], NULL, WNOHANG);
		orphans->at[nr++] = orphans->at[i];
	}
	orphans->nr = nr;
}

static bool uses_library(pid_t tid)
{
	return pm_proc_has(tid, "maps", " /dev/perfmark") || pm_proc_has(tid, "maps", " /memfd:perfmark-");
}

/* One that is dead or dying may have handed its children to us since we listed ours. */
static bool is_unsettled(pid_t pid)
{
	char line[512], *field;
	uint64_t ticks;

	if (pmc_read_line(line, sizeof(line), "/proc/%d/stat", pid))
		return true;
	field = strrchr(line, ')');
	if (!field || !field[1] || !strchr("RD", field[2]))
		return field && field[1] && field[2] == 'Z' &&
		       pm_proc_status_id(pid, "PPid:") == getpid();
	/* The times in user mode and in the kernel are the 12th and 13th fields from here. */
	for (int i = 0; i < 12; i++)
		field += 1 + strcspn(field + 1, " ");
	ticks = strtoull(field, &field, 10);
	ticks += strtoull(field, NULL, 10);
	return ticks * 1000 / sysconf(_SC_CLK_TCK) < YOUNG_MS;
}

static void tell_of(pid_t pid)
{
	char name[32];

	if (family.has_told)
		return;
	family.has_told = true;
	pmc_read_line(name, sizeof(name), "/proc/%d/comm", pid);
	cli_note("the command has ended; going on while %s (process %d), which uses libperfmark, runs; Ctrl-C ends it",
		 name, pid);
}

/* @pids has the orphans, and grows by their descendants. */
static bool any_holds(struct pids *pids)
{
	uint64_t now = pm_now(CLOCK_MONOTONIC);
	bool may_come = false;

	if (!family.seen_ns || family.user)
		family.seen_ns = now;
	if (family.user && uses_library(family.user))
		return true;
	family.user = 0;
	for (size_t i = 0; i < pids->nr; i++) {
		pid_t pid = pids->at[i], thread;

		/* First, so that one that loads the library and sleeps meanwhile is not missed. */
		may_come |= is_unsettled(pid);
		thread = add_children(pids, pid);
		if (uses_library(thread)) {
			family.user = thread;
			tell_of(pid);
			return true;
		}
	}
	return may_come && now - family.seen_ns < PATIENCE_NS;
}

bool descendants_go_on(struct child *command)
{
	bool has_ended = child_has_ended(command);
	struct pids pids PM_FREE = {};

	list_orphans(&pids, command);
	return !has_ended || (!cli_stop_signal && any_holds(&pids));
}
