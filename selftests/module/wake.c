// SPDX-License-Identifier: MIT
/* perfmark/wake/, and what a sleep's record says of its waker. */
#include <netinet/in.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "kselftest_harness.h"
#include "watch.h"

#define WAKER_FLAGS (~PERFMARK_SLEEP_FLAG_IOWAIT)

/* The sleeper reads the first, and answers through the other pair. */
static int ends[2], answers[2];

static void answer_each_byte(void)
{
	char byte;

	while (read(ends[0], &byte, 1) == 1 && byte)
		MUST(write(answers[1], &byte, 1) == 1);
}

static void send_byte(char byte)
{
	MUST(write(ends[1], &byte, 1) == 1);
}

static void wake_after(pid_t sleeper, unsigned int ms)
{
	char byte;

	await_sleep(sleeper);
	usleep(ms * 1000);
	send_byte(1);
	MUST(read(answers[0], &byte, 1) == 1);
}

/* It has slept once under whatever watches it, and is in its loop. */
static void start(struct child *child)
{
	child_release(child);
	wake_after(child->pid, 0);
}

static void stop(struct child *child)
{
	send_byte(0);
	MUST(!child_finish(child));
}

static void become_ordinary(void)
{
	become(NOBODY);
	MUST(!prctl(PR_SET_DUMPABLE, 1));
}

/* The index of the one record of at least @ms, or -1 if there is none or more than one. */
static int only_long(struct watch *watch, unsigned int ms)
{
	int found = -1, count = 0;

	watch_collect(watch);
	for (size_t i = 0; i < watch->nr_marks; i++) {
		if (watch->marks[i].period >= ms * MS) {
			found = (int)i;
			count++;
		}
	}
	return count == 1 ? found : -1;
}

FIXTURE(wake) {
	struct watch own, other;
};

FIXTURE_SETUP(wake)
{
	ASSERT_EQ(0, pipe(ends) || pipe(answers));
	self->own.config = PERFMARK_EVENT_WAKE;
	self->other.config = PERFMARK_EVENT_WAKE;
}

FIXTURE_TEARDOWN(wake)
{
	watch_close(&self->own);
	watch_close(&self->other);
}

static void expect_one_wake(struct __test_metadata *_metadata, struct watch *watch, uint32_t flags)
{
	const struct perfmark_wake *wake;
	const struct seen *seen;
	struct child child;
	int i;

	become_ordinary();
	watch->inherit = true;
	ASSERT_EQ(0, watch_open(watch));
	child = child_hold(answer_each_byte);
	start(&child);
	wake_after(child.pid, 900);
	i = only_long(watch, 900);
	stop(&child);
	ASSERT_LE(0, i);

	seen = &watch->marks[i];
	wake = (const void *)seen->data;
	EXPECT_EQ(PERFMARK_TYPE_WAKE, seen->type);
	EXPECT_EQ(PERFMARK_SOURCE_MODULE, seen->batch.head.source);
	EXPECT_EQ(gettid(), seen->tid);
	EXPECT_FALSE(seen->in_kernel);
	EXPECT_EQ(seen->period, wake->blocked_ns);
	EXPECT_EQ(child.pid, wake->pid);
	EXPECT_EQ(child.pid, wake->tid);
	EXPECT_EQ(flags, wake->flags);
	EXPECT_EQ(0, wake->reserved);
}

TEST_F(wake, an_ordinary_user_sees_one_process_wake_another)
{
	expect_one_wake(_metadata, &self->own, 0);
}

TEST_F(wake, a_loopback_socket_wakes_from_the_senders_call)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	int server = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	ASSERT_EQ(0, bind(server, (void *)&address, size) || listen(server, 1) ||
		     getsockname(server, (void *)&address, &size) ||
		     connect(ends[1], (void *)&address, size));
	ends[0] = accept(server, NULL, NULL);
	expect_one_wake(_metadata, &self->own, PERFMARK_SLEEP_FLAG_SOFTIRQ);
}

/* Of another user's process, only the state can be read. */
static bool is_asleep(pid_t pid)
{
	char path[32], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "r");
	MUST(file && fscanf(file, "%*d %*s %c", &state) == 1 && !fclose(file));
	return state == 'S';
}

static void expect_nothing(struct __test_metadata *_metadata, struct watch *watch,
			   struct child *child)
{
	char byte;

	child_release(child);
	for (int i = 0; i < 2; i++) {
		while (!is_asleep(child->pid))
			usleep(1000);
		usleep(20000);
		send_byte(1);
		MUST(read(answers[0], &byte, 1) == 1);
	}
	stop(child);
	EXPECT_EQ(0, watch_collect(watch));
	EXPECT_EQ(0, watch_count(watch));
}

TEST_F(wake, shows_nothing_of_a_process_that_nobody_watches)
{
	struct child child = child_hold(answer_each_byte);

	become_ordinary();
	ASSERT_EQ(0, watch_open(&self->own));
	expect_nothing(_metadata, &self->own, &child);
}

TEST_F(wake, shows_nothing_of_a_process_that_only_another_user_may_watch)
{
	struct child child = child_hold(answer_each_byte);
	struct watch refused = { .config = PERFMARK_EVENT_WAKE, .pid = child.pid };

	self->other.pid = child.pid;
	ASSERT_EQ(0, watch_open(&self->other));
	become_ordinary();
	ASSERT_EQ(-EACCES, watch_open(&refused));
	ASSERT_EQ(0, watch_open(&self->own));
	expect_nothing(_metadata, &self->own, &child);
}

static void watch_itself_and_answer(void)
{
	struct watch watch = { .config = PERFMARK_EVENT_WAKE };

	MUST(!watch_open(&watch));
	answer_each_byte();
}

TEST_F(wake, shows_nothing_of_a_process_that_another_recorder_watches)
{
	struct child child = child_hold(watch_itself_and_answer);

	ASSERT_EQ(0, watch_open(&self->own));
	expect_nothing(_metadata, &self->own, &child);
}

TEST_F(wake, shows_nothing_of_a_waker_that_is_not_watched)
{
	struct child child = child_hold(answer_each_byte);

	self->other.pid = child.pid;
	ASSERT_EQ(0, watch_open(&self->other));
	expect_nothing(_metadata, &self->other, &child);
}

static void below_a_second(struct perf_event_attr *attr)
{
	attr->config2 = 1000000;
}

/* Both kinds of event take the two terms. */
static void expect_shared(struct __test_metadata *_metadata, struct watch *longer,
			  struct watch *shorter)
{
	struct child child;

	longer->config1 = 1000000;
	shorter->tune = below_a_second;
	longer->inherit = true;
	shorter->inherit = true;
	ASSERT_EQ(0, watch_open(longer) || watch_open(shorter));
	child = child_hold(answer_each_byte);
	start(&child);
	for (int i = 0; i < 5; i++)
		wake_after(child.pid, 1);
	wake_after(child.pid, 1000);
	stop(&child);

	EXPECT_LE(1, watch_collect(longer));
	for (size_t i = 0; i < longer->nr_marks; i++)
		EXPECT_TRUE(!longer->marks[i].period || longer->marks[i].period >= 1000 * MS);
	EXPECT_LE(5, watch_collect(shorter));
	for (size_t i = 0; i < shorter->nr_marks; i++)
		EXPECT_GT(1000 * MS, shorter->marks[i].period);
}

TEST_F(wake, two_events_share_the_wake_ups_by_the_sleeps_length)
{
	expect_shared(_metadata, &self->own, &self->other);
}

TEST_F(wake, two_events_share_the_sleeps_by_their_length)
{
	self->own.config = PERFMARK_EVENT_SLEEP;
	self->other.config = PERFMARK_EVENT_SLEEP;
	expect_shared(_metadata, &self->own, &self->other);
}

static void *nap(void *unused)
{
	usleep(100000);
	return unused;
}

TEST_F(wake, a_timer_is_not_blamed_on_the_thread_that_it_interrupts)
{
	pthread_t thread;

	pin_to_cpu(0);
	self->own.inherit = true;
	self->own.config1 = 50000;
	ASSERT_EQ(0, watch_open(&self->own));
	ASSERT_EQ(0, pthread_create(&thread, NULL, nap, NULL));
	while (pthread_tryjoin_np(thread, NULL))
		spin_ns(MS);
	EXPECT_EQ(0, watch_collect(&self->own));
}

static uint32_t flags_of_longest(struct watch *watch)
{
	const struct seen *best;

	MUST(watch_collect(watch));
	best = watch->marks;
	for (size_t i = 0; i < watch->nr_marks; i++)
		best = watch->marks[i].period > best->period ? &watch->marks[i] : best;
	return ((const struct perfmark_sleep *)best->data)->flags & WAKER_FLAGS;
}

TEST_F(wake, a_sleep_says_whether_an_interrupt_or_another_process_ended_it)
{
	struct child child = child_hold(answer_each_byte);

	self->own.config = PERFMARK_EVENT_SLEEP;
	self->other = (struct watch){ .config = PERFMARK_EVENT_SLEEP, .pid = child.pid };
	start(&child);
	ASSERT_EQ(0, watch_open(&self->own) || watch_open(&self->other));
	wake_after(child.pid, 0);
	wake_after(child.pid, 500);
	EXPECT_EQ(PERFMARK_SLEEP_FLAG_PROCESS, flags_of_longest(&self->other));
	/* PREEMPT_RT leaves most timers to a software interrupt. */
	EXPECT_EQ(strcmp(getenv("PERFMARK_KERNEL") ?: "", "rt") ? PERFMARK_SLEEP_FLAG_HARDIRQ :
								  PERFMARK_SLEEP_FLAG_SOFTIRQ,
		  flags_of_longest(&self->own));
	stop(&child);
}

TEST_F(wake, is_for_threads_only)
{
	struct perf_event_attr attr = event_attr(PERFMARK_EVENT_WAKE);

	EXPECT_EQ(-EINVAL, event_open(&attr, -1, 0, -1));
}

TEST_HARNESS_MAIN
