// SPDX-License-Identifier: MIT
/* report, filter and export on recordings whose every time is known. */
#include "base/util.h"
#include "kselftest_harness.h"
#include "story.h"
#include "synth.h"

#define HOSTILE "a\"b;c~d\033[31m\xff"

FIXTURE(spans) {
};

FIXTURE_SETUP(spans)
{
	story_enter();
}

FIXTURE_TEARDOWN(spans)
{
	story_leave();
}

/* Requests of 1, 2 and 3 ms with a sample each, one between them and one on another thread. */
static const char three_requests[] =
	"1 1 comm server\n"
	"1000 1 begin 1 1 request\n1001 1 str 1 user ann\n1002 1 int 1 rows 5\n1500 1 sample\n2000 1 end 1\n"
	"2500 1 sample\n"
	"3000 1 begin 2 1 request\n3001 1 str 2 user bob\n3002 1 int 2 rows 50\n3500 1 sample\n5000 1 end 2\n"
	"6000 1 begin 3 1 request\n6001 1 str 3 user ann\n6002 1 int 3 rows 500\n"
	"6100 1 begin 4 2 parse\n6200 1 text slow path\n6500 1 sample\n6600 1 end 4\n7000 2 sample\n9000 1 end 3\n";

TEST_F(spans, of_1_2_and_3_ms_are_three_calls_with_a_mean_of_2)
{
	story_write(three_requests);
	EXPECT_STREQ("3 6000 5500 2000 3000 null",
		     REPORT("",
		       "select(.span == \"request\") | .calls, ((.total_ns, .self_ns, .mean_ns, .max_ns) / 1000), .sleep_ns"));
	EXPECT_STREQ(
		"SPAN     CALLS    TOTAL     SELF     MEAN      P50      P99    P99.9      MAX\n"
		"request      3  6.00 ms  5.50 ms  2.00 ms  2.01 ms  3.00 ms  3.00 ms  3.00 ms\n"
		"parse        1   500 us   500 us   500 us   500 us   500 us   500 us   500 us\n"
		"perfmark report: for why the slowest took longer: perfmark explain -i - --span request",
		story_run("perfmark report -i - < <(cat perf.data)"));
}

TEST_F(spans, percentiles_are_within_one_percent)
{
	static char story[1 << 18];
	char *at = story;

	for (long i = 1, time = 1; i <= 2000; time += i * 7, i++)
		at += sprintf(at, "%ld 1 begin %ld 1 a\n%ld 1 end %ld\n", time, i, time + i * 7, i);
	story_write(story);
	EXPECT_STREQ("true true true", REPORT("",
		"(.p50_ns / 1000, .p99_ns / 1980, .p999_ns / 1998) / 7000 | . > 0.99 and . < 1.01"));
	story_run("perfmark filter -o out.data --longer-than p99.5 2>err");
	EXPECT_SAID("inside 10 of 2000 spans");
}

TEST_F(spans, sixty_marks_make_59_intervals_and_counters_have_ranges)
{
	char story[4096], *at = story;

	for (int i = 1; i <= 60; i++)
		at += sprintf(at, "%d 1 text frame\n%d 1 counter %d depth\n", i * 100, i * 100,
			      i - 10);
	story_write(story);
	EXPECT_STREQ("frame 59 100000", REPORT("--show marks", ".mark, .intervals, .mean_ns"));
	EXPECT_STREQ("depth -9 20.5 50", REPORT("--show counters", ".counter, .min, .mean, .max"));
}

TEST_F(spans, unmatched_ones_are_cut_off_and_shift_no_other)
{
	story_write("10 1 end 0\n20 1 begin 1 1 open\n30 1 begin 2 2 a\n35 1 end 7\n50 1 end 2\n");
	EXPECT_STREQ("a:1/0:20 (no begin):0/2:0 open:0/1:0", ROWS(""));
}

TEST_F(spans, a_lost_end_or_begin_does_not_mispair)
{
	story_write(
		"10 1 begin 1 1 outer\n20 1 begin 2 2 a\n30 1 lose 1\n40 1 begin 3 2 b\n45 1 end 3\n"
		    "50 1 begin 4 2 c\n60 1 lose 2\n70 1 end 5\n110 1 end 1\n");
	EXPECT_STREQ("outer:1/0:100 b:1/0:5 (no begin):0/1:0 a:0/1:0 c:0/1:0", ROWS(""));
	EXPECT_STREQ("marks lost before this marks lost before this lost in all",
		     CHROME("", "select(.cat == \"loss\") | .name"));
}

TEST_F(spans, atrace_ones_nest_and_a_gap_cuts_them_off)
{
	story_write(
		"10 1 text B|1|a\n20 1 text B|1|b\n25 1 text E\n40 1 text E|1\n50 1 text B|1|c\n"
		"55 1 lose 2\n60 1 text E\n70 1 text S|1|job|5\n90 2 text F|1|job|5\n");
	EXPECT_STREQ("a:1/0:30 job:1/0:20 b:1/0:5 (no begin):0/1:0 c:0/1:0", ROWS(""));
}

TEST_F(spans, of_a_thread_that_exits_do_not_pass_to_the_next_with_its_id)
{
	story_write("10 2 begin 1 1 a\n20 2 exit\n30 2 sample\n40 2 end 1\n");
	EXPECT_STREQ("(no begin):0/1:0 a:0/1:0", ROWS(""));
	EXPECT_STREQ("", KEPT("--span a"));
}

TEST_F(spans, that_never_end_are_limited_in_depth_with_a_warning)
{
	static char story[1 << 18];
	char *at = story;

	for (int i = 1; i <= 5000; i++)
		at += sprintf(at, "%d 1 text B|1|a\n", i);
	story_write(story);
	EXPECT_STREQ("a:0/5000:0", ROWS(""));
	EXPECT_SAID("904 spans cut off early");
}

TEST_F(spans, beyond_the_limit_on_names_are_added_up_as_one)
{
	static char story[1 << 19];
	char *at = story;

	for (int i = 1; i <= 10100; i++)
		at += sprintf(at, "%d 1 text B|1|%d\n%d 1 text E\n", 2 * i, i, 2 * i + 1);
	story_write(story);
	EXPECT_STREQ("100", REPORT("", "select(.span == \"(others)\") | .calls"));
	EXPECT_SAID("over 10000 names");
}

TEST_F(spans, come_as_a_tree_or_by_an_argument)
{
	story_write(three_requests);
	EXPECT_STREQ("request 0 null parse 1 request", REPORT("--tree", ".span, .depth, .parent"));
	EXPECT_STREQ("request ann 2 request bob 1 parse ann 1",
		     REPORT("--group-by user", ".span, .group, .calls"));
}

TEST_F(spans, the_slowest_are_listed_with_arguments_and_text)
{
	story_write(three_requests);
	EXPECT_STREQ("Durations of request\n"
		     "  1.00 ms .. 2.00 ms          1 ####################\n"
		     "  2.00 ms .. 5.00 ms          2 ########################################\n"
		     "\n"
		     "Slowest request\n"
		     "  3.00 ms  at 0.006000000 on server 1/1\n"
		     "           user=ann rows=500\n"
		     "            500 us in parse\n"
		     "           +200 us  slow path",
		     story_run("perfmark report --span request --slowest 1 2>err | tail -n +4"));
	EXPECT_STREQ("500 5", REPORT("--span request --where user=ann", ".slowest[]?.args.rows"));
}

TEST_F(spans, time_is_split_into_running_waiting_and_blocked)
{
	story_write(
		"100 1 begin 1 1 outer\n200 1 preempt\n250 1 in\n300 1 begin 2 2 inner\n310 1 out\n"
		"510 1 sleep 170 30\n511 1 in\n600 1 end 2\n1100 1 end 1\n1200 1 out\n1500 1 in\n");
	EXPECT_STREQ("outer:[750,80,170,200] inner:[100,30,170,200]", SPLITS);
	EXPECT_STREQ("2 500000", REPORT("--show threads", ".sleeps, .sleep_ns"));
	EXPECT_STREQ("outer;[not sampled] 650000\nouter;[preempted] 50000\n"
		     "outer;inner;[not sampled] 100000\nouter;inner;[unknown];[asleep] 200000",
		     FOLDED("--stacks both --span outer"));
}

TEST_F(spans, a_sleep_goes_to_the_name_that_the_thread_had_then)
{
	story_write("10 1 comm old\n100 1 out\n400 1 in\n410 1 comm new\n500 1 out\n520 1 in\n");
	EXPECT_STREQ("old 300000 new 20000", REPORT("--show threads", ".thread, .sleep_ns"));
}

static const char event_loop[] =
	"100 1 start 1 request\n110 1 start 2 request\n"
	"200 1 enter 1 request\n210 1 str 0 path /a\n250 1 sample\n300 1 enter 2 request\n350 1 sample\n"
	"400 1 leave\n450 1 sample\n"
	"500 2 enter 1 request\n550 2 sample\n560 1 sample\n590 2 sleep 20 10\n600 2 finish 1 request\n"
	"650 2 sample\n1110 1 finish 2 request\n";

TEST_F(spans, samples_go_to_the_async_one_that_the_thread_had_entered)
{
	story_write(event_loop);
	EXPECT_STREQ("250 550 590", KEPT("--span request --where id=1"));
	EXPECT_STREQ("350", KEPT("--slowest 1"));
	EXPECT_STREQ("request;[unknown] 200000", FOLDED("--where path=/a"));
	EXPECT_STREQ("request:[270,10,20,30]", SPLITS);
	EXPECT_STREQ("b 100 e 600 b 110 e 1110",
		     CHROME("", "select(.cat == \"async\") | .ph, .ts"));
}

TEST_F(spans, each_selector_keeps_just_its_samples)
{
	story_write(three_requests);
	EXPECT_STREQ("1500 3500 6500", KEPT("--span request"));
	EXPECT_SAID("3 of 5 samples, from inside 3 of 3 spans");
	EXPECT_SAID("only 3 CPU samples, too few to trust; record for longer, sample faster");
	EXPECT_STREQ("6500", KEPT("--span 'p*' --span absent"));
	EXPECT_STREQ("1500 6500", KEPT("--where 'user=a*'"));
	EXPECT_STREQ("3500", KEPT("--where 'rows > 5' --where 'rows<=50'"));
	EXPECT_STREQ("3500", KEPT("--where user!=ann"));
	EXPECT_STREQ("3500 6500", KEPT("--span request --longer-than 1ms"));
	EXPECT_STREQ("6500", KEPT("--span request --longer-than p50"));
	EXPECT_STREQ("3500 6500", KEPT("--span request --slowest 2"));
	EXPECT_STREQ("2500 7000", KEPT("--span request --invert"));
	EXPECT_STREQ("6500 7000", KEPT("--slowest 1 --all-threads"));
	EXPECT_STREQ("", KEPT("--longer-than 1s"));
	EXPECT_SAID("none of 4 spans meets the conditions");
}

TEST_F(spans, slowest_takes_exactly_n_of_equals)
{
	story_write(
		"10 1 text B|1|a\n15 1 sample\n20 1 text E\n30 1 text B|1|a\n35 1 sample\n40 1 text E\n"
		    "50 1 text B|1|a\n55 1 sample\n70 1 text E\n");
	EXPECT_STREQ("15 55", KEPT("--slowest 2"));
}

TEST_F(spans, another_threads_sleep_counts_for_the_part_inside_them)
{
	story_write("1 2 comm other\n100 2 out\n200 1 begin 1 1 a\n250 1 end 1\n300 1 begin 2 1 a\n"
		    "320 1 end 2\n900 2 in\n");
	EXPECT_STREQ("other;[asleep] 70000", FOLDED("--stacks sleep --span a --all-threads"));
}

TEST_F(spans, filter_never_harms_its_input_nor_leaves_half_a_file)
{
	story_write(three_requests);
	story_run("cp perf.data copy; ln perf.data hard; ln -s perf.data soft; echo old >out.data");
	EXPECT_STREQ("perfmark filter: hard: that is the input; name another file\n"
		     "perfmark filter: soft: that is the input; name another file",
		     story_run(
			"for o in hard soft; do perfmark filter --span request -o $o; done"));
	EXPECT_STREQ("0",
		     story_run("perfmark filter --span request -o /dev/null 2>/dev/null; echo $?"));
	EXPECT_STREQ(
		"perfmark filter: perf.data: no span matches 'x'; it has 'parse', 'request'\n1",
		story_run("perfmark filter --span x -o out.data; echo $?"));
	EXPECT_STREQ("perfmark filter: out.data: File too large\n1",
		     story_run("ulimit -f 0; perfmark filter --span request -o out.data; echo $?"));
	EXPECT_STREQ("old copy hard out.data perf.data soft",
		     story_run("cmp perf.data copy && echo $(cat out.data; ls -A)"));
}

TEST_F(spans, wrong_selectors_are_wrong_usage)
{
	EXPECT_STREQ(
		"2 2 2 2 2 2",
		story_run(
			"for o in '' --where=x '--where=x<y' --longer-than=p100 --longer-than=soon --slowest=0; do perfmark filter -o out $o 2>err; echo $?; done | xargs"));
}

TEST_F(spans, hostile_names_stay_text)
{
	story_write("10 1 begin 1 1 " HOSTILE "\n11 1 str 1 " HOSTILE " " HOSTILE
		    "\n12 1 text " HOSTILE "\n13 1 text " HOSTILE "\n14 1 counter 1 " HOSTILE
		    "\n15 1 sample\n20 1 end 1\n");
	EXPECT_STREQ("a\"b\\x3bc\\nd\\x1b[31m\\xff;[unknown] 100000", FOLDED(""));
	EXPECT_STREQ("15", KEPT("--span $'a\"b;c\\nd\\e[31m\\xff'"));
	EXPECT_STREQ("\"a\\\"b;c\\nd\\u001b[31m\xef\xbf\xbd\"",
		     REPORT("--span 'a*'", ".span | tojson"));
	EXPECT_STREQ("i i C X",
		     CHROME("", "select(.name | startswith(\"a\\\"b;c\\nd\\u001b\")) | .ph"));
	EXPECT_STREQ("0 8", story_run(
		"perfmark report --span 'a*' --show all >out; echo $(LC_ALL=C grep -c '[^ -~]' out; grep -cF 'c\\nd\\x1b[31m\\xff' out)"));
}

TEST_F(spans, share_a_timeline_with_switches_and_counters)
{
	story_write(
		"1 1 comm app\n100 1 begin 1 1 a\n110 1 int 1 big 9007199254740993\n120 1 counter 3 n\n"
		"200 1 switch 1 0\n300 0 switch 0 1\n400 1 sample\n500 1 sample\n550 1 end 1\n");
	EXPECT_STREQ("counter n 120 null sleep [asleep] 200 100 span a 100 450",
		     CHROME("--stacks none",
			    "select(.ph == \"X\" or .ph == \"C\") | .cat, .name, .ts, .dur"));
	EXPECT_STREQ("200 300",
		     CHROME("--stacks none", "select(.name == \"sched:sched_switch\") | .ts"));
	EXPECT_STREQ("9007199254740993", CHROME("--stacks none", ".args.big | strings"));
	EXPECT_STREQ("app",
		     CHROME("--stacks none", "select(.name == \"thread_name\") | .args.name"));
}

TEST_F(spans, samples_in_a_row_are_one_slice_of_the_timeline)
{
	story_write("400 1 sample\n510 1 sample\n900 1 sample\n");
	EXPECT_STREQ("300 210 800 100", CHROME("", "select(.cat == \"stack\") | .ts, .dur"));
}

TEST_F(spans, in_any_order_of_marks_each_begin_is_accounted_for)
{
	static const char *const lines[] = {
		"begin 0 0 a", "begin 1 1 a", "begin 2 2 a", "begin 3 3 a", "end 0",
		"end 1",       "end 2",	      "end 3",	     "int 0 k 1",   "str 2 k v",
		"start 1 b",   "start 2 b",   "finish 1 b",  "finish 2 b",  "enter 1 b",
		"enter 2 b",   "leave",	      "lose 1",	     "sample",	    "sleep 5 2",
		"out",	       "in",	      "preempt",     "exit",	    "overflow",
		"text t",
	};
	static char story[1 << 18];
	char *at = story, expected[32];
	uint64_t state = 1;
	int nr_begins = 0;

	for (int i = 1; i <= 8000; i++) {
		size_t line = synth_random(&state) % ARRAY_SIZE(lines);

		at += sprintf(at, "%d %d %s\n", 3 * i, 1 + (int)(synth_random(&state) % 3),
			      lines[line]);
		nr_begins += line < 4;
	}
	story_write(story);
	snprintf(expected, sizeof(expected), "%d", nr_begins);
	EXPECT_STREQ(expected, REPORT("--span '*'", "select(.span == \"a\") | .calls + .cut_off"));
	EXPECT_STREQ(expected,
		     story_run("perfmark export --format chrome 2>err | grep -c '\"name\":\"a\"'"));
	EXPECT_STREQ(
		"",
		story_run(
			"{ perfmark report --tree && perfmark filter --where k=1 -o out.data && perfmark export --format folded --stacks both --slowest 9 --all-threads; } >out 2>err || cat err"));
}

TEST_F(spans, tables_fit_a_terminal_and_honour_no_color)
{
	story_write("10 1 begin 1 1 a_name_that_goes_on_and_on_and_on_and_on_and_on\n20 1 end 1\n");
	story_run(
		"export TERM=xterm; run='stty cols 50; perfmark report --slowest 1'; NO_COLOR=1 script -qc \"$run\" /dev/null >plain </dev/null; NO_COLOR= script -qc \"$run\" /dev/null >bold </dev/null");
	EXPECT_STREQ("50 1 0 6", story_run(
		"echo $(tr -d '\\r' <plain | wc -L; grep -c MAX plain; grep -c $'\\e' plain; grep -c $'\\e' bold)"));
}

TEST_F(spans, a_closed_pipe_ends_a_command_quietly)
{
	story_write(three_requests);
	EXPECT_STREQ("0\n0\n0",
		     story_run(
			"exec 3> >(:); wait $!; for c in report 'export --format chrome' 'export --format folded'; do perfmark $c >&3; echo $?; done"));
}

TEST_HARNESS_MAIN
