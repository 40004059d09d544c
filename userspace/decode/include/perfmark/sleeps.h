/* SPDX-License-Identifier: MIT */
/*
 * libperfmark-decode: when threads were off the CPU, from whatever a recording
 * has: perfmark/sleep/, --switch-events or sched:sched_switch. With several of
 * them each sleep still comes once. See perfmark_reader_each_sleep(3).
 */
#ifndef PERFMARK_SLEEPS_H
#define PERFMARK_SLEEPS_H

#include <perfmark/decode.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* It comes from context switches, not from the module. */
#define PERFMARK_WAIT_DERIVED		(1U << 0)
/* It began before the recording, or had not ended with it. Only the part inside counts. */
#define PERFMARK_WAIT_NO_BEGIN		(1U << 1)
#define PERFMARK_WAIT_NO_END		(1U << 2)
/* The switch back is not in the recording, so it ends at the thread's next sign of life. */
#define PERFMARK_WAIT_AT_MOST		(1U << 3)
/* The sum of @count sleeps below the module's threshold, some time before @end_ns. */
#define PERFMARK_WAIT_SKIPPED		(1U << 4)
#define PERFMARK_WAIT_IO		(1U << 5)
/* What ended it, as the module's PERFMARK_SLEEP_FLAG_* of the same names say. */
#define PERFMARK_WAIT_HARDIRQ		(1U << 6)
#define PERFMARK_WAIT_SOFTIRQ		(1U << 7)
#define PERFMARK_WAIT_KTHREAD		(1U << 8)
#define PERFMARK_WAIT_PROCESS		(1U << 9)

/**
 * struct perfmark_wait - a time that a thread spent off the CPU
 * @begin_ns: in the clock of the recording's samples
 * @end_ns: likewise
 * @blocked_ns: until it was woken; all of a sleep whose waking was not recorded
 * @runnable_ns: the rest, in which it waited for a CPU
 * @count: 1, but see PERFMARK_WAIT_SKIPPED
 * @pid: the process; -1 if unknown
 * @tid: the thread
 * @waker_pid: 0 if unknown
 * @waker_tid: 0 if unknown
 * @state: enum perfmark_sleep_state of <linux/perfmark_record.h>. Preemption is
 *	PERFMARK_SLEEP_PREEMPTED; a sleep of unknown kind is PERFMARK_SLEEP_NONE.
 * @flags: PERFMARK_WAIT_*
 */
struct perfmark_wait {
	uint64_t begin_ns;
	uint64_t end_ns;
	uint64_t blocked_ns;
	uint64_t runnable_ns;
	uint64_t count;
	int32_t pid;
	int32_t tid;
	int32_t waker_pid;
	int32_t waker_tid;
	uint32_t state;
	uint32_t flags;
};

/* Returns 0 to go on, or a negative errno. @wait is valid during the call. */
typedef int perfmark_wait_handler(const struct perfmark_wait *wait, void *context);

/*
 * Reads a file that has just been opened to its end. Each thread's waits come in
 * order and do not overlap. Returns 0, what @handler failed with, -ENODATA if the
 * recording has nothing to tell sleeps from, or another of the reader's failures.
 */
int perfmark_reader_each_sleep(struct perfmark_reader *reader, perfmark_wait_handler *handler,
			       void *context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PERFMARK_SLEEPS_H */
