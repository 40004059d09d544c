// SPDX-License-Identifier: MIT
/*
 * What each thread has done lately is a list of events, newest first, in one ring for all. When a
 * span ends, its thread's list is walked back to its begin. A wait leads on to the list of the
 * thread that ended it, for just the time of that wait, so no other thread is ever blamed.
 */
#include "analysis/samples.h"
#include "analysis/spool.h"
#include "explain.h"

#define RING_SIZE (5 << 18)
#define MAX_ROWS (1 << 18)
#define MAX_HOPS 8
/* Many spans may wait for one thread. Walks get this many steps for each event, and no more. */
#define STEPS_PER_EVENT 64

/* Beside an enum pm_doing: a time in which a thread served an async span, and a thread's birth. */
enum { SERVED = PM_NR_DOINGS, BORN };

struct event {
	uint64_t begin, end;
	/* The number of the event before it, or 0. */
	uint64_t older;
	union {
		/* Of a sample or a child span. */
		uint64_t ns;
		/* With ->other: that one's newest event then. */
		uint64_t other_newest;
	};
	const struct pm_calls *calls, *woke_in;
	const struct thread *other;
	unsigned int what;
};

struct thread {
	struct pm_who who;
	uint64_t newest;
	/* The stack of the last thread that woke it. */
	const struct pm_calls *woken_from;
	/* Its last sleep outside async spans: what it has done since has kept them waiting. */
	struct event idle;
	struct open_span *serving;
};

/* An async span has a list of its own. */
struct open_span {
	uint64_t newest, since;
	struct thread *server;
};

struct history {
	struct pm_explain *explain;
	struct pm_pass pass;
	struct pm_samples samples;
	struct pm_names names;
	double unit_ns, sampled_ns, nr_samples;
	struct pm_table threads, open_spans;
	/* NULL in the first pass, which only asks for names. */
	struct event *ring;
	uint64_t nr_events, nr_steps;
	int failure;
	/* Of the span that is being walked. */
	enum pm_side side;
	double duration_ns;
};

/* Where a walk is: under which row, along whose list, and for which wait unless at the top. */
struct path {
	struct pm_row *parent;
	const struct thread *thread;
	const struct event *wait;
	const struct pm_calls *woke_in;
	unsigned int nr_hops;
};

static void push(struct history *history, uint64_t *newest, struct event event)
{
	if (!history->ring)
		return;
	event.older = *newest;
	*newest = ++history->nr_events;
	history->ring[*newest % RING_SIZE] = event;
}

/* NULL if the ring has forgotten it, or the steps are used up. */
static const struct event *step_to(struct history *history, uint64_t number)
{
	if (history->nr_events - number < RING_SIZE &&
	    history->nr_steps++ < (history->nr_events + RING_SIZE) * STEPS_PER_EVENT)
		return &history->ring[number % RING_SIZE];
	history->explain->has_given_up = true;
	return NULL;
}

static struct pm_row *row_of(struct history *history, struct pm_row *parent, enum pm_doing doing,
			     const struct pm_calls *calls)
{
	struct pm_explain *explain = history->explain;
	uint64_t key = (uint64_t)parent->index << 40 | (uint64_t)doing << 32 |
		       (calls ? calls->index : 0);
	struct pm_row *row = pm_table_get(&explain->rows, key);

	if (row)
		return row;
	if (calls && explain->rows.count >= MAX_ROWS) {
		explain->has_given_up = true;
		return row_of(history, parent, doing, NULL);
	}
	row = pm_table_add(&explain->rows, key, sizeof(*row));
	if (!row) {
		history->failure = -ENOMEM;
		return NULL;
	}
	*row = (struct pm_row){
		.next = parent->first, .calls = calls, .doing = doing,
		.index = PM_MAX_SUBJECTS + explain->rows.count,
	};
	parent->first = row;
	return row;
}

static struct pm_row *charge(struct history *history, const struct path *path, enum pm_doing doing,
			     const struct pm_calls *calls, double ns)
{
	struct pm_row *row = ns ? row_of(history, path->parent, doing, calls) : NULL;

	if (!row)
		return NULL;
	row->ns[history->side] += ns;
	if (history->side == PM_BASE)
		row->usual += ns / history->duration_ns;
	else if (!path->nr_hops)
		fwrite_unlocked(&row, sizeof(void *), 1, history->explain->visits);
	if (path->thread && (ns > row->longest_ns || !row->who.tid)) {
		row->longest_ns = ns;
		row->who = path->thread->who;
		row->woke_in = path->woke_in;
	}
	return row;
}

/* A thread that waited in the same queue only handed the lock on, and is not what held it up. */
static bool hands_on(const struct path *path, const struct event *event)
{
	const struct event *wait = path->wait;

	if (!wait || event->what != PM_THREAD || wait->what != PM_THREAD || !event->calls ||
	    !wait->calls || pm_calls_last(event->calls) != pm_calls_last(wait->calls))
		return false;
	return pm_calls_site(event->calls) == pm_calls_site(wait->calls) ||
	       strstr(pm_calls_last(wait->calls), "_lock");
}

static void walk(struct history *history, struct path path, uint64_t number, uint64_t from,
		 uint64_t to);

static void take_waiting(struct history *history, const struct path *path,
			 const struct event *event, uint64_t from, uint64_t to)
{
	struct pm_row *row = charge(history, path, event->what, event->calls, (double)(to - from));

	if (row && event->other && path->nr_hops < MAX_HOPS &&
	    history->explain->rows.count < MAX_ROWS + MAX_ROWS / 4)
		walk(history, (struct path){ row, event->other, event, event->woke_in,
					     path->nr_hops + 1 }, event->other_newest, from, to);
}

/* Charges what a thread did between two times. What no event accounts for is time that it ran. */
static void walk(struct history *history, struct path path, uint64_t number, uint64_t from,
		 uint64_t to)
{
	enum pm_doing rest = pm_roles_have_sleeps(&history->pass.spans.sleeps.roles) ?
				     PM_UNSAMPLED : PM_UNSEEN;
	/* The begin of the last wait, and of the last event of any kind. */
	uint64_t reached = to, oldest = to;
	double known_ns = 0;

	while (number) {
		const struct event *event = step_to(history, number);

		if (!event || event->what == BORN)
			from = pm_max(from, pm_min(event ? event->end : oldest, oldest));
		if (!event || event->end <= from || event->what == BORN)
			break;
		number = event->older;
		oldest = pm_min(oldest, event->what == PM_CHILD ? event->end : event->begin);
		if (event->what == PM_CHILD) {
			if (!path.nr_hops && event->begin >= from && event->end <= to)
				charge(history, &path, PM_CHILD, event->calls, (double)event->ns);
		} else if (event->begin >= (event->what == PM_RUNNING ? to : reached)) {
			continue;
		} else if (event->what == PM_RUNNING) {
			charge(history, &path, PM_RUNNING, event->calls, (double)event->ns);
			known_ns += (double)event->ns;
		} else if (event->end <= reached && hands_on(&path, event)) {
			charge(history, &path, rest, NULL, (double)(to - event->end) - known_ns);
			path.thread = event->other;
			path.woke_in = event->woke_in;
			number = event->other_newest;
			known_ns = 0;
			to = event->end;
			reached = to;
			oldest = to;
		} else {
			uint64_t end = pm_min(event->end, reached);

			reached = pm_max(event->begin, from);
			known_ns += (double)pm_sub(end, reached);
			take_waiting(history, &path, event, reached, pm_max(end, reached));
		}
	}
	charge(history, &path, rest, NULL, (double)pm_sub(to, from) - known_ns);
}

static void walk_async(struct history *history, struct pm_row *root, uint64_t number)
{
	for (const struct event *event; number && (event = step_to(history, number));
	     number = event->older) {
		if (event->what == SERVED)
			walk(history, (struct path){ .parent = root, .thread = event->other },
			     event->other_newest, event->begin, event->end);
		else
			take_waiting(history, &(struct path){ .parent = root }, event, event->begin,
				     event->end);
	}
}

static struct thread *thread_of(struct history *history, int32_t pid, int32_t tid)
{
	struct thread *thread = pm_table_get(&history->threads, (uint32_t)tid);

	if (!thread && history->threads.count >= PM_MAX_LIVE_THREADS) {
		history->failure = pm_fail(&history->pass.recording->error, -E2BIG,
					   "it has over %d threads", PM_MAX_LIVE_THREADS);
		return NULL;
	}
	thread = thread ?: pm_table_add(&history->threads, (uint32_t)tid, sizeof(*thread));
	if (thread) {
		thread->who.pid = pid;
		thread->who.tid = tid;
	} else {
		history->failure = -ENOMEM;
	}
	return thread;
}

/* The name that it has when another waits for it. */
static struct thread *named(const struct history *history, struct thread *thread)
{
	const char *name = pm_recording_thread_name(history->pass.recording, thread->who.tid);

	if (*name)
		memcpy(thread->who.name, name, strnlen(name, PM_COMM_SIZE - 1) + 1);
	return thread;
}

static void stop_serving(struct history *history, struct open_span *open, uint64_t time)
{
	if (!open || !open->server)
		return;
	push(history, &open->newest, (struct event){
		open->since, pm_max(time, open->since), .other_newest = open->server->newest,
		.other = named(history, open->server), .what = SERVED });
	open->since = pm_max(time, open->since);
	open->server->serving = NULL;
	open->server = NULL;
}

/*
 * Until @thread took it up, the span was queued for as long as that one had been busy. Before
 * that, it waited for whatever ended the thread's sleep. Of several threads, the latest counts.
 */
static int serve(struct history *history, const struct pm_span *span, struct thread *thread,
		 uint64_t time)
{
	struct open_span *open = pm_table_get(&history->open_spans, span->serial);
	struct event idle = thread->idle;

	if (!open) {
		open = pm_table_add(&history->open_spans, span->serial, sizeof(*open));
		if (!open)
			return -ENOMEM;
		open->since = span->begin_time;
	}
	stop_serving(history, open, time);
	idle.begin = open->since;
	idle.end = pm_min(idle.end, time);
	if (idle.end > idle.begin)
		push(history, &open->newest, idle);
	open->since = pm_max(open->since, idle.end);
	if (time > open->since)
		push(history, &open->newest, (struct event){
			open->since, time, .other_newest = thread->newest,
			.other = named(history, thread), .what = PM_QUEUED });
	open->since = pm_max(open->since, time);
	open->server = thread;
	return 0;
}

static int take_async(struct history *history, const struct perfmark_mark *mark,
		      struct thread *thread, const struct pm_span_thread *spans_thread)
{
	const struct pm_span *span = history->pass.spans.subject;
	struct open_span *open = thread->serving;
	int err = 0;

	if (mark->kind != PERFMARK_KIND_ASYNC_END) {
		stop_serving(history, open, mark->time_ns);
		if (mark->kind == PERFMARK_KIND_ASYNC_LEAVE)
			span = spans_thread->entered;
	}
	if (!span || !pm_span_has_split(span))
		return 0;
	/* If others are still in it, one of them goes on. */
	for (const struct pm_span_thread *each = span->thread;
	     mark->kind == PERFMARK_KIND_ASYNC_LEAVE; each = each->next_entered) {
		if (!each || !open)
			return 0;
		if (each == spans_thread)
			continue;
		open->server = thread_of(history, each->pid, each->tid);
		if (open->server)
			open->server->serving = open;
		return history->failure;
	}
	err = serve(history, span, thread, mark->time_ns);
	open = pm_table_get(&history->open_spans, span->serial);
	if (!err && mark->kind == PERFMARK_KIND_ASYNC_ENTER)
		thread->serving = open;
	else if (!err)
		open->server = NULL;
	return err;
}

static int take_mark(struct history *history, const struct pm_item *item,
		     const struct pm_span_thread *spans_thread)
{
	const struct perfmark_mark *mark = item->mark;
	struct perfmark_wake wake;
	struct thread *thread;

	if (mark->kind != PERFMARK_KIND_WAKE && mark->kind != PERFMARK_KIND_ASYNC_ENTER &&
	    mark->kind != PERFMARK_KIND_ASYNC_LEAVE && mark->kind != PERFMARK_KIND_ASYNC_END)
		return 0;
	thread = thread_of(history, mark->pid, mark->tid);
	if (!thread)
		return history->failure;
	if (mark->kind != PERFMARK_KIND_WAKE)
		return spans_thread ? take_async(history, mark, thread, spans_thread) : 0;
	memcpy(&wake, mark->data, sizeof(wake));
	thread = thread_of(history, (int32_t)wake.pid, (int32_t)wake.tid);
	return thread ? pm_names_get(&history->names, item->record, &thread->woken_from) :
			history->failure;
}

static int take_item(void *context, const struct pm_item *item,
		     const struct pm_span_thread *spans_thread)
{
	const struct pm_record *record = item->record;
	struct event event = { record->time, record->time, .what = BORN };
	struct history *history = context;
	struct thread *thread = NULL;
	int err = 0;

	if (item->mark)
		return take_mark(history, item, spans_thread);
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
	    record->type == PERF_RECORD_FORK)
		pm_dict_clear(&history->names.chains, NULL);
	if (record->type == PERF_RECORD_FORK && record->time)
		thread = thread_of(history, record->task.pid, record->task.tid);
	if (record->time && record->tid > 0 && pm_samples_have(&history->samples, item)) {
		thread = thread_of(history, record->pid, record->tid);
		event.what = PM_RUNNING;
		event.ns = pm_scale(record->sample.period, history->unit_ns);
		history->sampled_ns += (double)event.ns;
		history->nr_samples += !!event.ns;
		history->explain->excludes_kernel |= record->event->attr.exclude_kernel;
		err = pm_names_get(&history->names, record, &event.calls);
	}
	if (thread)
		push(history, &thread->newest, event);
	return err ?: history->failure;
}

static bool mentions(const struct pm_calls *calls, const char *word)
{
	return calls && (strstr(pm_calls_last(calls), word) ||
			 strstr(calls->innermost->entry.key, word));
}

/* An interrupt does not say whose it is, but only a timer's can end some calls. */
static enum pm_doing ended_by(const struct perfmark_wait *wait, const struct event *event)
{
	const struct pm_calls *calls = event->calls;
	bool is_interrupt = wait->flags & (PERFMARK_WAIT_HARDIRQ | PERFMARK_WAIT_SOFTIRQ);

	if (wait->state == PERFMARK_SLEEP_STOPPED)
		return PM_STOPPED;
	if (wait->flags & PERFMARK_WAIT_IO || mentions(calls, "fsync") ||
	    mentions(calls, "fdatasync") || mentions(calls, "msync"))
		return PM_DISK;
	if (wait->flags & PERFMARK_WAIT_KTHREAD ||
	    (is_interrupt && !event->other && wait->state == PERFMARK_SLEEP_UNINTERRUPTIBLE))
		return PM_KERNEL;
	if (event->other)
		return PM_THREAD;
	if (wait->flags & PERFMARK_WAIT_PROCESS || wait->waker_tid)
		return PM_PEER;
	if (mentions(calls, "nanosleep") || (is_interrupt && mentions(calls, "futex")))
		return PM_TIMER;
	if (wait->flags & PERFMARK_WAIT_HARDIRQ)
		return mentions(calls, "read") || mentions(calls, "write") ||
		       mentions(calls, "ioctl") ? PM_KERNEL : PM_TIMER;
	return is_interrupt ? PM_NETWORK : PM_ASLEEP;
}

static int take_wait(void *context, const struct perfmark_wait *wait,
		     const struct pm_span_thread *spans_thread)
{
	struct history *history = context;
	struct thread *thread = thread_of(history, wait->pid, wait->tid), *waker = NULL;
	struct event event = { wait->begin_ns, .end = pm_add(wait->begin_ns, wait->blocked_ns) };
	int err = 0;

	if (!thread || wait->flags & PERFMARK_WAIT_SKIPPED)
		return history->failure;
	/* A privileged recorder is told of wakers that it does not record. */
	if (wait->waker_tid && wait->waker_tid != wait->tid)
		waker = pm_table_get(&history->threads, (uint32_t)wait->waker_tid);
	if (wait->blocked_ns) {
		err = pm_names_get(&history->names, history->pass.spans.sleeps.stack, &event.calls);
		event.other = waker ? named(history, waker) : NULL;
		event.other_newest = waker ? waker->newest : 0;
		event.woke_in = thread->woken_from;
		event.what = ended_by(wait, &event);
		event.other = event.what == PM_THREAD ? event.other : NULL;
		push(history, &thread->newest, event);
		if (!spans_thread || !spans_thread->entered)
			thread->idle = event;
	}
	thread->woken_from = NULL;
	if (wait->runnable_ns)
		push(history, &thread->newest,
		     (struct event){ event.end, wait->end_ns, .what = PM_CPU_WAIT });
	return err;
}

static int take_child(struct history *history, const struct pm_span *span, struct thread *thread)
{
	struct event event = {
		span->begin_time, span->end_time, .what = PM_CHILD,
		.ns = pm_sub(span->duration_ns, span->children_ns),
	};
	int err = pm_catalog_add_span(&history->explain->catalog, span, &event.calls);

	push(history, &thread->newest, event);
	return err;
}

static int take_end(void *context, struct pm_span *span)
{
	struct history *history = context;
	struct pm_explain *explain = history->explain;
	struct open_span *open PM_FREE = pm_table_remove(&history->open_spans, span->serial);
	struct pm_subject *subject = pm_explain_subject(explain, span);
	struct thread *thread = NULL;
	int side = -1;

	stop_serving(history, open, span->end_time);
	if (!history->ring || span->flags & PM_SPAN_CUT_OFF)
		return 0;
	if (!(span->flags & PM_SPAN_ASYNC))
		thread = thread_of(history, span->pid, span->tid);
	if (subject && subject->is_wanted)
		side = pm_explain_side(explain, history->pass.recording, span);
	if (side >= 0) {
		history->side = side;
		history->duration_ns = (double)pm_max(span->duration_ns, 1);
		if (thread)
			walk(history, (struct path){ .parent = &subject->root, .thread = thread },
			     thread->newest, span->begin_time, span->end_time);
		else if (open)
			walk_async(history, &subject->root, open->newest);
	}
	if (side == PM_CHOSEN)
		fwrite_unlocked(&(void *){ NULL }, sizeof(void *), 1, explain->visits);
	if (history->failure || !thread || !pm_span_outer(span))
		return history->failure;
	return take_child(history, span, thread);
}

static int read_once(struct history *history, struct pm_recording *recording)
{
	struct pm_consumer consumer = {
		.item = take_item, .wait = take_wait, .end = take_end, .context = history,
	};
	int err = 0;

	history->pass = (struct pm_pass){ recording, .spans = {
		.chosen = &history->explain->selector->chosen, .sleeps.wants_stacks = true } };
	history->samples = (struct pm_samples){};
	pm_samples_join(&history->samples, &history->pass);
	if (!history->ring && history->names.stacks.namer)
		err = pm_stacks_join(&history->names.stacks, &history->pass);
	pm_pass_add(&history->pass, &consumer);
	if (!err)
		err = pm_pass_run(&history->pass, history->ring ? "following waits" : "reading stacks");
	history->unit_ns = pm_samples_unit_ns(&history->samples);
	pm_samples_clear(&history->samples);
	pm_spans_clear(&history->pass.spans);
	pm_table_clear(&history->threads, free);
	pm_table_clear(&history->open_spans, free);
	return err;
}

static int read_recording(struct pm_explain *explain, struct pm_recording *recording)
{
	struct history history = { .explain = explain, .names.catalog = &explain->catalog };
	int err;

	if (explain->prepare)
		explain->prepare(&history.names.stacks, recording);
	err = read_once(&history, recording);
	if (!err)
		err = pm_names_resolve(&history.names);
	history.ring = err ? NULL : calloc(RING_SIZE, sizeof(*history.ring));
	if (!err)
		err = history.ring ? read_once(&history, recording) : -ENOMEM;
	for (int side = explain->is_diff && !recording->next; side < PM_NR_SIDES; side++)
		explain->period_ns[side] = history.nr_samples ? history.sampled_ns / history.nr_samples : 0;
	recording->has_failed = err;
	pm_names_clear(&history.names);
	free(history.ring);
	return err;
}

int pm_explain_read(struct pm_explain *explain, struct pm_recording *recording)
{
	struct pm_subject **subjects PM_FREE = (void *)pm_dict_sorted(&explain->subjects,
								      pm_dict_by_key);
	int err = subjects ? pm_spool_open(&explain->visits, &recording->error) : -ENOMEM;

	for (size_t i = 0; !err && subjects[i]; i++)
		subjects[i]->root.index = i;
	for (; !err && recording; recording = recording->next)
		err = read_recording(explain, recording);
	return err;
}
