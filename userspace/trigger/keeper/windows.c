// SPDX-License-Identifier: MIT
/* Pairs hits into windows, chooses among them, and adds up what they count. */
#include <dirent.h>

#include "base/table.h"
#include "counters/tasks.h"
#include "keeper.h"

#define FIRST_SWEEP 32
#define ATTACH_TRIES 20

/* One trigger's windows in one scope. */
struct sums {
	uint64_t seen;
	uint64_t calls;
	uint64_t unfinished;
	struct pmc_reading total[];
};

/* A thread, or with --scope process a process, that has hit a trigger. */
struct scope {
	const struct trigger_plan *plan;
	struct scope *older;
	struct pmc_sample who;
	/* Its directory in /proc, which stays with it when another takes its id; or -1. */
	int directory;
	struct pmc_tasks counters;
	/* Newest first. */
	struct window *open;
	struct sums *sums[TRIGGER_MAX];
};

struct window {
	struct window *next;
	/* Among those that another thread may close. */
	struct window *next_shared;
	struct scope *scope;
	const struct trigger *trigger;
	struct window_name name;
	/* Of a probe's call: see struct hit. */
	uint64_t frame;
	/* The thread has since been seen above it on the stack: it was left, or is a fiber's. */
	bool is_parked;
	/* The calls that were taken for its recursion. */
	uint64_t nr_inner;
	/* A process's threads that are inside one --during share its window. */
	unsigned int nr_inside;
	bool matched;
	bool chosen;
	/* Its marks, until it has matched. */
	struct strbuf held;
	/* If the stop refers to it. */
	struct trigger_call *start;
	struct pmc_reading readings[];
};

/* Those that may be alive, by id; and all there ever were. */
static struct pm_table scopes;
static struct scope *newest_scope;
static struct window *shared;
static uint32_t last_serial;
static struct strbuf marks;
static bool finished;

static unsigned int nr_events(const struct trigger_plan *plan)
{
	return plan->events ? plan->events->nr : 0;
}

static size_t readings_size(const struct trigger_plan *plan)
{
	return nr_events(plan) * sizeof(struct pmc_reading);
}

static struct sums *sums_of(struct scope *scope, unsigned int index)
{
	if (!scope->sums[index])
		scope->sums[index] = keeper_alloc(sizeof(struct sums) + readings_size(scope->plan));
	return scope->sums[index];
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
	free(window->held.at);
	free(window->start);
	free(window);
}

/* The recording hears of it only with a @hit. */
static void cut_off(struct window *window, const struct hit *hit)
{
	if (window->chosen && window->matched) {
		sums_of(window->scope, window->name.index)->unfinished += 1 + window->nr_inner;
		if (hit && !hit->plan->events) {
			marks_end(&marks, hit, &window->name, false);
			marks_write(hit->plan, &marks);
		}
	}
	drop(window);
}

static void cut_off_all(struct scope *scope)
{
	for (struct window *window = scope->open, *next; window; window = next) {
		next = window->next;
		cut_off(window, NULL);
	}
}

static void retire(struct scope *scope)
{
	cut_off_all(scope);
	pmc_tasks_truncate(&scope->counters, 0);
	if (scope->directory >= 0)
		close(scope->directory);
	scope->directory = -1;
}

static pid_t id_of(const struct hit *hit)
{
	return hit->plan->whole_process ? hit->pid : hit->tid;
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

static bool has_successor(const struct scope *scope)
{
	return scope->directory >= 0 && faccessat(scope->directory, "stat", F_OK, 0) &&
	       !tgkill(scope->who.pid, scope->who.tid, 0);
}

static struct scope *scope_of(const struct hit *hit)
{
	pid_t id = id_of(hit);
	struct scope *scope = pm_table_get(&scopes, id);
	char path[32];

	if (scope && scope->who.pid == hit->pid && (hit->comm || !has_successor(scope)))
		return scope;
	if (scope)
		retire(scope);
	if (!hit->comm)
		sweep();
	scope = keeper_alloc(sizeof(*scope));
	scope->plan = hit->plan;
	scope->who.pid = hit->pid;
	scope->who.tid = id;
	scope->who.serial = newest_scope ? newest_scope->who.serial + 1 : 1;
	snprintf(path, sizeof(path), "/proc/%d", id);
	scope->directory = hit->comm ? -1 : open(path, O_PATH | O_CLOEXEC);
	if (hit->comm)
		snprintf(scope->who.comm, sizeof(scope->who.comm), "%s", hit->comm);
	else
		pmc_read_line(scope->who.comm, sizeof(scope->who.comm), "/proc/%d/comm", id);
	scope->counters.events = hit->plan->events;
	scope->older = newest_scope;
	newest_scope = scope;
	if (pm_table_put(&scopes, id, scope))
		report_fault(NULL, "out of memory");
	return scope;
}

static int open_counters(struct scope *scope)
{
	struct pmc_tasks *counters = &scope->counters;
	struct pm_error error;
	int err = -EAGAIN;

	for (int tries = 0; err == -EAGAIN && tries < ATTACH_TRIES; tries++)
		err = scope->plan->whole_process ?
		      pmc_tasks_add_process(counters, scope->who.pid, PMC_INHERIT_THREADS, &error) :
		      pmc_tasks_add_thread(counters, scope->who.tid, 0, &error);
	if (err)
		report_fault(NULL, "some windows were not counted: %s", error.text);
	return err ?: pmc_tasks_switch(counters, true);
}

static bool read_counters(struct scope *scope, const struct hit *hit, struct pmc_reading *readings)
{
	int err = 0;

	memset(readings, 0, readings_size(hit->plan));
	if (hit->readings)
		memcpy(readings, hit->readings, readings_size(hit->plan));
	else if (hit->read)
		err = hit->read(scope->who.tid, readings);
	else if (scope->counters.nr || !open_counters(scope))
		err = pmc_tasks_read(&scope->counters, readings);
	else
		return false;
	if (err)
		report_fault(NULL, "cannot read the counters of thread %d: %s", scope->who.tid,
			     strerror(-err));
	return !err;
}

static bool choose(struct scope *scope, unsigned int index)
{
	uint64_t place = sums_of(scope, index)->seen++;

	return place >= scope->plan->skip && place - scope->plan->skip < scope->plan->count;
}

/* Unless it has @matched already, it is counted on trial until the call returns. */
static struct window *open_window(struct hit *hit, unsigned int index, bool matched)
{
	struct scope *scope = scope_of(hit);
	struct window *window = keeper_alloc(sizeof(*window) + readings_size(hit->plan));

	window->next = scope->open;
	scope->open = window;
	window->scope = scope;
	window->trigger = &hit->plan->list.at[index];
	window->name = (struct window_name){ index, ++last_serial };
	window->frame = hit->frame;
	window->nr_inside = 1;
	window->matched = matched;
	window->chosen = !matched || choose(scope, index);
	if (window->chosen && hit->plan->events)
		window->chosen = read_counters(scope, hit, window->readings);
	else if (window->chosen)
		marks_begin(matched ? &marks : &window->held, hit, &window->name);
	marks_write(hit->plan, &marks);
	hit->change += window->chosen;
	return window;
}

/* A thread is in one async span at a time: the newest that is open. */
static void enter_newest(const struct scope *scope, const struct hit *hit, pid_t tid)
{
	for (const struct window *window = scope->open; window; window = window->next) {
		if (window->chosen && !marks_are_nested(scope->plan, window->name.index)) {
			marks_enter(&marks, hit, tid, &window->name);
			break;
		}
	}
	marks_write(hit->plan, &marks);
}

static void close_window(struct hit *hit, struct window *window)
{
	const struct trigger_plan *plan = hit->plan;
	struct pmc_reading now[PERFMARK_MAX_EVENTS];
	struct scope *scope = window->scope;
	struct sums *sums = sums_of(scope, window->name.index);
	bool chosen = window->chosen && (!plan->events || read_counters(scope, hit, now));
	bool was_async = !marks_are_nested(plan, window->name.index);

	for (unsigned int i = 0; chosen && i < nr_events(plan); i++) {
		struct pmc_reading delta = pmc_reading_since(&now[i], &window->readings[i]);

		pmc_reading_add(&sums->total[i], &delta);
	}
	if (chosen && !plan->events) {
		marks_write(plan, &window->held);
		marks_end(&marks, hit, &window->name, true);
		marks_write(plan, &marks);
	}
	sums->calls += chosen;
	hit->change -= chosen;
	drop(window);
	if (chosen && !plan->events && was_async)
		enter_newest(scope, hit, plan->whole_process ? hit->tid : scope->who.tid);
}

/* The first of trigger @index, from @window on. */
static struct window *next_of(struct window *window, unsigned int index)
{
	while (window && window->name.index != index)
		window = window->next;
	return window;
}

static struct window *find_open(const struct hit *hit, unsigned int index)
{
	struct scope *scope = pm_table_get(&scopes, id_of(hit));

	return scope && scope->who.pid == hit->pid ? next_of(scope->open, index) : NULL;
}

/* A second start that the stop could not tell from the first is part of that window. */
static void take_start(struct hit *hit, unsigned int index)
{
	const struct trigger *start = &hit->plan->list.at[index], *stop = start + 1;
	uint32_t key = stop->start_fields;
	struct window *window = key ? NULL : find_open(hit, index);

	/* A program that meets an error may skip its closing probe, as PostgreSQL does. */
	if (window && start->kind == TRIGGER_USDT && !hit->plan->whole_process)
		cut_off(window, hit);
	else if (window || !trigger_matches(start, hit->call, NULL))
		return;
	/* Such as the descriptor of an open() that failed: no stop could ever match. */
	if (key & BIT(FIELD_FD) & ~(key ? hit->call->present : 0))
		return;
	for (window = key ? shared : NULL; window; window = window->next_shared)
		if (window->name.index == index && window->scope->who.pid == hit->pid &&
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
	const struct trigger *stop = &hit->plan->list.at[index];
	struct window *window, *next;

	if (!stop->start_fields) {
		window = find_open(hit, index - 1);
		if (window && trigger_matches(stop, hit->call, NULL))
			close_window(hit, window);
		return;
	}
	for (window = shared; window; window = next) {
		next = window->next_shared;
		if (window->name.index == index - 1 && window->scope->who.pid == hit->pid &&
		    trigger_matches(stop, hit->call, window->start) && !leaves_duplicate(stop, hit))
			close_window(hit, window);
	}
}

/* Stops come first, so that one hit can end a window and start the next. */
static void take_edges(struct hit *hit, uint32_t set)
{
	for_each_bit(i, set)
		if (hit->plan->list.at[i].role == TRIGGER_STOP)
			take_stop(hit, i);
	for_each_bit(i, set)
		if (hit->plan->list.at[i].role == TRIGGER_START)
			take_start(hit, i);
}

/* From @window on: the call inside which one at @frame runs, or NULL. */
static struct window *find_outer(struct window *window, unsigned int index, uint64_t frame)
{
	while ((window = next_of(window, index)) && (window->is_parked || window->frame <= frame))
		window = window->next;
	return window;
}

/* The call at the hit's own place on the stack, or NULL. Those below that are parked. */
static struct window *find_call(const struct hit *hit, unsigned int index)
{
	struct window *window = find_open(hit, index);

	for (; window && window->frame != hit->frame; window = next_of(window->next, index))
		window->is_parked |= window->frame < hit->frame;
	return window;
}

/* A call below another may be its recursion or a fiber's. Which, shows when one returns. */
static void enter_during(struct hit *hit, unsigned int index, bool matched)
{
	struct window *window = find_open(hit, index);

	if (window && hit->plan->whole_process) {
		window->nr_inside++;
		return;
	}
	/* The usual recursion needs no search. */
	window = window && !window->is_parked && window->frame > hit->frame ? NULL :
		 find_call(hit, index);
	if (window)
		cut_off(window, hit);
	open_window(hit, index, matched && !find_outer(find_open(hit, index), index, hit->frame));
}

uint32_t windows_enter(struct hit *hit, uint32_t set)
{
	const struct trigger *triggers = hit->plan->list.at;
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
	struct window *window = find_call(hit, index), *outer;

	if (!window)
		return;
	outer = window->matched ? NULL : find_outer(window->next, index, hit->frame);
	if (outer) {
		outer->nr_inner += 1 + window->nr_inner;
	} else if (!window->matched && trigger_matches(window->trigger, hit->call, NULL)) {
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
	for (unsigned int i = hit->plan->list.nr; i--;)
		if (set & BIT(i) && hit->plan->list.at[i].role == TRIGGER_DURING)
			leave_during(hit, i);
	take_edges(hit, set);
}

void windows_abandon(struct hit *hit, uint32_t set)
{
	struct window *window;

	for_each_bit(i, finished ? 0 : set & hit->plan->during) {
		while ((window = find_open(hit, i)) && !--window->nr_inside) {
			/* In a recording it ends here, as main() does at an exit(). */
			if (window->chosen && window->matched && !window->is_parked && !hit->plan->events)
				close_window(hit, window);
			else
				cut_off(window, hit);
		}
	}
}

void windows_id_reused(const struct hit *hit)
{
	struct scope *scope = id_of(hit) == hit->tid ? pm_table_remove(&scopes, hit->tid) : NULL;

	if (scope)
		retire(scope);
}

void windows_cut_off_all(void)
{
	struct scope *scope;
	size_t position = 0;

	while ((scope = pm_table_next(&scopes, &position)))
		cut_off_all(scope);
}

void windows_thread_born(const struct hit *hit)
{
	const struct scope *scope = pm_table_get(&scopes, hit->pid);

	if (scope && !finished && hit->plan->whole_process && !hit->plan->events)
		enter_newest(scope, hit, hit->tid);
}

static void report(const struct trigger *trigger, unsigned int index, bool may_explain)
{
	struct sums all = { 0 };

	for (const struct scope *scope = newest_scope; scope; scope = scope->older) {
		const struct sums *sums = scope->sums[index];
		struct pmc_sample sample = scope->who;

		if (!sums)
			continue;
		all.seen += sums->seen;
		all.calls += sums->calls;
		all.unfinished += sums->unfinished;
		sample.calls = sums->calls;
		sample.unfinished = sums->unfinished;
		sample.total = sums->total;
		if (sums->calls || sums->unfinished)
			report_windows(index, &sample);
	}
	if (!all.calls && !all.unfinished)
		report_windows(index, &(struct pmc_sample){ 0 });
	if (all.calls || !may_explain)
		return;
	if (all.unfinished && trigger->role == TRIGGER_START)
		report_fault(trigger + 1, "never fired, so no window ended");
	else if (all.unfinished)
		report_fault(trigger, "never returned");
	else if (all.seen)
		report_fault(trigger, "fired no more often than --skip leaves out");
	else
		report_fault(trigger, "never fired");
}

void windows_finish(const struct trigger_plan *plan, uint32_t unexplained)
{
	for (struct scope *scope = newest_scope; scope; scope = scope->older)
		retire(scope);
	finished = true;
	for (unsigned int i = 0; i < plan->list.nr; i++)
		if (plan->list.at[i].role != TRIGGER_STOP)
			report(&plan->list.at[i], i, unexplained & BIT(i));
}
