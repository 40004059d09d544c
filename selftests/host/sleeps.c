// SPDX-License-Identifier: MIT
/* Sleeps from the module's records and from switches: each once, whatever the recording has. */
#include <errno.h>
#include <inttypes.h>
#include <perfmark/sleeps.h>

#include "kselftest_harness.h"
#include "story.h"

FIXTURE(sleeps) {
	char text[1024];
};

FIXTURE_SETUP(sleeps)
{
	story_enter();
}

FIXTURE_TEARDOWN(sleeps)
{
	story_leave();
}

/* "TID:BEGIN+BLOCKED+RUNNABLE", a letter for the state, and one for each flag. */
static int describe(const struct perfmark_wait *wait, void *context)
{
	char *text = context, *at = text + strlen(text);

	at += sprintf(at, "%s%d:%" PRIu64 "+%" PRIu64 "+%" PRIu64 "%c", *text ? " " : "", wait->tid,
		      wait->begin_ns / 1000, wait->blocked_ns / 1000, wait->runnable_ns / 1000,
		      "?SDTR"[wait->state]);
	for (int bit = 0; bit < 5; bit++)
		if (wait->flags & 1U << bit)
			at += sprintf(at, "%c", "d<>~k"[bit]);
	return 0;
}

static const char *waits(FIXTURE_DATA(sleeps) * self, const char *story)
{
	struct perfmark_reader *reader = perfmark_reader_new();

	story_write(story);
	if (perfmark_reader_open(reader, "perf.data", 0) ||
	    perfmark_reader_each_sleep(reader, describe, self->text))
		snprintf(self->text, sizeof(self->text), "%s", perfmark_reader_error(reader));
	perfmark_reader_free(reader);
	return self->text;
}

TEST_F(sleeps, switches_give_sleeps_and_preemption)
{
	EXPECT_STREQ("1:100+200+0?d 1:400+0+50Rd",
		     waits(self, "100 1 out\n300 1 in\n400 1 preempt\n450 1 in\n"));
}

TEST_F(sleeps, one_that_both_report_counts_once_whichever_comes_first)
{
	EXPECT_STREQ("1:100+150+49S 1:401+90+10S 1:600+0+10Rd",
		     waits(self, "100 1 out\n299 1 sleep 150 49\n300 1 in\n"
				 "400 1 out\n500 1 in\n501 1 sleep 90 10\n600 1 preempt\n610 1 in\n"));
}

TEST_F(sleeps, two_listeners_do_not_double_it)
{
	EXPECT_STREQ("1:100+200+0S", waits(self, "300 1 sleep 200 0\n300 1 sleep 200 0\n"));
}

TEST_F(sleeps, skipped_ones_come_as_a_sum)
{
	EXPECT_STREQ("1:300+7+0?k 1:200+100+0S", waits(self, "300 1 sleep 100 0 7\n"));
}

TEST_F(sleeps, switches_replace_the_sum_of_skipped_ones)
{
	EXPECT_STREQ("1:10+7+0?d 1:200+100+0S",
		     waits(self, "10 1 out\n17 1 in\n200 1 out\n300 1 sleep 100 0 7\n301 1 in\n"));
}

TEST_F(sleeps, those_across_the_ends_count_for_the_part_inside)
{
	EXPECT_STREQ("2:100+300+0?d< 2:500+400+0?d>",
		     waits(self, "100 1 sample\n400 2 in\n500 2 out\n900 1 sample\n"));
}

TEST_F(sleeps, a_thread_that_perf_did_not_list_was_not_asleep_from_the_start)
{
	EXPECT_STREQ("2:100+300+0?d<",
		     waits(self, "0 1 comm a\n0 2 comm b\n100 1 sample\n400 2 in\n410 3 in\n"));
}

TEST_F(sleeps, a_thread_that_has_exited_does_not_sleep)
{
	EXPECT_STREQ("", waits(self, "100 2 exit\n110 2 out\n900 1 sample\n"));
}

TEST_F(sleeps, a_lost_switch_in_ends_at_the_next_sign_of_life)
{
	EXPECT_STREQ("1:100+200+0?d~",
		     waits(self, "100 1 out\n200 1 overflow\n300 1 sample\n900 1 sample\n"));
}

TEST_F(sleeps, sched_switch_gives_states)
{
	EXPECT_STREQ("1:100+100+0Sd 2:200+100+0Dd 1:300+0+100Rd",
		     waits(self, "100 1 switch 1 2\n200 2 switch 2 1\n300 1 switch 256 2\n"
				 "400 2 switch 16 1\n"));
}

TEST_F(sleeps, sched_switch_of_one_program_gives_upper_bounds_and_no_strangers)
{
	EXPECT_STREQ("1:100+200+0Sd~", waits(self, "100 1 switch 1 9\n300 1 text awake\n"));
}

TEST_F(sleeps, sched_switch_beside_switch_records_adds_only_the_state)
{
	EXPECT_STREQ("1:101+100+0Dd", waits(self, "100 1 switch 2 0\n101 1 out\n200 0 switch 0 1\n"
						  "201 1 in\n"));
}

TEST_F(sleeps, a_recording_without_any_source_says_so)
{
	EXPECT_STREQ("recorded without perfmark/sleep/, --switch-events or sched:sched_switch",
		     waits(self, "100 1 sample\n"));
}

TEST_HARNESS_MAIN
