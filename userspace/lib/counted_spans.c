// SPDX-License-Identifier: MIT
/*
 * A thread's counters run all the time, and are read at each begin and end.
 * What they count from one such call to the next belongs to the innermost span,
 * less what the calls themselves add on their way out and in. That overhead is
 * measured when the thread starts, for each of the four orders of two calls.
 *
 * The bookkeeping after a reading varies. A second reading leaves it out, when
 * it could show: with hardware events, or when it may have touched a new page.
 *
 * All that the counters count and the program is not given is our own cost, which
 * "perfmark stat" takes off its count of the whole command.
 */
#include <errno.h>
#include <perfmark.h>
#include <perfmark/types.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "counted_spans.h"
#include "device.h"

#define NR_BUCKETS 512
#define CALIBRATION_RUNS 8

/* Reading counters takes these; opening or closing them, and a new row, may take any. */
#define READING_CALLS	(PERFMARK_CALL_READ | PERFMARK_CALL_CLOCK)
#define ALL_CALLS	UINT32_MAX

enum edge { BEGIN, END, NR_EDGES };

struct frame {
	/* NULL if this call is not to be counted. */
	struct pmc_row *row;
	/* Its counts are for a recording, in which it has that id. */
	bool is_recorded;
	uint32_t id;
	/* As in a row. */
	struct pmc_reading readings[];
};

/* All zero in a child of fork(), which so starts afresh. */
struct pmc_thread {
	bool started;
	/* Keeps signal handlers out. */
	volatile bool busy;
	bool calibrating;
	bool always_read_twice;
	/* NULL if the thread cannot be counted. */
	struct pmc_set *set;
	uint32_t serial;
	/* NULL if the ledger is full. */
	struct pmc_row *cost;
	unsigned int depth;
	/* Open spans beyond PMC_MAX_DEPTH. */
	unsigned int excess;
	enum edge last_edge;
	struct pmc_reading last[PERFMARK_MAX_EVENTS];
	struct pmc_reading now[PERFMARK_MAX_EVENTS];
	/* What the program has been given since the counters were opened, in spans or not. */
	uint64_t given[PERFMARK_MAX_EVENTS];
	uint64_t overhead[NR_EDGES][NR_EDGES][PERFMARK_MAX_EVENTS];
	struct pmc_row *buckets[NR_BUCKETS];
	uint64_t frames[];
};

/* Constant once set: a write would be a page fault after every fork(). */
static struct {
	const struct pmc_plan *plan;
	struct pmc_ledger *ledger;
	size_t ledger_size;
	size_t frame_size;
	size_t thread_size;
	unsigned int nr_events;
	pthread_key_t key;
} process;

static __thread struct pmc_thread *current;

static struct frame *frame_at(struct pmc_thread *thread, unsigned int depth)
{
	return (struct frame *)((char *)thread->frames + depth * process.frame_size);
}

static void lose(enum pmc_loss why)
{
	__atomic_fetch_add(&process.ledger->lost[why], 1, __ATOMIC_RELAXED);
}

static void set_busy(struct pmc_thread *thread, bool busy)
{
	atomic_signal_fence(memory_order_seq_cst);
	thread->busy = busy;
	atomic_signal_fence(memory_order_seq_cst);
}

static void give_up(struct pmc_thread *thread, int err)
{
	if (!perfmark_forbids(ALL_CALLS))
		pmc_set_close(thread->set);
	thread->set = NULL;
	process.ledger->error = err;
}

static void open_counters(struct pmc_thread *thread)
{
	const struct pmc_event *events = process.plan->events.event;
	uint64_t opening_ns = pm_now(CLOCK_THREAD_CPUTIME_ID);
	int err = pmc_set_open(&thread->set, &process.plan->events, 0, PMC_STOWAWAY);

	opening_ns = pm_now(CLOCK_THREAD_CPUTIME_ID) - opening_ns;
	err = err ?: pmc_set_start(thread->set);
	if (!err && !process.plan->is_recorded)
		thread->cost = pmc_ledger_add(process.ledger, process.ledger_size,
					      process.nr_events, "", 0);
	err = err ?: pmc_set_read(thread->set, thread->last);
	if (thread->cost)
		thread->cost->open = PMC_ROW_IS_COST;
	/* The counters could not see their own opening. A gate may keep it from the whole too. */
	for (unsigned int i = 0; i < process.nr_events; i++)
		thread->given[i] = events[i].flags & PMC_TIME && !events[i].group ? -opening_ns : 0;
	if (err)
		give_up(thread, err);
}

/* The spans that are open stay unfinished. Later ones count, if new counters will do. */
static void recover(struct pmc_thread *thread, int err)
{
	for (unsigned int depth = 0; depth < thread->depth; depth++) {
		struct frame *frame = frame_at(thread, depth);

		if (frame->row)
			frame->row->open = 0;
		frame->row = NULL;
		frame->is_recorded = false;
	}
	give_up(thread, err);
	if (err == -EBADF && !perfmark_forbids(ALL_CALLS))
		open_counters(thread);
}

static bool read_counters(struct pmc_thread *thread, struct pmc_reading *readings)
{
	int saved_errno = errno;
	int err = perfmark_forbids(READING_CALLS) ? -EPERM : pmc_set_read(thread->set, readings);

	if (err) {
		recover(thread, err);
		errno = saved_errno;
	}
	return !err;
}

/* Gives the innermost span, if there is one, what has been counted since the last call. */
static void account(struct pmc_thread *thread, enum edge edge)
{
	uint64_t *overhead = thread->overhead[thread->last_edge][edge];
	struct frame *frame = thread->depth ? frame_at(thread, thread->depth - 1) : NULL;

	for (unsigned int i = 0; i < process.nr_events; i++) {
		struct pmc_reading delta = pmc_reading_since(&thread->now[i], &thread->last[i]);

		if (thread->calibrating && delta.running == delta.enabled &&
		    delta.value < overhead[i])
			overhead[i] = delta.value;
		delta.value -= delta.value < overhead[i] ? delta.value : overhead[i];
		if (frame) {
			pmc_reading_add(&frame->readings[i], &delta);
			pmc_reading_add(&frame->readings[process.nr_events + i], &delta);
		}
		thread->last[i] = thread->now[i];
		thread->given[i] += thread->calibrating ? 0 : delta.value;
		if (thread->cost)
			thread->cost->readings[i] = (struct pmc_reading){
				thread->now[i].value - thread->given[i],
				thread->now[i].enabled, thread->now[i].running,
			};
	}
}

static void pause_counting(struct pmc_thread *thread, enum edge edge)
{
	set_busy(thread, true);
	if (read_counters(thread, thread->now))
		account(thread, edge);
	thread->last_edge = edge;
}

static void resume_counting(struct pmc_thread *thread, bool read_again)
{
	if (thread->set && (read_again | thread->always_read_twice))
		read_counters(thread, thread->last);
	set_busy(thread, false);
}

static void stop_thread(void *data)
{
	struct pmc_thread *thread = data;

	current = NULL;
	atomic_signal_fence(memory_order_seq_cst);
	if (perfmark_forbids(ALL_CALLS))
		return;
	pmc_set_close(thread->set);
	munmap(thread, process.thread_size);
}

/* The least of several tries is the one that nothing disturbed. */
static void measure_overhead(struct pmc_thread *thread, void (*calibrate)(void))
{
	memset(thread->overhead, 0xff, sizeof(thread->overhead));
	thread->calibrating = true;
	for (int i = 0; i < CALIBRATION_RUNS; i++)
		calibrate();
	thread->calibrating = false;
	memset(thread->buckets, 0, sizeof(thread->buckets));
	for (int gap = 0; gap < NR_EDGES * NR_EDGES; gap++) {
		uint64_t *overhead = thread->overhead[gap / NR_EDGES][gap % NR_EDGES];

		/* A multiplexed event may have had no turn. */
		for (unsigned int i = 0; i < process.nr_events; i++)
			if (overhead[i] == UINT64_MAX)
				overhead[i] = 0;
	}
}

static void set_up_thread(void (*calibrate)(void))
{
	const struct pmc_event *events = process.plan->events.event;
	struct pmc_thread *thread;

	if (current)
		stop_thread(current);
	thread = pmc_map_private(process.thread_size);
	current = thread;
	pthread_setspecific(process.key, thread);
	if (!thread) {
		process.ledger->error = -ENOMEM;
		return;
	}
	thread->started = true;
	thread->serial = ++process.ledger->nr_threads;
	for (unsigned int i = 0; i < process.nr_events; i++)
		if (!events[i].error && events[i].type != PERF_TYPE_SOFTWARE)
			thread->always_read_twice = true;
	open_counters(thread);
	if (thread->set)
		measure_overhead(thread, calibrate);
}

static __attribute__((noinline, cold)) struct pmc_thread *start_thread(void (*calibrate)(void))
{
	int saved_errno = errno;
	sigset_t all, old;

	if (perfmark_forbids(ALL_CALLS)) {
		process.ledger->error = -EPERM;
		return NULL;
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (!current || !current->started)
		set_up_thread(calibrate);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	errno = saved_errno;
	return current;
}

struct pmc_thread *pmc_span_before_begin(void (*calibrate)(void))
{
	struct pmc_thread *thread = current;

	if (!thread || !thread->started)
		thread = start_thread(calibrate);
	if (thread && thread->busy) {
		lose(PMC_LOST_SIGNAL);
	} else if (!thread || !thread->set) {
		lose(PMC_LOST_THREAD);
	} else if (thread->depth == PMC_MAX_DEPTH) {
		thread->excess++;
		lose(PMC_LOST_DEEP);
	} else {
		pause_counting(thread, BEGIN);
		return thread;
	}
	return NULL;
}

static struct pmc_row **bucket_of(struct pmc_thread *thread, const char *name, size_t size)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < size; i++)
		hash = hash * 31 + (unsigned char)name[i];
	return &thread->buckets[hash % NR_BUCKETS];
}

static struct pmc_row *find_row(struct pmc_row *row, const char *name, size_t size)
{
	size_t offset = pmc_row_name_offset(process.nr_events);

	while (row && (row->name_size != size || memcmp((char *)row + offset, name, size) != 0))
		row = (struct pmc_row *)(uintptr_t)row->next;
	return row;
}

static struct pmc_row *add_row(struct pmc_thread *thread, struct pmc_row **bucket,
			       const char *name, size_t size)
{
	struct pmc_row *row;

	if (perfmark_forbids(~PERFMARK_CALL_PERF)) {
		process.ledger->error = -EPERM;
		lose(PMC_LOST_THREAD);
		return NULL;
	}
	row = pmc_ledger_add(process.ledger, process.ledger_size, process.nr_events, name, size);
	if (row) {
		row->next = (uintptr_t)*bucket;
		*bucket = row;
		row->serial = thread->calibrating ? 0 : thread->serial;
	} else if (!thread->calibrating) {
		lose(PMC_LOST_FULL);
	}
	return row;
}

static bool choose(struct pmc_row *row)
{
	uint64_t call = row->seen++;

	if (call < process.plan->skip || call - process.plan->skip >= process.plan->count)
		return false;
	row->begun++;
	row->open++;
	return true;
}

void pmc_span_begin(struct pmc_thread *thread, const char *name, size_t size, uint32_t id,
		    bool did_work)
{
	struct frame *frame = frame_at(thread, thread->depth++);
	struct pmc_row **bucket, *row;

	if (!name) {
		name = "";
		size = 0;
	} else if (size > PMC_MAX_NAME) {
		size = PMC_MAX_NAME;
	}
	bucket = bucket_of(thread, name, size);
	row = find_row(*bucket, name, size);
	if (!row && !process.plan->is_recorded) {
		row = add_row(thread, bucket, name, size);
		did_work = true;
	}
	memset(frame, 0, process.frame_size);
	frame->is_recorded = process.plan->is_recorded && thread->set;
	frame->id = id;
	if (row && choose(row))
		frame->row = row;
	resume_counting(thread, did_work);
}

struct pmc_thread *pmc_span_before_end(void)
{
	struct pmc_thread *thread = current;

	if (!thread || thread->busy || !thread->set || !thread->depth)
		return NULL;
	if (thread->excess) {
		thread->excess--;
		return NULL;
	}
	pause_counting(thread, END);
	return thread;
}

void pmc_span_mark_counts(struct pmc_thread *thread, uint32_t id,
			  int (*mark)(const char *key, size_t size, int64_t value))
{
	const struct frame *frame = frame_at(thread, thread->depth - 1);
	char key[sizeof(PERFMARK_COUNT_PREFIX) + sizeof(process.plan->events.event->name)];
	char *name = stpcpy(key, PERFMARK_COUNT_PREFIX);

	if (!frame->is_recorded || frame->id != id)
		return;
	/* What was scaled up for a whole run would be a guess for one span. */
	for (unsigned int i = 0; i < process.nr_events; i++)
		if (pmc_reading_status(&frame->readings[i]) != PERFMARK_COUNTED)
			return;
	for (unsigned int i = 0; i < process.nr_events; i++) {
		const struct pmc_event *event = &process.plan->events.event[i];
		char *end = mempcpy(name, event->name, strnlen(event->name, sizeof(event->name)));

		mark(key, end - key, (int64_t)frame->readings[i].value);
	}
}

static void add_readings(struct pmc_reading *sums, const struct pmc_reading *readings)
{
	for (unsigned int i = 0; i < process.nr_events; i++)
		pmc_reading_add(&sums[i], &readings[i]);
}

void pmc_span_end(struct pmc_thread *thread, bool did_work)
{
	const struct frame *frame = frame_at(thread, --thread->depth);
	struct pmc_row *row = frame->row;

	if (thread->depth)
		add_readings(frame_at(thread, thread->depth - 1)->readings, frame->readings);
	if (row) {
		/* In a recursion the outermost call's total has the others in it. */
		if (!--row->open)
			add_readings(row->readings, frame->readings);
		add_readings(row->readings + process.nr_events,
			     frame->readings + process.nr_events);
		row->calls++;
	}
	resume_counting(thread, did_work);
}

bool pmc_span_is_calibration(const struct pmc_thread *thread)
{
	return thread->calibrating;
}

int pmc_spans_start(const struct pmc_plan *plan, struct pmc_ledger *ledger, size_t size)
{
	process.plan = plan;
	process.ledger = ledger;
	process.ledger_size = size;
	process.nr_events = plan->events.nr;
	process.frame_size = sizeof(struct frame) +
			     2 * plan->events.nr * sizeof(struct pmc_reading);
	process.thread_size = sizeof(struct pmc_thread) + PMC_MAX_DEPTH * process.frame_size;
	return -pthread_key_create(&process.key, stop_thread);
}

bool pmc_spans_stop(void)
{
	pthread_key_delete(process.key);
	if (current)
		stop_thread(current);
	return __libc_single_threaded && !perfmark_forbids(ALL_CALLS);
}
