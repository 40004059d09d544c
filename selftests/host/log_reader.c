// SPDX-License-Identifier: MIT
/* Logs as programs write them. */
#include <errno.h>
#include <sys/mman.h>

#include "analysis/logs/log.h"
#include "kselftest_harness.h"

/* 2025-12-25T08:58:11Z */
#define T (1766653091 * NSEC_PER_SEC)
#define MS NSEC_PER_MSEC
#define HOUR (3600 * NSEC_PER_SEC)
#define PARIS "CET-1CEST,M3.5.0,M10.5.0/3"
#define MAX_LINES 8

struct result {
	int err;
	struct pm_error error;
	size_t count;
	struct pm_log_line lines[MAX_LINES];
};

static struct result read_with(const char *text, struct pm_log_options options)
{
	int fd = memfd_create("log", 0);
	struct result result = {};
	struct pm_log *log;

	options.clock = options.clock ?: PM_LOG_ANY_CLOCK;
	options.zone = options.zone ?: "UTC";
	options.near_ns = options.near_ns ?: T;
	if (pm_write_all(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET))
		abort();
	result.err = pm_log_open(fd, &options, &result.error, &log);
	while (log && pm_log_next(log, &result.lines[pm_min(result.count, MAX_LINES - 1)]) > 0)
		result.count++;
	pm_log_close(log);
	close(fd);
	return result;
}

#define READ(text, ...) read_with(text, (struct pm_log_options){ __VA_ARGS__ })

TEST(every_spelling_gives_the_same_instant)
{
	static const struct {
		const char *line;
		int64_t fraction;
	} cases[] = {
		{ "2025-12-25T08:58:11Z a", 0 },
		{ "2025-12-25T08:58:11.123456789123Z a", 123456789 },
		{ "2025-12-25 09:58:11,123+01:00 a", 123 * MS },
		{ "2025-12-25 08:58:11,123 INFO a", 123 * MS },
		{ "2025-12-25 08:58:11,42,a", 0 },
		{ "2025-12-25 03:28:11.5 -0530 a", 500 * MS },
		{ "2025-12-25 09:58:11 GMT+01:00 a", 0 },
		{ "20251225T095811+01 a", 0 },
		{ "2025/12/25 08:58:11 a", 0 },
		{ "[2025-12-25T08:58:11Z] a", 0 },
		{ "\357\273\2772025-12-25T08:58:11Z a\r\n", 0 },
		{ "\033[2m2025-12-25T08:58:11Z\033[0m a", 0 },
		{ "INFO main 2025-12-25 08:58:11 a", 0 },
		{ "<34>1 2025-12-25T08:58:11.003Z host a", 3 * MS },
		{ "10.0.0.1 - - [25/Dec/2025:10:58:11 +0200] \"GET /\"", 0 },
		{ "Dec 25 08:58:11 host a[1]: due 2024-01-01 00:00:00", 0 },
		{ "Dec 25 08:58:11.250000 host a", 250 * MS },
		{ "[Thu Dec 25 08:58:11 2025] a", 0 },
		{ "Dec 24, 2025 8:58:11 PM a", -12 * HOUR },
		{ "I1225 08:58:11.000001 7 a.cc:1] a", 1000 },
		{ "08:58:11.000001 read(3)", 1000 },
		{ "1766653091 a", 0 },
		{ "1766653091.25 a", 250 * MS },
		{ "1766653091,25 a", 250 * MS },
		{ "1766653091,25,a", 0 },
		{ "1766653091123 a", 123 * MS },
		{ "1766653091123456: a", 123456000 },
		{ "[1766653091123456789] a", 123456789 },
		{ "level=info ts=2025-12-25T08:58:11.5Z msg=a", 500 * MS },
		{ "{\"msg\":\"\\\"time\\\":1766650000\",\"time\":\"2025-12-25T08:58:11Z\"}", 0 },
		{ "{\"time\": 0.5, \"timestamp\": 1766653091123456789}", 123456789 },
		{ "{\"job\":{\"ts\":1766650000},\"ts\":1.766653091123456e+09}", 123456000 },
		{ "{\"t\":{\"$date\":\"2025-12-25T08:58:11.001+00:00\"}}", MS },
		{ "{\"__REALTIME_TIMESTAMP\":\"1766653091000001\"}", 1000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = READ(cases[i].line);

		EXPECT_EQ(T + cases[i].fraction, result.lines[0].ns)
			TH_LOG("%s: %s", cases[i].line, result.error.text);
		EXPECT_EQ(PERFMARK_CLOCK_REAL, result.lines[0].clock);
		EXPECT_EQ(1, result.count);
	}
}

TEST(the_kernels_stamps_are_in_sched)
{
	static const char *const lines[] = {
		"[   12.345678] a", "<6>[   12.345678] a", "6,339,12345678,-;a",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct result result = READ(lines[i]);

		EXPECT_EQ(PERFMARK_CLOCK_SCHED, result.lines[0].clock);
		EXPECT_EQ(12345678000, result.lines[0].ns);
		EXPECT_EQ(1000, result.lines[0].resolution_ns);
	}
	EXPECT_EQ(PERFMARK_CLOCK_MONO, READ(lines[0], .clock = PERFMARK_CLOCK_MONO).lines[0].clock);
}

TEST(lines_without_a_stamp_go_with_the_one_above)
{
	struct result result = READ("title\r\n1766653091 a\r\n\r\n404 not found\r\n"
				    "\tat 2025-01-01 00:00:00\r\n1766653092 b\r3.5 s");
	static const uint64_t numbers[] = { 1, 2, 4, 5, 6, 7 };

	ASSERT_EQ(6, result.count);
	for (size_t i = 0; i < result.count; i++) {
		EXPECT_EQ(numbers[i], result.lines[i].number);
		EXPECT_EQ(i != 1 && i != 4, result.lines[i].is_continuation);
		EXPECT_EQ(T + (i >= 4) * NSEC_PER_SEC, result.lines[i].ns);
	}
	EXPECT_EQ(12, result.lines[1].size);
}

TEST(a_long_line_comes_whole_in_pieces)
{
	struct result result;
	char *text;

	ASSERT_LT(0, asprintf(&text, "1766653091 %*d\r\n1766653092 b\n", 5 * PM_LOG_MAX_LINE, 0));
	memset(text + 11, '1', 5 * PM_LOG_MAX_LINE);
	result = READ(text);
	ASSERT_EQ(7, result.count);
	EXPECT_EQ(PM_LOG_MAX_LINE, result.lines[4].size);
	EXPECT_EQ(11, result.lines[5].size);
	EXPECT_EQ(1, result.lines[5].number);
	EXPECT_EQ(2, result.lines[6].number);
	EXPECT_EQ(T + NSEC_PER_SEC, result.lines[6].ns);
	free(text);
}

TEST(local_time_follows_the_zone_through_the_hour_that_comes_twice)
{
	/* 2025-10-26T00:00:00Z */
	int64_t midnight = 1761436800 * NSEC_PER_SEC;
	struct result result = READ("2025-10-26 01:30:00 a\n2025-10-26 02:30:00 b\n"
				    "2025-10-26 02:00:00 c\n2025-10-26 03:00:00 d\n",
				    .zone = PARIS);

	EXPECT_EQ(midnight - HOUR / 2, result.lines[0].ns);
	EXPECT_EQ(midnight + HOUR / 2, result.lines[1].ns);
	EXPECT_EQ(midnight + HOUR, result.lines[2].ns);
	EXPECT_EQ(midnight + 2 * HOUR, result.lines[3].ns);
	EXPECT_TRUE(result.lines[2].is_ambiguous && !result.lines[3].is_ambiguous);
	EXPECT_EQ(T, READ("2025-12-25 14:28:11", .zone = "+05:30").lines[0].ns);
	EXPECT_EQ(T, READ("2025-12-25 08:58:11Z", .zone = PARIS).lines[0].ns);
}

TEST(syslog_gets_the_year_nearest_the_recording)
{
	/* 2026-01-01T00:00:00Z */
	int64_t new_year = 1767225600 * NSEC_PER_SEC;
	struct result result = READ("Dec 31 23:59:59 a\nJan  1 00:00:01 b\n", .near_ns = new_year);

	EXPECT_EQ(new_year - NSEC_PER_SEC, result.lines[0].ns);
	EXPECT_EQ(new_year + NSEC_PER_SEC, result.lines[1].ns);
}

TEST(options_settle_the_clock_the_unit_and_the_key)
{
	const int mono = PERFMARK_CLOCK_MONO;

	EXPECT_EQ(12500 * MS, READ("12.5 a", .clock = mono).lines[0].ns);
	EXPECT_EQ(12500 * MS, READ("12500000 a", .clock = mono, .near_ns = 13000 * MS).lines[0].ns);
	EXPECT_EQ(125 * MS, READ("125 a", .clock = mono, .unit_ns = MS).lines[0].ns);
	EXPECT_TRUE(READ("125 a", .clock = PERFMARK_CLOCK_NAMED).lines[0].is_ticks);
	EXPECT_EQ(T, READ("{\"ts\":1766650000,\"at\":1766653091}", .key = "at").lines[0].ns);
}

TEST(what_it_cannot_tell_names_the_remedy)
{
	const struct {
		struct result result;
		const char *remedy;
	} cases[] = {
		{ READ("12.5 a"), "--log-clock" },
		{ READ("[    12.345] a"), "--log-clock" },
		{ READ("125 a", .clock = PERFMARK_CLOCK_MONO, .near_ns = HOUR), "--unit" },
		{ READ("{\"at\":1766653091}"), "--key" },
		{ READ("01/02/2025 08:58:11 a"), "year first" },
		{ READ("1766653091 a", .zone = "Nowhere/Land"), "--zone" },
		{ READ("\377\3762"), "iconv" },
		{ READ("\x1f\x8b"), "zcat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_GT(0, cases[i].result.err);
		EXPECT_NE(NULL, strstr(cases[i].result.error.text, cases[i].remedy))
			TH_LOG("%zu: %s", i, cases[i].result.error.text);
	}
}

TEST_HARNESS_MAIN
