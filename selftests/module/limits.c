// SPDX-License-Identifier: MIT
/* The bounds on what a user's listeners can cost the machine. */
#include <perfmark.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "watch.h"

#define NR_WRITERS	16
#define BUDGET		(4 << 20)

/* Opens events until one is refused, which must be for their number. */
static int open_all(uint64_t config, pid_t pid, int cpu, int most)
{
	struct perf_event_attr attr = event_attr(config);
	int nr = 0, fd = 0;

	attr.inherit = 1;
	while (nr < most && (fd = event_open(&attr, pid, cpu, -1)) >= 0)
		nr++;
	MUST(fd >= 0 || fd == -EBUSY);
	return nr;
}

TEST(a_thread_has_16_writers_of_a_kind_on_a_cpu_however_they_are_opened)
{
	become(NOBODY);
	EXPECT_EQ(16, open_all(PERFMARK_EVENT_SLEEP, 0, -1, 99));
	EXPECT_EQ(0, open_all(PERFMARK_EVENT_SLEEP, 0, 0, 99));

	EXPECT_EQ(10, open_all(PERFMARK_EVENT_MARK, 0, 0, 10));
	EXPECT_EQ(6, open_all(BUFFERED, 0, -1, 99));
	EXPECT_EQ(0, open_all(PERFMARK_EVENT_MARK, 0, 0, 99));
	EXPECT_EQ(10, open_all(PERFMARK_EVENT_MARK, 0, 1, 99));
}

static void open_the_rest(void)
{
	MUST(open_all(PERFMARK_EVENT_MARK, 0, 0, 99) == 6);
}

TEST(inherited_listeners_count_too)
{
	become(NOBODY);
	ASSERT_EQ(10, open_all(PERFMARK_EVENT_MARK, 0, -1, 10));
	EXPECT_EQ(0, child_run(open_the_rest));
}

TEST(a_whole_cpu_has_16_writers_of_a_kind)
{
	EXPECT_EQ(16, open_all(PERFMARK_EVENT_MARK, -1, 0, 99));
	EXPECT_EQ(16, open_all(PERFMARK_EVENT_MARK, -1, 1, 99));
}

TEST(a_thread_or_a_cpu_has_64_gates_or_clock_counters)
{
	EXPECT_EQ(64, open_all(GATE(0), -1, 0, 99));
	become(NOBODY);
	EXPECT_EQ(40, open_all(GATE(0), 0, -1, 40));
	EXPECT_EQ(24, open_all(GATE(1), 0, 1, 99));
	EXPECT_EQ(64, open_all(PERFMARK_EVENT_RAW_TIME, 0, -1, 99));
}

/* As many listeners as there can be, with samples as large, and a ring that is never full. */
struct greedy {
	int fds[NR_WRITERS];
	struct perf_event_mmap_page *ring;
};

static void greedy_open(struct greedy *greedy, pid_t pid)
{
	struct perf_event_attr attr = event_attr(BUFFERED);

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER;
	attr.sample_stack_user = 65000;
	attr.read_format = PERF_FORMAT_LOST;
	for (int i = 0; i < NR_WRITERS; i++)
		greedy->fds[i] = event_open(&attr, pid, -1, -1);
	greedy->ring = mmap(NULL, (1 << 17) + getpagesize(), PROT_READ, MAP_SHARED, *greedy->fds, 0);
	MUST(greedy->ring != MAP_FAILED);
	for (int i = 1; i < NR_WRITERS; i++)
		MUST(!ioctl(greedy->fds[i], PERF_EVENT_IOC_SET_OUTPUT, *greedy->fds));
}

/* The marks that came to all of them (@field 0), or that they lost (1). */
static uint64_t greedy_sum(const struct greedy *greedy, int field)
{
	uint64_t values[2], sum = 0;

	for (int i = 0; i < NR_WRITERS; i++) {
		MUST(read(greedy->fds[i], values, sizeof(values)) == sizeof(values));
		sum += values[field];
	}
	return sum;
}

/* perf dumps no more stack than there is. */
static __attribute__((noinline)) void on_a_deep_stack(void (*function)(void))
{
	char deep[70000] = {};

	asm volatile("" :: "r"(deep) : "memory");
	function();
	asm volatile("" :: "r"(deep) : "memory");
}

/* Seven slots that are a batch each, published at once: 7 MB for those listeners. */
static void fill_and_flush(void)
{
	const size_t size = PERFMARK_SLOT_SIZE(PERFMARK_MAX_BUFFERED_PAYLOAD);
	int fd = device_open();
	struct perfmark_buffer *buffer = buffer_map(fd);

	for (size_t i = 0; i < 7; i++)
		*(struct perfmark_slot *)((char *)buffer->slots + i * size) =
			(struct perfmark_slot) { 0, 256 + i, PERFMARK_MAX_BUFFERED_PAYLOAD };
	__atomic_store_n(&buffer->head, 7 * size, __ATOMIC_RELEASE);
	MUST(!device_ioctl(fd, PERFMARK_IOC_FLUSH, NULL));
}

TEST(at_most_4_mb_are_written_with_interrupts_off_and_the_rest_is_counted)
{
	struct greedy greedy;
	uint64_t written;

	become(NOBODY);
	greedy_open(&greedy, 0);
	on_a_deep_stack(fill_and_flush);

	written = (greedy.ring->data_head + 65535) / 65536;
	EXPECT_GE(BUDGET, greedy.ring->data_head);
	EXPECT_LE(BUDGET / 2 / 65536, written);
	EXPECT_EQ(7 * NR_WRITERS, greedy_sum(&greedy, 0));
	EXPECT_EQ(7 * NR_WRITERS - written, greedy_sum(&greedy, 1));
}

static void spin(void)
{
	for (;;)
		asm volatile("");
}

static void spin_on_a_deep_stack(void)
{
	on_a_deep_stack(spin);
}

TEST(sent_marks_that_are_too_much_for_one_go_all_arrive_in_turn)
{
	struct greedy greedy;
	struct child child;

	become(NOBODY);
	child = child_hold(spin_on_a_deep_stack);
	await_sleep(child.pid);
	greedy_open(&greedy, child.pid);
	for (int i = 0; i < 12; i++)
		ASSERT_EQ(0, perfmark_send(child.pid, 1, 0, "", 1));

	child_release(&child);
	/* If the delivery stalls, this times out. */
	while (greedy_sum(&greedy, 0) < 12 * NR_WRITERS)
		usleep(1000);
	EXPECT_EQ(0, greedy_sum(&greedy, 1));
	kill(child.pid, SIGKILL);
}

TEST_HARNESS_MAIN
