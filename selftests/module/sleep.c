// SPDX-License-Identifier: MIT
/* perfmark/sleep/. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "watch.h"

static const struct perfmark_sleep *sleep_at(const struct watch *watch, size_t i)
{
	MUST(i < watch->nr_marks && watch->marks[i].type == PERFMARK_TYPE_SLEEP);
	return (const void *)watch->marks[i].data;
}

/* Reading files, as a page fault may, sleeps too: tests look at the longest. */
static size_t longest(struct watch *watch)
{
	size_t i, best = 0;

	watch_collect(watch);
	for (i = 0; i < watch->nr_marks; i++)
		if (watch->marks[i].period > watch->marks[best].period)
			best = i;
	return best;
}

static int pipes[2][2];

static void wait_for_byte(int which)
{
	char byte;

	MUST(read(pipes[which][0], &byte, 1) == 1);
}

static void send_byte(int which)
{
	MUST(write(pipes[which][1], "", 1) == 1);
}

static pid_t sleeper;

static void *wake_after_300_ms(void *tid)
{
	if (tid)
		*(pid_t *)tid = gettid();
	await_sleep(sleeper);
	usleep(300000);
	send_byte(0);
	return NULL;
}

static void wake_from_another_process(void)
{
	wake_after_300_ms(NULL);
}

FIXTURE(sleep) {
	struct watch watch;
};

FIXTURE_SETUP(sleep)
{
	ASSERT_EQ(0, pipe(pipes[0]) || pipe(pipes[1]));
	sleeper = gettid();
	self->watch.config = PERFMARK_EVENT_SLEEP;
}

FIXTURE_TEARDOWN(sleep)
{
	watch_close(&self->watch);
}

TEST_F(sleep, is_one_sample_of_its_length_and_names_a_sibling_waker)
{
	const struct perfmark_sleep *sleep;
	uint64_t measured, weight;
	pthread_t thread;
	pid_t waker;
	size_t i;

	become(NOBODY);
	ASSERT_EQ(0, watch_open(&self->watch));
	pthread_create(&thread, NULL, wake_after_300_ms, &waker);
	measured = now_ns(CLOCK_MONOTONIC_RAW);
	wait_for_byte(0);
	measured = now_ns(CLOCK_MONOTONIC_RAW) - measured;

	i = longest(&self->watch);
	sleep = sleep_at(&self->watch, i);
	weight = self->watch.marks[i].period;
	EXPECT_LE(300 * MS, sleep->blocked_ns);
	EXPECT_GE(measured, weight);
	EXPECT_LT(0, sleep->runnable_ns);
	EXPECT_EQ(weight, sleep->blocked_ns + sleep->runnable_ns);
	EXPECT_EQ(weight, self->watch.marks[i].batch.weight);
	EXPECT_EQ(PERFMARK_SLEEP_INTERRUPTIBLE, sleep->state);
	EXPECT_EQ(getpid(), sleep->waker_pid);
	EXPECT_EQ(waker, sleep->waker_tid);
	EXPECT_FALSE(self->watch.marks[i].in_kernel);
}

TEST_F(sleep, names_another_process_only_to_a_privileged_listener)
{
	struct child waker = child_hold(wake_from_another_process);
	struct watch ordinary = { .config = PERFMARK_EVENT_SLEEP };

	ASSERT_EQ(0, watch_open(&self->watch));
	become(NOBODY);
	ASSERT_EQ(0, watch_open(&ordinary));
	child_release(&waker);
	wait_for_byte(0);
	EXPECT_EQ(waker.pid, sleep_at(&self->watch, longest(&self->watch))->waker_tid);
	EXPECT_EQ(0, sleep_at(&ordinary, longest(&ordinary))->waker_pid);
	EXPECT_EQ(0, sleep_at(&ordinary, longest(&ordinary))->waker_tid);
}

TEST_F(sleep, the_kernel_stack_is_for_those_who_may_see_the_kernel)
{
	self->watch.config |= PERFMARK_CONFIG_KSTACK;
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EACCES, watch_open(&self->watch));
	self->watch.kernel = true;
	EXPECT_EQ(-EACCES, watch_open(&self->watch));
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, watch_open(&self->watch));
	usleep(50000);
	ASSERT_LE(1, watch_collect(&self->watch));
	EXPECT_TRUE(self->watch.marks->in_kernel);
}

static int sleep_300_ms(void *unused __attribute__((unused)))
{
	return usleep(300000);
}

TEST_F(sleep, tells_uninterruptible_from_interruptible)
{
	static char stack[65536] __attribute__((aligned(16)));

	ASSERT_EQ(0, watch_open(&self->watch));
	ASSERT_LT(0, clone(sleep_300_ms, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL));
	EXPECT_EQ(PERFMARK_SLEEP_UNINTERRUPTIBLE,
		  sleep_at(&self->watch, longest(&self->watch))->state);
}

static void *move_and_wake(void *unused __attribute__((unused)))
{
	cpu_set_t set;

	await_sleep(sleeper);
	CPU_ZERO(&set);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &set);
	MUST(!sched_setaffinity(sleeper, sizeof(set), &set));
	return wake_after_300_ms(NULL);
}

TEST_F(sleep, that_ends_on_another_cpu_counts_once)
{
	uint64_t wall = now_ns(CLOCK_MONOTONIC_RAW), sum = 0;
	size_t i, nr_long = 0;
	pthread_t thread;

	pin_to_cpu(0);
	self->watch.inherit = true;
	ASSERT_EQ(0, watch_open(&self->watch));
	pthread_create(&thread, NULL, move_and_wake, NULL);
	wait_for_byte(0);
	watch_collect(&self->watch);
	wall = now_ns(CLOCK_MONOTONIC_RAW) - wall;

	for (i = 0; i < self->watch.nr_marks; i++) {
		const struct seen *mark = &self->watch.marks[i];

		if ((pid_t)mark->tid != sleeper)
			continue;
		sum += mark->period;
		nr_long += mark->period >= 300 * MS &&
			   mark->batch.head.cpu == sysconf(_SC_NPROCESSORS_ONLN) - 1;
	}
	EXPECT_EQ(1, nr_long);
	EXPECT_GE(wall, sum);
}

static void short_sleeps_on_every_cpu(void)
{
	int i;

	for (i = 0; i < 20; i++) {
		pin_to_cpu(i);
		usleep(i == 10 ? 600000 : 1000);
	}
}

TEST_F(sleep, a_threshold_drops_short_ones_and_keeps_their_total)
{
	struct child child = child_hold(short_sleeps_on_every_cpu);
	uint64_t total = 0, nr_skipped = 0, nr_kept = 0;
	size_t i;

	self->watch.config1 = 500000;
	self->watch.pid = child.pid;
	self->watch.inherit = true;
	await_sleep(child.pid);
	ASSERT_EQ(0, watch_open(&self->watch));
	ASSERT_EQ(0, child_finish(&child));

	watch_collect(&self->watch);
	for (i = 0; i < self->watch.nr_marks; i++) {
		const struct perfmark_sleep *sleep = sleep_at(&self->watch, i);
		uint64_t weight = self->watch.marks[i].period;

		EXPECT_TRUE(sleep->state == PERFMARK_SLEEP_NONE ? !weight : weight >= 500 * MS);
		nr_kept += !!weight;
		nr_skipped += sleep->nr_skipped;
		total += weight + sleep->skipped_ns;
	}
	EXPECT_EQ(1, nr_kept);
	EXPECT_LE(10, nr_skipped);
	EXPECT_EQ(watch_count(&self->watch), total);
}

/* All that the kernel itself counts of a thread, taken between two of its switches. */
struct account {
	pid_t tid;
	uint64_t wall_ns, cpu_ns;
	long sleeps, preemptions;
};

static void account_now(struct account *account, int task_clock)
{
	struct rusage before, after;

	do {
		getrusage(RUSAGE_THREAD, &before);
		account->wall_ns = now_ns(CLOCK_MONOTONIC_RAW);
		MUST(read(task_clock, &account->cpu_ns, sizeof(account->cpu_ns)) > 0);
		getrusage(RUSAGE_THREAD, &after);
	} while (before.ru_nvcsw + before.ru_nivcsw != after.ru_nvcsw + after.ru_nivcsw ||
		 now_ns(CLOCK_MONOTONIC_RAW) - account->wall_ns > 2 * MS);
	account->tid = gettid();
	account->sleeps = after.ru_nvcsw;
	account->preemptions = after.ru_nivcsw;
}

static struct account accounts[2][2];
/* PERFMARK_TEST_ROUNDS asks for more. */
static int nr_rounds = 2000;

static void *play(void *side)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(attr),
		.config = PERF_COUNT_SW_TASK_CLOCK,
	};
	int task_clock = event_open(&attr, 0, -1, -1), me = side != NULL, i;

	account_now(&accounts[me][0], task_clock);
	for (i = 0; i < nr_rounds; i++) {
		if (me)
			wait_for_byte(me);
		send_byte(!me);
		if (!me)
			wait_for_byte(me);
	}
	account_now(&accounts[me][1], task_clock);
	return NULL;
}

static void *play_both(void *unused __attribute__((unused)))
{
	pthread_t other;

	pin_to_cpu(0);
	MUST(!pthread_create(&other, NULL, play, accounts));
	play(NULL);
	pthread_join(other, NULL);
	return NULL;
}

/*
 * task-clock runs on sched_clock. Where that is unstable it stands still while a
 * host stalls its guest, and makes up for it later, in whichever thread runs then.
 */
static bool sched_clock_kept_time(const struct watch *watch)
{
	int64_t offset, least = INT64_MAX, most = INT64_MIN;
	size_t i;

	for (i = 0; i < watch->nr_marks; i++) {
		const struct perfmark_batch *head = &watch->marks[i].batch.head;

		if (head->cpu || head->width_ns > MS / 10)
			continue;
		offset = head->sched_ns - head->raw_ns;
		least = offset < least ? offset : least;
		most = offset > most ? offset : most;
	}
	return most - least < (int64_t)MS / 2;
}

TEST_F_TIMEOUT(sleep, two_threads_on_one_cpu_lose_none, 900)
{
	pthread_t first;
	size_t i, side;

	if (getenv("PERFMARK_TEST_ROUNDS"))
		nr_rounds = atoi(getenv("PERFMARK_TEST_ROUNDS"));
	self->watch.config |= PERFMARK_CONFIG_PREEMPT;
	self->watch.inherit = true;
	/* The reader is slower than the two, so the ring has room for the whole run. */
	self->watch.pages = nr_rounds > 10000 ? 16384 : 1024;
	ASSERT_EQ(0, watch_open(&self->watch));
	pin_to_cpu(1);
	pthread_create(&first, NULL, play_both, NULL);
	while (pthread_tryjoin_np(first, NULL)) {
		usleep(100000);
		watch_read(&self->watch);
	}
	watch_read(&self->watch);
	EXPECT_EQ(0, watch_lost(&self->watch));

	for (side = 0; side < 2; side++) {
		const struct account *from = &accounts[side][0], *to = &accounts[side][1];
		uint64_t wall = to->wall_ns - from->wall_ns, sum = to->cpu_ns - from->cpu_ns;
		long sleeps = 0, preemptions = 0;

		for (i = 0; i < self->watch.nr_marks; i++) {
			const struct seen *mark = &self->watch.marks[i];
			bool preempted =
				sleep_at(&self->watch, i)->state == PERFMARK_SLEEP_PREEMPTED;

			if ((pid_t)mark->tid != from->tid || mark->raw_ns < from->wall_ns ||
			    mark->raw_ns > to->wall_ns)
				continue;
			sleeps += !preempted;
			preemptions += preempted;
			sum += mark->period;
		}
		EXPECT_EQ(to->sleeps - from->sleeps, sleeps);
		EXPECT_EQ(to->preemptions - from->preemptions, preemptions);
		EXPECT_LE(nr_rounds - 1, sleeps + preemptions);
		TH_LOG("%ld sleeps, %ld preemptions; with run time %.2f%% of wall time", sleeps,
		       preemptions, 100.0 * sum / wall);
		EXPECT_GE(wall, sum - (to->cpu_ns - from->cpu_ns));
		if (!sched_clock_kept_time(&self->watch)) {
			TH_LOG("but sched_clock did not keep time");
			continue;
		}
		EXPECT_LE(wall * 0.98, sum);
		EXPECT_GE(wall * 1.02, sum);
	}
}

TEST_HARNESS_MAIN
