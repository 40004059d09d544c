// SPDX-License-Identifier: MIT
/* The ioctls, write() and mmap(), without the library. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "watch.h"

#define RESIZED(request, size) (((request) & ~IOCSIZE_MASK) | (size) << _IOC_SIZESHIFT)

static char bytes[PERFMARK_MAX_PAYLOAD + 1];

FIXTURE(device) {
	int fd;
	struct watch watch;
	/* A page that can only be read, and after it one that cannot. */
	char *readable, *guard;
};

FIXTURE_SETUP(device)
{
	size_t i, page = getpagesize();

	for (i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 251 + 1;
	self->fd = device_open();
	ASSERT_EQ(0, watch_open(&self->watch));
	self->readable = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	self->guard = self->readable + page;
	ASSERT_EQ(0, mprotect(self->guard, page, PROT_NONE));
}

FIXTURE_TEARDOWN(device)
{
	watch_close(&self->watch);
}

TEST_F(device, query_states_features_and_limits)
{
	FILE *sysfs = fopen("/sys/bus/event_source/devices/perfmark/type", "r");
	struct perfmark_query query;
	unsigned int type;

	ASSERT_EQ(1, fscanf(sysfs, "%u", &type));
	ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_QUERY, &query));
	EXPECT_EQ(PERFMARK_ABI_VERSION, query.abi_version);
	EXPECT_EQ(0xff, query.features);
	EXPECT_EQ(type, query.pmu_type);
	EXPECT_EQ(32768, query.max_payload);
	EXPECT_EQ(64, query.nr_gates);
	EXPECT_STREQ(PERFMARK_VERSION_STRING, query.release);
}

TEST_F(device, payloads_arrive_whole_or_fail)
{
	static const uint32_t sizes[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 256, 257, 32767, 32768 };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		ASSERT_EQ(0, device_mark(self->fd, i % 2 ? 200 : 0xfeed0000, bytes, sizes[i]));
	EXPECT_EQ(-EMSGSIZE, device_mark(self->fd, 200, bytes, 32769));
	EXPECT_EQ(-EMSGSIZE, device_mark(self->fd, 200, bytes, UINT32_MAX));

	ASSERT_EQ(ARRAY_SIZE(sizes), watch_collect(&self->watch));
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct seen *mark = &self->watch.marks[i];

		EXPECT_EQ(i % 2 ? 200 : 0xfeed0000, mark->type);
		ASSERT_EQ(sizes[i], mark->size);
		EXPECT_EQ(0, memcmp(bytes, mark->data, mark->size));
		EXPECT_EQ(i, mark->seq);
	}
}

TEST_F(device, padding_is_zero_in_a_used_ring)
{
	size_t i;

	for (i = 0; i < 16; i++) {
		ASSERT_EQ(0, device_mark(self->fd, 200, bytes, 32768));
		watch_read(&self->watch);
	}
	for (i = 0; i < 16; i++)
		ASSERT_EQ(0, device_mark(self->fd, 200 + i / 8 * 100, bytes, i));
	ASSERT_EQ(32, watch_collect(&self->watch));
	for (i = 0; i < 32; i++)
		EXPECT_TRUE(self->watch.marks[i].clean_padding);
}

TEST_F(device, record_has_the_callers_ids_and_returns_its_stamps)
{
	struct perfmark_mark_args args = {
		.type = 200, .flags = PERFMARK_MARK_STAMPS, .raw_ns = 1, .sched_ns = 1,
	};
	uint64_t before = now_ns(CLOCK_MONOTONIC_RAW), after;
	const struct perfmark_batch *batch;
	struct stat pidns;

	ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_MARK, &args));
	after = now_ns(CLOCK_MONOTONIC_RAW);
	ASSERT_EQ(1, watch_collect(&self->watch));
	batch = &self->watch.marks->batch.head;

	EXPECT_LE(before, args.raw_ns);
	EXPECT_GE(after, args.raw_ns + batch->width_ns);
	EXPECT_EQ(args.raw_ns, batch->raw_ns);
	EXPECT_EQ(args.sched_ns, batch->sched_ns);
	EXPECT_EQ(args.sched_ns, self->watch.marks->time);
	EXPECT_EQ(getpid(), batch->pid);
	EXPECT_EQ(gettid(), batch->tid);
	EXPECT_EQ(getpid(), batch->ns_pid);
	ASSERT_EQ(0, stat("/proc/self/ns/pid", &pidns));
	EXPECT_EQ(pidns.st_ino, batch->pidns);
	EXPECT_FALSE(self->watch.marks->in_kernel);
}

TEST_F(device, bad_marks_get_their_errno_and_write_nothing)
{
	const uintptr_t text = (uintptr_t)"text", guard = (uintptr_t)self->guard;
	const struct perfmark_part huge[] = { { text, UINT64_MAX }, { text, 2 } };
	const struct perfmark_part cut[] = { { text, 4 }, { guard, 1 } };
	struct {
		int err;
		struct perfmark_mark_args args;
	} cases[] = {
		{ -EINVAL, { .type = 0, .size = 4, .data = text } },
		{ -EINVAL, { .type = 0, .size = 0, .data = text } },
		{ -EFAULT, { .type = 1, .size = 1, .data = 0 } },
		{ -EFAULT, { .type = 1, .size = 9, .data = guard - 8 } },
		{ -EFAULT, { .type = 1, .size = 999, .data = guard - 998 } },
		{ -EFAULT, { .type = 1, .size = 8, .data = 0xffffffff81000000 } },
		{ -EINVAL, { .type = 1, .flags = 1U << 4 } },
		{ -EINVAL, { .type = 1, .flags = 1U << 31 } },
		{ -EINVAL, { .type = 1, .tid = 1 } },
		{ -EINVAL, { .type = 1, .weight = 1 } },
		{ -EINVAL, { .type = 1, .size = 5, .data = text, .flags = PERFMARK_MARK_PARTS } },
		{ -EFAULT, { .type = 1, .size = 1, .data = guard, .flags = PERFMARK_MARK_PARTS } },
		{ -EFAULT, { .size = 2, .data = (uintptr_t)cut, .flags = PERFMARK_MARK_PARTS } },
		{ -EMSGSIZE, { .size = 2, .data = (uintptr_t)huge, .flags = PERFMARK_MARK_PARTS } },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(cases[i].err, device_ioctl(self->fd, PERFMARK_IOC_MARK, &cases[i].args))
			TH_LOG("case %zu", i);
	EXPECT_EQ(-EFAULT, device_ioctl(self->fd, PERFMARK_IOC_MARK, self->guard - 8));
	EXPECT_EQ(-ENOTTY, device_ioctl(self->fd, _IO(PERFMARK_IOC_MAGIC, 99), NULL));
	EXPECT_EQ(-ENOTTY, device_ioctl(self->fd, TCGETS, bytes));
	EXPECT_EQ(0, watch_collect(&self->watch));
	EXPECT_EQ(0, watch_count(&self->watch));
}

TEST_F(device, stamps_that_cannot_be_returned_write_nothing)
{
	struct perfmark_mark_args *args = (void *)self->readable;

	ASSERT_EQ(0, mprotect(args, sizeof(*args), PROT_READ | PROT_WRITE));
	*args = (struct perfmark_mark_args) { .type = 1, .flags = PERFMARK_MARK_STAMPS };
	ASSERT_EQ(0, mprotect(args, sizeof(*args), PROT_READ));
	EXPECT_EQ(-EFAULT, device_ioctl(self->fd, PERFMARK_IOC_MARK, args));
	EXPECT_EQ(0, watch_collect(&self->watch));
}

TEST_F(device, structures_may_grow_but_not_shrink)
{
	struct {
		struct perfmark_mark_args args;
		uint64_t newer;
	} mark = { .args.type = 1 };
	struct {
		struct perfmark_query query;
		uint64_t newer;
	} query = { .newer = 1 };

	EXPECT_EQ(0, device_ioctl(self->fd, RESIZED(PERFMARK_IOC_MARK, sizeof(mark)), &mark));
	mark.newer = 1;
	EXPECT_EQ(-E2BIG, device_ioctl(self->fd, RESIZED(PERFMARK_IOC_MARK, sizeof(mark)), &mark));
	EXPECT_EQ(-EINVAL, device_ioctl(self->fd, RESIZED(PERFMARK_IOC_MARK, 40), &mark));
	EXPECT_EQ(0, device_ioctl(self->fd, RESIZED(PERFMARK_IOC_QUERY, sizeof(query)), &query));
	EXPECT_EQ(0, query.newer);
	EXPECT_EQ(1, watch_collect(&self->watch));
}

TEST_F(device, parts_are_joined)
{
	const struct perfmark_part parts[] = {
		{ (uintptr_t)"ab", 2 }, { 0, 0 }, { (uintptr_t)"c", 1 }, { (uintptr_t)"de", 3 },
	};
	struct perfmark_mark_args args = {
		.size = 4, .data = (uintptr_t)parts, .flags = PERFMARK_MARK_PARTS,
	};

	ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_MARK, &args));
	ASSERT_EQ(1, watch_collect(&self->watch));
	EXPECT_STREQ("abcde", self->watch.marks->data);
}

TEST_F(device, write_makes_text_without_its_last_newline)
{
	static const char *const expected[] = { "one", "two", "a\nb\n", "nul", "" };
	size_t i;

	EXPECT_EQ(4, write(self->fd, "one\n", 4));
	EXPECT_EQ(3, write(self->fd, "two", 3));
	EXPECT_EQ(5, write(self->fd, "a\nb\n\n", 5));
	EXPECT_EQ(4, write(self->fd, "nul", 4));
	EXPECT_EQ(1, write(self->fd, "\n", 1));
	EXPECT_EQ(0, write(self->fd, "", 0));
	EXPECT_EQ(32767, write(self->fd, bytes, 32767));
	EXPECT_EQ(EMSGSIZE, write(self->fd, bytes, 32768) < 0 ? errno : 0);
	EXPECT_EQ(EFAULT, write(self->fd, self->guard - 1, 2) < 0 ? errno : 0);

	ASSERT_EQ(6, watch_collect(&self->watch));
	for (i = 0; i < ARRAY_SIZE(expected); i++) {
		EXPECT_EQ(PERFMARK_TYPE_TEXT, self->watch.marks[i].type);
		EXPECT_EQ(strlen(expected[i]) + 1, self->watch.marks[i].size);
		EXPECT_STREQ(expected[i], self->watch.marks[i].data);
	}
	EXPECT_EQ(32768, self->watch.marks[5].size);
}

TEST_F(device, a_huge_weight_is_one_sample_and_its_period)
{
	struct perfmark_mark_args args = {
		.type = 1, .flags = PERFMARK_MARK_WEIGHT, .weight = 1ULL << 62,
	};
	int i;

	for (i = 0; i < 100; i++)
		ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_MARK, &args));
	ASSERT_EQ(100, watch_collect(&self->watch));
	EXPECT_EQ(100, self->watch.nr_samples);
	EXPECT_EQ(100, watch_count(&self->watch));
	EXPECT_EQ(0, self->watch.nr_throttles);
	EXPECT_EQ(1ULL << 62, self->watch.marks[99].period);
	EXPECT_EQ(1ULL << 62, self->watch.marks[99].batch.weight);
}

static int try_map(int fd, size_t size, int protection, int flags, off_t offset)
{
	return mmap(NULL, size, protection, flags, fd, offset) == MAP_FAILED ? -errno : 0;
}

TEST_F(device, only_the_three_mappings_exist)
{
	const int both = PROT_READ | PROT_WRITE;
	size_t page = getpagesize();
	struct perfmark_query query;

	ASSERT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_QUERY, &query));
	EXPECT_EQ(-ENXIO, device_ioctl(self->fd, PERFMARK_IOC_FLUSH, NULL));
	EXPECT_EQ(-EINVAL, try_map(self->fd, 2 * page, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_map(self->fd, page, PROT_READ, MAP_SHARED, page));
	EXPECT_EQ(-EINVAL, try_map(self->fd, 2 * page, both, MAP_SHARED, PERFMARK_MMAP_MAILBOX));
	EXPECT_EQ(-EINVAL, try_map(self->fd, page, both, MAP_PRIVATE, PERFMARK_MMAP_MAILBOX));
	EXPECT_EQ(0, try_map(self->fd, page, both, MAP_SHARED, PERFMARK_MMAP_MAILBOX));
	EXPECT_EQ(-EINVAL, try_map(self->fd, query.buffer_size + page, both, MAP_SHARED,
				   PERFMARK_MMAP_BUFFER));
	EXPECT_EQ(-EINVAL, try_map(self->fd, query.buffer_size, both, MAP_PRIVATE,
				   PERFMARK_MMAP_BUFFER));
	EXPECT_EQ(0, try_map(self->fd, query.buffer_size, both, MAP_SHARED, PERFMARK_MMAP_BUFFER));
	EXPECT_EQ(-EINVAL, device_ioctl(self->fd, PERFMARK_IOC_FLUSH, &query));
	EXPECT_EQ(0, device_ioctl(self->fd, PERFMARK_IOC_FLUSH, NULL));
}

TEST_HARNESS_MAIN
