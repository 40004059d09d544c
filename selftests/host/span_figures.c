// SPDX-License-Identifier: MIT
/* The figures of spans are right, or left out: under losses, leaks, recursion and large numbers. */
#include "analysis/pass.h"
#include "kselftest_harness.h"
#include "story.h"
#include "synth.h"

#define SLOWEST(options) REPORT(options, ".slowest[]? | \"\\(.span):\\(.duration_ns / 1000)\"")

static char story[1 << 22];

FIXTURE(figures) {
};

FIXTURE_SETUP(figures)
{
	story_enter();
}

FIXTURE_TEARDOWN(figures)
{
	story_leave();
}

TEST_F(figures, a_reused_id_does_not_pair_across_a_loss)
{
	story_write("10 1 start 7 a\n20 1 finish 7 a\n30 1 start 7 a\n35 1 text t\n40 1 lose 2\n"
		    "900 1 finish 7 a\n910 1 start 7 a\n915 1 finish 7 a\n");
	EXPECT_STREQ("a:2/2:15", ROWS(""));
	EXPECT_STREQ("a:10 a:5 a:5 a:0", SLOWEST("--span a"));
}

TEST_F(figures, nor_across_another_threads_loss_that_shows_only_later)
{
	story_write("5 2 text t\n10 1 start 7 a\n20 2 lose 2\n900 1 finish 7 a\n2000 2 text u\n"
		    "2100 1 start 7 a\n2150 2 finish 7 a\n");
	EXPECT_STREQ("a:1/2:50", ROWS(""));
	EXPECT_STREQ("a:50", SLOWEST("--span a --slowest 1"));
	EXPECT_STREQ("no end no begin null",
		     CHROME("--stacks none", "select(.ph == \"b\") | .args.cut_off"));
}

TEST_F(figures, nor_across_a_loss_that_only_the_final_count_shows)
{
	story_write("10 1 start 7 a\n20 1 finish 7 a\n500000 1 start 7 a\n500010 2 lose 2\n"
		    "900000 1 finish 7 a\n900001 1 count\n");
	EXPECT_STREQ("a:1/2:10", ROWS(""));
}

TEST_F(figures, an_interval_is_not_measured_across_a_loss)
{
	story_write("10 1 text t\n20 1 text t\n30 1 lose 5\n80 1 text t\n90 1 text t\n");
	EXPECT_STREQ("4 2 10000", REPORT("--show marks", ".count, .intervals, .max_ns"));
}

TEST_F(figures, a_span_that_was_cut_off_has_only_the_time_that_is_known)
{
	story_write("10 15 start 1 job\n30 15 exit\n100 1 start 1 job\n200 1 finish 1 job\n"
		    "300 1 begin 1 1 a\n305 1 text t\n310 1 lose 1\n400 1 text u\n410 1 lose 1\n"
		    "500 1 text v\n9000 1 begin 2 1 b\n9001 1 end 2\n");
	EXPECT_STREQ("job:100 job:20", SLOWEST("--span job"));
	EXPECT_STREQ("a:5", SLOWEST("--span a"));
}

TEST_F(figures, an_async_span_outlives_the_main_thread)
{
	story_write("5 2 text t\n10 1 start 1 job\n20 1 exit\n50 2 finish 1 job\n");
	EXPECT_STREQ("job:1/0:40", ROWS(""));
}

TEST_F(figures, a_percentile_is_of_the_complete_spans)
{
	story_write("1 2 begin 1 1 a\n2 3 begin 1 1 a\n10 1 begin 1 1 a\n11 1 end 1\n"
		    "20 1 begin 2 1 a\n25 1 end 2\n100 1 text t\n");
	EXPECT_STREQ("a:99 a:98 a:5", SLOWEST("--span a --longer-than p50"));
}

TEST_F(figures, ends_that_know_their_spans_may_come_in_any_order)
{
	story_write("10 1 begin 1 1 a\n20 1 begin 2 2 a\n30 1 close 1 1\n40 1 begin 3 3 b\n"
		    "45 1 begin 4 4 c\n50 1 close 4 2\n120 1 close 2 1\n140 1 close 3 1\n");
	EXPECT_STREQ("a:2/0:120 b:1/0:100 c:0/1:0", ROWS(""));
}

/* In the first and third request, longjmp() skips the end of parse. */
TEST_F(figures, an_end_that_may_be_the_outer_spans_is_not_trusted)
{
	story_write("10 1 begin 1 1 request\n11 1 begin 2 2 parse\n90 1 end 2\n"
		    "100 1 begin 3 2 request\n101 1 begin 4 3 parse\n102 1 end 4\n110 1 end 3\n"
		    "200 1 begin 5 2 request\n201 1 begin 6 3 parse\n290 1 end 6\n"
		    "300 1 begin 7 3 request\n301 1 begin 8 4 parse\n302 1 end 8\n310 1 end 7\n"
		    "9000 1 exit\n");
	EXPECT_STREQ("request:2/2:20 parse:2/2:2", ROWS(""));
	EXPECT_STREQ("request:90", SLOWEST("--span request --slowest 1"));
}

TEST_F(figures, a_leaked_span_does_not_get_the_end_of_the_one_around)
{
	story_write("1 1 begin 1 1 main\n10 1 begin 2 2 request\n20 1 begin 3 3 request\n"
		    "25 1 end 3\n900 1 end 2\n");
	EXPECT_STREQ("request:1/1:5 main:0/1:0", ROWS(""));
}

TEST_F(figures, a_recursion_counts_once)
{
	story_write("10 1 begin 1 1 a\n11 1 int 1 k 1\n20 1 begin 2 2 b\n30 1 begin 3 3 a\n"
		    "31 1 int 3 k 2\n32 1 begin 4 4 a\n33 1 int 4 k 1\n36 1 sleep 1 1\n37 1 end 4\n"
		    "40 1 end 3\n50 1 end 2\n110 1 end 1\n120 2 begin 1 1 a\n121 1 begin 5 1 a\n"
		    "122 1 end 5\n130 2 end 1\n");
	EXPECT_STREQ("a:5/0:111 b:1/0:30", ROWS(""));
	EXPECT_STREQ("a:[109,1,1,2] b:[28,1,1,2]", SPLITS);
	EXPECT_STREQ("25200", REPORT("", "select(.span == \"a\") | .mean_ns"));
	EXPECT_STREQ("a:2/0:100 b:1/0:30 a:2/0:11 a:1/0:10", ROWS("--group-by k"));
	EXPECT_STREQ("a:3/0:111 b:1/0:30 a:1/0:10 a:1/0:5", ROWS("--tree"));
}

TEST_F(figures, the_slowest_is_found_among_any_number_of_names)
{
	char *at = story;

	for (int i = 1; i <= 10100; i++)
		at += sprintf(at, "%d 1 text B|1|n%d\n%d 1 text E\n", 10 * i, i,
			      10 * i + (i == 10050 ? 9 : i == 5000 ? 8 : 1));
	story_write(story);
	EXPECT_STREQ("Slowest (others)\n  9.00 us  at 0.100500000 on  1/1: n10050\n"
		     "Slowest n5000\n  8.00 us  at 0.050000000 on  1/1",
		     story_run("perfmark report --span 'n*' --slowest 1 2>err >out; "
			       "grep -m 2 -A 1 --no-group-separator ^Slowest out"));
}

TEST_F(figures, texts_are_counted_in_all_the_spans_around_them)
{
	char *at = story;

	for (int i = 1; i <= 3000; i++)
		at += sprintf(at, "%d 1 begin %d %d n%d\n%d 1 text t\n", 2 * i, i, i, i, 2 * i + 1);
	story_write(story);
	EXPECT_STREQ("10 2990 3 0", REPORT("--span n1 --span n2998",
					   ".slowest[]? | (.marks | length), .more_marks"));
}

TEST_F(figures, an_inherited_argument_is_that_of_a_span_that_is_still_open)
{
	story_write("1 1 begin 1 1 a\n2 1 int 1 k 1\n3 1 begin 2 2 b\n4 1 begin 3 3 c\n5 1 end 3\n"
		    "6 1 close 1 1\n7 1 begin 4 3 d\n8 1 end 4\n9 1 begin 5 3 e\n10 1 begin 6 4 f\n"
		    "11 1 end 6\n12 1 int 2 k 2\n13 1 begin 7 4 g\n14 1 end 7\n");
	EXPECT_STREQ("c:1 d:null f:null g:2", REPORT("--group-by k",
		"select(.total_ns == 1000) | \"\\(.span):\\(.group)\""));
}

TEST_F(figures, means_of_64_bit_values_are_exact)
{
	story_write("1 1 counter 9223372036854775807 up\n2 1 counter 9223372036854775804 up\n"
		    "3 1 counter -9223372036854775808 down\n4 1 counter -9223372036854775807 down\n");
	EXPECT_STREQ("-9223372036854775807.5 9223372036854775805.5",
		     story_run("perfmark report --show counters | awk 'NR > 1 { print $4 }' | xargs"));
	EXPECT_STREQ("-9223372036854775807.5 9223372036854775805.5", story_run(
		"perfmark report --show counters --format json | grep -oP 'mean\":\\K[^,]*' | xargs"));
}

TEST_F(figures, atrace_spans_on_a_track_pair_by_track_and_id)
{
	story_write("10 1 text G|1|gpu|frame|9\n20 1 text G|1|gpu|draw|9\n22 1 text G|1|cpu|wait|9\n"
		    "25 2 text H|1|gpu|9\n50 1 text H|1|gpu|9\n52 1 text H|1|cpu|9\n");
	EXPECT_STREQ("frame:1/0:40 wait:1/0:30 draw:1/0:5", ROWS(""));
}

TEST_F(figures, a_timeline_has_only_the_last_names)
{
	story_write("1 1 comm perf-exec\n2 1 text t\n3 2 comm app\n4 2 text t\n5 1 comm app\n"
		    "6 2 comm worker\n");
	EXPECT_STREQ("thread_name 1 app process_name 1 app thread_name 2 worker",
		     CHROME("--stacks none", "select(.ph == \"M\") | .name, .tid, .args.name"));
}

#define FILTERED(options) \
	(story_run("perfmark filter -o out.data 2>err " options), ROWS("-i out.data"))

TEST_F(figures, filter_keeps_the_marks_of_its_spans)
{
	story_write("1 1 start 1 job\n2 1 start 2 job\n3 1 text B|1|a\n4 1 text B|1|b\n6 1 text E\n"
		    "9 1 text E\n10 1 enter 1 job\n11 1 text in\n12 1 sample\n13 1 enter 2 job\n"
		    "14 1 text out\n15 1 sleep 1 0\n21 2 finish 1 job\n42 1 finish 2 job\n");
	EXPECT_STREQ("a:1/0:6 b:1/0:2", FILTERED("--span a"));
	EXPECT_STREQ("job:2/0:60 a:1/0:6", FILTERED("--span b --invert"));
	EXPECT_STREQ("job:1/0:20", FILTERED("--where id=1"));
	EXPECT_STREQ("async_begin async_enter text async_leave async_end", story_run(
		"perfmark decode -i out.data --format json 2>&1 | jq -r '.kind, (.after_gap // empty)' | xargs"));
}

/*
 * Three threads make nested spans, with and without ids, and async ones that share four
 * ids. The name of each nested span is new, so its begin tells it, as its time does an
 * async one's.
 */
#define NR_STEPS 1500
#define STEP_US 5000
#define NR_THREADS 3
#define MAX_DEPTH 6

struct truth {
	/* By the step of its begin. */
	uint64_t end_us[NR_STEPS + 1];
	unsigned int nr_spans, nr_complete, nr_wrong;
};

struct teller {
	uint64_t random;
	struct truth *truth;
	int nested[NR_THREADS + 1][MAX_DEPTH], depth[NR_THREADS + 1], async[4];
};

static int choose(struct teller *teller, int count)
{
	return (int)(synth_random(&teller->random) % count);
}

/* The last thread writes ATrace. */
static void make_mark(struct teller *teller, int step, int tid, char *what)
{
	int *depth = &teller->depth[tid], id = choose(teller, 4), kind = choose(teller, 3);
	int ended = 0;

	if (!kind) {
		sprintf(what, "%s %d job", teller->async[id] ? "finish" : "start", id);
		ended = teller->async[id];
		teller->async[id] = ended ? 0 : step;
	} else if (*depth < MAX_DEPTH && (kind == 1 || !*depth)) {
		teller->nested[tid][(*depth)++] = step;
		sprintf(what, tid == NR_THREADS ? "text B|%d|%d-%d" : "begin %d %d n%d", step, *depth,
			step);
	} else {
		ended = teller->nested[tid][--*depth];
		sprintf(what, tid == NR_THREADS ? "text E|%d" : "end %d", ended);
	}
	teller->truth->end_us[ended] = (uint64_t)step * STEP_US;
	teller->truth->nr_spans += !!ended;
}

/* Each thread loses marks in bursts, which may be its first or its last. */
static void tell_lossy_story(struct truth *truth, uint64_t seed, int per_mille)
{
	struct teller teller = { .random = seed, .truth = truth };
	int nr_to_lose[NR_THREADS + 1] = {};
	char *at = story, what[64];

	for (int step = 1; step <= NR_STEPS; step++) {
		int tid = 1 + choose(&teller, NR_THREADS);

		make_mark(&teller, step, tid, what);
		if (choose(&teller, 1000) < per_mille)
			nr_to_lose[tid] = 1 + choose(&teller, choose(&teller, 8) ? 4 : NR_STEPS);
		at += sprintf(at, "%d %d %s\n", step * STEP_US, tid,
			      nr_to_lose[tid] ? "lose 1" : what);
		nr_to_lose[tid] -= !!nr_to_lose[tid];
	}
	sprintf(at, "0 1 count\n");
	story_write(story);
}

static int judge(void *context, struct pm_span *span)
{
	struct truth *truth = context;
	uint64_t end_ns = truth->end_us[span->begin_time / NSEC_PER_USEC / STEP_US] * NSEC_PER_USEC;

	if (!(span->flags & PM_SPAN_CUT_OFF)) {
		truth->nr_complete++;
		truth->nr_wrong += span->begin_time + span->duration_ns != end_ns;
	} else if (!(span->flags & PM_SPAN_NO_BEGIN)) {
		truth->nr_wrong += end_ns && span->end_time > end_ns;
	}
	return 0;
}

static int judge_file(struct truth *truth, const char *path)
{
	struct pm_recording recording = { .path = path };
	struct pm_consumer consumer = { .end = judge, .context = truth };
	int err = pm_recording_open(&recording, PM_PASS_READ);

	do {
		struct pm_pass pass = { .recording = &recording, .spans.consumers = &consumer };

		truth->nr_complete = 0;
		truth->nr_wrong = 0;
		err = err ?: pm_pass_run(&pass, NULL);
		pm_spans_clear(&pass.spans);
	} while (!err && recording.hindsight.has_misled);
	pm_recording_close(&recording);
	return err;
}

/* SEED=N starts elsewhere. */
TEST_F(figures, whichever_marks_are_lost_no_span_gets_a_wrong_duration)
{
	static const int rates[] = { 0, 1, 3, 10, 50, 300 };
	uint64_t first = strtoull(getenv("SEED") ?: "1", NULL, 10), nr_complete = 0;

	for (uint64_t seed = first; seed < first + 240; seed++) {
		int per_mille = rates[seed % ARRAY_SIZE(rates)];
		struct truth truth = {};

		tell_lossy_story(&truth, seed, per_mille);
		ASSERT_EQ(0, judge_file(&truth, "perf.data"));
		ASSERT_EQ(0, truth.nr_wrong) TH_LOG("SEED=%ju", (uintmax_t)seed);
		if (!per_mille)
			ASSERT_EQ(truth.nr_spans, truth.nr_complete);
		nr_complete += per_mille ? truth.nr_complete : 0;
	}
	EXPECT_GT(nr_complete, 10000);
}

TEST_F(figures, nor_does_one_in_what_filter_leaves_of_them)
{
	for (uint64_t seed = 1; seed <= 12; seed++) {
		struct truth truth = {};
		unsigned int nr_complete;

		tell_lossy_story(&truth, seed, 3);
		nr_complete = strtoul(REPORT("", "select(.span == \"job\").calls"), NULL, 10);
		story_run("perfmark filter --span job -o out.data");
		ASSERT_EQ(0, judge_file(&truth, "out.data"));
		EXPECT_EQ(0, truth.nr_wrong);
		EXPECT_EQ(nr_complete, truth.nr_complete) TH_LOG("seed %ju", (uintmax_t)seed);
	}
}

TEST_HARNESS_MAIN
