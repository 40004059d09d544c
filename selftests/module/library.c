// SPDX-License-Identifier: MIT
/* libperfmark's calls, on both paths. */
#include <fcntl.h>
#include <perfmark.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "kselftest_harness.h"
#include "watch.h"

FIXTURE(library) {
	struct watch watch;
};

FIXTURE_VARIANT(library) {
	uint64_t config;
};

FIXTURE_VARIANT_ADD(library, direct) { PERFMARK_EVENT_MARK };
FIXTURE_VARIANT_ADD(library, buffered) { BUFFERED };

FIXTURE_SETUP(library)
{
	self->watch = (struct watch) { .config = variant->config, .pages = 1024 };
	ASSERT_EQ(0, watch_open(&self->watch));
}

FIXTURE_TEARDOWN(library)
{
	watch_close(&self->watch);
}

static size_t finish(struct watch *watch)
{
	watch_ioctl(watch, PERF_EVENT_IOC_DISABLE);
	return watch_collect(watch);
}

#define PAYLOAD(type, bytes) { PERFMARK_TYPE_##type, sizeof(bytes) - 1, bytes }

TEST_F(library, each_call_writes_its_type)
{
	static const struct {
		uint32_t type, size;
		const char *data;
	} expected[] = {
		PAYLOAD(TEXT, "7 seven\0"),
		PAYLOAD(TEXT, "100%\0"),
		PAYLOAD(BEGIN, "\1\0\0\0\1\0\0\0outer"),
		PAYLOAD(BEGIN, "\2\0\0\0\2\0\0\0inn"),
		PAYLOAD(ARG_INT, "\2\0\0\0\1\0\0\0n\xfe\xff\xff\xff\xff\xff\xff\xff"),
		PAYLOAD(END, "\2\0\0\0"),
		PAYLOAD(ARG_STR, "\1\0\0\0\3\0\0\0url/x"),
		PAYLOAD(END, "\1\0\0\0"),
		PAYLOAD(END, "\0\0\0\0"),
		PAYLOAD(ASYNC_BEGIN, "\5\0\0\0\0\0\0\0job"),
		PAYLOAD(ASYNC_ENTER, "\5\0\0\0\0\0\0\0job"),
		PAYLOAD(ASYNC_LEAVE, ""),
		PAYLOAD(ASYNC_END, "\5\0\0\0\0\0\0\0job"),
		PAYLOAD(COUNTER, "\3\0\0\0\0\0\0\0queue"),
		PAYLOAD(APPLICATION, "raw"),
		PAYLOAD(APPLICATION, "heavy"),
	};
	size_t i;

	errno = EDOM;
	ASSERT_EQ(0, perfmark_printf("%d %s", 7, "seven") ?: perfmark_text_n("100%!", 4) ?:
		  perfmark_begin("outer") ?: perfmark_begin_n("inner", 3) ?:
		  perfmark_arg_int("n", -2) ?: perfmark_end() ?: perfmark_arg_str("url", "/x") ?:
		  perfmark_end() ?: perfmark_end() ?: perfmark_async_begin("job", 5) ?:
		  perfmark_async_enter("job", 5) ?: perfmark_async_leave() ?:
		  perfmark_async_end_n("jobs", 3, 5) ?: perfmark_counter("queue", 3) ?:
		  perfmark_write(256, "raw", 3) ?: perfmark_write_weighted(9, 256, "heavy", 5));
	EXPECT_EQ(EDOM, errno);

	ASSERT_EQ(ARRAY_SIZE(expected), finish(&self->watch));
	for (i = 0; i < ARRAY_SIZE(expected); i++) {
		EXPECT_EQ(expected[i].type, self->watch.marks[i].type);
		ASSERT_EQ(expected[i].size, self->watch.marks[i].size);
		EXPECT_EQ(0, memcmp(expected[i].data, self->watch.marks[i].data, expected[i].size));
	}
	EXPECT_EQ(9, self->watch.marks[i - 1].period);
}

TEST_F(library, every_size_arrives_whole_and_in_order)
{
	static const size_t large[] = { 4095, 4096, 4097, 32767, 32768 };
	static char bytes[32768];
	size_t i, size;

	for (i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 251 + 1;
	for (i = 0; i < 100 + ARRAY_SIZE(large); i++)
		ASSERT_EQ(0, perfmark_write(300, bytes, i < 100 ? i / 2 : large[i - 100]));
	ASSERT_EQ(i, finish(&self->watch));
	for (i = 0; i < self->watch.nr_marks; i++) {
		size = i < 100 ? i / 2 : large[i - 100];
		ASSERT_EQ(size, self->watch.marks[i].size);
		EXPECT_EQ(0, memcmp(bytes, self->watch.marks[i].data, size));
		EXPECT_TRUE(self->watch.marks[i].clean_padding);
	}
}

TEST_F(library, bad_calls_fail_and_leave_errno_alone)
{
	static char name[32769];

	memset(name, 'n', sizeof(name) - 1);
	errno = EDOM;
	EXPECT_EQ(-EMSGSIZE, perfmark_write(256, name, sizeof(name)));
	EXPECT_EQ(-EMSGSIZE, perfmark_counter(name, 1));
	EXPECT_EQ(-EMSGSIZE, perfmark_counter_n(name, SIZE_MAX - 3, 1));
	EXPECT_EQ(-EMSGSIZE, perfmark_printf("%s", name));
	EXPECT_EQ(-EINVAL, perfmark_write(0, "text", 4));
	EXPECT_EQ(-EINVAL, perfmark_counter(NULL, 1));
	EXPECT_EQ(-EFAULT, perfmark_write(256, NULL, 1));
	EXPECT_EQ(EDOM, errno);
	EXPECT_EQ(0, perfmark_printf("%s", name + 1));
	ASSERT_EQ(1, finish(&self->watch));
	EXPECT_STREQ(name + 1, self->watch.marks->data);
}

TEST_F(library, a_mark_lies_between_the_clock_readings_around_it)
{
	static uint64_t times[2001];
	size_t i;

	times[0] = now_ns(CLOCK_MONOTONIC_RAW);
	for (i = 1; i < ARRAY_SIZE(times); i++) {
		ASSERT_EQ(0, perfmark_counter("i", i));
		times[i] = now_ns(CLOCK_MONOTONIC_RAW);
	}
	ASSERT_EQ(2000, finish(&self->watch));
	for (i = 0; i < 2000; i++) {
		ASSERT_LE(times[i], self->watch.marks[i].raw_ns);
		ASSERT_GE(times[i + 1], self->watch.marks[i].raw_ns);
	}
}

static volatile sig_atomic_t nr_signals;

static void mark_in_handler(int signal __attribute__((unused)))
{
	MUST(!perfmark_counter("from the signal handler", nr_signals++));
}

TEST_F(library, marks_from_signal_handlers_arrive_intact)
{
	struct itimerval every = { .it_interval.tv_usec = 2000, .it_value.tv_usec = 2000 };
	int64_t sent = 0, next[2] = {};
	size_t i;

	sigaction(SIGALRM, &(struct sigaction) { .sa_handler = mark_in_handler }, NULL);
	setitimer(ITIMER_REAL, &every, NULL);
	while (nr_signals < 100 && sent < 100000) {
		ASSERT_EQ(0, perfmark_counter("main", sent++));
		if (!(sent % 4096))
			watch_read(&self->watch);
	}
	signal(SIGALRM, SIG_IGN);

	ASSERT_EQ(sent + nr_signals, finish(&self->watch));
	for (i = 0; i < self->watch.nr_marks; i++) {
		const char *data = self->watch.marks[i].data;
		bool handler = data[8] == 'f';

		ASSERT_STREQ(handler ? "from the signal handler" : "main", data + 8);
		ASSERT_EQ(next[handler]++, *(const int64_t *)data);
		ASSERT_EQ(i, self->watch.marks[i].seq);
	}
}

TEST_F(library, a_daemon_that_closes_everything_keeps_its_files_and_marks_on)
{
	int fd, file = open("/tmp", O_TMPFILE | O_RDWR, 0600), i;
	struct stat st;

	/* The harness and the listener keep theirs: all the others become the daemon's file. */
	for (fd = file + 1; fd < 128; fd++)
		ASSERT_EQ(fd, dup2(file, fd));
	for (i = 0; i < 3000; i++)
		ASSERT_EQ(0, perfmark_counter("daemon", i));

	EXPECT_EQ(3000, finish(&self->watch));
	for (fd = file; fd < 128; fd++) {
		ASSERT_EQ(0, fstat(fd, &st));
		ASSERT_TRUE(S_ISREG(st.st_mode));
		ASSERT_EQ(0, st.st_size);
	}
}

TEST_F(library, enabled_follows_a_recorder_that_comes_and_goes)
{
	int i;

	for (i = 0; i < 3; i++) {
		EXPECT_EQ(1, perfmark_enabled());
		ASSERT_EQ(0, perfmark_begin("left open"));
		ASSERT_EQ(1, finish(&self->watch));
		EXPECT_EQ(1, ((struct perfmark_span_begin *)self->watch.marks->data)->depth);
		watch_close(&self->watch);
		EXPECT_EQ(0, perfmark_enabled());
		ASSERT_EQ(0, perfmark_end());
		ASSERT_EQ(0, watch_open(&self->watch));
	}
}

static void mark_unwatched(void)
{
	int evaluated = 0;

	forbid_system_calls();
	MUST(!perfmark_enabled() && !perfmark_begin("span") && !perfmark_end());
	MUST(!perfmark_printf("%d", evaluated++) && !evaluated);
}

TEST_F(library, another_programs_recording_costs_no_system_call)
{
	ASSERT_EQ(0, perfmark_text("the parent is watched, but not its children"));
	EXPECT_EQ(0, child_run(mark_unwatched));
	EXPECT_EQ(1, finish(&self->watch));
}

TEST_HARNESS_MAIN
