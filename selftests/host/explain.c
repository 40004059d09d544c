// SPDX-License-Identifier: MIT
/* explain and diff, on stories whose causes are known exactly. Times are in microseconds. */
#include <math.h>

#include "analysis/explain/change.h"
#include "base/strbuf.h"
#include "decode/perfdata/file.h"
#include "kselftest_harness.h"
#include "story.h"
#include "synth.h"

#define NR_SPANS 100
#define NR_SLOW 4
#define APART 100000

#define LINES(command, jq) \
	story_run("perfmark " command " --format json 2>err | jq -r '" jq "' | xargs -d '\\n'")
#define STACK "\\(.stack | join(\">\"))"
#define CAUSE "select(.stack and .extra_ns != 0) | \"\\(.kind):\\(.extra_ns / 1000 | round):" STACK
#define EXPLAIN "explain --span r --slowest 4"
#define CAUSES LINES(EXPLAIN, CAUSE "\"")
#define ENDERS LINES(EXPLAIN, "select(.kind == \"blocked\") | .until")
#define THROUGH LINES(EXPLAIN, "(.through // [])[] | \"\\(.tid):\\(.kind):" STACK "\"")
#define STATUS(command) story_run("perfmark " command " >out 2>err; echo $?")

static struct strbuf story;
/* Where the span that is being told begins. */
static int origin;

#define AT(us, format, ...) strbuf_addf(&story, "%d " format "\n", origin + (us), ##__VA_ARGS__)

/* Run under the name "perf", this program names the frames of a story as perf script would. */
__attribute__((constructor(101))) static void stand_in_for_perf(int argc, char **argv)
{
	struct pm_record record;
	struct pm_error error;
	struct pm_file *file;

	if (strcmp(argv[0], "perf"))
		return;
	if (argc == 2)
		puts("perf version 6.1");
	else if (pm_file_open("/proc/self/fd/0", 0, &error, &file))
		_exit(1);
	while (argc > 2 && pm_file_next(file, &record) > 0) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		printf("%llu.%09llu:\n", record.time / NSEC_PER_SEC + 0ULL,
		       record.time % NSEC_PER_SEC + 0ULL);
		for (uint32_t i = 0; i < record.sample.nr_callchain; i++) {
			const char *name = (const char *)&record.sample.callchain[i];

			printf("\t1 %.8s (/%s)\n", name, *name == '_' ? "libc.so.6" : "app");
		}
	}
	fflush(stdout);
	_exit(0);
}

FIXTURE(explain) {
};

FIXTURE_SETUP(explain)
{
	char *path, *program = realpath("/proc/self/exe", NULL);

	story_enter();
	ASSERT_EQ(0, symlink(program, "perf"));
	ASSERT_LT(0, asprintf(&path, ".:%s", getenv("PATH")));
	setenv("PATH", path, 1);
	free(path);
	free(program);
}

FIXTURE_TEARDOWN(explain)
{
	story_leave();
}

static void run(int tid, int from, int to, const char *stack)
{
	for (int us = from + 50; us < to; us += 100)
		AT(us, "%d sample @%s", tid, stack);
}

/* Each span of thread 1 parses for 200 us, and does what @extra tells and returns the length of. */
static void tell(int (*extra)(int number), int every)
{
	int length;

	story.size = 0;
	origin = 0;
	AT(1, "9 out");
	for (int i = 1; i <= NR_SPANS; i++) {
		origin = i * APART;
		AT(0, "1 begin %d 1 r", i);
		AT(0, "1 int %d rows %d", i, i % every ? i : 1000 + i);
		AT(0, "1 int %d shard %d", i, i % 3);
		run(1, 0, 200, "main>serve>parse");
		origin += 200;
		length = i % every ? 0 : extra(i / every);
		AT(length + 1, "1 end %d", i);
	}
	story_write(story.at);
}

#define TELL(extra) tell(extra, NR_SPANS / NR_SLOW)

static int in_many_helpers(int number)
{
	char stack[64];

	for (int i = 0; i < 50; i++) {
		snprintf(stack, sizeof(stack), "main>serve>rebuild>f%d", (i + number) % 25 * (i % 2));
		run(1, 100 * i, 100 * i + 100, stack);
	}
	return 5000;
}

TEST_F(explain, a_function_with_many_helpers_is_one_cause_and_common_work_is_none)
{
	TELL(in_many_helpers);
	EXPECT_STREQ("running:5000:main>serve>rebuild", CAUSES);
	EXPECT_STREQ("4", LINES(EXPLAIN, "select(.kind == \"running\") | .spans"));
	EXPECT_STREQ("rows>=1025", LINES(EXPLAIN, "select(.key) | \"\\(.key)\\(.relation)\\(.value)\""));
	EXPECT_STREQ("", story_run("cat err"));
}

TEST_F(explain, slow_spans_among_the_rest_do_not_hide_the_function)
{
	TELL(in_many_helpers);
	EXPECT_STREQ("running:4848:main>serve>rebuild", LINES("explain --span r", CAUSE "\""));
}

static int from_many_callers(int number)
{
	char stack[64];

	for (int i = 0; i < 50; i++) {
		snprintf(stack, sizeof(stack), "main>serve>f%d>gc", 50 * number + i);
		run(1, 100 * i, 100 * i + 100, stack);
	}
	return 5000;
}

TEST_F(explain, a_function_with_many_callers_is_one_cause)
{
	TELL(from_many_callers);
	EXPECT_STREQ("1", LINES(EXPLAIN, "select(.kind == \"running\") | .extra_ns / 5e6"));
	EXPECT_STREQ("gc", LINES(EXPLAIN, "select(.kind == \"running\") | .stack[-1]"));
}

static int in_three_ways(int number)
{
	(void)number;
	AT(0, "1 begin 999 2 inner");
	run(1, 0, 3000, "main>serve>zip>spin");
	AT(3000, "1 end 999");
	run(1, 3000, 5000, "main>serve>sort>spin");
	AT(5000, "1 preempt");
	AT(6000, "1 in");
	return 6000;
}

TEST_F(explain, causes_that_share_a_helper_stay_apart_and_the_child_span_is_named)
{
	TELL(in_three_ways);
	EXPECT_STREQ("running:3000:main>serve>zip>spin running:2000:main>serve>sort>spin cpu_wait:1000:",
		     CAUSES);
	EXPECT_STREQ("inner:3000000",
		     LINES(EXPLAIN, "select(.kind == \"child\") | \"\\(.name):\\(.child_extra_ns)\""));
}

/* Thread 2 holds the lock. Thread 3 is busy too, and 2 goes on after it has let go. */
static int behind_a_lock(int number)
{
	(void)number;
	for (int us = 0; us < 4000; us += 100) {
		run(2, us, us + 100, "flush>compact");
		run(3, us, us + 100, "idler>spin");
	}
	AT(4000, "2 wake 1 @flush>_unlock");
	run(2, 4000, 5000, "flush>later");
	AT(5000, "1 sleep 4000 1000 0 0 2 @main>serve>append>_m_lock>_futex");
	return 5000;
}

TEST_F(explain, a_locks_holder_is_blamed_and_no_bystander)
{
	TELL(behind_a_lock);
	EXPECT_STREQ("blocked:4000:main>serve>append>m_lock cpu_wait:1000:", CAUSES);
	EXPECT_STREQ("2:running:flush>compact", THROUGH);
	EXPECT_STREQ("flush>unlock 4000000",
		     LINES(EXPLAIN, "(.through // [])[] | (.woke_in | join(\">\")), .extra_ns"));
	EXPECT_STREQ("0", story_run("perfmark " EXPLAIN " | grep -c 'spin\\|later'"));
}

/* Thread 3 is at work of its own, joins the queue late, and gets the lock first. */
static int in_a_convoy(int number)
{
	(void)number;
	for (int us = 0; us < 4000; us += 100) {
		run(2, us, us + 100, "flush>compact");
		run(3, us, us < 3000 ? us + 100 : us, "idler>spin");
	}
	AT(4000, "3 sleep 1000 0 0 0 2 @idler>lookup>_m_lock");
	AT(4010, "1 sleep 4010 0 0 0 3 @main>serve>append>_m_lock");
	return 4010;
}

TEST_F(explain, a_thread_that_only_hands_a_lock_on_is_not_its_holder)
{
	TELL(in_a_convoy);
	EXPECT_STREQ("2:running:flush>compact", THROUGH);
	EXPECT_STREQ("0", story_run("perfmark " EXPLAIN " | grep -c spin"));
}

static int through_a_process(int number)
{
	(void)number;
	AT(3000, "2 sleep 3000 0 0 1 @store>commit>_fsync");
	AT(3001, "2 wake 15 @store>_write");
	AT(3002, "15 sleep 3002 0 0 4 @cache>ask>_recv");
	AT(3003, "15 wake 1 @cache>_write");
	AT(3004, "1 sleep 3004 0 0 16 @main>serve>get>_read");
	return 3004;
}

TEST_F(explain, a_wait_is_followed_through_other_processes_to_the_disk)
{
	TELL(through_a_process);
	EXPECT_STREQ("blocked:3004:main>serve>get>read", CAUSES);
	EXPECT_STREQ("15:blocked:cache>ask>recv 2:blocked:store>commit>fsync", THROUGH);
	EXPECT_STREQ("15 thread 1 disk", LINES(EXPLAIN, "(.through // [])[] | .pid, .until"));
}

static int until_all_sorts(int number)
{
	(void)number;
	AT(6000, "1 sleep 6000 0 0 2 @serve>a>_poll");
	AT(11000, "1 sleep 5000 0 0 4 @serve>b>_poll");
	AT(15000, "1 sleep 4000 0 0 16 @serve>c>_read");
	AT(18000, "1 sleep 3000 0 0 8 @serve>d>_open");
	AT(20000, "1 sleep 2000 0 0 16 7 @serve>e>_read");
	/* A short one has no frame for the function that called. */
	AT(20800, "1 sleep 800 0 0 1 @serve>f>_fsync");
	AT(21000, "1 sleep 200 0 0 8 @serve>_fsync");
	return 21000;
}

TEST_F(explain, timers_the_network_strangers_and_the_disk_are_named_as_such)
{
	TELL(until_all_sorts);
	EXPECT_STREQ("timer network unrecorded kernel unrecorded disk", ENDERS);
	EXPECT_STREQ("1000000", LINES(EXPLAIN, "select(.until == \"disk\") | .extra_ns"));
	EXPECT_STREQ("", THROUGH);
}

TEST_F(explain, an_async_span_is_queued_only_while_its_thread_was_busy)
{
	for (int i = 1; i <= NR_SPANS; i++) {
		int wait = i % 25 ? 0 : 3000, queue = i % 25 ? 0 : 2000;

		origin = i * APART;
		AT(0, "1 start %d r", i);
		if (wait) {
			AT(wait, "2 sleep %d 0 0 2 @loop>_poll", wait + 500);
			AT(wait + 1, "2 start 0 other");
			AT(wait + 1, "2 enter 0 other");
			run(2, wait, wait + queue, "loop>render");
			AT(wait + queue, "2 finish 0 other");
		}
		AT(wait + queue, "2 enter %d r", i);
		run(2, wait + queue, wait + queue + 200, "loop>parse");
		AT(wait + queue + 200, "2 leave");
		AT(wait + queue + 200, "2 finish %d r", i);
	}
	story_write(story.at);
	EXPECT_STREQ("blocked:3000:loop>poll queued:2000:", CAUSES);
	EXPECT_STREQ("2:running:loop>render", THROUGH);
}

static int with_one_sample(int number)
{
	if (number == 1)
		run(1, 0, 100, "main>serve>rare");
	return 100;
}

TEST_F(explain, too_few_samples_name_no_function_and_a_rate_that_would_do)
{
	TELL(with_one_sample);
	EXPECT_STREQ("running:100:", CAUSES);
	EXPECT_SAID("too few samples to name the functions that ran; record with -F 25000 for 4 times");
}

TEST_F(explain, report_suggests_a_command_that_works)
{
	story_write("0 1 begin 1 1 it's\n100 1 end 1\n200 1 begin 2 1 it's\n9300 1 end 2\n");
	EXPECT_STREQ("1 of 2 it's spans took 9.10 ms, against 100 us for the rest.",
		     story_run("perfmark report 2>&1 >out | sed 's/.*: //' | sh 2>err | sed 1q"));
}

TEST_F(explain, without_sleeps_a_wait_is_unknown)
{
	story_write("0 1 begin 1 1 r\n50 1 sample\n100 1 end 1\n"
		    "200 1 begin 2 1 r\n250 1 sample\n9300 1 end 2\n");
	EXPECT_STREQ("unknown:9000:", LINES("explain --span r", CAUSE "\""));
	EXPECT_SAID("record with perfmark record --sleep");
}

TEST_F(explain, bad_input_gets_a_clear_error)
{
	story_write("0 1 begin 1 1 r\n100 1 end 1\n200 1 begin 2 1 s\n300 1 end 2\n"
		    "400 1 begin 3 1 s\n600 1 end 3\n");
	EXPECT_STREQ("2", STATUS("explain"));
	EXPECT_STREQ("1", STATUS("explain --span q"));
	EXPECT_SAID("no span matches 'q'; it has 'r', 's'");
	EXPECT_STREQ("1", STATUS("explain --span r"));
	EXPECT_SAID("only one such span");
	EXPECT_STREQ("1", STATUS("explain --span s --slowest 2"));
	EXPECT_SAID("all 2 spans are chosen");
	EXPECT_STREQ("1", STATUS("explain --span s --longer-than 1s"));
	EXPECT_STREQ("1", STATUS("explain --span s -i perf"));
	EXPECT_STREQ("2", STATUS("diff perf.data"));
	EXPECT_STREQ("2", STATUS("diff perf.data perf.data --fail-above much"));
	EXPECT_STREQ("1", STATUS("diff perf.data missing"));
	EXPECT_SAID("missing");
	EXPECT_STREQ("0", STATUS("diff perf.data perf.data"));
	EXPECT_STREQ("1", STATUS("diff perf.data perf.data --fail-above 5%"));
	EXPECT_SAID("cannot be checked");
}

static int as_before(int number)
{
	AT(0, "1 begin 999 2 went");
	run(1, 0, 800, "main>serve>f.part.0");
	AT(800, "1 end 999");
	return 800 + number % 5;
}

static int slower_now(int number)
{
	AT(0, "1 begin 999 2 came");
	run(1, 0, 1200, "main>serve>f.isra.1");
	AT(1200, "1 end 999");
	return 1200 + number % 5;
}

TEST_F(explain, diff_names_the_function_that_became_slower_and_spans_that_came_and_went)
{
	tell(as_before, 1);
	ASSERT_EQ(0, rename("perf.data", "old"));
	tell(slower_now, 1);
	EXPECT_STREQ("r:slower:100:100 came:too_few:0:100 went:too_few:100:0",
		     LINES("diff old perf.data",
			   "select(.verdict) | \"\\(.span):\\(.verdict):\\(.old_spans):\\(.new_spans)\""));
	EXPECT_STREQ("running:400:main>serve>f", LINES("diff old perf.data", CAUSE "\""));
	EXPECT_STREQ("running:-400:main>serve>f", LINES("diff perf.data old", CAUSE "\""));
	EXPECT_STREQ("1", STATUS("diff old perf.data --fail-above 30%"));
	EXPECT_SAID("r has become slower by more than 30%");
	EXPECT_STREQ("0", STATUS("diff --fail-above 50% old perf.data"));
	EXPECT_STREQ("0", STATUS("diff perf.data old --fail-above 0%"));
	EXPECT_STREQ("same", LINES("diff old ./old --span r", ".verdict"));
}

static double uniform(uint64_t *seed)
{
	return ((double)(synth_random(seed) % 1000000) + 0.5) / 1000000;
}

/* Log-normal, and a part of them take twenty times as long. */
static void draw(struct pm_durations *durations, uint64_t *seed, double ns, double sigma, double stalls)
{
	for (int i = 0; i < 300; i++) {
		double normal = sqrt(-2 * log(uniform(seed))) * cos(2 * M_PI * uniform(seed));

		pm_durations_add(durations, ns * exp(sigma * normal) * (uniform(seed) < stalls ? 20 : 1));
	}
}

static int failures_of_100(double ratio, double sigma, double old_stalls, double new_stalls)
{
	uint64_t seed = 1;
	int count = 0;

	for (int i = 0; i < 100; i++) {
		struct pm_durations old = {}, new = {};
		struct pm_change change;

		draw(&old, &seed, 1e6, sigma, old_stalls);
		draw(&new, &seed, 1e6 * ratio, sigma, new_stalls);
		change = pm_change_of(&old, &new);
		count += pm_change_exceeds(&change, 1.1);
		histogram_clear(&old.histogram);
		histogram_clear(&new.histogram);
	}
	printf("# ratio %g, sigma %g, stalls %g and %g: %d of 100 fail\n", ratio, sigma, old_stalls,
	       new_stalls, count);
	return count;
}

TEST_F_TIMEOUT(explain, of_100_pairs_few_fail_by_chance_and_nearly_all_for_a_fifth_more, 200)
{
	EXPECT_GE(2, failures_of_100(1, 0.4, 0.02, 0.02));
	EXPECT_GE(2, failures_of_100(1, 1, 0, 0));
	EXPECT_LE(95, failures_of_100(1.2, 0.4, 0.02, 0.02));
	EXPECT_LE(95, failures_of_100(1, 0.2, 0, 0.08));
}

TEST_HARNESS_MAIN
