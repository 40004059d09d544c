// SPDX-License-Identifier: MIT
/* The counter API against an exact instruction counter. */
/* build-arch: arm64 */
/* test-boot: nr_cpus=1 */
#include <fcntl.h>
#include <perfmark/counters.h>

#include "kselftest_harness.h"

static bool allow_rdpmc(bool allow)
{
	int fd = open("/proc/sys/kernel/perf_user_access", O_WRONLY);

	return write(fd, allow ? "1" : "0", 1) == 1 && !close(fd);
}

/* Two instructions a round. */
static __attribute__((noinline)) uint64_t measure(int set, long rounds,
						  struct perfmark_count *count)
{
	perfmark_counters_reset(set);
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
	perfmark_counters_read(set, count, 2, sizeof(*count));
	return count->value;
}

TEST(rdpmc_is_used_where_allowed_and_counts_the_same)
{
	for (int allowed = 1; allowed >= 0; allowed--) {
		struct perfmark_count counts[2];
		uint64_t least = UINT64_MAX, most = UINT64_MAX;
		int set;

		ASSERT_TRUE(allow_rdpmc(allowed));
		set = perfmark_counters_open("{instructions,cycles}:u", NULL);
		ASSERT_EQ(perfmark_counters_start(set), 0);
		/* rdpmc tries again if it is preempted. */
		for (int i = 0; i < 3; i++) {
			uint64_t few = measure(set, 1, counts), many = measure(set, 501, counts);

			least = few < least ? few : least;
			most = many < most ? many : most;
		}
		EXPECT_EQ(most - least, 1000U);
		for (int i = 0; i < 2; i++) {
			EXPECT_EQ(counts[i].status, (uint32_t)PERFMARK_COUNTED);
			EXPECT_EQ(counts[i].flags,
				  PERFMARK_COUNT_USER | (allowed ? PERFMARK_COUNT_RDPMC : 0));
		}
		perfmark_counters_close(set);
	}
}

TEST(a_group_too_large_for_the_pmu_is_refused_by_name)
{
	struct perfmark_counters_options options = { .size = sizeof(options) };

	EXPECT_EQ(perfmark_counters_open("{r8,r8,r8,r8,r8,r8,r8,r8}", &options), -EOPNOTSUPP);
	EXPECT_STREQ(options.error, "r8 is not available: it does not fit into its group");
	EXPECT_GE(perfmark_counters_open("{r8,r8,r8,r8,r8,r8,r8,r8}:W", &options), 0);
	EXPECT_GE(perfmark_counters_open("inst_retired:u", &options), 0);
}

TEST_HARNESS_MAIN
