// SPDX-License-Identifier: MIT
#include <linux/perfmark_record.h>

#include "threads.h"

#define MAX_THREADS 65536

struct sequence {
	/* 0 before the first mark. */
	uint64_t next;
	/* The size of the latest gap. */
	uint64_t gap;
	uint64_t nr_cuts;
};

struct pm_thread {
	uint64_t key;
	char comm[PM_COMM_SIZE];
	bool has_exited;
	struct sequence own;
	struct sequence sent;
	/* Enough of the last mark to know it again. */
	uint32_t last_source;
	uint32_t last_type;
	uint64_t last_raw_ns;
	uint64_t last_sched_ns;
	uint64_t last_seq;
	uint64_t last_listener;
};

/* Forgets the threads that have ended, and all the others too if that is not enough. */
static void forget_threads(struct pm_threads *threads)
{
	struct pm_table kept = {};
	struct pm_thread *thread;
	size_t position = 0;

	while ((thread = pm_table_next(&threads->by_key, &position)))
		if (thread->has_exited || kept.count >= MAX_THREADS * 3 / 4 ||
		    pm_table_put(&kept, thread->key, thread))
			free(thread);
	pm_table_clear(&threads->by_key, NULL);
	threads->by_key = kept;
	threads->recent = NULL;
}

static void read_live_name(struct pm_thread *thread)
{
	char path[40];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/comm", (uint32_t)thread->key);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	size = read(fd, thread->comm, sizeof(thread->comm));
	if (size > 0)
		thread->comm[size - 1] = '\0';
	close(fd);
}

static struct pm_thread *add_thread(struct pm_threads *threads, uint64_t key)
{
	struct pm_thread *thread;

	if (threads->by_key.count >= MAX_THREADS)
		forget_threads(threads);
	thread = pm_table_add(&threads->by_key, key, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->key = key;
	if (threads->are_live && key <= INT32_MAX)
		read_live_name(thread);
	return thread;
}

static inline struct pm_thread *get_thread(struct pm_threads *threads, uint64_t key)
{
	if (!threads->recent || threads->recent->key != key)
		threads->recent = pm_table_get(&threads->by_key, key) ?: add_thread(threads, key);
	return threads->recent;
}

const char *pm_threads_name(const struct pm_threads *threads, int32_t tid)
{
	const struct pm_thread *thread = pm_table_get(&threads->by_key, (uint32_t)tid);

	return thread ? thread->comm : "";
}

static int take_fork(struct pm_threads *threads, const struct pm_record *record)
{
	struct pm_thread *thread = get_thread(threads, (uint32_t)record->task.parent_tid);
	struct pm_thread child = { .key = (uint32_t)record->task.tid };

	if (!thread)
		return -ENOMEM;
	memcpy(child.comm, thread->comm, sizeof(child.comm));
	thread = get_thread(threads, child.key);
	if (!thread)
		return -ENOMEM;
	*thread = child;
	return 0;
}

int pm_threads_take_record(struct pm_threads *threads, const struct pm_record *record)
{
	struct pm_thread *thread;

	switch (record->type) {
	case PERF_RECORD_COMM:
		thread = get_thread(threads, (uint32_t)record->comm.tid);
		if (!thread)
			return -ENOMEM;
		snprintf(thread->comm, sizeof(thread->comm), "%s", record->comm.name);
		return 0;
	case PERF_RECORD_FORK:
		return take_fork(threads, record);
	case PERF_RECORD_EXIT:
		thread = pm_table_get(&threads->by_key, (uint32_t)record->task.tid);
		if (thread)
			thread->has_exited = true;
		return 0;
	default:
		if (pm_record_pause(record)) {
			threads->nr_cuts++;
			threads->is_paused = pm_record_pause(record) == PM_PAUSE_BEGINS;
		}
		return 0;
	}
}

static void follow(struct pm_threads *threads, struct sequence *sequence,
		   struct perfmark_mark *mark)
{
	if (sequence->nr_cuts != threads->nr_cuts || threads->is_paused)
		*sequence = (struct sequence){ .nr_cuts = threads->nr_cuts };
	if (sequence->next && mark->seq > sequence->next) {
		sequence->gap = mark->seq - sequence->next;
		threads->missing = pm_add(threads->missing, sequence->gap);
		mark->flags |= PERFMARK_IS_AFTER_GAP;
	} else if (mark->seq && mark->seq < sequence->next && sequence->gap) {
		/* Not missing after all, only late. */
		sequence->gap--;
		threads->missing--;
		return;
	} else if (mark->seq < sequence->next) {
		sequence->gap = 0;
	}
	sequence->next = mark->seq + 1;
}

/* Copies of a mark have one time, so they come together. */
static enum pm_novelty judge(const struct pm_thread *thread, const struct perfmark_mark *mark,
			     uint64_t listener)
{
	if (mark->raw_ns != thread->last_raw_ns || mark->source != thread->last_source ||
	    mark->seq > thread->last_seq)
		return PM_MARK_IS_NEW;
	if (listener != thread->last_listener)
		return PM_MARK_IS_COPY;
	/* Without a sequence, a coarse raw clock alone cannot tell two marks apart. */
	if (mark->source > PERFMARK_SOURCE_SENT &&
	    (mark->sched_ns != thread->last_sched_ns || mark->type != thread->last_type))
		return PM_MARK_IS_NEW;
	return PM_MARK_IS_REPEAT;
}

int pm_threads_take_mark(struct pm_threads *threads, struct perfmark_mark *mark, uint64_t listener)
{
	struct pm_thread *thread = get_thread(threads, pm_thread_key(mark));
	enum pm_novelty novelty;

	if (!thread)
		return -ENOMEM;
	novelty = judge(thread, mark, listener);
	if (novelty != PM_MARK_IS_NEW)
		return novelty;
	thread->last_type = mark->type;
	thread->last_sched_ns = mark->sched_ns;
	thread->last_source = mark->source;
	thread->last_raw_ns = mark->raw_ns;
	thread->last_seq = mark->seq;
	thread->last_listener = listener;
	mark->comm = thread->comm;
	if (mark->source == PERFMARK_SOURCE_DIRECT || mark->source == PERFMARK_SOURCE_BUFFER)
		follow(threads, &thread->own, mark);
	else if (mark->source == PERFMARK_SOURCE_SENT)
		follow(threads, &thread->sent, mark);
	return PM_MARK_IS_NEW;
}

void pm_threads_clear(struct pm_threads *threads)
{
	pm_table_clear(&threads->by_key, free);
	*threads = (struct pm_threads){};
}
