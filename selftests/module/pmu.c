// SPDX-License-Identifier: MIT
/* Which listener gets which mark. */
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "watch.h"

TEST(events_that_make_no_sense_are_refused)
{
	static const struct {
		uint64_t config, config1;
	} cases[] = {
		{ PERFMARK_EVENT_WAKE + 1, 0 },
		{ PERFMARK_EVENT_MARK, 1 },
		{ PERFMARK_EVENT_MARK | PERFMARK_CONFIG_ANY_USER, 0 },
		{ PERFMARK_EVENT_MARK | 1ULL << 63, 0 },
		{ GATE(64), 0 },
		{ PERFMARK_EVENT_CLOCK, 1ULL << 32 },
	};
	struct perf_event_attr attr;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		attr = event_attr(cases[i].config);
		attr.config1 = cases[i].config1;
		EXPECT_EQ(-EINVAL, event_open(&attr, 0, -1, -1));
	}
	attr = event_attr(PERFMARK_EVENT_SLEEP);
	EXPECT_EQ(-EINVAL, event_open(&attr, -1, 0, -1));
	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	EXPECT_EQ(-EOPNOTSUPP, event_open(&attr, 0, -1, -1));
}

static void ten_a_second(struct perf_event_attr *attr)
{
	attr->freq = 1;
	attr->sample_freq = 10;
}

static void one_in_100(struct perf_event_attr *attr)
{
	attr->sample_period = 100;
}

TEST(each_listener_gets_one_sample_a_mark_whatever_its_period)
{
	struct watch watches[] = { { .tune = ten_a_second }, { .tune = one_in_100 }, {} };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(watches); i++)
		ASSERT_EQ(0, watch_open(&watches[i]));
	for (i = 0; i < 1000; i++)
		ASSERT_EQ(0, perfmark_text("mark"));
	for (i = 0; i < ARRAY_SIZE(watches); i++) {
		EXPECT_EQ(1000, watch_collect(&watches[i]));
		EXPECT_EQ(1000, watches[i].nr_samples);
		EXPECT_EQ(1000, watch_count(&watches[i]));
	}
}

static void *mark_and_yield(void *unused __attribute__((unused)))
{
	pid_t tid = gettid();
	int i;

	for (i = 0; i < 100; i++) {
		MUST(!perfmark_write(256, &tid, sizeof(tid)));
		sched_yield();
	}
	return NULL;
}

static void threads_and_a_child(void)
{
	pthread_t threads[4];
	size_t i;

	pin_to_cpu(0);
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		MUST(!pthread_create(&threads[i], NULL, mark_and_yield, NULL));
	/* No fork handler runs for this one. */
	if (!_Fork()) {
		mark_and_yield(NULL);
		_exit(0);
	}
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	MUST(wait(NULL) > 0);
}

TEST(threads_and_children_on_one_cpu_keep_their_own_marks)
{
	static const uint64_t configs[] = { PERFMARK_EVENT_MARK, BUFFERED };
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(configs); i++) {
		struct child child = child_hold(threads_and_a_child);
		struct watch watch = { .config = configs[i], .pid = child.pid, .inherit = true };

		ASSERT_EQ(0, watch_open(&watch));
		ASSERT_EQ(0, child_finish(&child));
		ASSERT_EQ(500, watch_collect(&watch));
		for (j = 0; j < 500; j++) {
			ASSERT_EQ(*(uint32_t *)watch.marks[j].data, watch.marks[j].tid);
			ASSERT_EQ(watch.marks[j].tid, watch.marks[j].batch.head.tid);
		}
	}
}

TEST(a_fork_that_fails_late_leaves_nothing_behind)
{
	struct watch watch = { .inherit = true };
	int i;

	ASSERT_EQ(0, watch_open(&watch));
	/* The child has its events by the time that its pidfd cannot be stored. */
	for (i = 0; i < 50; i++)
		ASSERT_EQ(EFAULT,
			  syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, 0, 1, 0, 0) < 0 ? errno : 0);
	watch_close(&watch);
	EXPECT_EQ(0, perfmark_enabled());
}

static void burst(void)
{
	int i;

	for (i = 0; i < 5000; i++)
		MUST(!perfmark_counter("burst", i));
}

static void with_exit_records(struct perf_event_attr *attr)
{
	attr->task = 1;
	attr->sample_id_all = 1;
}

static void burst_and_fork(void)
{
	int i;

	burst();
	/* These records take what room is left, and then are lost as well. */
	for (i = 0; i < 8; i++) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

TEST(received_and_lost_add_up_in_marks)
{
	static const uint64_t configs[] = { PERFMARK_EVENT_MARK, BUFFERED };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(configs); i++) {
		struct child child = child_hold(burst_and_fork);
		struct watch watch = {
			.config = configs[i], .pid = child.pid, .pages = 4,
			.tune = with_exit_records,
		};

		ASSERT_EQ(0, watch_open(&watch));
		ASSERT_EQ(0, child_finish(&child));
		EXPECT_LT(0, watch_collect(&watch));
		EXPECT_LT(0, watch_lost(&watch));
		EXPECT_EQ(5000, watch.nr_marks + watch_lost(&watch));
	}
}

TEST(the_next_record_tells_of_a_loss)
{
	struct watch watch = { .pages = 1 };
	size_t received;

	ASSERT_EQ(0, watch_open(&watch));
	burst();
	received = watch_collect(&watch);
	ASSERT_EQ(0, perfmark_text("after"));
	ASSERT_EQ(received + 1, watch_collect(&watch));
	EXPECT_EQ(5000 - received, watch.marks[received].batch.head.lost);
	EXPECT_EQ(5000, watch.marks[received].seq);
}

static void mark_once(void)
{
	MUST(perfmark_enabled() && !perfmark_text("once"));
}

TEST(a_system_wide_listener_is_served_directly)
{
	struct child child = child_hold(mark_once);
	struct watch watch = { .config = BUFFERED, .pid = EVERYONE };

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, child_finish(&child));
	ASSERT_EQ(1, watch_collect(&watch));
	EXPECT_EQ(child.pid, watch.marks->pid);
	EXPECT_EQ(PERFMARK_SOURCE_DIRECT, watch.marks->batch.head.source);
}

static void mark_as_pid_1(void)
{
	MUST(!unshare(CLONE_NEWPID));
	MUST(!child_run(mark_once));
}

TEST(a_container_has_both_its_own_ids_and_the_listeners)
{
	struct watch watch = { .inherit = true };

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, child_run(mark_as_pid_1));
	ASSERT_EQ(0, child_run(mark_as_pid_1));
	ASSERT_EQ(2, watch_collect(&watch));
	EXPECT_EQ(1, watch.marks[0].batch.head.ns_pid);
	EXPECT_EQ(1, watch.marks[1].batch.head.ns_pid);
	EXPECT_EQ(watch.marks[0].pid, watch.marks[0].batch.head.pid);
	EXPECT_NE(watch.marks[0].pid, watch.marks[1].pid);
}

TEST_HARNESS_MAIN
