// SPDX-License-Identifier: MIT
/* The buffered path: nothing is lost, nothing is trusted, nothing is kept. */
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "lib/thread.h"
#include "watch.h"

static void mark_100(void)
{
	int i;

	for (i = 0; i < 100; i++)
		MUST(!perfmark_counter("n", i));
}

static void *mark_and_return(void *unused __attribute__((unused)))
{
	mark_100();
	return NULL;
}

static void by_thread_exit(void)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, mark_and_return, NULL));
	pthread_join(thread, NULL);
}

static void by_exec(void)
{
	mark_100();
	execl("/bin/true", "true", NULL);
	abort();
}

static void by_segfault(void)
{
	MUST(!setrlimit(RLIMIT_CORE, &(struct rlimit) {}));
	mark_100();
	raise(SIGSEGV);
}

static void by_sigkill(void)
{
	mark_100();
	raise(SIGKILL);
}

static void by_forking(void)
{
	mark_100();
	if (!fork())
		exit(0);
	if (!_Fork())
		_exit(0);
	while (wait(NULL) > 0)
		;
}

static void by_unmapping(void)
{
	mark_100();
	munmap(perfmark_this_thread.buffer, perfmark_device_buffer_size());
	close_range(0, ~0U, 0);
}

static void without_system_calls(void)
{
	MUST(!perfmark_prepare_thread());
	forbid_system_calls();
	mark_100();
}

FIXTURE(ending) {};

FIXTURE_VARIANT(ending) {
	void (*function)(void);
	int status;
};

FIXTURE_VARIANT_ADD(ending, by__exit) { mark_100, 0 };
FIXTURE_VARIANT_ADD(ending, by_thread_exit) { by_thread_exit, 0 };
FIXTURE_VARIANT_ADD(ending, by_exec) { by_exec, 0 };
FIXTURE_VARIANT_ADD(ending, by_segfault) { by_segfault, SIGSEGV };
FIXTURE_VARIANT_ADD(ending, by_sigkill) { by_sigkill, SIGKILL };
FIXTURE_VARIANT_ADD(ending, by_forking) { by_forking, 0 };
FIXTURE_VARIANT_ADD(ending, by_unmapping) { by_unmapping, 0 };
FIXTURE_VARIANT_ADD(ending, without_system_calls) { without_system_calls, 0 };

FIXTURE_SETUP(ending)
{
}

FIXTURE_TEARDOWN(ending)
{
}

TEST_F(ending, every_mark_arrives_once)
{
	struct child child = child_hold(variant->function);
	struct watch watch = { .config = BUFFERED, .pid = child.pid, .inherit = true };
	int i;

	ASSERT_EQ(0, watch_open(&watch));
	ASSERT_EQ(variant->status, child_finish(&child) & ~WCOREFLAG);
	ASSERT_EQ(100, watch_collect(&watch));
	EXPECT_GT(50, watch.nr_samples);
	for (i = 0; i < 100; i++) {
		ASSERT_EQ(i, *(int64_t *)watch.marks[i].data);
		ASSERT_EQ(PERFMARK_SOURCE_BUFFER, watch.marks[i].batch.head.source);
	}
}

static void mark_and_sleep(void)
{
	mark_100();
	pause();
}

TEST(a_sleeping_threads_marks_are_there_at_once)
{
	struct child child = child_hold(mark_and_sleep);
	struct watch watch = { .config = BUFFERED, .pid = child.pid };

	ASSERT_EQ(0, watch_open(&watch));
	child_release(&child);
	EXPECT_EQ(100, watch_await(&watch, 100));
	kill(child.pid, SIGKILL);
}

/* In a guest whose host is busy, one of them may be late. The timer must not be. */
TEST(a_spinning_threads_marks_are_there_within_100_ms)
{
	struct watch watch = { .config = BUFFERED };
	unsigned int i, in_time = 0;

	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	ASSERT_EQ(0, watch_open(&watch));
	for (i = 0; i < 5; i++) {
		ASSERT_EQ(0, perfmark_text("then nothing but spinning"));
		while (watch_read(&watch) == i)
			;
		in_time += watch.marks[i].batch.head.raw_ns - watch.marks[i].raw_ns < 50 * MS;
	}
	EXPECT_LE(3, in_time);
}

TEST(listeners_come_and_go_and_each_gets_its_own_stretch)
{
	struct watch first = { .config = BUFFERED }, second = { .config = BUFFERED }, direct = {};
	size_t i;

	ASSERT_EQ(0, watch_open(&first));
	mark_100();
	ASSERT_EQ(0, watch_open(&second));
	mark_100();
	ASSERT_EQ(0, watch_open(&direct));
	mark_100();
	EXPECT_EQ(100, watch_collect(&direct));
	EXPECT_EQ(100, direct.nr_samples);
	watch_close(&direct);
	mark_100();
	watch_ioctl(&second, PERF_EVENT_IOC_DISABLE);
	mark_100();
	watch_ioctl(&first, PERF_EVENT_IOC_DISABLE);

	ASSERT_EQ(500, watch_collect(&first));
	ASSERT_EQ(300, watch_collect(&second));
	EXPECT_EQ(100, second.marks->seq);
	for (i = 0; i < 500; i++) {
		ASSERT_EQ(i, first.marks[i].seq);
		ASSERT_EQ(i / 100 == 2 ? PERFMARK_SOURCE_DIRECT : PERFMARK_SOURCE_BUFFER,
			  first.marks[i].batch.head.source);
	}
}

TEST(a_long_name_is_stored_once_a_batch)
{
	struct watch watch = { .config = BUFFERED, .pages = 256 };
	char name[201] = {};
	size_t i;

	memset(name, 'n', 200);
	ASSERT_EQ(0, watch_open(&watch));
	for (i = 0; i < 5000; i++)
		ASSERT_EQ(0, perfmark_begin(name) ?: perfmark_end());
	watch_ioctl(&watch, PERF_EVENT_IOC_DISABLE);

	ASSERT_EQ(10000, watch_collect(&watch));
	for (i = 0; i < 10000; i += 2)
		ASSERT_STREQ(name, watch.marks[i].data + sizeof(struct perfmark_span_begin));
	/* At most 16 bytes a span, and for each sample its headers and the name. */
	EXPECT_GE(16 * 5000 + 400 * watch.nr_samples, watch.rings->page->data_head);
	EXPECT_GT(500, watch.nr_samples);
}

static uint32_t seeded_payload(unsigned int *seed, uint32_t *type, uint32_t *words)
{
	static const uint32_t sizes[] = { 0, 3, 4, 4, 8, 9, 21, 21, 21, 40, 700 };

	*type = rand_r(seed) % 3 ? 200 : 0x5a170001;
	memset(words, 'a', 700);
	words[0] = rand_r(seed) % (rand_r(seed) % 8 ? 20 : INT32_MAX);
	((char *)words)[rand_r(seed) % 64] ^= rand_r(seed) % 4 == 0;
	return sizes[rand_r(seed) % ARRAY_SIZE(sizes)];
}

TEST(payloads_that_differ_in_any_byte_stay_apart)
{
	struct watch watch = { .config = BUFFERED, .pages = 256 };
	uint32_t words[175], type, size;
	unsigned int seed = 1, i;

	ASSERT_EQ(0, watch_open(&watch));
	for (i = 0; i < 5000; i++) {
		size = seeded_payload(&seed, &type, words);
		ASSERT_EQ(0, perfmark_write(type, words, size));
	}
	watch_ioctl(&watch, PERF_EVENT_IOC_DISABLE);

	ASSERT_EQ(5000, watch_collect(&watch));
	for (seed = 1, i = 0; i < 5000; i++) {
		size = seeded_payload(&seed, &type, words);
		ASSERT_EQ(type, watch.marks[i].type);
		ASSERT_EQ(size, watch.marks[i].size);
		ASSERT_EQ(0, memcmp(words, watch.marks[i].data, size));
	}
}

/* Its marks' types, each as a letter. */
static const char *types_of(struct watch *watch)
{
	static char letters[16];
	size_t i, nr = 0;

	watch_ioctl(watch, PERF_EVENT_IOC_DISABLE);
	for (i = 0; i < watch_collect(watch) && nr < sizeof(letters) - 1; i++)
		letters[nr++] = watch->marks[i].type == PERFMARK_TYPE_LAYOUT ? 'L' : 'r';
	letters[nr] = '\0';
	return letters;
}

TEST(a_layout_reaches_each_listener_that_comes_later)
{
	struct watch first = { .config = BUFFERED }, second = { .config = BUFFERED };
	struct watch paused = { .config = BUFFERED }, all = { .pid = EVERYONE };

	ASSERT_EQ(0, perfmark_layout(256, "n n:u8"));
	ASSERT_EQ(0, watch_open(&first) ?: watch_open(&paused));
	watch_ioctl(&paused, PERF_EVENT_IOC_DISABLE);
	perfmark_write(256, "a", 1);
	ASSERT_EQ(0, watch_open(&second));
	perfmark_write(256, "b", 1);
	EXPECT_STREQ("Lr", types_of(&second));
	watch_ioctl(&paused, PERF_EVENT_IOC_ENABLE);
	perfmark_write(256, "c", 1);
	EXPECT_STREQ("Lr", types_of(&paused));
	ASSERT_EQ(0, watch_open(&all));
	perfmark_write(256, "d", 1);
	EXPECT_NE(NULL, strchr(types_of(&all), 'L'));
}

TEST(a_layout_is_not_repeated_for_each_record)
{
	struct watch watch = {};
	uint64_t start = now_ns(CLOCK_MONOTONIC_RAW);

	ASSERT_EQ(0, perfmark_layout(256, "n n:u8") ?: watch_open(&watch));
	for (int i = 0; i < 50; i++) {
		perfmark_write(256, "a", 1);
		usleep(100);
	}
	EXPECT_GE(52 + (now_ns(CLOCK_MONOTONIC_RAW) - start) / (1000 * MS), watch_collect(&watch));
}

FIXTURE(hostile) {
	struct watch watch;
	struct perfmark_buffer *buffer;
	int fd;
};

FIXTURE_SETUP(hostile)
{
	self->watch.config = BUFFERED;
	self->fd = device_open();
	ASSERT_EQ(0, watch_open(&self->watch));
	ASSERT_EQ(0, perfmark_prepare_thread());
	self->buffer = perfmark_this_thread.buffer;
}

FIXTURE_TEARDOWN(hostile)
{
	watch_close(&self->watch);
}

TEST_F(hostile, false_times_are_held_between_two_drains)
{
	static const uint64_t times[] = { 0, 1, UINT64_MAX / 2, 5, UINT64_MAX };
	struct perfmark_slot *slot = (void *)self->buffer->slots;
	uint64_t before = now_ns(CLOCK_MONOTONIC_RAW);
	size_t i;

	ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_FLUSH, NULL));
	for (i = 0; i < ARRAY_SIZE(times); i++)
		slot[i] = (struct perfmark_slot) { .raw_ns = times[i], .type = 256 };
	__atomic_store_n(&self->buffer->head, i * sizeof(*slot), __ATOMIC_RELEASE);
	ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_FLUSH, NULL));

	ASSERT_EQ(ARRAY_SIZE(times), watch_collect(&self->watch));
	EXPECT_LE(before, self->watch.marks[0].raw_ns);
	EXPECT_GE(now_ns(CLOCK_MONOTONIC_RAW), self->watch.marks[i - 1].raw_ns);
	for (i = 0; i < ARRAY_SIZE(times); i++)
		EXPECT_EQ(i, self->watch.marks[i].seq);
}

TEST_F(hostile, a_broken_buffer_counts_as_a_loss_and_marking_goes_on)
{
	static const struct {
		uint32_t head, type, size;
	} cases[] = {
		{ UINT32_MAX, 1, 0 }, { 1 << 20, 1, 0 }, { 17, 1, 0 }, { 8, 1, 0 },
		{ 24, 1, 9 }, { 24, 1, UINT32_MAX }, { 8192, 1, 4097 }, { 24, 0, 8 }, { 16, 0, 0 },
	};
	struct perfmark_slot *slot = (void *)self->buffer->slots;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		*slot = (struct perfmark_slot) { .type = cases[i].type, .size = cases[i].size };
		slot->data[0] = UINT64_MAX;
		__atomic_store_n(&self->buffer->head, cases[i].head, __ATOMIC_RELEASE);
		ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_FLUSH, NULL));
		EXPECT_EQ(i + 1, watch_lost(&self->watch));
	}
	ASSERT_EQ(0, perfmark_text("sound") ?: device_ioctl(self->fd, PERFMARK_IOC_FLUSH, NULL));
	ASSERT_EQ(1, watch_collect(&self->watch));
	EXPECT_STREQ("sound", self->watch.marks->data);
}

TEST_HARNESS_MAIN
