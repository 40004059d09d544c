// SPDX-License-Identifier: MIT
/*
 * The cases that take more than one thread, or a new one.
 */

#include <errno.h>
#include <linux/futex.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracepoints.h"
#include "worker.h"

static pthread_t spawn(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, function, argument);
	require(!errno, "pthread_create");
	return thread;
}

/* The threads that have yet to reach the start. */
static unsigned int missing;

struct runner {
	void (*work)(unsigned int count);
	unsigned int count;
	int cpu;
	uint64_t start_ns, end_ns;
};

static void *run(void *argument)
{
	struct runner *runner = argument;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(runner->cpu, &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	perfmark_prepare_thread();
	__atomic_sub_fetch(&missing, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&missing, __ATOMIC_RELAXED))
		;

	runner->start_ns = now_ns();
	runner->work(runner->count);
	flush_marks();
	runner->end_ns = now_ns();
	return NULL;
}

/* On this CPU and CPU 0, from the first one's start to the last one's end. */
static void run_two(struct round *round, void (*work)(unsigned int count))
{
	struct runner here = { .work = work, .count = round->count, .cpu = sched_getcpu() };
	struct runner there = { .work = work, .count = round->count, .cpu = 0 };
	pthread_t thread;
	uint64_t start, end;

	missing = 2;
	thread = spawn(run, &there);
	run(&here);
	pthread_join(thread, NULL);

	start = here.start_ns < there.start_ns ? here.start_ns : there.start_ns;
	end = here.end_ns > there.end_ns ? here.end_ns : there.end_ns;
	round->ns = (double)(end - start) / (2 * round->count);
	round->events = 2ULL * round->count;
}

static void two_threads(struct round *round)
{
	run_two(round, mark_spans);
}

/* Threads that surely share nothing show what the machine allows. */
static void two_counters(struct round *round)
{
	run_two(round, counter_reads);
	round->events = 0;
}

/* These add the time of a new thread's first mark to *total. */
static void *first_mark(void *total)
{
	uint64_t start = now_ns();

	perfmark_begin(SPAN_NAME);
	*(uint64_t *)total += now_ns() - start;
	perfmark_end();
	return NULL;
}

static void *prepared_first_mark(void *total)
{
	errno = -perfmark_prepare_thread();
	require(!errno, "perfmark_prepare_thread");
	return first_mark(total);
}

static void *lttng_first_mark(void *total)
{
	uint64_t start = now_ns();

	lttng_ust_tracepoint(perfmark_bench, begin, SPAN_NAME);
	*(uint64_t *)total += now_ns() - start;
	lttng_ust_tracepoint(perfmark_bench, end);
	return NULL;
}

static void time_new_threads(struct round *round, void *(*function)(void *total))
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < round->count; i++)
		pthread_join(spawn(function, &total), NULL);
	round->ns = (double)total / round->count;
	round->events = 2ULL * round->count;
}

CASE(first, time_new_threads, first_mark)
CASE(first_prepared, time_new_threads, prepared_first_mark)
CASE(lttng_first, time_new_threads, lttng_first_mark)

/* Two threads hand this back and forth: one raises it when it is even, one when odd. */
static unsigned int turn;

static void take_turns(unsigned int from, unsigned int to)
{
	for (unsigned int mine = from; mine < to; mine += 2) {
		while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != mine)
			syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, mine - 1, NULL);
		__atomic_store_n(&turn, mine + 1, __ATOMIC_RELEASE);
		syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
	}
}

static void *take_odd_turns(void *count)
{
	take_turns(1, *(unsigned int *)count + 4);
	return NULL;
}

/* Since the last call, or the process's start: a recorder sees those between rounds too. */
static uint64_t new_sleeps(void)
{
	static long reported;
	long before = reported;
	struct rusage usage;

	require(!getrusage(RUSAGE_SELF, &usage), "getrusage");
	reported = usage.ru_nvcsw;
	return reported - before;
}

/* A SCHED_BATCH thread does not preempt its waker, so each switch is a sleep. */
static void switches(struct round *round)
{
	uint64_t start;
	pthread_t thread;

	require(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param) {}), "SCHED_BATCH");
	turn = 0;
	thread = spawn(take_odd_turns, &round->count);
	take_turns(0, 4);

	start = now_ns();
	take_turns(4, round->count + 4);
	round_end(round, start);
	pthread_join(thread, NULL);
	round->events = new_sleeps();
}

const struct bench_case thread_cases[] = {
	{ "two-threads", two_threads },
	{ "two-counters", two_counters },
	{ "first", first },
	{ "first-prepared", first_prepared },
	{ "lttng-first", lttng_first },
	{ "switches", switches },
	{}
};
