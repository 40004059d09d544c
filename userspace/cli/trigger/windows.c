// SPDX-License-Identifier: MIT
/* Pairs hits into windows, chooses among them, and adds up what they count. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/table.h"
#include "counters/tasks.h"
#include "keeper.h"

#define FIRST_SWEEP 32
#define ATTACH_TRIES 20

/* One trigger's windows in one scope. */
struct tally {
	uint64_t seen;
	uint64_t calls;
	uint64_t unfinished;
	struct pmc_reading total[];
};

/* A thread, or with --scope process a process, that has hit a trigger. */
struct scope {
	struct scope *older;
	struct pmc_sample who;
	struct pmc_tasks counters;
	/* Newest first. */
	struct window *open;
	struct tally *tallies[TRIGGER_MAX];
};

struct window {
	struct window *next;
	/* Among those that another thread may close. */
	struct window *next_shared;
	struct scope *scope;
	unsigned int index;
	uint32_t serial;
	/* A process's threads that are inside one --during share its window. */
	unsigned int nr_inside;
	bool matched;
	bool chosen;
	/* If the stop refers to it. */
	struct trigger_call *start;
	struct pmc_reading readings[];
};

static const struct trigger *const triggers = trigger_plan.list.at;
/* Those that may be alive, by id; and all there ever were. */
static struct pm_table scopes;
static struct scope *newest_scope;
static struct window *shared;
static uint32_t last_serial;
static bool finished;

static unsigned int nr_events(void)
{
	return trigger_plan.events ? trigger_plan.events->nr : 0;
}

static struct tally *tally_of(struct scope *scope, unsigned int index)
{
	if (!scope->tallies[index])
		scope->tallies[index] = keeper_alloc(sizeof(struct tally) +
						     nr_events() * sizeof(struct pmc_reading));
	return scope->tallies[index];
}

static void drop(struct window *window)
{
	struct window **link = &window->scope->open;

	while (*link != window)
		link = &(*link)->next;
	*link = window->next;
	if (window->start) {
		for (link = &shared; *link != window; link = &(*link)->next_shared)
			;
		*link = window->next_shared;
	}
	free(window->start);
	free(window);
}

static void cut_off(struct window *window)
{
	tally_of(window->scope, window->index)->unfinished += window->chosen && window->matched;
	drop(window);
}

static void retire(struct scope *scope)
{
	for (struct window *window = scope->open, *next; window; window = next) {
		next = window->next;
		cut_off(window);
	}
	pmc_tasks_truncate(&scope->counters, 0);
}

static pid_t id_of(pid_t pid, pid_t tid)
{
	return trigger_plan.whole_process ? pid : tid;
}

/* A thread's window may outlive it, and be closed by another. */
static bool is_gone(const struct scope *scope)
{
	return tgkill(scope->who.pid, scope->open ? scope->who.pid : scope->who.tid, 0) &&
	       errno == ESRCH;
}

/* Nothing tells of an exit when we do not trace, so the dead are looked for. */
static void sweep(void)
{
	static size_t next_sweep = FIRST_SWEEP;
	struct pm_table alive = { 0 };
	struct scope *scope;
	size_t position = 0;

	if (scopes.count < next_sweep)
		return;
	while ((scope = pm_table_next(&scopes, &position)))
		if (is_gone(scope) || pm_table_put(&alive, scope->who.tid, scope))
			retire(scope);
	pm_table_clear(&scopes, NULL);
	scopes = alive;
	next_sweep = 2 * scopes.count + FIRST_SWEEP;
}

static struct scope *scope_of(const struct hit *hit)
{
	pid_t id = id_of(hit->pid, hit->tid);
	struct scope *scope = pm_table_get(&scopes, id);

	if (scope && scope->who.pid == hit->pid)
		return scope;
	if (scope)
		retire(scope);
	sweep();
	scope = keeper_alloc(sizeof(*scope));
	scope->who.pid = hit->pid;
	scope->who.tid = id;
	pmc_read_line(scope->who.comm, sizeof(scope->who.comm), "/proc/%d/comm", id);
	scope->counters.events = trigger_plan.events;
	scope->older = newest_scope;
	newest_scope = scope;
	if (pm_table_put(&scopes, id, scope))
		keeper_complain(NULL, "out of memory");
	return scope;
}

static int open_counters(struct scope *scope)
{
	struct pmc_tasks *counters = &scope->counters;
	struct pm_error error;
	int err = -EAGAIN;

	for (int tries = 0; err == -EAGAIN && tries < ATTACH_TRIES; tries++)
		err = trigger_plan.whole_process ?
		      pmc_tasks_add_process(counters, scope->who.pid, PMC_INHERIT_THREADS, &error) :
		      pmc_tasks_add_thread(counters, scope->who.tid, 0, &error);
	if (err)
		keeper_complain(NULL, "some windows were not counted: %s", error.text);
	return err ?: pmc_tasks_switch(counters, true);
}

static bool read_counters(struct scope *scope, const struct hit *hit, struct pmc_reading *readings)
{
	int err = 0;

	memset(readings, 0, nr_events() * sizeof(*readings));
	if (hit->readings)
		memcpy(readings, hit->readings, nr_events() * sizeof(*readings));
	else if (triggers_of(TRIGGER_KFUNC))
		err = probes_read(scope->who.tid, readings);
	else if (scope->counters.nr || !open_counters(scope))
		err = pmc_tasks_read(&scope->counters, readings);
	else
		return false;
	if (err)
		keeper_complain(NULL, "cannot read the counters of thread %d: %s", scope->who.tid,
				strerror(-err));
	return !err;
}

static bool choose(struct scope *scope, unsigned int index)
{
	uint64_t place = tally_of(scope, index)->seen++;

	return place >= trigger_plan.skip && place - trigger_plan.skip < trigger_plan.count;
}

/* Unless it has @matched already, it is counted on trial until the call returns. */
static struct window *open_window(struct hit *hit, unsigned int index, bool matched)
{
	struct scope *scope = scope_of(hit);
	struct window *window = keeper_alloc(sizeof(*window) +
					     nr_events() * sizeof(struct pmc_reading));

	window->next = scope->open;
	scope->open = window;
	window->scope = scope;
	window->index = index;
	window->serial = ++last_serial;
	window->nr_inside = 1;
	window->matched = matched;
	window->chosen = !matched || choose(scope, index);
	if (window->chosen && trigger_plan.events)
		window->chosen = read_counters(scope, hit, window->readings);
	else if (window->chosen)
		marks_begin(&triggers[index], window->serial, hit);
	hit->change += window->chosen;
	return window;
}

/* A thread is in one async span at a time: the newest that is open. */
static void enter_newest(const struct scope *scope, pid_t tid)
{
	for (const struct window *window = scope->open; window; window = window->next) {
		if (window->chosen &&
		    (trigger_plan.whole_process || triggers[window->index].role == TRIGGER_START)) {
			marks_enter(&triggers[window->index], window->serial, tid);
			return;
		}
	}
}

static void close_window(struct hit *hit, struct window *window)
{
	struct pmc_reading now[PERFMARK_MAX_EVENTS];
	struct scope *scope = window->scope;
	struct tally *tally = tally_of(scope, window->index);
	bool chosen = window->chosen && (!trigger_plan.events || read_counters(scope, hit, now));
	bool was_async = trigger_plan.whole_process ||
			 triggers[window->index].role == TRIGGER_START;

	for (unsigned int i = 0; chosen && i < nr_events(); i++) {
		struct pmc_reading delta = pmc_reading_since(&now[i], &window->readings[i]);

		pmc_reading_add(&tally->total[i], &delta);
	}
	if (chosen && !trigger_plan.events)
		marks_end(&triggers[window->index], window->serial, hit);
	tally->calls += chosen;
	hit->change -= chosen;
	drop(window);
	if (chosen && !trigger_plan.events && was_async)
		enter_newest(scope, trigger_plan.whole_process ? hit->tid : scope->who.tid);
}

static struct window *find_open(const struct hit *hit, unsigned int index)
{
	struct scope *scope = pm_table_get(&scopes, id_of(hit->pid, hit->tid));
	struct window *window = scope && scope->who.pid == hit->pid ? scope->open : NULL;

	while (window && window->index != index)
		window = window->next;
	return window;
}

/* A second start that the stop could not tell from the first is part of that window. */
static void take_start(struct hit *hit, unsigned int index)
{
	uint32_t key = triggers[index + 1].start_fields;
	struct window *window;

	if (!trigger_matches(&triggers[index], hit->call, NULL) || (!key && find_open(hit, index)))
		return;
	/* Such as the descriptor of an open() that failed: no stop could ever match. */
	if (key & BIT(FIELD_FD) & ~(key ? hit->call->present : 0))
		return;
	for (window = key ? shared : NULL; window; window = window->next_shared)
		if (window->index == index && window->scope->who.pid == hit->pid &&
		    !trigger_calls_differ(window->start, hit->call, key))
			return;
	window = open_window(hit, index, true);
	if (!key)
		return;
	window->start = memcpy(keeper_alloc(sizeof(*hit->call)), hit->call, sizeof(*hit->call));
	window->next_shared = shared;
	shared = window;
}

/* Does this close() leave its socket open under another number? */
static bool leaves_duplicate(const struct trigger *stop, const struct hit *hit)
{
	const struct dirent *entry;
	bool found = false;
	struct stat file;
	char path[32];
	DIR *fds;

	if (!hit->call->socket || !(stop->start_fields & BIT(FIELD_FD)) ||
	    !strstr(stop->name, "close") || trigger_needs_result(stop))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/fd", hit->tid);
	fds = opendir(path);
	if (!fds)
		return false;
	while (!found && (entry = readdir(fds)))
		found = !fstatat(dirfd(fds), entry->d_name, &file, 0) && S_ISSOCK(file.st_mode) &&
			file.st_ino == hit->call->socket &&
			strtol(entry->d_name, NULL, 10) != hit->call->fd;
	closedir(fds);
	return found;
}

static void take_stop(struct hit *hit, unsigned int index)
{
	const struct trigger *stop = &triggers[index];
	struct window *window, *next;

	if (!stop->start_fields) {
		window = find_open(hit, index - 1);
		if (window && trigger_matches(stop, hit->call, NULL))
			close_window(hit, window);
		return;
	}
	for (window = shared; window; window = next) {
		next = window->next_shared;
		if (window->index == index - 1 && window->scope->who.pid == hit->pid &&
		    trigger_matches(stop, hit->call, window->start) && !leaves_duplicate(stop, hit))
			close_window(hit, window);
	}
}

/* Stops come first, so that one hit can end a window and start the next. */
static void take_edges(struct hit *hit, uint32_t set)
{
	for_each_bit(i, set)
		if (triggers[i].role == TRIGGER_STOP)
			take_stop(hit, i);
	for_each_bit(i, set)
		if (triggers[i].role == TRIGGER_START)
			take_start(hit, i);
}

static void enter_during(struct hit *hit, unsigned int index, bool matched)
{
	struct window *window = find_open(hit, index);

	if (window && trigger_plan.whole_process) {
		window->nr_inside++;
		return;
	}
	if (window)
		cut_off(window);
	open_window(hit, index, matched);
}

uint32_t windows_enter(struct hit *hit, uint32_t set)
{
	uint32_t later = 0;

	if (finished)
		return 0;
	for_each_bit(i, set)
		later |= trigger_needs_result(&triggers[i]) ? BIT(i) : 0;
	take_edges(hit, set & ~later);
	for_each_bit(i, set) {
		bool is_late = later & BIT(i);

		if (triggers[i].role != TRIGGER_DURING ||
		    (!is_late && !trigger_matches(&triggers[i], hit->call, NULL)))
			continue;
		enter_during(hit, i, !is_late);
		later |= BIT(i);
	}
	return later;
}

static void leave_during(struct hit *hit, unsigned int index)
{
	struct window *window = find_open(hit, index);

	if (!window)
		return;
	if (!window->matched && trigger_matches(&triggers[index], hit->call, NULL)) {
		window->matched = true;
		window->chosen &= choose(window->scope, index);
	}
	if (--window->nr_inside)
		return;
	if (window->matched)
		close_window(hit, window);
	else
		drop(window);
}

/* In reverse, so that windows which began together nest. */
void windows_return(struct hit *hit, uint32_t set)
{
	if (finished)
		return;
	for (unsigned int i = trigger_plan.list.nr; i--;)
		if (set & BIT(i) && triggers[i].role == TRIGGER_DURING)
			leave_during(hit, i);
	take_edges(hit, set);
}

void windows_abandon(struct hit *hit, uint32_t set)
{
	for_each_bit(i, finished ? 0 : set) {
		struct window *window = triggers[i].role == TRIGGER_DURING ? find_open(hit, i) :
					NULL;

		if (!window || --window->nr_inside)
			continue;
		/* A recording has no way to take a begin back. */
		if (window->chosen && !trigger_plan.events)
			close_window(hit, window);
		else
			cut_off(window);
	}
}

void windows_thread_born(pid_t pid, pid_t tid)
{
	const struct scope *scope = pm_table_get(&scopes, pid);

	if (scope && !finished && trigger_plan.whole_process && !trigger_plan.events)
		enter_newest(scope, tid);
}

static void report(unsigned int index, bool may_explain)
{
	const struct trigger *trigger = &triggers[index];
	struct tally sum = { 0 };

	for (const struct scope *scope = newest_scope; scope; scope = scope->older) {
		const struct tally *tally = scope->tallies[index];
		struct pmc_sample sample = scope->who;

		if (!tally)
			continue;
		sum.seen += tally->seen;
		sum.calls += tally->calls;
		sum.unfinished += tally->unfinished;
		sample.calls = tally->calls;
		sample.unfinished = tally->unfinished;
		sample.total = tally->total;
		if (tally->calls || tally->unfinished)
			keeper_report(index, &sample);
	}
	if (!sum.calls && !sum.unfinished)
		keeper_report(index, &(struct pmc_sample){ 0 });
	if (sum.calls || !may_explain)
		return;
	if (sum.unfinished && trigger->role == TRIGGER_START)
		keeper_complain(trigger + 1, "never fired, so no window ended");
	else if (sum.unfinished)
		keeper_complain(trigger, "never returned");
	else if (sum.seen)
		keeper_complain(trigger, "fired no more often than --skip leaves out");
	else
		keeper_complain(trigger, "never fired");
}

void windows_finish(uint32_t unexplained)
{
	for (struct scope *scope = newest_scope; scope; scope = scope->older)
		retire(scope);
	finished = true;
	for (unsigned int i = 0; i < trigger_plan.list.nr; i++)
		if (triggers[i].role != TRIGGER_STOP)
			report(i, unexplained & BIT(i));
}
