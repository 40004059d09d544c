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
	setenv("TZ", "UTC0", 1);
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
		{ "2025-12-25 08:58:11 -123 degrees", 0 },
		{ "2025-12-25 08:58:11:250 a", 250 * MS },
		{ "2025-12-25 08:58:11:42:a", 0 },
		{ "20251225-8:58:11:25|a", 25 * MS },
		{ "2025-12-25\u00a0 08:58:11.5 a", 500 * MS },
		{ "2025-12-25\t08:58:11.5\ta", 500 * MS },
		{ "\"2025-12-25\",\"08:58:11.5\",\"a\"", 500 * MS },
		{ "\033[2m2025-12-25\033[0m \033[1;32m08:58:11\033[0m.5 a", 500 * MS },
		{ "2025/12/25-08:58:11.000001 7f a", 1000 },
		{ "2025-12-25  8:58:11 0 [Note] a", 0 },
		{ "[2025.12.25-08.58.11:123][ 0]a", 123 * MS },
		{ "[GIN] 2025/12/25 - 08:58:11 | 200 |", 0 },
		{ "2025-Dec-25 08:58:11.000001 a", 1000 },
		{ "2025-12-25 09:58:11.5 CET [7] LOG:  a", 500 * MS },
		{ "2025-12-25 00:58:11 PST a", 0 },
		{ "2025-12-25 11:58:11.5 +03 [7] LOG:  a", 500 * MS },
		{ "2025-12-25 05:58:11.5 -03 [7] LOG:  a", 500 * MS },
		{ "2025-12-25 16:58:11 GMT+8 a", 0 },
		{ "2025-12-25 09:58:11.5 +0100 CET m=+0.1 a", 500 * MS },
		{ "Thu 2025-12-25 09:58:11 CET host a[1]: b", 0 },
		{ "Thu Dec 25 03:58:11 EST 2025 a", 0 },
		{ "Thu Dec 25 05:58:11 PM JST 2025 a", 0 },
		{ "Thu, 25 Dec 2025 08:58:11 GMT a", 0 },
		{ "December 25, 2025 8:58:11\u202fAM a", 0 },
		{ "[Thu Dec 25 08:58:11.000001 2025] [core:notice] a", 1000 },
		{ "Dec 25 08:58:11 2048 bytes", 0 },
		{ "<13>Dec 25 08:58:11 host a: {\"time\":1766650000}", 0 },
		{ "[25/Dec/2025 08:58:11] \"GET /\"", 0 },
		{ "25-Dec-2025 08:58:11.123 INFO a", 123 * MS },
		{ "7:M 25 Dec 2025 08:58:11.123 * a", 123 * MS },
		{ "W20251225 08:58:11.000001 7 a.cc:1] a", 1000 },
		{ "[7:7:1225/085811.000001:INFO:a.cc(1)] a", 1000 },
		{ "12-25 08:58:11.123  7  7 I a: b", 123 * MS },
		{ "INFO [12-25|08:58:11.123] a", 123 * MS },
		{ "25.12.2025 08:58:11,123 a", 123 * MS },
		{ "12/25/2025 8:58:11 AM a", 0 },
		{ "25/12/25 08:58:11 INFO a", 0 },
		{ "8:58AM INF due=2024-01-01T00:00:00Z", -11 * NSEC_PER_SEC },
		{ "08:58:11.5 INFO due 2025-12-25 09:00:00", 500 * MS },
		{ "INFO 08:58:11.5 due 2025-12-25 09:00:00", 500 * MS },
		{ "1225  08:58:11.000001 read(3)", 1000 },
		{ "4711  1766653091.000001 read(3)", 1000 },
		{ "[pid  4711] 1766653091.000001 read(3)", 1000 },
		{ "140234567890123 2025-12-25 08:58:11 a", 0 },
		{ "type=PATH msg=audit(1766653091.250:7): a", 250 * MS },
		{ "type=PATH msg=audit(12/25/2025 08:58:11.250:7) : a", 250 * MS },
		{ "pid=7 2025-12-25 08:58:11 a date=2024-01-01T00:00:00Z", 0 },
		{ "date=2025-12-25 time=08:58:11 a=b", 0 },
		{ "msg=\"due 2024-01-01 00:00:00\" time=\"2025-12-25T08:58:11Z\"", 0 },
		{ "2025-12-25T08:58:11.5Z stdout F {\"ts\":1766650000}", 500 * MS },
		{ "{\"log\":\"2024-01-01 00:00:00 a\\n\",\"time\":\"2025-12-25T08:58:11Z\"}", 0 },
		{ "db-1  | {\"due\":\"2024-01-01T00:00:00Z\",\"ts\":1766653091.25}", 250 * MS },
		{ "{\"instant\":{\"epochSecond\":1766653091,\"nanoOfSecond\":5000000}}", 5 * MS },
		{ "{\"timestamp\": {\"seconds\": 1766653091, \"nanos\": 7}}", 7 },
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

#define SECOND NSEC_PER_SEC
#define DAY (24 * HOUR)
/* The line has no stamp of its own. */
#define NONE INT64_MIN

/* A log, and how long after T each of its lines was written. */
struct story {
	const char *text;
	int64_t after[4];
	struct pm_log_options options;
};

static void expect_stories(struct __test_metadata *_metadata, const struct story *stories,
			   size_t count)
{
	for (const struct story *story = stories; story < stories + count; story++) {
		struct result result = read_with(story->text, story->options);
		size_t nr_lines = 1;

		for (const char *at = story->text; *at; at++)
			nr_lines += *at == '\n';
		EXPECT_EQ(nr_lines, result.count)
			TH_LOG("%s: %s", story->text, result.error.text);
		for (size_t i = 0; i < result.count; i++) {
			const struct pm_log_line *line = &result.lines[i];

			EXPECT_EQ(story->after[i], line->is_continuation ? NONE : line->ns - T)
				TH_LOG("line %zu of %s", i + 1, story->text);
		}
	}
}

TEST(a_line_has_its_own_stamp_and_no_other)
{
	static const struct story stories[] = {
		{ "08:58:11 fork()\n[pid 7] 08:58:12 read()\n[pid 8<a b>] 08:58:13 wait()",
		  { 0, SECOND, 2 * SECOND }, {} },
		{ "2025-12-25 08:58:11 a\nsince 2025-12-25 08:58:20 b\nsince 2025-12-25 08:58:21 c\n"
		  "[values: ('2025-12-25 08:58:22')]", { 0, NONE, NONE, NONE }, {} },
		{ "2025-12-25 08:58:11 a\nDate: Thu, 25 Dec 2025 08:58:12 GMT\n08:58:13 b\n"
		  "{\"time\":\"2020-01-01T00:00:00Z\"}", { 0, NONE, NONE, NONE }, {} },
		{ "INFO [a] 2025-12-25 08:58:11 a\nWARN [b c] 2025-12-25 08:58:12 b\n"
		  "it is due 2025-12-25 09:00:00\nINFO my app 2025-12-25 08:58:13 since then",
		  { 0, SECOND, NONE, 2 * SECOND }, {} },
		{ "2025/12/25 08:58:11 [notice] a\n::1 - bob [25/Dec/2025:08:58:12 +0000] b\n"
		  "I1225 08:58:13.000000 c\n{\"ts\":1766653094}",
		  { 0, SECOND, 2 * SECOND, 3 * SECOND }, {} },
		{ "web-1 | 2025-12-25 08:58:11 a\ndb-1  | 1:M 25 Dec 2025 08:58:12.000 * b\n"
		  "api-1 | level=info ts=2025-12-25T08:58:13Z", { 0, SECOND, 2 * SECOND }, {} },
		{ "{\"time\":1766653091}\n{\"time\":1766653092,\"timestamp\":1766650000}",
		  { 0, SECOND }, {} },
		{ "# Time: 2025-12-25T08:58:11.000000Z\nSET timestamp=1766653090;", { 0, NONE }, {} },
		{ "INFO:a:2025-12-25 08:58:11 a\nINFO:b c:2025-12-25 08:58:12 b", { 0, SECOND }, {} },
		{ "08:58:11 a\n00:11:22:33:44:55 is up", { 0, NONE }, {} },
	};

	expect_stories(_metadata, stories, ARRAY_SIZE(stories));
}

TEST(a_zone_is_told_from_the_first_word_of_a_message)
{
	static const struct story stories[] = {
		{ "2025-12-25 08:58:11 WEST is up\n2025-12-25 08:58:12 a", { 0, SECOND }, {} },
		{ "2025-12-25 08:58:11 -12 degrees\n2025-12-25 08:58:12 a", { 0, SECOND }, {} },
		{ "2025-12-25 08:58:11 -12 C\n2025-12-25 08:58:12 -10 C", { 0, SECOND }, {} },
		{ "2025-12-25 08:58:11 Some/Class a", { 0 }, {} },
		{ "2025-12-25 09:58:11 CET a\n2025-12-25 10:58:12 CEST b", { 0, SECOND }, {} },
		{ "2025-12-25 09:58:11 CET a\n2025-12-25 08:58:12 b\n2025-12-25 09:58:13 CET c",
		  { 0, SECOND, 2 * SECOND }, {} },
		{ "2025-12-25 14:28:11 IST a", { 0 }, { .zone = "+05:30" } },
		{ "2025-12-25 16:58:11 CST a", { 0 }, { .zone = "Asia/Shanghai" } },
		{ "2025-12-25 16:58:11 PST a", { 0 }, { .zone = "Asia/Manila" } },
	};

	expect_stories(_metadata, stories, ARRAY_SIZE(stories));
}

TEST(a_missing_year_or_day_keeps_the_log_in_order)
{
	static const struct story stories[] = {
		{ "Jun 18 08:58:11 a\nJul  3 08:58:11 b", { -190 * DAY, -175 * DAY }, {} },
		{ "Jan  5 08:58:11 a\nDec 25 08:58:11 b", { -354 * DAY, 0 }, {} },
		{ "Dec 25 08:58:11 a\nJun 18 08:58:11 b\nDec 25 08:58:11 c",
		  { -365 * DAY, -190 * DAY, 0 }, {} },
		{ "Dec 25 08:58:11 a\nJan  2 08:58:11 b", { 0, 8 * DAY }, {} },
		{ "Dec 25 08:58:11 a\nDec 18 08:58:11 b", { 0, -7 * DAY }, {} },
		{ "09:58:11 a\n20:58:11 b\n08:58:11 c", { -23 * HOUR, -12 * HOUR, 0 }, {} },
		{ "08:58:11 a\n23:58:11 b\n00:58:11 c", { 0, 15 * HOUR, 16 * HOUR }, {} },
		{ "23:59:59 a\n00:00:00 b\n23:59:59 c", { -32292 * SECOND, -32291 * SECOND,
							  -32292 * SECOND }, {} },
	};

	expect_stories(_metadata, stories, ARRAY_SIZE(stories));
}

TEST(the_whole_log_or_the_recording_tells_the_day_from_the_month)
{
	static const struct story stories[] = {
		{ "01/11/2025 08:58:11 a\n13/11/2025 08:58:11 b", { -54 * DAY, -42 * DAY }, {} },
		{ "11/01/2025 08:58:11 a\n11/13/2025 08:58:11 b", { -54 * DAY, -42 * DAY }, {} },
		{ "12/01/2025 08:58:11 a", { -24 * DAY }, { .near_ns = T - 24 * DAY } },
		{ "01/12/2025 08:58:11 a", { -24 * DAY }, { .near_ns = T - 24 * DAY } },
		{ "25/12/24 08:58:11 a\n25/12/25 08:58:11 b", { -DAY, 0 }, {} },
	};

	expect_stories(_metadata, stories, ARRAY_SIZE(stories));
}

TEST(a_format_says_where_a_stamp_is_and_how_it_is_spelled)
{
	static const struct story stories[] = {
		{ "01/11/2025 08:58:11,5 a\nmore", { -54 * DAY + 500 * MS, NONE },
		  { .format = "%d/%m/%Y %H:%M:%S" } },
		{ "due 2024-01-01 00:00:00 at 2025-12-25 09:58:11+01:00", { 0 },
		  { .format = "at %F %T" } },
		{ "2024-01-01 00:00:00;2025-12-25 08:58:11", { 0 }, { .format = "^%[^;];%F %T" } },
		{ "08:58:11 a\nat 08:58:12", { 0, NONE }, { .format = "^%T" } },
		{ "2025年12月25日 8時58分11秒", { 0 }, { .format = "%Y年%m月%d日 %H時%M分%S秒" } },
		{ "251225 085811 7 a", { 7 * MS }, { .format = "%y%m%d %H%M%S %L" } },
		{ "08h58m11.25", { 250 * MS }, { .format = "%Hh%Mm%S.%N" } },
		{ "at 1766653091250 a", { 250 * MS }, { .format = "at %s%3N" } },
		{ "7 1766653091 42 a", { 42000 }, { .format = "^%i %s %6N" } },
		{ "day 25 Dec, a, at 8:58:11 PM", { 12 * HOUR }, { .format = "%d %b%*at %I:%M:%S %p" } },
		{ "2025-12-25 08:58:11 WEST is up", { 0 }, { .format = "%F %T " } },
		{ "2025-12-25 08:58:11:123 a", { 0 }, { .format = "%F %T:%i" } },
		{ "{\"a\":\"25|12|08:00:00\",\"b\":\"25|12|08:58:11\"}", { 0 },
		  { .format = "%d|%m|%T", .key = "b" } },
	};

	expect_stories(_metadata, stories, ARRAY_SIZE(stories));
}

TEST(a_place_after_the_stamps_is_their_zone)
{
	struct result result = READ("[25-Dec-2025 09:58:11 Europe/Paris] a");

	EXPECT_EQ(T, result.lines[0].ns);
	EXPECT_FALSE(result.lines[0].is_local);
}

TEST(the_journals_stamps_since_boot_are_in_mono)
{
	struct result result = READ("[   12.000001] box systemd[1]: a\n[   13.000001] box sudo: b\n"
				    "[   14.000001] box kernel: c\n");

	ASSERT_EQ(3, result.count);
	for (size_t i = 0; i < result.count; i++) {
		EXPECT_EQ(PERFMARK_CLOCK_MONO, result.lines[i].clock);
		EXPECT_EQ((12 + (int64_t)i) * SECOND + 1000, result.lines[i].ns);
	}
	EXPECT_EQ(PERFMARK_CLOCK_SCHED, READ("[   12.000001] systemd[1]: a").lines[0].clock);
}

TEST(a_pid_before_a_time_since_boot_is_not_the_time)
{
	static const char *const lines[] = {
		"47110 100.500000 a", "  sh-4711  [001] ..... 100.500000: a", "100500 75.5 a",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		EXPECT_EQ(100500 * MS, READ(lines[i], .clock = PERFMARK_CLOCK_MONO,
					    .near_ns = 101 * SECOND).lines[0].ns);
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
		{ READ("01/02/2025 08:58:11 a"), "--log-format '%d" },
		{ READ("==7== 00:00:00:01.039 a"), "--log-format" },
		{ READ("25.XII.2025 08:58:11 a"), "--log-format" },
		{ READ("176 [main] a\n177 [main] b\n178 [main] due 2025-12-25 08:58:11"), "--log-clock" },
		{ READ("2025-12-25 14:28:11 IST a"), "--zone" },
		{ READ("{\"a\":\"2025-12-25 08:58:11\",\"b\":\"2025-12-25 09:00:00\"}"), "--key" },
		{ READ("08:58:11 a", .format = "%T %Q"), "unknown directive" },
		{ READ("08:58:11 a", .format = "%F"), "needs %T" },
		{ READ("08:58:11 a", .format = "%F %T"), "no line" },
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
