// SPDX-License-Identifier: MIT
/*
 * A switch-out opens a sleep and a switch-in ends it. The module's record of the
 * same sleep knows more, and may come just before or just after the switch-in. So
 * an ended sleep is held until its thread does something else, and that record
 * takes its place if it comes by then.
 */
#include <linux/perfmark_record.h>

#include "sleeps.h"

/* sched_switch's prev_state. A preempted task has none of the low bits. */
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_STOPPED 0x0c
#define STATE_DEAD 0x30
#define STATE_ASLEEP 0xff

/* A tracepoint's common_flags. */
#define TRACE_FLAGS_OFFSET 2
#define TRACE_IN_INTERRUPT 0x18

/* The PERFMARK_SLEEP_FLAG_* that are known, which PERFMARK_WAIT_* has in the same order. */
#define SLEEP_FLAGS (2 * PERFMARK_SLEEP_FLAG_PROCESS - 1)

#define MAX_EXITED 65536
/* The cuts in a recording, times its threads and the spans that may outlast one. */
#define CUT_SPANS 4096
#define MAX_CUT_THREADS (1 << 29)

enum whereabouts {
	/* Named, but not yet seen on a CPU. */
	UNSEEN,
	/* Sampled in the kernel, which may be on its way in or out. */
	GLIMPSED,
	RUNNING,
	OFF_CPU,
	/* Running, and ->wait has not been given out. */
	HELD,
	EXITED,
};

struct sleeper {
	enum whereabouts where;
	/* It was there before the recording. */
	bool is_listed;
	struct perfmark_wait wait;
	uint64_t woken_time;
	/* The last thread that a record of its own shows to have woken this one. */
	uint64_t waker_time;
	int32_t waker_pid, waker_tid;
	/* The end of the last wait that was given out. */
	uint64_t covered_until;
	/* What sched_switch said just before a switch record. */
	uint32_t next_state;
	/* A copy of the sample that was taken as it left the CPU. */
	struct perf_event_header *stack;
};

static void drop_stack(struct sleeper *sleeper)
{
	free(sleeper->stack);
	sleeper->stack = NULL;
}

static void free_sleeper(void *sleeper)
{
	drop_stack(sleeper);
	free(sleeper);
}

/* A thread is remembered after its exit, because it leaves the CPU once more. */
static int forget_exited(struct pm_sleeps *sleeps)
{
	struct pm_table kept = {};
	struct sleeper *sleeper;
	size_t position = 0;
	int err = 0;

	while ((sleeper = pm_table_next(&sleeps->threads, &position))) {
		if (sleeper->where != EXITED && !err)
			err = pm_table_put(&kept, (uint32_t)sleeper->wait.tid, sleeper);
		if (sleeper->where == EXITED || err)
			free_sleeper(sleeper);
	}
	pm_table_clear(&sleeps->threads, NULL);
	sleeps->threads = kept;
	sleeps->nr_exited = 0;
	return err;
}

/* Returns 1 and the thread; 0 for the idle task and those without a number; or an errno. */
static int find(struct pm_sleeps *sleeps, int32_t pid, int32_t tid, struct sleeper **result)
{
	struct sleeper *sleeper;

	if (tid <= 0)
		return 0;
	sleeper = pm_table_get(&sleeps->threads, tid);
	if (!sleeper) {
		if (sleeps->nr_exited > MAX_EXITED && forget_exited(sleeps))
			return -ENOMEM;
		if (sleeps->threads.count >= PM_MAX_LIVE_THREADS)
			return pm_too_many_threads(sleeps->reader);
		sleeper = pm_table_add(&sleeps->threads, tid, sizeof(*sleeper));
		if (!sleeper)
			return -ENOMEM;
		sleeper->wait = (struct perfmark_wait){ .pid = PM_UNKNOWN, .tid = tid };
	}
	if (pid > 0)
		sleeper->wait.pid = pid;
	*result = sleeper;
	return 1;
}

/* Leaves out whatever an earlier wait has covered, so that no time counts twice. */
static int deliver(struct pm_sleeps *sleeps, struct sleeper *sleeper, struct perfmark_wait wait,
		   const struct pm_record *stack)
{
	uint64_t overlap = pm_sub(sleeper->covered_until, wait.begin_ns);
	int err;

	if (overlap >= pm_wait_ns(&wait))
		return 0;
	if (!wait.waker_tid && wait.blocked_ns && sleeper->waker_time >= wait.begin_ns) {
		wait.waker_pid = sleeper->waker_pid;
		wait.waker_tid = sleeper->waker_tid;
	}
	wait.begin_ns += overlap;
	wait.runnable_ns -= pm_sub(overlap, wait.blocked_ns);
	wait.blocked_ns = pm_sub(wait.blocked_ns, overlap);
	sleeper->covered_until = wait.end_ns;
	sleeps->stack = stack;
	err = sleeps->handler(&wait, sleeps->context);
	sleeps->stack = NULL;
	return err;
}

static int release(struct pm_sleeps *sleeps, struct sleeper *sleeper)
{
	struct pm_record stack;
	int err;

	if (sleeper->where != HELD)
		return 0;
	sleeper->where = RUNNING;
	if (sleeper->stack)
		pm_record_parse(sleeps->reader->meta, sleeper->stack, &stack);
	err = deliver(sleeps, sleeper, sleeper->wait, sleeper->stack ? &stack : NULL);
	drop_stack(sleeper);
	return err;
}

static void begin_wait(struct sleeper *sleeper, uint64_t time, uint32_t state, uint32_t flags)
{
	sleeper->where = OFF_CPU;
	sleeper->woken_time = state == PERFMARK_SLEEP_PREEMPTED ? time : 0;
	sleeper->wait = (struct perfmark_wait){
		.begin_ns = time,
		.count = 1,
		.pid = sleeper->wait.pid,
		.tid = sleeper->wait.tid,
		.state = state,
		.flags = PERFMARK_WAIT_DERIVED | flags,
	};
}

static void end_wait(struct sleeper *sleeper, uint64_t time, uint32_t flags)
{
	struct perfmark_wait *wait = &sleeper->wait;

	sleeper->where = HELD;
	wait->flags |= flags;
	wait->end_ns = pm_max(time, wait->begin_ns);
	wait->blocked_ns = pm_sub(pm_min(sleeper->woken_time ?: time, time), wait->begin_ns);
	wait->runnable_ns = wait->end_ns - wait->begin_ns - wait->blocked_ns;
}

/*
 * The thread is running. If its switch-in is merely still to come, because two
 * CPUs' clocks differ, the wait stays open for it.
 */
static int is_alive(struct pm_sleeps *sleeps, struct sleeper *sleeper, uint64_t time)
{
	if (sleeper->where < RUNNING)
		sleeper->where = RUNNING;
	if (sleeper->where == OFF_CPU &&
	    (!sleeps->roles.has_switch_records || sleeps->last_loss_time >= sleeper->wait.begin_ns))
		end_wait(sleeper, time, PERFMARK_WAIT_AT_MOST);
	return release(sleeps, sleeper);
}

static int leaves(struct pm_sleeps *sleeps, struct sleeper *sleeper, uint64_t time)
{
	if (sleeper->where == OFF_CPU)
		end_wait(sleeper, time, PERFMARK_WAIT_AT_MOST);
	return release(sleeps, sleeper);
}

static int switch_out(struct pm_sleeps *sleeps, struct sleeper *sleeper, uint64_t time,
		      uint32_t state)
{
	int err = leaves(sleeps, sleeper, time);

	if (sleeper->where != EXITED)
		begin_wait(sleeper, time, state, 0);
	return err;
}

static void switch_in(struct pm_sleeps *sleeps, struct sleeper *sleeper, uint64_t time)
{
	/* Where CPUs' clocks differ, a new thread seems to run before its fork. */
	if (sleeper->where < RUNNING && sleeps->has_list && !sleeper->is_listed && !sleeps->cut_time)
		sleeper->where = RUNNING;
	if (sleeper->where < RUNNING)
		begin_wait(sleeper, sleeps->cut_time ?: sleeps->first_time, PERFMARK_SLEEP_NONE,
			   PERFMARK_WAIT_NO_BEGIN);
	if (sleeper->where == OFF_CPU)
		end_wait(sleeper, time, 0);
}

static int exits(struct pm_sleeps *sleeps, struct sleeper *sleeper, uint64_t time)
{
	int err = leaves(sleeps, sleeper, time);

	sleeps->nr_exited += sleeper->where != EXITED;
	sleeper->where = EXITED;
	drop_stack(sleeper);
	return err;
}

static int keep_stack(struct pm_sleeps *sleeps, struct sleeper *sleeper,
		      const struct pm_record *record)
{
	if (!sleeps->wants_stacks || sleeper->where == EXITED || !record->sample.nr_callchain)
		return 0;
	drop_stack(sleeper);
	sleeper->stack = malloc(record->header->size);
	if (!sleeper->stack)
		return -ENOMEM;
	memcpy(sleeper->stack, record->header, record->header->size);
	return 0;
}

static int take_module_sleep(struct pm_sleeps *sleeps, struct sleeper *sleeper,
			     const struct perfmark_sleep *sleep, const struct pm_record *record)
{
	struct perfmark_wait wait = {
		.end_ns = record->time,
		.blocked_ns = sleep->skipped_ns,
		.count = sleep->nr_skipped,
		.pid = sleeper->wait.pid,
		.tid = sleeper->wait.tid,
		.flags = PERFMARK_WAIT_SKIPPED,
	};
	int err = 0;

	/* Switches show the short sleeps one by one. */
	if (sleep->nr_skipped && !pm_roles_have_switches(&sleeps->roles)) {
		wait.begin_ns = wait.end_ns;
		sleeps->stack = NULL;
		err = sleeps->handler(&wait, sleeps->context);
	}
	if (err || !(sleep->blocked_ns | sleep->runnable_ns))
		return err;
	if (sleeper->where < RUNNING ||
	    (sleeper->where != EXITED && sleeper->wait.begin_ns <= wait.end_ns)) {
		sleeper->where = RUNNING;
		drop_stack(sleeper);
	}
	wait.blocked_ns = sleep->blocked_ns;
	wait.runnable_ns = sleep->runnable_ns;
	wait.begin_ns = pm_sub(wait.end_ns, pm_wait_ns(&wait));
	wait.count = 1;
	wait.waker_pid = (int32_t)sleep->waker_pid;
	wait.waker_tid = (int32_t)sleep->waker_tid;
	wait.state = sleep->state;
	wait.flags = (sleep->flags & SLEEP_FLAGS) * PERFMARK_WAIT_IO;
	return deliver(sleeps, sleeper, wait, record);
}

/* @tid is 0 for an interrupt. */
static void wakes(struct sleeper *sleeper, uint64_t time, int32_t pid, int32_t tid)
{
	if (sleeper->where == OFF_CPU && !sleeper->woken_time)
		sleeper->woken_time = time;
	sleeper->waker_time = time;
	sleeper->waker_pid = tid ? pid : 0;
	sleeper->waker_tid = tid;
}

static int take_mark(struct pm_sleeps *sleeps, const struct pm_item *item)
{
	const struct perfmark_mark *mark = item->mark;
	struct perfmark_sleep sleep;
	struct perfmark_wake wake;
	struct sleeper *sleeper;
	int found;

	if (mark->kind == PERFMARK_KIND_WAKE) {
		memcpy(&wake, mark->data, sizeof(wake));
		found = find(sleeps, (int32_t)wake.pid, (int32_t)wake.tid, &sleeper);
		if (found <= 0)
			return found;
		wakes(sleeper, mark->time_ns, mark->pid, mark->tid);
	} else if (mark->kind != PERFMARK_KIND_SLEEP && mark->source > PERFMARK_SOURCE_BUFFER) {
		/* These are written as the thread is switched in, before perf says so. */
		return 0;
	}
	found = find(sleeps, mark->pid, mark->tid, &sleeper);
	if (found <= 0)
		return found;
	if (mark->kind != PERFMARK_KIND_SLEEP)
		return is_alive(sleeps, sleeper, mark->time_ns);
	memcpy(&sleep, mark->data, sizeof(sleep));
	return take_module_sleep(sleeps, sleeper, &sleep, item->record);
}

static uint32_t state_of(uint64_t state)
{
	if (!(state & STATE_ASLEEP))
		return PERFMARK_SLEEP_PREEMPTED;
	if (state & STATE_STOPPED)
		return PERFMARK_SLEEP_STOPPED;
	return state & STATE_UNINTERRUPTIBLE ? PERFMARK_SLEEP_UNINTERRUPTIBLE :
					       PERFMARK_SLEEP_INTERRUPTIBLE;
}

/* The thread that a tracepoint's field names; returns as find(). */
static int find_field(struct pm_sleeps *sleeps, const struct pm_record *record,
		      const struct pm_field *field, struct sleeper **sleeper)
{
	uint64_t tid;

	if (!pm_field_integer(field, pm_sample_raw(record), &tid))
		return 0;
	return find(sleeps, (int32_t)tid == record->tid ? record->pid : 0, (int32_t)tid, sleeper);
}

static int take_previous(struct pm_sleeps *sleeps, struct sleeper *sleeper,
			 const struct pm_record *record, uint64_t state)
{
	if (state & STATE_DEAD)
		return exits(sleeps, sleeper, record->time);
	if (!sleeps->roles.has_switch_records)
		return switch_out(sleeps, sleeper, record->time, state_of(state));
	sleeper->next_state = state_of(state);
	return release(sleeps, sleeper);
}

static int take_sched_switch(struct pm_sleeps *sleeps, const struct pm_record *record,
			     const struct pm_event_role *role)
{
	struct sleeper *sleeper;
	uint64_t state;
	int result;

	if (!pm_field_integer(role->state, pm_sample_raw(record), &state))
		return 0;
	result = find_field(sleeps, record, role->tid, &sleeper);
	if (result > 0)
		result = take_previous(sleeps, sleeper, record, state) ?:
			 keep_stack(sleeps, sleeper, record);
	if (result || sleeps->roles.has_switch_records)
		return result;
	result = find_field(sleeps, record, role->next_tid, &sleeper);
	/* A recording of one program also names whoever ran next, and no more of them. */
	if (result > 0 && sleeper->wait.pid != PM_UNKNOWN)
		switch_in(sleeps, sleeper, record->time);
	return result < 0 ? result : 0;
}

static int take_waking(struct pm_sleeps *sleeps, const struct pm_record *record,
		       const struct pm_event_role *role)
{
	struct sleeper *sleeper;
	int found = find_field(sleeps, record, role->tid, &sleeper);
	const uint8_t *raw = record->sample.raw;
	bool is_thread = record->sample.raw_size > TRACE_FLAGS_OFFSET &&
			 !(raw[TRACE_FLAGS_OFFSET] & TRACE_IN_INTERRUPT);

	/* sched_wakeup may run on the sleeper's CPU, over whatever thread is there. */
	if (found > 0)
		wakes(sleeper, record->time, record->pid,
		      is_thread && role->is_in_waker ? record->tid : 0);
	return found < 0 ? found : 0;
}

static int take_sample(struct pm_sleeps *sleeps, const struct pm_record *record)
{
	const struct pm_event_role *role = &sleeps->roles.of_event[record->event->index];
	struct sleeper *sleeper;
	int found;

	if (role->role == PM_ROLE_SCHED_SWITCH)
		return take_sched_switch(sleeps, record, role);
	if (role->role == PM_ROLE_SCHED_WAKING)
		return take_waking(sleeps, record, role);
	found = find(sleeps, record->pid, record->tid, &sleeper);
	if (found <= 0)
		return found;
	/* Without -R the period is all there is. */
	if (role->role == PM_ROLE_SLEEP && record->event->attr.sample_type & PERF_SAMPLE_PERIOD)
		return take_module_sleep(
			sleeps, sleeper,
			&(struct perfmark_sleep){ .blocked_ns = record->sample.period }, record);
	if (role->role == PM_ROLE_CONTEXT_SWITCHES)
		return release(sleeps, sleeper) ?: keep_stack(sleeps, sleeper, record);
	if (role->role == PM_ROLE_PROFILE &&
	    (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		return is_alive(sleeps, sleeper, record->time);
	if (sleeper->where == UNSEEN)
		sleeper->where = GLIMPSED;
	return 0;
}

static int take_switch(struct pm_sleeps *sleeps, const struct pm_record *record)
{
	struct sleeper *sleeper;
	int found = find(sleeps, record->pid, record->tid, &sleeper);
	uint32_t state;

	if (found <= 0)
		return found;
	if (!record->context_switch.is_out) {
		switch_in(sleeps, sleeper, record->time);
		return 0;
	}
	state = record->context_switch.is_preempted ? PERFMARK_SLEEP_PREEMPTED :
						      sleeper->next_state;
	sleeper->next_state = PERFMARK_SLEEP_NONE;
	return switch_out(sleeps, sleeper, record->time, state);
}

/* Without a time, these are perf's list of the threads that were there before it. */
static int take_task(struct pm_sleeps *sleeps, const struct pm_record *record, uint64_t time)
{
	bool is_comm = record->type == PERF_RECORD_COMM;
	struct sleeper *sleeper;
	int found = find(sleeps, is_comm ? record->comm.pid : record->task.pid,
			 is_comm ? record->comm.tid : record->task.tid, &sleeper);

	if (found <= 0)
		return found;
	if (!time) {
		sleeps->has_list = true;
		sleeper->is_listed = !(sleeps->extent.flags & PM_EXTENT_LAUNCHED);
		return 0;
	}
	if (record->type == PERF_RECORD_EXIT)
		return exits(sleeps, sleeper, time);
	/* One thread can name another, so that is no sign of life. */
	if (is_comm && !record->comm.is_exec)
		return release(sleeps, sleeper);
	if (sleeper->where == EXITED) {
		sleeper->where = RUNNING;
		sleeps->nr_exited--;
	}
	return is_alive(sleeps, sleeper, time);
}

/* The thread is leaving the kernel, and this record completes the stack of its sleep. */
static int take_return(struct pm_sleeps *sleeps, const struct pm_record *record)
{
	struct sleeper *sleeper = pm_table_get(&sleeps->threads, (uint32_t)record->tid);

	return sleeper ? release(sleeps, sleeper) : 0;
}

/* Nothing is known of what any thread did during a pause. */
static int take_cut(struct pm_sleeps *sleeps, uint64_t time)
{
	struct sleeper *sleeper;
	size_t position = 0;
	int err = 0;

	sleeps->cut_time = time;
	sleeps->nr_cut_threads += sleeps->threads.count + CUT_SPANS;
	if (sleeps->nr_cut_threads > MAX_CUT_THREADS)
		return pm_fail(&sleeps->reader->error, -E2BIG, "too many pauses for so many threads");
	while (!err && (sleeper = pm_table_next(&sleeps->threads, &position))) {
		if (sleeper->where == OFF_CPU)
			end_wait(sleeper, time, PERFMARK_WAIT_NO_END);
		err = release(sleeps, sleeper);
		if (sleeper->where != EXITED)
			sleeper->where = UNSEEN;
	}
	return err;
}

static int note_time(struct pm_sleeps *sleeps, uint64_t time)
{
	if (!sleeps->has_extent) {
		sleeps->has_extent = true;
		sleeps->extent = *pm_reader_extent(sleeps->reader);
		sleeps->first_time = sleeps->extent.first_time;
	}
	if (time && (!sleeps->first_time || time < sleeps->first_time))
		sleeps->first_time = time;
	sleeps->last_time = pm_max(sleeps->last_time, time);
	return pm_roles_update(&sleeps->roles, sleeps->reader->meta);
}

int pm_sleeps_take(struct pm_sleeps *sleeps, const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	uint64_t time = pm_item_time(item);
	int err = note_time(sleeps, time);

	if (err)
		return err;
	/* A killed perf's file does not say which event is which. */
	if (item->mark && item->mark->kind == PERFMARK_KIND_SLEEP)
		sleeps->roles.present |= 1U << PM_ROLE_SLEEP;
	if (item->mark)
		return pm_roles_have_sleeps(&sleeps->roles) ? take_mark(sleeps, item) : 0;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return time && pm_roles_have_sleeps(&sleeps->roles) ? take_sample(sleeps, record) :
								      0;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return time ? take_switch(sleeps, record) : 0;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return take_task(sleeps, record, time);
	case PM_RECORD_CALLCHAIN_DEFERRED:
		return take_return(sleeps, record);
	case PERF_RECORD_LOST:
		sleeps->last_loss_time = time;
		return 0;
	default:
		return pm_record_pause(record) ? take_cut(sleeps, record->time) : 0;
	}
}

static int by_tid(const void *a, const void *b)
{
	return (*(struct sleeper *const *)a)->wait.tid - (*(struct sleeper *const *)b)->wait.tid;
}

int pm_sleeps_finish(struct pm_sleeps *sleeps)
{
	int err = note_time(sleeps, 0);
	struct sleeper **sleepers PM_FREE = (void *)pm_table_sorted(&sleeps->threads, by_tid);
	bool all_watched = sleeps->extent.flags & PM_EXTENT_ALL_WATCHED &&
			   sleeps->roles.has_switch_records && sleeps->first_time;

	if (!sleepers)
		return -ENOMEM;
	sleeps->last_time = pm_max(sleeps->last_time, sleeps->extent.last_time);
	for (size_t i = 0; !err && sleepers[i]; i++) {
		if (sleepers[i]->where == UNSEEN && all_watched)
			begin_wait(sleepers[i], sleeps->first_time, PERFMARK_SLEEP_NONE,
				   PERFMARK_WAIT_NO_BEGIN);
		if (sleepers[i]->where == OFF_CPU)
			end_wait(sleepers[i], sleeps->last_time, PERFMARK_WAIT_NO_END);
		err = release(sleeps, sleepers[i]);
	}
	return err;
}

void pm_sleeps_clear(struct pm_sleeps *sleeps)
{
	pm_table_clear(&sleeps->threads, free_sleeper);
	free(sleeps->roles.of_event);
	*sleeps = (struct pm_sleeps){};
}

int perfmark_reader_each_sleep(struct perfmark_reader *reader, perfmark_wait_handler *handler,
			       void *context)
{
	struct pm_sleeps sleeps = { .reader = reader, .handler = handler, .context = context };
	struct pm_item item;
	int result = 0, err = 0;

	if (!reader->file || reader->tally.counts.samples || reader->has_ended)
		return pm_fail(&reader->error, -EINVAL,
			       "sleeps need a file that has just been opened");
	reader->flags |= PM_READ_RECORDS | PERFMARK_READ_ALL;
	while (!err && (result = pm_reader_next(reader, &item)) > 0)
		err = pm_sleeps_take(&sleeps, &item);
	err = err ?: pm_sleeps_finish(&sleeps) ?: result;
	if (!err && !pm_roles_have_sleeps(&sleeps.roles))
		err = pm_fail(&reader->error, -ENODATA,
			      "recorded without perfmark/sleep/, --switch-events or sched:sched_switch");
	if (err && !reader->error.text[0])
		pm_error_set(&reader->error, "%s", strerror(-err));
	pm_sleeps_clear(&sleeps);
	return err;
}
