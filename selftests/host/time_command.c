// SPDX-License-Identifier: MIT
/* What "perfmark time" and "decode --clock" print for a recording with known clocks. */
#include <perfmark/types.h>

#include "base/util.h"
#include "kselftest_harness.h"
#include "synth_marks.h"

#define MS NSEC_PER_MSEC
/* The recording runs from here, which is 2025-12-25T08:58:11Z, for a second. */
#define START (100 * NSEC_PER_SEC)
#define EPOCH (1766653091 * NSEC_PER_SEC - START)

FIXTURE(time) {
	char directory[32];
};

static void put(struct synth *synth, int source, struct synth_mark mark)
{
	uint32_t tid = source == PERFMARK_SOURCE_MODULE ? 1 : mark.raw_ns / MS;

	synth_batch(synth, (struct synth_batch){
		.head = { .source = source, .tid = tid },
		.marks = &mark,
		.nr_marks = 1,
	});
}

static void put_snapshot(struct synth *synth, uint64_t raw, int64_t step)
{
	struct perfmark_snapshot now = {
		raw + SYNTH_SCHED_OFFSET, raw, raw, raw, EPOCH + raw + step,
		EPOCH + raw + step,	  0,   0
	};

	put(synth, PERFMARK_SOURCE_MODULE,
	    (struct synth_mark){ raw, PERFMARK_TYPE_SNAPSHOT, &now, sizeof(now) });
}

static void put_gpu(struct synth *synth, uint64_t raw)
{
	struct {
		struct perfmark_clock_reading head;
		char name[8];
	} reading = { { (raw - START) / 1000, raw, raw, 1000000 }, "gpu" };
	struct {
		struct perfmark_track_span_head head;
		char names[8];
	} span = { { 250000, 500000, 3, 1 }, "gpuqjob" };

	put(synth, 0, (struct synth_mark){ raw, PERFMARK_TYPE_CLOCK_READING, &reading,
					   sizeof(reading.head) + 3 });
	if (raw > START)
		put(synth, 0, (struct synth_mark){ raw + MS, PERFMARK_TYPE_TRACK_SPAN, &span,
						   sizeof(span.head) + 7 });
}

/* Real steps by @step between 500 and 600 ms. */
static void record(const char *path, bool has_snapshots, int64_t step, bool has_gpu)
{
	struct synth *synth = synth_new((struct synth_options){ .path = path });

	synth_mark_event(synth, false);
	for (int i = 0; i <= 10; i++) {
		uint64_t raw = START + i * 100 * MS;

		if (has_snapshots)
			put_snapshot(synth, raw, i > 5 ? step : 0);
		if (has_gpu && i % 10 == 0)
			put_gpu(synth, raw);
		if (i == 2 || i == 7)
			put(synth, 0, SYNTH_TEXT(raw + 50 * MS, "mark"));
	}
	close(synth_finish(synth));
}

/* Standard output and standard error. */
static const char *run(const char *command)
{
	static char output[4096];
	FILE *pipe;

	snprintf(output, sizeof(output), "exec 2>&1; %s", command);
	/* NOLINTNEXTLINE(cert-env33-c): the commands are ours. */
	pipe = popen(output, "r");
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	pclose(pipe);
	return output;
}

/* So that a failure shows all of @output. */
static const char *part_of(const char *output, const char *part)
{
	return strstr(output, part) ? part : output;
}

#define EXPECT_PRINTS(command, text) EXPECT_STREQ(text, run(command))
#define EXPECT_SAYS(command, text) EXPECT_STREQ(text, part_of(run(command), text))

FIXTURE_SETUP(time)
{
	strcpy(self->directory, "/tmp/time.XXXXXX");
	ASSERT_EQ(0, chdir(mkdtemp(self->directory)));
	setenv("TZ", "UTC0", 1);
	setenv("DIRECTORY", self->directory, 1);
	record("perf.data", true, 0, false);
}

FIXTURE_TEARDOWN(time)
{
	EXPECT_PRINTS("rm -r \"$DIRECTORY\"", "");
}

TEST_F(time, convert_takes_arguments_or_lines)
{
	EXPECT_PRINTS("perfmark time convert --from mono 100.25 --to real 100500ms",
		      "1766653091.250000000 +-0ns 2025-12-25T08:58:11.250000000Z\n"
		      "1766653091.500000000 +-0ns 2025-12-25T08:58:11.500000000Z\n");
	EXPECT_PRINTS("printf '\\357\\273\\277 2025-12-25 09:58:11,5+01:00\\r\\n\\n1766653091:' |\n"
		      "perfmark time convert --from real --to boot --format json",
		      "{\"ns\":100500000000,\"time\":\"100.500000000\",\"error_ns\":0}\n"
		      "{\"ns\":100000000000,\"time\":\"100.000000000\",\"error_ns\":0}\n");
	EXPECT_PRINTS("perfmark time convert -i - --to raw 100.300001 <perf.data | cut -d' ' -f1",
		      "100.300000000\n");
	EXPECT_SAYS("perfmark time convert -5", "[extrapolated]");
}

TEST_F(time, convert_names_what_is_wrong)
{
	record("bare.data", false, 0, false);
	EXPECT_SAYS("printf '100\\nsoon\\n' | perfmark time convert", "standard input:2: 'soon'");
	EXPECT_SAYS("perfmark time convert 100500000000; echo status $?", "1500ns\nstatus 2");
	EXPECT_SAYS("perfmark time convert 2025-12-25T08:58:11Z", "--from real");
	EXPECT_SAYS("perfmark time convert --to gpu 1", "no clock 'gpu', only perf, sched, raw");
	EXPECT_SAYS("perfmark time convert -i bare.data 1", "-e perfmark/clock/");
	EXPECT_SAYS("perfmark decode -i bare.data --clock real", "-e perfmark/clock/");
}

TEST_F(time, a_named_clock_converts_like_any_other)
{
	record("perf.data", true, 0, true);
	EXPECT_PRINTS("perfmark time convert --from gpu --to real 250000 | cut -d' ' -f3",
		      "2025-12-25T08:58:11.250000000Z\n");
	EXPECT_SAYS("perfmark time convert --from mono --to gpu 100.75", "750000 +-");
	EXPECT_SAYS("perfmark time fit --format json", "\"hz\":1000000.000000");
	EXPECT_SAYS("perfmark decode",
		    " track_span job track=q clock=gpu begin=250000 end=500000\n");
	EXPECT_SAYS("perfmark decode --clock mono --format json",
		    "\"begin_ns\":100250000000,\"end_ns\":100500000000");
	EXPECT_SAYS("echo 500000 a | perfmark time merge --log-clock gpu -",
		    "2025-12-25T08:58:11.500000000Z standard input:1: 500000 a\n");
}

TEST_F(time, merge_lists_logs_and_marks_in_true_order)
{
	EXPECT_PRINTS("printf '2025-12-25T09:58:11.8+01:00 late\\n2025-12-25T08:58:11.1Z \\033x\n"
		      "\\tmore\\n' >a; echo '[  100.500001] kernel' >b; echo '100.7 mono' >c\n"
		      "cat perf.data | perfmark time merge -i - a b --log-clock mono c",
		      "2025-12-25T08:58:11.100000000Z a:2: 2025-12-25T08:58:11.1Z \\x1bx\n"
		      "2025-12-25T08:58:11.100000000Z a:3+ \tmore\n"
		      "2025-12-25T08:58:11.250000000Z - 100250/100250 text mark\n"
		      "2025-12-25T08:58:11.500000000Z b:1: [  100.500001] kernel\n"
		      "2025-12-25T08:58:11.700000000Z c:1: 100.7 mono\n"
		      "2025-12-25T08:58:11.750000000Z - 100750/100750 text mark\n"
		      "2025-12-25T08:58:11.800000000Z a:1: 2025-12-25T09:58:11.8+01:00 late\n");
	EXPECT_PRINTS(
		"printf '1766653000 a\\n1766653091.5 b\\n' | perfmark time merge --trim - | wc -l",
		"3\n");
}

TEST_F(time, merge_keeps_a_logs_order_across_a_step_back)
{
	record("perf.data", true, -500 * MS, false);
	EXPECT_PRINTS("printf '1766653091.200 a\\n1766653091.400 b\\n1766653091.300 c\\n' |\n"
		      "perfmark time merge --clock mono - 2>/dev/null | cut -d' ' -f1",
		      "100.200000000?\n100.250000000\n100.400000000?\n100.750000000\n100.800000000?\n");
	EXPECT_SAYS("perfmark time convert --from real --to mono 1766653091.3",
		    "100.300000000 +-500000000ns [ambiguous: or 100.800000000]");
	EXPECT_SAYS("perfmark time fit",
		    "step: -0.500000000 s between 100.500000000 and 100.600000000");
}

TEST_F(time, merge_names_the_option_that_settles_a_doubt)
{
	EXPECT_SAYS("echo 2025-12-25 14:28:11 a >a; perfmark time merge a", "give --zone +05:30");
	EXPECT_SAYS("perfmark time merge --zone +05:30 a", "2025-12-25T08:58:11.000000000Z a:1:");
	EXPECT_SAYS("TZ=IST-5:30 perfmark time merge a", "read as local time, +05:30; --zone");
	EXPECT_SAYS("perfmark time merge --zone local a", "warning: a: all of it lies 329 minutes");
	EXPECT_SAYS("perfmark time merge a --zone UTC", "go before the logs");
	EXPECT_SAYS("echo 100.5 a | perfmark time merge -", "--log-clock mono");
}

TEST_F(time, now_works_without_the_module)
{
	EXPECT_PRINTS("before=$(date +%s%N); now=$(perfmark time now --format json 2>/dev/null |\n"
		      "jq -r .real | tr -d .); echo $((before <= now && now <= $(date +%s%N)))", "1\n");
}

TEST_HARNESS_MAIN
