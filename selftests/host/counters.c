// SPDX-License-Identifier: MIT
/* <perfmark/counters.h>, and the names of events. */
#include <limits.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "counters/event.h"
#include "pages.h"

#define OPTIONS(...) { .size = sizeof(struct perfmark_counters_options), __VA_ARGS__ }

FIXTURE(counters) {
	int set;
};

FIXTURE_SETUP(counters)
{
	self->set = perfmark_counters_open("page-faults:u,task-clock,duration_time", NULL);
	if (self->set == -EACCES)
		SKIP(return, "perf_event_paranoid forbids it");
	ASSERT_GE(self->set, 0);
}

FIXTURE_TEARDOWN(counters)
{
	perfmark_counters_close(self->set);
}

static uint64_t value_of(int set)
{
	struct perfmark_count count = { 0 };

	perfmark_counters_read(set, &count, 1, sizeof(count));
	return count.value;
}

static void count_faults(int set, int each)
{
	char *pages = fresh_pages(100 * each);

	perfmark_counters_start(set);
	for (int i = 0; i < 100; i++) {
		touch_pages(pages + i * each * TOUCH_STRIDE, each);
		sched_yield();
	}
	perfmark_counters_stop(set);
}

/* The sanitizer's own faults come in the first round. */
static uint64_t count_300(int set)
{
	count_faults(set, 20);
	perfmark_counters_reset(set);
	touch_pages(fresh_pages(2000), 2000);
	count_faults(set, 3);
	touch_pages(fresh_pages(2000), 2000);
	return value_of(set);
}

TEST_F(counters, a_region_counts_exactly_its_300_faults)
{
	struct perfmark_count counts[3];

	EXPECT_EQ(count_300(self->set), 300U);
	ASSERT_EQ(perfmark_counters_read(self->set, counts, 3, sizeof(counts[0])), 3);
	EXPECT_STREQ(counts[0].event, "page-faults:u");
	EXPECT_EQ(counts[0].flags, PERFMARK_COUNT_USER);
	/* One group, so one read. */
	EXPECT_EQ(counts[0].enabled_ns, counts[1].enabled_ns);
	EXPECT_GT(counts[1].value, 0U);
	EXPECT_GT(counts[2].value, 0U);
}

static void *make_noise(void *stop)
{
	char *page = fresh_pages(1);

	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		touch_pages(page, 1);
		madvise(page, TOUCH_STRIDE, MADV_DONTNEED);
		sched_yield();
	}
	return NULL;
}

TEST_F(counters, one_of_eight_yielding_threads_counts_only_its_own)
{
	pthread_t threads[7];
	bool stop = false;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	ASSERT_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
	for (int i = 0; i < 7; i++)
		ASSERT_EQ(pthread_create(&threads[i], NULL, make_noise, &stop), 0);
	EXPECT_EQ(count_300(self->set), 300U);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	for (int i = 0; i < 7; i++)
		pthread_join(threads[i], NULL);
}

TEST_F(counters, each_set_starts_and_stops_on_its_own)
{
	int other = perfmark_counters_open("faults", NULL);

	EXPECT_EQ(count_300(other), 300U);
	EXPECT_EQ(value_of(self->set), PERFMARK_NO_VALUE);
	EXPECT_EQ(count_300(self->set), 300U);
	count_faults(other, 1);
	EXPECT_EQ(value_of(other), 400U);
	EXPECT_EQ(perfmark_counters_close(other), 0);
	EXPECT_EQ(perfmark_counters_start(other), -EBADF);
	EXPECT_EQ(value_of(self->set), 300U);
}

static void *touch_thousand(void *unused)
{
	touch_pages(fresh_pages(1000), 1000);
	return unused;
}

TEST_F(counters, another_process_counts_with_its_new_threads_and_its_thread_without)
{
	struct perfmark_counters_options options = OPTIONS();
	int ends[2], thread, process, status;
	pthread_t id;
	char byte;

	ASSERT_EQ(pipe(ends), 0);
	options.pid = fork();
	if (!options.pid) {
		if (read(ends[0], &byte, 1) != 1 || pthread_create(&id, NULL, touch_thousand, NULL))
			_exit(1);
		pthread_join(id, NULL);
		touch_thousand(NULL);
		_exit(perfmark_counters_start(self->set) != -EBADF);
	}
	thread = perfmark_counters_open("faults", &options);
	options.flags = PERFMARK_COUNTERS_PROCESS;
	process = perfmark_counters_open("faults", &options);
	EXPECT_EQ(perfmark_counters_start(thread) | perfmark_counters_start(process), 0);
	ASSERT_EQ(write(ends[1], "", 1), 1);
	waitpid(options.pid, &status, 0);
	EXPECT_EQ(status, 0);
	EXPECT_EQ(value_of(thread) / 1000, 1U);
	EXPECT_EQ(value_of(process) / 1000, 2U);
}

TEST_F(counters, what_is_not_available_has_a_reason_and_no_value)
{
	struct perfmark_counters_options options = OPTIONS();
	struct perfmark_count counts[3];
	int set;

	errno = EDOM;
	EXPECT_EQ(perfmark_counters_open("faults,none//", &options), -EOPNOTSUPP);
	EXPECT_EQ(errno, EDOM);
	EXPECT_STREQ(options.error,
		     "none// is not available: this machine has no PMU named 'none'");
	options.flags = PERFMARK_COUNTERS_PARTIAL;
	set = perfmark_counters_open("faults,{none//,faults}", &options);
	EXPECT_EQ(count_300(set), 300U);
	ASSERT_EQ(perfmark_counters_read(set, counts, 3, sizeof(counts[0])), 3);
	EXPECT_EQ(counts[1].status, (uint32_t)PERFMARK_NOT_AVAILABLE);
	EXPECT_EQ(counts[1].value, PERFMARK_NO_VALUE);
	EXPECT_STREQ(counts[2].reason, "its group's leader is not available");
}

TEST_F(counters, bad_arguments_are_refused)
{
	struct perfmark_counters_options flags = OPTIONS(.flags = 8), pid = OPTIONS(.pid = INT_MAX);
	struct perfmark_count count;

	EXPECT_EQ(perfmark_counters_open("faults", &flags), -EINVAL);
	EXPECT_EQ(perfmark_counters_open("faults", &pid), -ESRCH);
	EXPECT_EQ(perfmark_counters_open(NULL, NULL), -EINVAL);
	EXPECT_EQ(perfmark_counters_read(self->set, &count, 1, 8), -EINVAL);
	EXPECT_EQ(perfmark_counters_read(-1, &count, 1, sizeof(count)), -EBADF);
	EXPECT_EQ(perfmark_counters_close(INT_MAX), -EBADF);
}

/* Each event as "TYPE:CONFIG:CONFIG1:MODES:GROUP", or the error. */
static const char *parsed(const char *list)
{
	static struct pmc_events events;
	static struct pm_error text;
	char *at = text.text;

	events.nr = 0;
	if (pmc_events_parse(&events, list, &text))
		return text.text;
	for (const struct pmc_event *e = events.event; e < events.event + events.nr; e++)
		at += sprintf(at, "%s%u:%lx:%lx:%u:%u", e == events.event ? "" : " ", e->type,
			      e->config[0], e->config[1], e->flags & PMC_MODES, e->group);
	return text.text;
}

TEST(names_are_spelled_as_perf_spells_them)
{
	EXPECT_STREQ(parsed(" cycles:k, branches ,cs"), "0:0:0:2:0 0:4:0:0:0 1:3:0:0:0");
	EXPECT_STREQ(parsed("r1a8,{faults,instructions:k}:u"), "4:1a8:0:0:0 1:2:0:1:2 0:1:0:3:2");
	EXPECT_STREQ(parsed("L1-dcache-load-misses,LLC-stores,branch-load-misses"),
		     "3:10000:0:0:0 3:102:0:0:0 3:10005:0:0:0");
	EXPECT_STREQ(parsed("mem:0x1000/8:w:u,software/config=2/u"), "5:0:1000:1:0 1:2:0:1:0");
}

TEST(a_bad_list_names_its_mistake)
{
	EXPECT_STREQ(parsed("faults,"), "an event is missing at the end of the list");
	EXPECT_STREQ(parsed("faults cs"), "a ',' is missing before 'cs'");
	EXPECT_STREQ(parsed("{faults,cs"), "a '}' is missing after 'cs'");
	EXPECT_STREQ(parsed("{cs}:z"), "unknown modifier in '}:z'");
	EXPECT_STREQ(parsed("cpu/event=1"), "'cpu/event=1' lacks its closing '/'");
	EXPECT_STREQ(parsed("mem:x"), "'mem:x' is not mem:ADDRESS[/LENGTH][:rwx]");
}

TEST(sysfs_terms_and_aliases_land_in_their_bits)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/selftests/sysfs", getenv("PERFMARK_SRC"));
	pmc_pmu_directory = path;
	EXPECT_STREQ(parsed("toy/event=0x1c2,edge/k,toy/loads,latency=9/,loads:u"),
		     "42:1000400c2:0:2:0 42:cd:9:0:0 42:cd:3:1:0");
	EXPECT_STREQ(parsed("toy/edge=2/"), "'edge' in 'toy/edge=2/' is too large");
	EXPECT_STREQ(parsed("toy/event=x/"), "'event' in 'toy/event=x/' takes a number");
	EXPECT_EQ(strncmp(parsed("toy/stores/"), "unknown term 'stores'", 21), 0);
}

TEST(libpfm4s_names_are_known)
{
	EXPECT_STREQ(parsed("perf::PERF_COUNT_SW_PAGE_FAULTS:u"), "1:2:0:1:0");
}

TEST_HARNESS_MAIN
