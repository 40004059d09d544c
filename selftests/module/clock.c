// SPDX-License-Identifier: MIT
/* The clock ioctl, perfmark/clock/ and perfmark/raw_time/. */
#include <fcntl.h>
#include <perfmark.h>
#include <sched.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "watch.h"

#define SECOND (1000 * MS)

static void read_between_own_readings(void)
{
	static const clockid_t clocks[] = {
		CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME, CLOCK_TAI,
	};
	struct perfmark_clock_args args = { .flags = PERFMARK_CLOCK_RECORD };
	const __u64 *values[] = {
		&args.now.raw_ns, &args.now.mono_ns, &args.now.boot_ns, &args.now.real_ns,
		&args.now.tai_ns,
	};
	int fd = device_open();
	uint64_t before;
	size_t i;

	pin_to_cpu(1);
	for (i = 0; i < ARRAY_SIZE(clocks); i++) {
		before = now_ns(clocks[i]);
		MUST(!device_ioctl(fd, PERFMARK_IOC_CLOCK, &args));
		MUST(before <= *values[i] && *values[i] <= now_ns(clocks[i]));
		MUST((int)args.now.cpu == sched_getcpu());
	}
}

TEST(a_reading_agrees_with_clock_gettime_and_can_be_recorded)
{
	struct perfmark_clock_args args = {};
	const struct perfmark_snapshot *snapshot;
	struct watch watch = {};

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, device_ioctl(device_open(), PERFMARK_IOC_CLOCK, &args));
	read_between_own_readings();
	ASSERT_EQ(5, watch_collect(&watch));
	snapshot = (const void *)watch.marks->data;
	EXPECT_EQ(PERFMARK_TYPE_SNAPSHOT, watch.marks->type);
	EXPECT_EQ(PERFMARK_SOURCE_MODULE, watch.marks->batch.head.source);
	EXPECT_LT(args.now.raw_ns, snapshot->raw_ns);
	EXPECT_GE(watch.marks->time, snapshot->sched_ns);

	args.flags = 2;
	EXPECT_EQ(-EINVAL, device_ioctl(device_open(), PERFMARK_IOC_CLOCK, &args));
	args = (struct perfmark_clock_args) { .reserved = 1 };
	EXPECT_EQ(-EINVAL, device_ioctl(device_open(), PERFMARK_IOC_CLOCK, &args));
}

static void read_and_mark(void)
{
	struct perfmark_mark_args args = { .type = 256, .flags = PERFMARK_MARK_STAMPS };
	uint64_t before = now_ns(CLOCK_MONOTONIC_RAW);

	MUST(!device_ioctl(device_open(), PERFMARK_IOC_MARK, &args));
	MUST(before <= args.raw_ns && args.raw_ns <= now_ns(CLOCK_MONOTONIC_RAW));
	read_between_own_readings();

	MUST(!perfmark_prepare_thread());
	before = now_ns(CLOCK_MONOTONIC_RAW);
	MUST(!perfmark_counter("before", before));
	spin_ns(2 * MS);
	MUST(!perfmark_counter("before", now_ns(CLOCK_MONOTONIC_RAW)));
}

TEST(a_time_namespace_shifts_answers_but_not_records)
{
	static const char offsets[] = "monotonic 1000 0\nboottime 2000 0\n";
	struct watch watch = { .config = BUFFERED, .inherit = true };
	const struct seen *first, *second;

	ASSERT_EQ(0, unshare(CLONE_NEWTIME));
	ASSERT_LT(0, write(open("/proc/self/timens_offsets", O_WRONLY), offsets, strlen(offsets)));
	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, child_run(read_and_mark));

	ASSERT_EQ(8, watch_collect(&watch));
	first = &watch.marks[6];
	second = &watch.marks[7];
	EXPECT_EQ(1000 * SECOND, first->batch.timens.mono_ns);
	EXPECT_EQ(2000 * SECOND, first->batch.timens.boot_ns);
	EXPECT_LE(*(uint64_t *)first->data - 1000 * SECOND, first->raw_ns);
	EXPECT_GE(*(uint64_t *)second->data - 1000 * SECOND, first->raw_ns + 2 * MS);
	EXPECT_GE(now_ns(CLOCK_MONOTONIC_RAW), second->raw_ns);
}

TEST(snapshots_come_at_once_and_then_no_faster_than_asked)
{
	struct watch watch = { .config = PERFMARK_EVENT_CLOCK, .config1 = 10 };
	const struct perfmark_snapshot *previous, *next;
	size_t i;

	become(NOBODY);
	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_LE(1, watch_read(&watch));
	while (watch_read(&watch) < 10)
		;
	for (i = 1; i < 10; i++) {
		previous = (const void *)watch.marks[i - 1].data;
		next = (const void *)watch.marks[i].data;
		EXPECT_LE(previous->mono_ns + 10 * MS, next->mono_ns);
		EXPECT_FALSE(watch.marks[i].in_kernel);
	}
}

static void do_nothing(void)
{
}

TEST(a_short_program_lies_between_two_snapshots)
{
	struct child child = child_hold(do_nothing);
	struct watch watch = { .config = PERFMARK_EVENT_CLOCK, .config1 = 60000, .pid = child.pid };

	await_sleep(child.pid);
	ASSERT_EQ(0, watch_open(&watch));
	EXPECT_EQ(0, watch_collect(&watch));
	ASSERT_EQ(0, child_finish(&child));
	EXPECT_EQ(2, watch_collect(&watch));
}

static void spin_for_ever(void)
{
	for (;;)
		asm volatile("");
}

static void doze_in_the_cgroup(void)
{
	cgroup_enter();
	for (int i = 0; i < 20; i++) {
		usleep(5000);
		spin_ns(MS);
	}
}

TEST(a_cgroups_snapshots_are_of_its_own_threads)
{
	struct watch watch = {
		.config = PERFMARK_EVENT_CLOCK, .config1 = 1, .pid = cgroup_make(), .cgroup = true,
	};
	struct child outside, inside;

	pin_to_cpu(0);
	outside = child_hold(spin_for_ever);
	inside = child_hold(doze_in_the_cgroup);
	ASSERT_EQ(0, watch_open(&watch));
	child_release(&outside);
	EXPECT_EQ(0, child_finish(&inside));
	EXPECT_LE(10, watch_collect(&watch));
	kill(outside.pid, SIGKILL);

	/* A thread that has been reaped still runs for a moment, and perf then gives it no id. */
	for (size_t i = 0; i < watch.nr_marks; i++)
		ASSERT_TRUE((pid_t)watch.marks[i].tid == inside.pid || (pid_t)watch.marks[i].tid == -1);
}

/* Its memory takes a while to free, when it is no longer the thread's. */
static void exit_slowly(void)
{
	MUST(mmap(NULL, 32 << 20, PROT_READ | PROT_WRITE,
		  MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static void dump_the_stack(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = 64;
}

TEST(a_thread_that_has_no_memory_left_has_no_registers_either)
{
	struct watch watch = {
		.config = PERFMARK_EVENT_CLOCK, .config1 = 1, .pid = EVERYONE,
		.tune = dump_the_stack,
	};
	bool found = false;

	ASSERT_EQ(0, watch_open(&watch));
	for (int tries = 0; tries < 10 && !found; tries++) {
		struct child child = child_hold(exit_slowly);

		ASSERT_EQ(0, child_finish(&child));
		watch_read(&watch);
		for (size_t i = 0; i < watch.nr_marks; i++)
			found |= watch.marks[i].tid == (uint32_t)child.pid && !watch.marks[i].ip;
	}
	EXPECT_TRUE(found);
}

TEST(raw_time_counts_clock_monotonic_raw)
{
	struct perf_event_attr attr = event_attr(PERFMARK_EVENT_RAW_TIME);
	int fd = event_open(&attr, 0, -1, -1);
	uint64_t value, before = now_ns(CLOCK_MONOTONIC_RAW);

	ASSERT_EQ(8, read(fd, &value, sizeof(value)));
	EXPECT_LE(before, value);
	EXPECT_GE(now_ns(CLOCK_MONOTONIC_RAW), value);
}

static void in_realtime(struct perf_event_attr *attr)
{
	attr->use_clockid = 1;
	attr->clockid = CLOCK_REALTIME;
}

TEST(a_sample_has_the_clock_that_its_event_asks_for)
{
	struct watch watch = { .tune = in_realtime };
	uint64_t before = now_ns(CLOCK_REALTIME);

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, perfmark_text("now"));
	ASSERT_EQ(1, watch_collect(&watch));
	EXPECT_LE(before, watch.marks->time);
	EXPECT_GE(now_ns(CLOCK_REALTIME), watch.marks->time);
}

TEST_HARNESS_MAIN
