// SPDX-License-Identifier: MIT
/*
 * The claims of Documentation/security.md, tried as an ordinary user. Those about cost
 * are in limits.c, and those about sleeps in sleep.c.
 */
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/thread.h"
#include "watch.h"

#define SOMEBODY	65533
#define MAX_BUFFERS	"/sys/module/perfmark/parameters/max_buffers"

static void do_nothing(void)
{
}

TEST(anyone_can_mark_and_read_their_own_marks)
{
	struct watch watch = {};

	become(NOBODY);
	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, device_mark(device_open(), 0, "mine", 5));
	EXPECT_EQ(1, watch_collect(&watch));
}

TEST(nobody_reads_another_users_marks_or_the_kernels)
{
	struct child victim = child_hold(do_nothing);
	struct perf_event_attr attr;
	int event;

	become(NOBODY);
	for (event = PERFMARK_EVENT_MARK; event <= PERFMARK_EVENT_RAW_TIME; event++) {
		attr = event_attr(event);
		EXPECT_EQ(-EACCES, event_open(&attr, victim.pid, -1, -1));
		EXPECT_EQ(-EACCES, event_open(&attr, -1, 0, -1));
		attr.exclude_kernel = 0;
		EXPECT_EQ(-EACCES, event_open(&attr, 0, -1, -1));
	}
	attr = event_attr(PERFMARK_EVENT_SLEEP);
	EXPECT_EQ(-EACCES, event_open(&attr, victim.pid, -1, -1));
	EXPECT_EQ(-1, open("/sys/kernel/tracing/events/perfmark/mark/enable", O_WRONLY));
	EXPECT_EQ(0, child_finish(&victim));
}

static void mark_from_the_test_module(void)
{
	char path[4096];
	int fd;

	snprintf(path, sizeof(path), "%s/selftests/kmod/perfmark_test.ko",
		 getenv("PERFMARK_MODULES"));
	fd = open(path, O_RDONLY);
	MUST(fd >= 0 && !syscall(SYS_finit_module, fd, "", 0));
	MUST(!syscall(SYS_delete_module, "perfmark_test", 0));
}

TEST(kernel_marks_reach_only_those_who_may_see_the_kernel)
{
	static const char *const contexts[] = {
		"task", "raw spinlock", "interrupt",
#ifdef __x86_64__
		"nmi",
#endif
	};
	struct watch privileged = { .kernel = true }, ordinary = {};
	size_t i;

	if (!getenv("PERFMARK_MODULES"))
		SKIP(return, "the test module is built only for guests");
	ASSERT_EQ(0, watch_open(&privileged));
	/* Without its privileges for this one call, since the test must load a module. */
	ASSERT_EQ(0, seteuid(NOBODY));
	ASSERT_EQ(0, watch_open(&ordinary));
	ASSERT_EQ(0, seteuid(0));
	mark_from_the_test_module();

	EXPECT_EQ(0, watch_collect(&ordinary));
	EXPECT_EQ(0, watch_count(&ordinary));
	ASSERT_EQ(ARRAY_SIZE(contexts), watch_collect(&privileged));
	for (i = 0; i < ARRAY_SIZE(contexts); i++) {
		EXPECT_STREQ(contexts[i], privileged.marks[i].data);
		EXPECT_EQ(PERFMARK_SOURCE_KERNEL, privileged.marks[i].batch.head.source);
		EXPECT_TRUE(privileged.marks[i].in_kernel);
	}
}

static void open_in_vain(void)
{
	struct perf_event_attr attr = event_attr(PERFMARK_EVENT_MARK);

	become(NOBODY);
	for (int i = 0; i < 20; i++) {
		MUST(event_open(&attr, getppid(), -1, -1) == -EACCES);
		MUST(event_open(&attr, -1, 0, -1) == -EACCES);
	}
}

TEST(an_open_that_perf_refuses_tells_no_program_to_mark)
{
	uint64_t epoch = perfmark_status->epoch;

	ASSERT_EQ(0, child_run(open_in_vain));
	EXPECT_EQ(epoch, perfmark_status->epoch);
}

static void set_paranoia(const char *level)
{
	int fd = open("/proc/sys/kernel/perf_event_paranoid", O_WRONLY);

	MUST(write(fd, level, 1) == 1 && !close(fd));
}

static void listen_to_everyone(void)
{
	struct watch watch = { .pid = EVERYONE }, gated = { .pid = EVERYONE, .leader = GATE(0) };

	become(NOBODY);
	MUST(!watch_open(&watch));
	/* A worker tells the programs. If it never does, the alarm ends this. */
	alarm(20);
	while (!perfmark_enabled())
		usleep(1000);
	MUST(!perfmark_text("heard") && watch_collect(&watch) == 1);

	MUST(!perfmark_gate_open(0, PERFMARK_PROCESS) && !watch_open(&gated));
	while (!watch_count(&gated))
		MUST(!perfmark_text("behind the gate") && !usleep(1000));
}

TEST(one_that_perf_allows_an_ordinary_user_does)
{
	set_paranoia("0");
	EXPECT_EQ(0, child_run(listen_to_everyone));
	set_paranoia("2");
}

static void forge(void)
{
	struct perfmark_snapshot snapshot = {};
	struct perfmark_mark_args args = {
		.type = PERFMARK_TYPE_SNAPSHOT, .size = sizeof(snapshot),
		.data = (uintptr_t)&snapshot, .raw_ns = 1, .sched_ns = 1,
	};
	struct watch own = { .config = BUFFERED };
	struct perfmark_buffer *buffer;

	become(NOBODY);
	MUST(!device_ioctl(device_open(), PERFMARK_IOC_MARK, &args));

	/* What it then puts in its buffer, whatever the mode, is for its own listener alone. */
	MUST(!watch_open(&own) && !perfmark_prepare_thread());
	buffer = perfmark_this_thread.buffer;
	*(struct perfmark_slot *)buffer->slots = (struct perfmark_slot) { .type = 256 };
	__atomic_store_n(&buffer->head, sizeof(struct perfmark_slot), __ATOMIC_RELEASE);
	MUST(watch_await(&own, 1) == 1);
}

TEST(ids_stamps_and_source_cannot_be_forged)
{
	struct child forger = child_hold(forge);
	struct watch watch = { .config = BUFFERED, .pid = EVERYONE };
	uint64_t before = now_ns(CLOCK_MONOTONIC_RAW);

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, child_finish(&forger));
	ASSERT_EQ(1, watch_collect(&watch));
	EXPECT_EQ(forger.pid, watch.marks->batch.head.pid);
	EXPECT_EQ(PERFMARK_SOURCE_DIRECT, watch.marks->batch.head.source);
	EXPECT_LE(before, watch.marks->raw_ns);
}

static void mark_as_nobody(void)
{
	become(NOBODY);
	MUST(!perfmark_enabled());
	MUST(!device_mark(device_open(), 0, "intruder", 9));
	MUST(!perfmark_gate_open(0, PERFMARK_PROCESS));
	MUST(perfmark_send(getppid(), 1, 0, "intruder", 9) == -EPERM);
}

TEST(another_users_recording_cannot_be_seen_written_to_or_switched)
{
	struct watch marks = {}, gated = { .leader = GATE(0), .config = PERFMARK_EVENT_SLEEP };

	ASSERT_EQ(0, watch_open(&marks) ?: watch_open(&gated));
	ASSERT_EQ(0, child_run(mark_as_nobody));
	EXPECT_EQ(0, watch_collect(&marks));
	EXPECT_EQ(0, watch_count(&gated));
}

TEST(the_tracepoint_cannot_be_turned_on)
{
	FILE *id = fopen("/sys/kernel/tracing/events/perfmark/mark/id", "r");
	struct perf_event_attr attr = event_attr(0);

	attr.type = PERF_TYPE_TRACEPOINT;
	ASSERT_EQ(1, fscanf(id, "%llu", &attr.config));
	become(NOBODY);
	EXPECT_EQ(-EACCES, event_open(&attr, 0, -1, -1));
	attr.sample_type = PERF_SAMPLE_RAW;
	EXPECT_GT(0, event_open(&attr, 0, -1, -1));
	EXPECT_EQ(0, perfmark_enabled());
}

static void mark_behind_a_gate(void)
{
	become(NOBODY);
	MUST(!perfmark_gate_open(0, PERFMARK_PROCESS) && !perfmark_text("behind the gate"));
}

TEST(another_users_system_wide_group_cannot_be_switched)
{
	struct watch watch = { .leader = GATE(0), .pid = EVERYONE };

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(0, child_run(mark_behind_a_gate));
	EXPECT_EQ(0, watch_count(&watch));
}

static __attribute__((noinline, section("sending"))) int send_from_here(int fd, pid_t tid)
{
	struct perfmark_mark_args args = { .type = 256, .flags = PERFMARK_MARK_SEND, .tid = tid };

	return perfmark_sys_ioctl(fd, PERFMARK_IOC_MARK, &args);
}

extern const char __start_sending[], __stop_sending[];

TEST(a_sent_mark_has_nothing_of_its_senders_registers)
{
	struct watch own = {}, target = {};
	struct child child;

	become(NOBODY);
	child = child_hold(do_nothing);
	target.pid = child.pid;
	await_sleep(child.pid);
	ASSERT_EQ(0, watch_open(&own) ?: watch_open(&target));
	ASSERT_EQ(0, send_from_here(device_open(), child.pid));
	ASSERT_EQ(0, child_finish(&child));

	EXPECT_EQ(0, watch_collect(&own));
	ASSERT_EQ(1, watch_collect(&target));
	EXPECT_EQ(child.pid, target.marks->tid);
	EXPECT_FALSE(target.marks->in_kernel);
	EXPECT_FALSE(target.marks->ip >= (uintptr_t)__start_sending &&
		     target.marks->ip < (uintptr_t)__stop_sending);
}

/* The library would clear the rest of the slot itself. */
static void mark_one_byte_among_ones(void)
{
	struct perfmark_buffer *buffer = buffer_map(device_open());
	struct perfmark_slot *slot = (void *)((char *)buffer->slots + buffer->head);

	*slot = (struct perfmark_slot) { 0, 256, 1 };
	slot->data[0] = UINT64_MAX;
	__atomic_store_n(&buffer->head, buffer->head + PERFMARK_SLOT_SIZE(1), __ATOMIC_RELEASE);
	MUST(!device_ioctl(device_open(), PERFMARK_IOC_FLUSH, NULL));
}

TEST(padding_has_nothing_of_earlier_records)
{
	struct watch watch = { .config = BUFFERED, .pages = 4 };
	static char ones[4096];

	become(NOBODY);
	memset(ones, 0xff, sizeof(ones));
	ASSERT_EQ(0, watch_open(&watch));
	/* These fill the ring, the thread's buffer and the module's own with ones. */
	for (size_t size = sizeof(ones); size > sizeof(ones) - 8; size--) {
		ASSERT_EQ(0, perfmark_write(256, ones, size) ?: device_mark(device_open(), 0, "", 1));
		watch_read(&watch);
	}
	for (size_t size = 1; size <= 16; size++) {
		ASSERT_EQ(0, perfmark_write(256, ones, size));
		ASSERT_EQ(0, device_mark(device_open(), 256, ones, size));
	}
	mark_one_byte_among_ones();
	ASSERT_EQ(49, watch_collect(&watch));
	for (size_t i = 0; i < watch.nr_marks; i++)
		EXPECT_TRUE(watch.marks[i].clean_padding);
}

TEST(a_user_can_send_to_their_own_threads)
{
	struct child child;

	become(NOBODY);
	child = child_hold(do_nothing);
	EXPECT_EQ(0, perfmark_send(child.pid, 1, 0, "", 1));
	EXPECT_EQ(0, child_finish(&child));
}

TEST(the_status_page_cannot_be_written)
{
	size_t size = getpagesize();
	void *page;
	int fd;

	become(NOBODY);
	fd = device_open();
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
	page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, page);
	EXPECT_EQ(-1, mprotect(page, size, PROT_READ | PROT_WRITE));
	EXPECT_EQ(-1, pwrite(open("/proc/self/mem", O_RDWR), "x", 1, (uintptr_t)page));
}

/* Maps a buffer that outlives the thread. */
static void *hoard(void *result)
{
	*(int *)result = perfmark_device_map_buffer(&(struct perfmark_buffer *) { NULL });
	return NULL;
}

static void *prepare(void *result)
{
	*(int *)result = perfmark_prepare_thread();
	return NULL;
}

static void *mark(void *result)
{
	*(int *)result = perfmark_text("over the limit");
	return NULL;
}

static int in_thread(void *(*function)(void *))
{
	pthread_t thread;
	int result;

	MUST(!pthread_create(&thread, NULL, function, &result));
	pthread_join(thread, NULL);
	return result;
}

static void use_up_buffers(void)
{
	struct watch watch = { .config = BUFFERED, .inherit = true, .pages = 4 };
	int i;

	become(SOMEBODY);
	/* Those of threads that end come back, a moment later. If not, this times out. */
	for (i = 0; i < 8; i++)
		while (in_thread(prepare))
			usleep(1000);
	for (i = 0; i < 3; i++)
		while (in_thread(hoard))
			usleep(1000);
	MUST(in_thread(hoard) == -EDQUOT);

	MUST(!watch_open(&watch) && !in_thread(mark) && watch_collect(&watch) == 1);
	MUST(watch.marks->batch.head.source == PERFMARK_SOURCE_DIRECT);
}

FIXTURE(quota) {
	int fd;
	char old[16];
};

FIXTURE_SETUP(quota)
{
	self->fd = open(MAX_BUFFERS, O_RDWR);
	ASSERT_LT(0, pread(self->fd, self->old, sizeof(self->old) - 1, 0));
	ASSERT_EQ(1, pwrite(self->fd, "3", 1, 0));
}

FIXTURE_TEARDOWN(quota)
{
	EXPECT_LT(0, pwrite(self->fd, self->old, strlen(self->old), 0));
}

TEST_F(quota, buffers_are_bounded_for_each_user_and_given_back)
{
	EXPECT_EQ(0, child_run(use_up_buffers));
}

/* The same device with another mode, which only this process sees. */
static void restrict_device(mode_t mode)
{
	struct stat st;

	MUST(!stat(PERFMARK_DEVICE, &st));
	MUST(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(!mount("none", "/dev", "tmpfs", 0, NULL));
	MUST(!mknod(PERFMARK_DEVICE, S_IFCHR, st.st_rdev) && !chmod(PERFMARK_DEVICE, mode));
}

TEST(the_devices_mode_decides_who_marks)
{
	struct perfmark_clock_args clock = {};
	struct perfmark_gate_args gate = { .flags = PERFMARK_GATE_OPEN };
	int fd;

	restrict_device(0664);
	become(NOBODY);
	EXPECT_EQ(EACCES, open(PERFMARK_DEVICE, O_RDWR) < 0 ? errno : 0);
	fd = open(PERFMARK_DEVICE, O_RDONLY);
	EXPECT_EQ(-EBADF, device_mark(fd, 0, "", 1));
	EXPECT_EQ(-EBADF, device_ioctl(fd, PERFMARK_IOC_GATE, &gate));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, perfmark_device_buffer_size(), PROT_READ | PROT_WRITE,
				   MAP_SHARED, fd, PERFMARK_MMAP_BUFFER));
	EXPECT_EQ(0, device_ioctl(fd, PERFMARK_IOC_CLOCK, &clock));
	clock.flags = PERFMARK_CLOCK_RECORD;
	EXPECT_EQ(-EBADF, device_ioctl(fd, PERFMARK_IOC_CLOCK, &clock));
}

TEST_HARNESS_MAIN
