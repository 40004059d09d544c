// SPDX-License-Identifier: MIT
/* libperfmark's clock calls, as far as they need no listener. */
#include <perfmark.h>
#include <time.h>

#include "kselftest_harness.h"

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

TEST(each_clock_is_read_between_two_calls_of_clock_gettime)
{
	struct perfmark_clocks all = { .size = sizeof(all) };
	const clockid_t clocks[] = {
		CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME, CLOCK_TAI
	};
	const uint64_t *values[] = { &all.raw_ns, &all.mono_ns, &all.boot_ns, &all.real_ns,
				     &all.tai_ns };

	for (int i = 0; i < 10; i++) {
		uint64_t before = now(clocks[i / 2]);

		errno = EDOM;
		ASSERT_EQ(0, i % 2 ? perfmark_clock_sync(&all) : perfmark_clock_read(&all));
		EXPECT_EQ(EDOM, errno);
		EXPECT_LE(before, *values[i / 2]);
		EXPECT_LE(*values[i / 2], now(clocks[i / 2]));
	}
}

TEST(the_structure_may_grow_but_not_shrink)
{
	struct {
		struct perfmark_clocks now;
		uint64_t later;
	} grown = { .now.size = sizeof(grown), .later = 1 };

	EXPECT_EQ(0, perfmark_clock_read(&grown.now));
	EXPECT_EQ(0, grown.later);
	grown.now.size = sizeof(grown.now) - 1;
	EXPECT_EQ(-EINVAL, perfmark_clock_read(&grown.now));
	EXPECT_EQ(-EINVAL, perfmark_clock_read(NULL));
	EXPECT_EQ(0, perfmark_clock_sync(NULL));
}

/* The inline calls would not get this far without a listener. */
TEST(bad_names_and_reversed_times_are_refused)
{
	char name[PERFMARK_MAX_CLOCK_NAME + 1];

	memset(name, 'a', sizeof(name));
	EXPECT_EQ(0, perfmark_do_clock_report(name, sizeof(name) - 1, 0, 1, 2, 2));
	EXPECT_EQ(-ENAMETOOLONG, perfmark_do_clock_report(name, sizeof(name), 0, 1, 2, 2));
	EXPECT_EQ(-EINVAL, perfmark_do_clock_report("mono", 4, 0, 1, 2, 2));
	EXPECT_EQ(-EINVAL, perfmark_do_clock_report("", 0, 0, 1, 2, 2));
	EXPECT_EQ(-EINVAL, perfmark_do_clock_report("a", 1, 0, 1, 3, 2));
	EXPECT_EQ(0, perfmark_do_track_span("t", 1, "n", 1, name, sizeof(name) - 1, 1, 1));
	EXPECT_EQ(-ENAMETOOLONG, perfmark_do_track_span("t", 1, "n", 1, name, sizeof(name), 1, 1));
	EXPECT_EQ(-EINVAL, perfmark_do_track_span("t", 1, NULL, 0, "mono", 4, 1, 2));
	EXPECT_EQ(-EINVAL, perfmark_do_track_span("t", 1, "n", 1, "mono", 4, 2, 1));
}

TEST_HARNESS_MAIN
