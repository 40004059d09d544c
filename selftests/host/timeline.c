// SPDX-License-Identifier: MIT
/* A timeline keeps the rules of the viewers. host/readers.sh tries the viewers themselves. */
#include "kselftest_harness.h"
#include "story.h"

#define QUERY(jq) story_run("jq -r '.traceEvents[] | " jq "' out.json | xargs -d '\\n'")

/* Returns the rules that it breaks. */
static const char *export_story(const char *story)
{
	story_write(story);
	return story_run("perfmark export --format chrome --stacks none -o out.json 2>err || cat err\n"
			 "jq -rf \"$PERFMARK_SRC/selftests/lib/timeline.jq\" out.json 2>&1");
}

FIXTURE(timeline) {
};

FIXTURE_SETUP(timeline)
{
	story_enter();
}

FIXTURE_TEARDOWN(timeline)
{
	story_leave();
}

TEST_F(timeline, threads_and_processes_have_only_their_last_names)
{
	EXPECT_STREQ("", export_story("1 1 comm perf-exec\n2 2 comm early\n3 3 comm counting\n"
				      "10 1 text a\n11 2 text b\n12 3 counter 1 n\n"
				      "20 1 comm app\n21 2 comm worker\n30 2 exit\n"));
	EXPECT_STREQ("thread_name 1 app process_name 1 app thread_name 2 worker thread_name 3 counting",
		     QUERY("select(.ph == \"M\") | .name, .tid, .args.name"));
}

TEST_F(timeline, a_wake_up_is_an_arrow_from_a_slice_of_the_waker_into_the_sleep)
{
	EXPECT_STREQ("", export_story("100 1 begin 1 1 a\n500 15 wake 1\n600 1 sleep 300 100\n"
				      "700 1 end 1\n"));
	EXPECT_STREQ("X 15 500 s 15 500.001 f 1 500.001",
		     QUERY("select(.cat == \"wake\") | .ph, .tid, .ts"));
	EXPECT_STREQ("200 400 15", QUERY("select(.cat == \"sleep\") | .ts, .dur, .args.waker_tid"));
}

TEST_F(timeline, a_tracks_slices_nest_or_go_to_a_spare_row)
{
	EXPECT_STREQ("", export_story("900 1 track 200000 300000 3 1 rawqb\n"
				      "901 1 track 100000 200000 3 1 rawqa\n"
				      "902 1 track 100000 300000 3 1 rawqframe\n"
				      "903 1 track 250000 400000 3 1 rawqc\n"
				      "904 1 track 260000 500000 3 1 rawqd\n"
				      "905 1 track 450000 600000 3 1 rawqe\n"));
	EXPECT_STREQ("q frame a b q (2) c q (3) d e",
		     QUERY("select(.tid > 1) | .args.name // .name"));
	EXPECT_STREQ("200 100 100 150 240 150", QUERY(".dur // empty | round"));
}

TEST_F(timeline, spans_that_are_cut_off_together_stay_nested)
{
	EXPECT_STREQ("", export_story("1000003 1 begin 1 1 a\n1000107 1 begin 2 2 b\n"
				      "1000211 1 begin 3 3 c\n1000313 1 text last\n"
				      "1000317 1 begin 4 1 d\n1000419 1 end 4\n"));
	EXPECT_STREQ("c 1 b 1 a 1 d 1", QUERY("select(.ph == \"X\") | .name, .tid"));
	EXPECT_STREQ("3", story_run("jq '[.traceEvents[] | select(.args.cut_off) | .ts + .dur] | unique | length' out.json"));
}

TEST_F_TIMEOUT(timeline, no_slices_overlap_whatever_marks_are_missing, 200)
{
	static const char *const marks[] = {
		"begin %1$d 1 a", "begin %1$d 2 b", "begin 0 0 c", "end %1$d", "end 0", "lose %1$d",
		"start %1$d job", "finish %1$d job", "sleep 1 1", "text t",
	};

	for (unsigned int round = 0, seed = 1; round < 8; round++) {
		size_t size = 0;
		char *story;
		FILE *file = open_memstream(&story, &size);

		for (int time = 10; time < 10000; time += 7) {
			fprintf(file, "%d 1 ", time);
			fprintf(file, marks[rand_r(&seed) % 10], 1 + time % 3);
			fputc('\n', file);
		}
		fclose(file);
		EXPECT_STREQ("", export_story(story));
		free(story);
	}
}

TEST_F(timeline, async_spans_of_one_name_overlap_on_rows_of_their_own)
{
	EXPECT_STREQ("", export_story("10 1 start 1 job\n20 1 start 2 job\n30 1 finish 1 job\n"
				      "40 1 finish 2 job\n50 1 start 3 job\n60 1 finish 3 job\n"));
	EXPECT_STREQ("10 true 20 false 50 true", QUERY("select(.ph == \"b\") | .ts, .tid == 1"));
}

TEST_F(timeline, times_too_large_for_a_double_count_from_an_origin)
{
	/* That is 100 days. */
	EXPECT_STREQ("", export_story("8640000000001 1 begin 1 1 a\n8640000000003 1 end 1\n"));
	EXPECT_STREQ("604800000001 2", QUERY("select(.ph == \"X\") | .ts, .dur"));
	EXPECT_STREQ("8035200000000000", story_run("jq -r .otherData.origin_ns out.json"));
}

TEST_F(timeline, names_that_firefox_reserves_get_a_space)
{
	export_story("10 1 begin 1 1 Profile\n20 1 int 1 data 7\n30 1 end 1\n");
	EXPECT_STREQ("Profile  7", QUERY("select(.ph == \"X\") | .name, .args[\"data \"]"));
}

TEST_HARNESS_MAIN
