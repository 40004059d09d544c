// SPDX-License-Identifier: MIT
/* Marks for another thread's recordings. */
#include <perfmark.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "watch.h"

static int send_text(pid_t tid, const char *text)
{
	return perfmark_send(tid, 42, 0, text, strlen(text) + 1);
}

static void do_nothing(void)
{
}

static void __attribute__((noinline, section("spinning"))) spin(void)
{
	for (;;)
		asm volatile("");
}

extern const char __start_spinning[], __stop_spinning[];

static void spin_until_killed(void)
{
	raise(SIGSTOP);
	spin();
}

FIXTURE(send) {
	struct child target;
	struct watch watch;
};

FIXTURE_VARIANT(send) {
	bool system_wide;
};

FIXTURE_VARIANT_ADD(send, per_task) { false };
FIXTURE_VARIANT_ADD(send, system_wide) { true };

FIXTURE_SETUP(send)
{
	self->target = child_hold(spin_until_killed);
	await_sleep(self->target.pid);
	self->watch = (struct watch) {
		.config = BUFFERED,
		.pid = variant->system_wide ? EVERYONE : self->target.pid,
	};
	ASSERT_EQ(0, watch_open(&self->watch));
}

FIXTURE_TEARDOWN(send)
{
	kill(self->target.pid, SIGKILL);
	watch_close(&self->watch);
}

TEST_F(send, a_sleeping_target_writes_the_mark_when_it_wakes)
{
	uint64_t before = now_ns(CLOCK_MONOTONIC_RAW), after;
	struct watch own = {};
	const struct seen *mark;

	ASSERT_EQ(0, watch_open(&own));
	ASSERT_EQ(0, send_text(self->target.pid, "you waited for me"));
	after = now_ns(CLOCK_MONOTONIC_RAW);
	EXPECT_EQ(0, watch_collect(&self->watch));
	child_release(&self->target);

	ASSERT_EQ(1, watch_await(&self->watch, 1));
	mark = self->watch.marks;
	EXPECT_STREQ("you waited for me", mark->data);
	EXPECT_EQ(PERFMARK_SOURCE_SENT, mark->batch.head.source);
	EXPECT_EQ(self->target.pid, mark->tid);
	EXPECT_EQ(42, mark->period);
	EXPECT_EQ(getpid(), mark->batch.sender.pid);
	EXPECT_EQ(gettid(), mark->batch.sender.tid);
	EXPECT_LE(before, mark->batch.sender.raw_ns);
	EXPECT_GE(after, mark->batch.sender.raw_ns);
	EXPECT_LE(after, mark->raw_ns);
	EXPECT_EQ(0, watch_collect(&own));
}

TEST_F(send, a_running_target_writes_it_with_its_own_registers)
{
	const struct seen *mark;
	size_t nr = 0;

	child_release(&self->target);
	ASSERT_EQ(self->target.pid, waitpid(self->target.pid, NULL, WUNTRACED));
	kill(self->target.pid, SIGCONT);
	/* The first may find it on its way into the loop. Only the target is ever in there. */
	do {
		ASSERT_EQ(0, send_text(self->target.pid, "busy?"));
		nr++;
		ASSERT_EQ(nr, watch_await(&self->watch, nr));
		mark = &self->watch.marks[nr - 1];
		ASSERT_EQ(self->target.pid, mark->tid);
	} while (mark->ip < (uintptr_t)__start_spinning || mark->ip >= (uintptr_t)__stop_spinning);
}

TEST_F(send, a_full_queue_is_reported_to_both_sides)
{
	int i;

	for (i = 0; i < 300; i++)
		ASSERT_EQ(i < 256 ? 0 : -ENOBUFS, perfmark_send(self->target.pid, 1, 256, &i, 4));
	kill(self->target.pid, SIGKILL);
	ASSERT_EQ(256, watch_await(&self->watch, 256));
	EXPECT_EQ(44, watch_lost(&self->watch));
	for (i = 0; i < 256; i++)
		ASSERT_EQ(i, *(int *)self->watch.marks[i].data);
}

static void say_awake(void)
{
	perfmark_write_weighted(1, 0, "awake", sizeof("awake"));
}

/* Together these queues cross the point at which a CPU renews its budget for writing. */
TEST(a_woken_target_writes_its_whole_queue_first_whatever_was_written_before)
{
	for (int round = 0; round < 20; round++) {
		struct child child = child_hold(say_awake);
		struct watch watch = { .pid = EVERYONE };

		await_sleep(child.pid);
		ASSERT_EQ(0, watch_open(&watch));
		for (int i = 0; i < 256; i++)
			ASSERT_EQ(0, send_text(child.pid, "sent"));
		ASSERT_EQ(0, child_finish(&child));
		ASSERT_EQ(257, watch_collect(&watch));
		ASSERT_STREQ("awake", watch.marks[256].data);
		watch_close(&watch);
	}
}

TEST_F(send, marks_that_outwait_their_recording_count_as_lost)
{
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, send_text(self->target.pid, "still asleep?"));
	watch_ioctl(&self->watch, PERF_EVENT_IOC_DISABLE);
	EXPECT_EQ(3, watch_lost(&self->watch));

	watch_ioctl(&self->watch, PERF_EVENT_IOC_ENABLE);
	child_release(&self->target);
	ASSERT_EQ(3, watch_await(&self->watch, 3));
	watch_ioctl(&self->watch, PERF_EVENT_IOC_DISABLE);
	EXPECT_EQ(0, watch_lost(&self->watch));
}

TEST_F(send, the_largest_payload_fits_once)
{
	static char bytes[PERFMARK_MAX_PAYLOAD + 1];

	EXPECT_EQ(-EMSGSIZE, perfmark_send(self->target.pid, 1, 256, bytes, sizeof(bytes)));
	EXPECT_EQ(0, perfmark_send(self->target.pid, 1, 256, bytes, PERFMARK_MAX_PAYLOAD));
	EXPECT_EQ(-ENOBUFS, perfmark_send(self->target.pid, 1, 256, bytes, PERFMARK_MAX_PAYLOAD));
	child_release(&self->target);
	ASSERT_EQ(1, watch_await(&self->watch, 1));
	EXPECT_EQ(PERFMARK_MAX_PAYLOAD, self->watch.marks->size);
}

TEST(marks_for_a_recording_that_has_ended_do_not_reach_the_next)
{
	struct child child = child_hold(do_nothing);
	struct watch watch = { .pid = child.pid };

	await_sleep(child.pid);
	ASSERT_EQ(0, watch_open(&watch) ?: send_text(child.pid, "stale"));
	watch_close(&watch);
	ASSERT_EQ(0, watch_open(&watch) ?: send_text(child.pid, "fresh"));
	ASSERT_EQ(0, child_finish(&child));
	ASSERT_EQ(1, watch_collect(&watch));
	EXPECT_STREQ("fresh", watch.marks->data);
}

TEST(marks_count_as_lost_for_as_long_as_they_wait)
{
	struct child child = child_hold(do_nothing);
	struct watch watch = { .pid = child.pid }, disabled = watch, ended = watch;
	int i;

	await_sleep(child.pid);
	ASSERT_EQ(0, watch_open(&watch) ?: watch_open(&disabled) ?: watch_open(&ended));
	watch_ioctl(&disabled, PERF_EVENT_IOC_DISABLE);
	for (i = 0; i < 300; i++)
		send_text(child.pid, "still asleep?");
	EXPECT_EQ(300, watch_lost(&watch));
	EXPECT_EQ(0, watch_lost(&disabled));
	watch_ioctl(&ended, PERF_EVENT_IOC_DISABLE);

	ASSERT_EQ(0, child_finish(&child));
	EXPECT_EQ(256, watch_collect(&watch));
	EXPECT_EQ(44, watch_lost(&watch));
	EXPECT_EQ(0, watch_collect(&ended));
	EXPECT_EQ(300, watch_lost(&ended));
}

TEST(no_such_thread_is_esrch_and_no_listener_is_success)
{
	struct child child = child_hold(do_nothing);
	int i;

	for (i = 0; i < 300; i++)
		ASSERT_EQ(0, send_text(child.pid, "unwatched"));
	ASSERT_EQ(0, child_finish(&child));
	EXPECT_EQ(-ESRCH, send_text(child.pid, "gone"));
	EXPECT_EQ(-ESRCH, send_text(0, "nobody"));
	EXPECT_EQ(-ESRCH, send_text(-1, "nobody"));
}

static pid_t outside;

static void send_as_pid_1(void)
{
	MUST(send_text(outside, "out") == -ESRCH);
	MUST(!send_text(1, "to itself"));
}

TEST(the_tid_is_read_in_the_senders_namespace)
{
	struct watch watch = { .inherit = true };

	outside = getpid();
	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	ASSERT_EQ(0, child_run(send_as_pid_1));
	ASSERT_EQ(1, watch_collect(&watch));
	EXPECT_EQ(1, watch.marks->batch.head.ns_tid);
	EXPECT_EQ(watch.marks->tid, watch.marks->batch.sender.tid);
}

TEST_HARNESS_MAIN
