// SPDX-License-Identifier: MIT
/* Gates. What they count here is marks, which nothing else can add to. */
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"
#include "watch.h"

static void work(int amount)
{
	while (amount--)
		MUST(!perfmark_text("work"));
}

static void region(unsigned int id, int scope, int amount)
{
	MUST(!perfmark_gate_open(id, scope));
	work(amount);
	MUST(!perfmark_gate_close(id, scope));
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static void *work_10(void *unused __attribute__((unused)))
{
	work(10);
	return NULL;
}

FIXTURE(gate) {
	struct watch watch;
};

FIXTURE_SETUP(gate)
{
	become(NOBODY);
	self->watch = (struct watch) { .leader = GATE(0), .inherit = true, .pages = 16 };
	ASSERT_EQ(0, watch_open(&self->watch));
}

FIXTURE_TEARDOWN(gate)
{
	watch_close(&self->watch);
}

TEST_F(gate, counts_and_samples_only_while_open)
{
	work(100);
	region(0, PERFMARK_THREAD, 3);
	work(100);
	region(0, PERFMARK_PROCESS, 4);
	work(100);
	EXPECT_EQ(7, watch_count(&self->watch));
	EXPECT_EQ(7, watch_collect(&self->watch));
}

TEST_F(gate, ids_are_independent)
{
	struct watch last = { .leader = GATE(63), .pages = 16 };

	ASSERT_EQ(0, watch_open(&last));
	region(0, PERFMARK_THREAD, 1);
	region(63, PERFMARK_THREAD, 20);
	region(5, PERFMARK_PROCESS, 300);
	EXPECT_EQ(1, watch_count(&self->watch));
	EXPECT_EQ(20, watch_count(&last));
	EXPECT_EQ(-EINVAL, perfmark_gate_open(64, PERFMARK_THREAD));
	EXPECT_EQ(-EINVAL, perfmark_gate_open(0, 2));
	EXPECT_EQ(-EINVAL, device_ioctl(device_open(), PERFMARK_IOC_GATE,
					&(struct perfmark_gate_args) { .id = 64 }));
	EXPECT_EQ(-EINVAL, device_ioctl(device_open(), PERFMARK_IOC_GATE,
					&(struct perfmark_gate_args) { .flags = 4 }));
}

TEST_F(gate, opens_nest_and_scopes_are_separate)
{
	ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_THREAD));
	region(0, PERFMARK_THREAD, 1);
	region(0, PERFMARK_PROCESS, 2);
	EXPECT_EQ(-EALREADY, perfmark_gate_close(0, PERFMARK_PROCESS));
	work(4);
	ASSERT_EQ(0, perfmark_gate_close(0, PERFMARK_THREAD));
	EXPECT_EQ(-EALREADY, perfmark_gate_close(0, PERFMARK_THREAD));
	work(8);
	EXPECT_EQ(7, watch_count(&self->watch));
}

static void work_and_try_to_close(void)
{
	work(10);
	MUST(perfmark_gate_close(0, PERFMARK_PROCESS) == -EALREADY);
	region(0, PERFMARK_PROCESS, 1);
}

TEST_F(gate, only_a_process_gate_covers_new_threads_and_none_a_new_process)
{
	ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_THREAD));
	pthread_join(start(work_10, NULL), NULL);
	ASSERT_EQ(0, perfmark_gate_close(0, PERFMARK_THREAD));
	EXPECT_EQ(0, watch_count(&self->watch));

	ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_PROCESS));
	pthread_join(start(work_10, NULL), NULL);
	EXPECT_EQ(10, watch_count(&self->watch));
	ASSERT_EQ(0, child_run(work_and_try_to_close));
	EXPECT_EQ(11, watch_count(&self->watch));
}

static pthread_barrier_t barrier;

static void *pool_thread(void *unused __attribute__((unused)))
{
	int round;

	for (round = 0; round < 3; round++) {
		pthread_barrier_wait(&barrier);
		work(10);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

TEST_F(gate, a_process_gate_covers_an_existing_pool)
{
	int i;

	pthread_barrier_init(&barrier, NULL, 5);
	for (i = 0; i < 4; i++)
		start(pool_thread, NULL);
	for (i = 0; i < 3; i++) {
		ASSERT_EQ(0, i == 1 ? perfmark_gate_open(0, PERFMARK_PROCESS) : 0);
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
		ASSERT_EQ(0, i == 1 ? perfmark_gate_close(0, PERFMARK_PROCESS) : 0);
	}
	EXPECT_EQ(40, watch_count(&self->watch));
}

static void *yield_and_work(void *measured)
{
	int i;

	MUST(!measured || !perfmark_gate_open(0, PERFMARK_THREAD));
	for (i = 0; i < 100; i++) {
		work(1);
		sched_yield();
	}
	return NULL;
}

/* perf would swap these threads' contexts, events and all. */
TEST_F(gate, counts_only_the_opening_thread_of_eight_on_one_cpu)
{
	pthread_t threads[8];
	size_t i;

	pin_to_cpu(0);
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start(yield_and_work, i == 3 ? threads : NULL);
	for (i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	EXPECT_EQ(100, watch_count(&self->watch));
}

TEST_F(gate, stays_closed_when_its_listener_enables_it)
{
	int i;

	for (i = 0; i < 10; i++) {
		watch_ioctl(&self->watch, PERF_EVENT_IOC_ENABLE);
		work(10);
		region(0, PERFMARK_THREAD, 1);
	}
	EXPECT_EQ(10, watch_count(&self->watch));
}

static sem_t go;

static void *work_when_told(void *unused __attribute__((unused)))
{
	sem_wait(&go);
	work(1);
	return NULL;
}

static void *start_one(void *thread)
{
	*(pthread_t *)thread = start(work_when_told, NULL);
	return NULL;
}

TEST_F(gate, a_thread_that_is_born_as_the_gate_opens_counts)
{
	pthread_t parent, child;
	int i;

	for (i = 0; i < 100; i++) {
		parent = start(start_one, &child);
		spin_ns(i * 20000);
		ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_PROCESS));
		sem_post(&go);
		pthread_join(parent, NULL);
		pthread_join(child, NULL);
		ASSERT_EQ(0, perfmark_gate_close(0, PERFMARK_PROCESS));
	}
	EXPECT_EQ(100, watch_count(&self->watch));
}

static bool stop;

static void *switch_until_stopped(void *unused __attribute__((unused)))
{
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		region(0, PERFMARK_PROCESS, 0);
		sched_yield();
	}
	return NULL;
}

static void *do_nothing(void *unused __attribute__((unused)))
{
	return NULL;
}

TEST_F(gate, switches_while_threads_exit_and_the_recorder_leaves)
{
	pthread_t switcher = start(switch_until_stopped, NULL);
	int i;

	for (i = 0; i < 100; i++)
		pthread_join(start(do_nothing, NULL), NULL);
	watch_close(&self->watch);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(switcher, NULL);

	ASSERT_EQ(0, watch_open(&self->watch));
	region(0, PERFMARK_PROCESS, 5);
	EXPECT_EQ(5, watch_count(&self->watch));
}

TEST(a_gate_that_is_open_counts_from_the_attach)
{
	struct watch watch = { .leader = GATE(1) };

	ASSERT_EQ(0, perfmark_gate_open(1, PERFMARK_PROCESS));
	ASSERT_EQ(0, watch_open(&watch));
	work(3);
	ASSERT_EQ(0, perfmark_gate_close(1, PERFMARK_PROCESS));
	work(10);
	EXPECT_EQ(3, watch_count(&watch));
}

TEST(a_gate_that_waits_for_exec_stays_off_until_then)
{
	struct perf_event_attr leader = event_attr(GATE(0)), marks = event_attr(0);
	uint64_t count;
	int fd;

	leader.disabled = 1;
	leader.enable_on_exec = 1;
	fd = event_open(&marks, 0, -1, event_open(&leader, 0, -1, -1));
	region(0, PERFMARK_THREAD, 0);
	ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_THREAD));
	ASSERT_EQ(0, device_mark(device_open(), 0, "early", 6));
	ASSERT_EQ(sizeof(count), read(fd, &count, sizeof(count)));
	EXPECT_EQ(0, count);
}

TEST(a_closed_gate_leaves_nothing_to_scale)
{
	struct perf_event_attr attr = event_attr(GATE(0));
	uint64_t values[3];
	int fd;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	fd = event_open(&attr, 0, -1, -1);
	spin_ns(10 * MS);
	region(0, PERFMARK_THREAD, 0);
	ASSERT_EQ(sizeof(values), read(fd, values, sizeof(values)));
	EXPECT_LT(0, values[1]);
	EXPECT_EQ(values[1], values[2]);
	EXPECT_EQ(-EINVAL, event_open(&attr, 0, -1, fd));
}

static void region_of_7(void)
{
	region(0, PERFMARK_THREAD, 7);
}

static void region_as_nobody(void)
{
	become(NOBODY);
	region(0, PERFMARK_PROCESS, 30);
}

TEST(a_system_wide_group_obeys_its_own_user_unless_told_otherwise)
{
	struct watch own = { .leader = GATE(0), .pid = EVERYONE };
	struct watch any = { .leader = GATE(0) | PERFMARK_CONFIG_ANY_USER, .pid = EVERYONE };
	struct watch this_thread = { .leader = GATE(0) };

	ASSERT_EQ(0, watch_open(&own) ?: watch_open(&any) ?: watch_open(&this_thread));
	work(100);
	ASSERT_EQ(0, child_run(region_of_7));
	ASSERT_EQ(0, child_run(region_as_nobody));
	work(100);
	EXPECT_EQ(7, watch_count(&own));
	EXPECT_EQ(37, watch_count(&any));
	EXPECT_EQ(0, watch_count(&this_thread));
}

static void open_and_exit(void)
{
	MUST(!perfmark_gate_open(0, PERFMARK_PROCESS) && !perfmark_gate_open(0, PERFMARK_THREAD));
	work(1);
}

TEST(a_program_that_exits_closes_its_gates)
{
	struct watch watch = { .leader = GATE(0), .pid = EVERYONE };
	uint64_t before;

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, child_run(open_and_exit));
	EXPECT_EQ(1, watch_count(&watch));
	/* A worker closes them; if it never does, this times out. */
	do {
		before = watch_count(&watch);
		usleep(1000);
		work(1);
	} while (watch_count(&watch) != before);
}

static void work_in_the_cgroup(void)
{
	cgroup_enter();
	work(100);
	region(0, PERFMARK_THREAD, 5);
}

TEST(a_cgroups_group_obeys_only_programs_in_it)
{
	struct watch before = { .leader = GATE(0), .pid = cgroup_make(), .cgroup = true };
	struct watch after = before;

	ASSERT_EQ(0, watch_open(&before));
	ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_PROCESS));
	ASSERT_EQ(0, watch_open(&after));
	EXPECT_EQ(0, child_run(work_in_the_cgroup));
	EXPECT_EQ(5, watch_count(&before));
	EXPECT_EQ(5, watch_count(&after));
}

TEST(a_system_wide_gate_that_is_open_counts_from_the_attach)
{
	struct watch watch = { .leader = GATE(1), .pid = EVERYONE };

	ASSERT_EQ(0, perfmark_gate_open(1, PERFMARK_PROCESS) ?: watch_open(&watch));
	work(3);
	EXPECT_EQ(3, watch_count(&watch));
}

FIXTURE(disabled) {
	struct watch watch;
};

FIXTURE_VARIANT(disabled) {
	pid_t pid;
};

FIXTURE_VARIANT_ADD(disabled, per_task) { 0 };
FIXTURE_VARIANT_ADD(disabled, system_wide) { EVERYONE };

FIXTURE_SETUP(disabled)
{
	self->watch = (struct watch) {
		.leader = GATE(0), .pid = variant->pid, .inherit = !variant->pid, .pages = 16,
	};
	ASSERT_EQ(0, watch_open(&self->watch));
	region(0, PERFMARK_THREAD, 1);
}

FIXTURE_TEARDOWN(disabled)
{
	watch_close(&self->watch);
}

TEST_F(disabled, while_the_gate_is_open_it_stays_off)
{
	ASSERT_EQ(0, perfmark_gate_open(0, PERFMARK_PROCESS));
	watch_ioctl(&self->watch, PERF_EVENT_IOC_DISABLE);
	ASSERT_EQ(0, child_run(region_as_nobody));
	work(10);
	region(0, PERFMARK_THREAD, 10);
	pthread_join(start(work_10, NULL), NULL);
	EXPECT_EQ(1, watch_count(&self->watch));

	watch_ioctl(&self->watch, PERF_EVENT_IOC_ENABLE);
	work(2);
	EXPECT_EQ(3, watch_count(&self->watch));
}

TEST_F(disabled, while_the_gate_is_closed_it_stays_off)
{
	watch_ioctl(&self->watch, PERF_EVENT_IOC_DISABLE);
	region(0, PERFMARK_PROCESS, 10);
	ASSERT_EQ(0, child_run(region_of_7));
	watch_ioctl(&self->watch, PERF_EVENT_IOC_ENABLE);
	region(0, PERFMARK_PROCESS, 2);
	EXPECT_EQ(3, watch_count(&self->watch));
}

TEST_F(disabled, through_a_member_or_by_prctl_it_stays_off)
{
	for (unsigned int i = 0; i < self->watch.nr_rings; i++)
		ASSERT_EQ(0, ioctl(self->watch.rings[i].fd, PERF_EVENT_IOC_DISABLE,
				   PERF_IOC_FLAG_GROUP));
	for (unsigned int i = 0; i < self->watch.nr_rings; i++)
		ASSERT_EQ(0, ioctl(self->watch.rings[i].fd, PERF_EVENT_IOC_ENABLE, 0));
	region(0, PERFMARK_THREAD, 10);
	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_ENABLE));
	region(0, PERFMARK_THREAD, 2);
	EXPECT_EQ(3, watch_count(&self->watch));

	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_DISABLE));
	for (unsigned int i = 0; i < self->watch.nr_rings; i++)
		ASSERT_EQ(0, ioctl(self->watch.rings[i].fd, PERF_EVENT_IOC_ENABLE, 0));
	region(0, PERFMARK_THREAD, 10);
	EXPECT_EQ(3, watch_count(&self->watch));
}

TEST_HARNESS_MAIN
