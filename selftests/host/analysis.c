// SPDX-License-Identifier: MIT
/* analysis/ and export/ by themselves, with no command and no perf; and how often commands read. */
#include <stdlib.h>

#include "analysis/sums/statistics.h"
#include "export/export.h"
#include "kselftest_harness.h"
#include "story.h"

#define TRACK "9500 1 track 100000 400000 3 3 rawgpudraw\n"
#define REQUESTS \
	"1 1 comm server\n" \
	"1000 1 begin 1 1 request\n1001 1 int 1 rows 5\n1500 1 sample\n2000 1 end 1\n" \
	"2500 1 sample\n" \
	"3000 1 begin 2 1 request\n3001 1 int 2 rows 50\n3500 1 sample\n5000 1 end 2\n" \
	"6000 1 begin 3 1 request\n6001 1 int 3 rows 500\n" \
	"6100 1 begin 4 2 parse\n6500 1 sample\n6600 1 end 4\n9000 1 end 3\n"

FIXTURE(analysis) {
	struct pm_recording recording;
	struct pm_export export;
	struct pm_stats stats;
};

FIXTURE_SETUP(analysis)
{
	static struct out out;

	story_enter();
	story_write(REQUESTS TRACK);
	self->recording.path = "perf.data";
	self->export.pass.recording = &self->recording;
	self->export.out = &out;
	ASSERT_EQ(0, pm_recording_open(&self->recording, PM_PASS_READ));
}

FIXTURE_TEARDOWN(analysis)
{
	pm_stats_clear(&self->stats);
	pm_export_clear(&self->export);
	pm_recording_close(&self->recording);
	story_leave();
}

/* What the callbacks below were told. */
static char told[1024];
#define TELL(...) snprintf(told + strlen(told), sizeof(told) - strlen(told), __VA_ARGS__)

static int tell_end(void *label, struct pm_span *span)
{
	TELL("%s:%s ", (const char *)label, span->name);
	return strcmp(label, "failing") ? 0 : -EIO;
}

TEST_F(analysis, one_pass_feeds_each_consumer_in_turn)
{
	struct pm_consumer first = { .end = tell_end, .context = "a" };
	struct pm_consumer second = { .end = tell_end, .context = "b" };

	pm_pass_add(&self->export.pass, &first);
	pm_pass_add(&self->export.pass, &second);
	ASSERT_EQ(0, pm_pass_run(&self->export.pass, NULL));
	EXPECT_STREQ("a:request b:request a:request b:request a:parse b:parse a:request b:request ",
		     told);
}

TEST_F(analysis, a_consumers_failure_ends_the_pass_as_an_errno)
{
	struct pm_consumer consumer = { .end = tell_end, .context = "failing" };

	pm_pass_add(&self->export.pass, &consumer);
	EXPECT_EQ(-EIO, pm_pass_run(&self->export.pass, NULL));
	EXPECT_STREQ("failing:request ", told);
	EXPECT_STREQ(strerror(EIO), pm_recording_error(&self->recording, -EIO));
}

TEST_F(analysis, statistics_have_a_row_for_each_name_with_the_largest_first)
{
	self->stats.pass.recording = &self->recording;
	ASSERT_EQ(0, pm_stats_run(&self->stats));
	pm_spans_clear(&self->stats.pass.spans);
	for (struct pm_span_row **row = self->stats.order; *row; row++)
		TELL("%s %d %d ", (*row)->entry.key, (int)(*row)->durations.count,
		     (int)((*row)->self_ns / NSEC_PER_USEC));
	EXPECT_STREQ("request 3 5500 parse 1 500 draw 1 300 ", told);
}

TEST_F(analysis, a_selector_chooses_by_name_argument_and_rank)
{
	struct pm_selector *selector = &self->export.selector;
	const char *value;

	EXPECT_EQ(-EINVAL, pm_selector_add_condition(selector, "rows", &value));
	EXPECT_EQ(-EDOM, pm_selector_add_condition(selector, "rows<many", &value));
	ASSERT_EQ(0, pm_selector_add_condition(selector, "rows<100", &value));
	ASSERT_EQ(0, pm_selector_add_name(selector, "req*"));
	selector->slowest = 1;
	ASSERT_EQ(0, pm_selector_choose(selector, &self->recording));
	EXPECT_EQ(3U, selector->nr_named);
	EXPECT_EQ(1U, selector->nr_chosen);
	EXPECT_EQ(1U << 1, selector->chosen.words[0]);
}

/* Reads the file that it is given, as perf would, and calls each sample "main" > "in;ner". */
static int name_stacks(struct pm_stacks *stacks, int fd)
{
	struct pm_record record;
	struct pm_error error;
	struct pm_file *file;
	int err;

	lseek(fd, 0, SEEK_SET);
	err = pm_file_open_fd(fd, 0, &error, &file);
	if (err)
		return err;
	while (!err && pm_file_next(file, &record) > 0) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		err = pm_stacks_take_sample(stacks, record.time);
		pm_stacks_take_frame(stacks, "in;ner", strlen("in;ner"), false);
		pm_stacks_take_frame(stacks, "main", strlen("main"), false);
	}
	pm_file_close(file);
	return err;
}

static void tell_stack(struct out *out, const char *frames, size_t size, uint64_t weight)
{
	(void)out;
	TELL("%.*s %d\n", (int)size, frames, (int)weight);
}

TEST_F(analysis, a_profile_is_named_by_whatever_it_is_given)
{
	self->export.format = &(struct pm_format){ .stack = tell_stack };
	self->export.kinds = PM_EXPORT_CPU;
	self->export.stacks.namer = name_stacks;
	ASSERT_EQ(0, pm_export_run(&self->export));
	EXPECT_STREQ("main;in\\x3bner 100000\nrequest;main;in\\x3bner 200000\n"
		     "request;parse;main;in\\x3bner 100000\n", told);
}

static void tell_slice(struct out *out, const struct pm_moment *moment)
{
	(void)out;
	if (moment->kind == PM_MOMENT_SLICE)
		TELL("%.*s %d+%d ", (int)moment->name_size, moment->name,
		     (int)(moment->begin_ns / NSEC_PER_USEC),
		     (int)(moment->duration_ns / NSEC_PER_USEC));
}

TEST_F(analysis, a_timeline_takes_one_function_to_write)
{
	self->export.format = &(struct pm_format){ .moment = tell_slice };
	ASSERT_EQ(0, pm_pass_look_ahead(&self->recording));
	ASSERT_EQ(0, pm_export_run(&self->export));
	EXPECT_STREQ("request 1000+1000 request 3000+2000 parse 6100+500 request 6000+3000 draw 100+300 ",
		     told);
}

/* The file is many times what is read to open it, so that the bytes read count the passes. */
static void write_long_story(const char *last_lines)
{
	static char story[1 << 20];
	char *at = story + sprintf(story, REQUESTS);

	for (int i = 0; i < 20000; i++)
		at += sprintf(at, "9100 1 text filler\n");
	sprintf(at, "%s", last_lines);
	story_write(story);
	story_run("echo 0.002 hello >log");
}

/* LeakSanitizer does not work under a tracer. */
#define READS(command) \
	atoi(story_run("ASAN_OPTIONS=detect_leaks=0 strace -o trace -P $PWD/perf.data " \
		       "-e read,pread64 perfmark " command " >out 2>err && " \
		       "awk -v size=$(stat -c %s perf.data) " \
		       "'{ n += $NF } END { print int(n / size + 0.25) }' trace"))
#define LOG "--log-clock raw --unit s --log log"

TEST_F(analysis, commands_read_once_unless_they_must_look_ahead)
{
	write_long_story("");
	EXPECT_EQ(1, READS("decode"));
	EXPECT_EQ(1, READS("report"));
	EXPECT_EQ(1, READS("export --format folded"));
	EXPECT_EQ(2, READS("export --format chrome"));
	EXPECT_EQ(2, READS("decode --clock raw"));
	EXPECT_EQ(2, READS("report --span request"));
	EXPECT_EQ(2, READS("filter --slowest 1 -o out.data"));
	EXPECT_EQ(2, READS("export --format folded --slowest 1"));
	EXPECT_EQ(2, READS("export --format chrome " LOG));
}

TEST_F(analysis, no_command_reads_more_than_twice)
{
	write_long_story(TRACK);
	EXPECT_EQ(2, READS("report"));
	EXPECT_EQ(2, READS("report --span request"));
	EXPECT_EQ(2, READS("export --format chrome --span request"));
	EXPECT_EQ(2, READS("export --format chrome --span request " LOG));
	EXPECT_STREQ("log span stack track",
		     story_run("jq -r '.traceEvents[] | select(.ph != \"M\").cat' out | sort -u | xargs"));
}

TEST_HARNESS_MAIN
