// SPDX-License-Identifier: MIT
/* Spans as data: async ones, derived ones, groups, selectors and several recordings. */
#include "base/util.h"
#include "kselftest_harness.h"
#include "story.h"

#define GROUPS(options) \
	REPORT(options, "\"\\(.span):\\([.groups[] | . // \"-\"] | join(\",\")):\\(.calls)\"")
#define PARTS REPORT("", "select(.span == \"job\") | (.running_ns, .runnable_ns, .blocked_ns, .queued_ns, .total_ns) / 1000")
#define CHILDREN(options) \
	REPORT(options " --slowest 1", ".slowest[].children[] | \"\\(.span):\\(.calls):\\(.total_ns / 1000)\"")
#define SQL(options, columns, where) \
	story_run("perfmark export --format csv -o t.csv " options " 2>err && sqlite3 :memory: " \
		  "'.import --csv t.csv t' 'select " columns " from t " where "' | xargs")

static char story[1 << 18];

FIXTURE(tables) {
};

FIXTURE_SETUP(tables)
{
	story_enter();
}

FIXTURE_TEARDOWN(tables)
{
	story_leave();
}

TEST_F(tables, an_argument_goes_to_the_span_that_was_last_begun_or_entered)
{
	story_write("1 1 begin 1 1 loop\n2 1 start 7 job\n3 1 int 1 a 1\n4 1 int 1 b 2\n5 1 text t\n"
		    "6 1 int 1 c 3\n7 1 enter 7 job\n8 1 int 1 d 4\n9 1 begin 2 2 db\n10 1 int 2 e 5\n"
		    "11 1 end 2\n11 1 int 1 count:x 1\n12 1 leave\n13 1 int 1 f 6\n14 1 start 8 other\n15 2 finish 8 other\n"
		    "16 1 int 1 g 7\n20 2 finish 7 job\n30 1 end 1\n");
	EXPECT_STREQ("loop:c,count:x,f,g job:a,b,d db:e other:",
		     REPORT("--slowest 1", "\"\\(.span):\\(.slowest[0].args | keys | join(\",\"))\""));
	EXPECT_STREQ("job:1/0:18 db:1/0:2", ROWS("--where a=1"));
}

TEST_F(tables, an_async_spans_time_is_running_blocked_or_queued)
{
	story_write("100 1 start 1 job\n400 2 enter 1 job\n450 2 sample\n490 2 sleep 20 10\n"
		    "500 2 leave\n900 3 enter 1 job\n1100 3 finish 1 job\n");
	EXPECT_STREQ("270 10 20 700 1000", PARTS);
	EXPECT_STREQ("job;[not sampled] 170000\njob;[queued] 700000\njob;[unknown] 100000\n"
		     "job;[unknown];[asleep] 30000", FOLDED("--stacks both --span job"));
}

TEST_F(tables, and_adds_up_with_two_threads_in_it_or_none)
{
	story_write("100 1 start 1 job\n200 1 enter 1 job\n250 2 enter 1 job\n390 1 sleep 100 0\n"
		    "400 1 leave\n450 2 leave\n500 1 finish 1 job\n600 1 start 2 job\n700 1 finish 2 job\n");
	EXPECT_STREQ("250 0 0 250 500", PARTS);
	story_write("100 1 start 1 job\n150 1 sleep 10 0\n200 1 finish 1 job\n");
	EXPECT_STREQ("null null", REPORT("", ".running_ns, .queued_ns"));
}

TEST_F(tables, an_instance_lists_the_spans_directly_inside_it)
{
	story_write("0 1 start 1 job\n10 1 begin 1 1 a\n20 1 begin 2 2 b\n21 1 begin 3 3 deep\n22 1 end 3\n"
		    "25 1 end 2\n29 1 enter 1 job\n30 1 begin 4 2 c\n50 1 end 4\n60 1 begin 5 2 b\n62 1 leave\n"
		    "65 1 end 5\n90 1 end 1\n99 1 finish 1 job\n");
	EXPECT_STREQ("c:1:20 b:2:10", CHILDREN("--span a"));
	EXPECT_STREQ("c:1:20 b:1:2", CHILDREN("--span job"));
}

/* The mark is inside another span, and the third frame is slow. */
static const char frames[] =
	"5 1 begin 9 1 main\n10 1 text frame 1\n20 2 text frame x\n110 1 text frame 2\n150 1 sample\n"
	"210 1 text frame 3\n220 1 begin 1 2 draw\n300 1 sample\n520 1 end 1\n600 1 begin 2 2 swap\n"
	"610 1 text frame 4\n615 1 end 2\n710 1 text frame 5\n800 1 sample\n9000 1 end 9\n";

TEST_F(tables, between_makes_spans_of_each_threads_marks)
{
	story_write(frames);
	EXPECT_STREQ("frame *:4/0:700", ROWS("--between 'frame *'"));
	EXPECT_STREQ("draw:1:300 swap:1:10", CHILDREN("--between 'frame *'"));
	EXPECT_STREQ("frame 3", REPORT("--between 'frame *' --slowest 1", ".slowest[].marks[].text"));
	EXPECT_STREQ("frame *;main;draw;[unknown] 100000", FOLDED("--between 'frame *' --slowest 1"));
	EXPECT_STREQ("150 300", KEPT("--between 'frame *'"));
	EXPECT_STREQ("draw 220 frame * 210", CHROME("--stacks none --between 'frame *' --slowest 1",
						    "select(.ph == \"X\") | .name, .ts"));
	EXPECT_STREQ("", ROWS("--between 'frame 1'"));
	EXPECT_SAID("no thread has two marks named 'frame 1'");
}

TEST_F(tables, between_measures_nothing_across_a_loss)
{
	story_write("10 1 text t\n20 1 text t\n30 1 lose 5\n80 1 text t\n95 1 text t\n");
	EXPECT_STREQ("t:2/1:25", ROWS("--between t"));
}

TEST_F(tables, spans_on_tracks_are_chosen_and_listed)
{
	story_write("900 1 track 100000 200000 3 3 rawgpudraw\n901 1 track 200000 500000 3 3 rawgpudraw\n"
		    "902 1 track 100000 900000 3 3 rawdmacopy\n903 1 track 1 2 3 3 owngpudraw\n");
	EXPECT_STREQ("200 300 gpu 100 100 gpu", REPORT("--span draw",
		     ".slowest[] | .time_ns / 1000, .duration_ns / 1000, .args.track"));
	EXPECT_SAID("1 span on tracks left out");
	EXPECT_STREQ("copy:1/0:800", ROWS("--where track=dma"));
	EXPECT_STREQ("300", CHROME("--span draw --slowest 1", ".dur // empty"));
}

TEST_F(tables, groups_take_several_keys_and_show_the_imbalance)
{
	story_write("1 1 comm a\n2 2 comm b\n10 1 begin 1 1 s\n11 1 int 1 it 0\n12 2 begin 1 1 s\n13 2 int 1 it 0\n"
		    "20 1 end 1\n42 2 end 1\n50 1 begin 2 1 s\n51 1 int 2 it 1\n52 1 str 2 k " "\n55 1 end 2\n");
	EXPECT_STREQ("s:0,b-2,-:1 s:0,a-1,-:1 s:1,a-1,:1",
		     GROUPS("--group-by it --group-by thread --group-by k"));
	EXPECT_STREQ("0 2 1.5 1 1 null", REPORT("--group-by it", ".group, .threads, .imbalance"));
	EXPECT_STREQ("s:2/0:15", ROWS("--where thread=a-1"));
}

TEST_F(tables, numbers_with_many_values_go_into_ranges_that_where_takes)
{
	char *at = story;

	for (int i = 0; i < 40; i++)
		at += sprintf(at, "%1$d 1 begin 0 0 s\n%1$d 1 int 0 n %2$d\n%1$d 1 int 0 size %3$d\n"
			      "%1$d 1 int 0 few %4$d\n%1$d 1 end 0\n", i + 1, i * 2 - 10,
			      i < 39 ? i : 5000, i % 32);
	story_write(story);
	EXPECT_STREQ("-10..-5 3 -5..0 2 65..70 2",
		     REPORT("--group-by n", "[., inputs] | .[0, 1, -1] | .group, .calls"));
	EXPECT_STREQ("s:0..1:1 s:1..2:1 s:2..5:3 s:5..10:5 s:10..20:10 s:20..50:19 s:5000..10000:1",
		     GROUPS("--group-by size"));
	EXPECT_STREQ("s:19/0:0", ROWS("--where size=20..50"));
	EXPECT_STREQ("32", REPORT("--group-by few", "[., inputs] | length"));
	EXPECT_STREQ("40", REPORT("--group-by n --no-ranges", "[., inputs] | length"));
}

TEST_F(tables, selectors_narrow_the_table)
{
	story_write("100 1 begin 1 1 a\n101 1 int 1 k -1\n102 1 begin 2 2 b\n103 1 end 2\n110 1 end 1\n"
		    "200 1 begin 3 1 a\n201 1 int 3 k 2\n220 1 end 3\n300 1 begin 4 1 c\n305 1 end 4\n");
	EXPECT_STREQ("a:2/0:30", ROWS("--span a"));
	EXPECT_STREQ("a:2/0:30 b:1/0:1", ROWS("--span a --tree"));
	EXPECT_STREQ("a:1/0:20", ROWS("--where 'k>1.5'"));
	EXPECT_STREQ("a:1/0:10 b:1/0:1", ROWS("--where k=0xffffffffffffffff"));
	EXPECT_STREQ("a:1/0:20", ROWS("--since 0.0002 --until +200us"));
}

TEST_F(tables, a_recursion_counts_once_among_the_chosen)
{
	story_write("10 1 begin 1 1 a\n11 1 int 1 k 1\n20 1 begin 2 2 a\n21 1 int 2 k 2\n30 1 begin 3 3 a\n"
		    "31 1 int 3 k 1\n40 1 end 3\n50 1 end 2\n110 1 end 1\n");
	EXPECT_STREQ("a:2/0:100", ROWS("--where k=1"));
	EXPECT_STREQ("a:1/0:30", ROWS("--where k=2"));
}

TEST_F(tables, a_printed_name_can_be_pasted_back)
{
	story_write("1 1 text B|1|f(char const*)\n2 1 text E\n3 1 text B|1|f(char*)\n5 1 text E\n"
		    "6 1 begin 1 1 a;~b\n9 1 end 1\n");
	EXPECT_STREQ("f(char*):1/0:2", ROWS("--span 'f(char*)'"));
	EXPECT_STREQ("f(char const*):1/0:1", ROWS("--span 'f(char co...'"));
	EXPECT_STREQ("3000", REPORT("--span 'a;\\nb'", ".total_ns"));
	EXPECT_STREQ("3000", REPORT("--span 'a\\x3b\\nb'", ".total_ns"));
}

TEST_F(tables, decode_names_the_span_that_an_end_closes)
{
	story_write("1 1 text B|1|a\n2 1 begin 1 1 b\n3 2 text E\n4 1 start 7 job\n7 1 end 1\n9 2 finish 7 job\n"
		    "21 1 text E\n30 1 text B|1|c\n31 1 lose 2\n32 1 text t\n40 1 text E\n");
	EXPECT_STREQ("end,end b duration_ns=5000,async_end job id=7 duration_ns=5000,end a duration_ns=20000,end",
		     story_run("perfmark decode 2>err | cut -d ' ' -f 4- | grep end | paste -sd ,"));
	EXPECT_STREQ("b 5000 job 5000 a 20000", story_run(
		"perfmark decode --format json 2>err | jq -r 'select(.duration_ns) | .name, .duration_ns' | xargs"));
}

static void write_two(void)
{
	story_write("10 1 begin 1 1 a\n11 1 text t\n15 1 sample\n20 1 end 1\n30 1 begin 2 1 a\n");
	story_run("mv perf.data one");
	story_write("40 1 end 2\n50 1 begin 3 1 a\n51 1 text t\n55 1 sample\n80 1 end 3\n");
	story_run("mv perf.data two");
}

TEST_F(tables, several_recordings_add_up_and_pair_nothing_across)
{
	write_two();
	EXPECT_STREQ("a:2/1:40 (no begin):0/1:0", ROWS("-i one -i two"));
	EXPECT_STREQ("a:two:1 a:one:1", GROUPS("-i one -i two --span a --group-by file"));
	EXPECT_STREQ("two", REPORT("-i one -i two --longer-than p50", ".slowest[].file"));
	EXPECT_STREQ("2 0", REPORT("-i one -i two --show marks", ".count, .intervals"));
	EXPECT_STREQ("perfmark report: absent: No such file or directory",
		     story_run("perfmark report -i one -i absent"));
}

TEST_F(tables, and_go_into_one_profile_or_table)
{
	write_two();
	EXPECT_STREQ("a;[unknown] 200000", FOLDED("-i one -i two"));
	EXPECT_STREQ("one|10000 two|30000", SQL("-i one -i two", "file, duration_ns", "where not cut_off"));
}

#define RECORDED "$PERFMARK_SRC/selftests/recordings/no-module.perf"

TEST_F(tables, or_on_the_wall_clock_with_equal_pids_apart)
{
	story_run("perfmark export --format chrome --stacks none -o t.json -i " RECORDED " -i " RECORDED " 2>err");
	EXPECT_SAID("each host's is taken as it is");
	EXPECT_STREQ("", story_run("jq -rf $PERFMARK_SRC/selftests/lib/timeline.jq t.json"));
	EXPECT_STREQ("true true", story_run(
		"perfmark decode --clock real --format json -i " RECORDED " | jq -rs --slurpfile t t.json '"
		"(map(select(.kind == \"begin\"))[0] | {name, time_ns}) as $first | $t[0] as $t | "
		"[$t.traceEvents[] | select(.name == $first.name)] | group_by(.pid)[] | "
		"(map(.ts) | min) * 1000 + ($t.otherData.origin_ns | tonumber) - $first.time_ns | "
		"fabs < 10000' | xargs"));
	write_two();
	story_run("perfmark export --format chrome -i one -i two 2>err");
	EXPECT_SAID("one: nothing relates the clocks");
}

#define CSV_STORY \
	"1 1 comm app\n10 1 begin 1 1 =a,\"b\n11 1 str 1 who @x~y\n12 1 int 1 PID -7\n" \
	"20 1 begin 2 2 c\n24 1 sleep 2 1\n25 1 int 2 count:faults 3\n30 1 end 2\n50 1 end 1\n" \
	"60 1 start 9 job\n70 1 finish 9 job\n80 1 track 1000 3000 3 3 rawgpudraw\n90 1 begin 3 1 open\n"

TEST_F(tables, csv_has_a_row_for_each_span_and_a_column_for_each_argument)
{
	story_write(CSV_STORY);
	EXPECT_STREQ("span,start_ns,duration_ns,pid,tid,parent,comm,serial,parent_serial,cut_off,self_ns,"
		     "running_ns,runnable_ns,blocked_ns,queued_ns,\"faults\",\"who\",\"arg:PID\",\"id\",\"track\"\n"
		     "\"c\",20000,10000,1,1,\"'=a,\"\"b\",\"app\",1,0,0,10000,7000,1000,2000,0,3,\"'@x\\x0ay\",-7,,\n"
		     "\"'=a,\"\"b\",10000,40000,1,1,,\"app\",0,,0,30000,37000,1000,2000,0,,\"'@x\\x0ay\",-7,,\n"
		     "\"job\",60000,10000,1,1,,\"app\",2,,0,10000,,,,,,,,9,\n"
		     "\"draw\",1000,2000,1,1,,\"app\",3,,0,2000,,,,,,,,,\"gpu\"\n"
		     "\"open\",90000,,1,1,,\"app\",4,,1,,,,,,,,,,",
		     story_run("perfmark export --format csv"));
	EXPECT_STREQ("c|-7", SQL("--since 15us --until 60us", "span, \"arg:PID\"", ""));
	EXPECT_STREQ("job draw open", SQL("--span '=*' --invert", "span", ""));
}

/* The arguments come after the samples. */
TEST_F(tables, pprof_reads_the_times_and_the_labels)
{
	story_write("1 1 comm app\n10 1 begin 1 1 request\n100 1 sample\n110 1 begin 2 2 db\n200 1 sample\n"
		    "500 1 sleep 250 50\n505 1 int 2 rows 0\n510 1 end 2\n520 1 str 1 user \xff\n"
		    "521 1 int 1 rows 5\n530 1 end 1\n600 1 sample\n");
	story_run("perfmark export --format pprof -o one.pb.gz 2>err && gzip -t one.pb.gz");
	EXPECT_STREQ("cpu/nanoseconds[dflt] sleep/nanoseconds "
		     "100000 0: 1 2 root_span:[request] span:[request] thread:[app] user:[\\xff] rows:[5 count] "
		     "100000 0: 1 3 2 root_span:[request] span:[db] thread:[app] user:[\\xff] rows:[0 count] "
		     "0 300000: 4 1 3 2 root_span:[request] span:[db] thread:[app] user:[\\xff] rows:[0 count] "
		     "100000 0: 1 thread:[app]",
		     story_run("go tool pprof -raw one.pb.gz 2>&1 | sed '1,/^Samples/d; /^Locations/,$d' | "
			       "tr -s ' \\n' ' ' | sed 's/ $//'"));
	EXPECT_STREQ("100us [unknown] 100us db 100us request",
		     story_run("go tool pprof -top -tagfocus rows=0 one.pb.gz 2>&1 | "
			       "awk 'NF == 6 && /%/ { print $4, $6 }' | xargs"));
}

TEST_HARNESS_MAIN
