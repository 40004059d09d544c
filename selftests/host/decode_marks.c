// SPDX-License-Identifier: MIT
/* The mark layer: order, placement in time, copies and losses. */
#include <errno.h>
#include <time.h>

#include "decode/marks/reader.h"
#include "kselftest_harness.h"
#include "synth_marks.h"

#define MS NSEC_PER_MSEC

FIXTURE(marks) {
	struct synth *synth;
	struct perfmark_reader *reader;
	const struct perfmark_mark *mark;
	char texts[256];
	uint64_t times[16];
};

FIXTURE_SETUP(marks)
{
	self->synth = synth_new((struct synth_options){ .pipe_mode = true });
	self->reader = perfmark_reader_new();
}

FIXTURE_TEARDOWN(marks)
{
	perfmark_reader_free(self->reader);
}

static void put(FIXTURE_DATA(marks) * self, int event, struct perfmark_batch head,
		struct synth_mark mark)
{
	synth_batch(self->synth, (struct synth_batch){
		.event = event, .head = head, .marks = &mark, .nr_marks = 1 });
}

#define HEAD(...) ((struct perfmark_batch){ __VA_ARGS__ })

static void put_loss(FIXTURE_DATA(marks) * self, uint32_t type, int event, uint64_t count)
{
	uint64_t body[] = { SYNTH_FIRST_ID + event, count };
	size_t skip = type == PERF_RECORD_LOST_SAMPLES;

	synth_record(self->synth, type, 0, body + skip, sizeof(body) - skip * sizeof(*body),
		     (struct synth_sample){ .event = event });
}

static int start(FIXTURE_DATA(marks) * self, unsigned int flags)
{
	return perfmark_reader_open(self->reader, synth_path(synth_finish(self->synth)), flags);
}

/* The marks' texts joined, a '!' before each that follows a gap; or the error. */
static const char *read_texts(FIXTURE_DATA(marks) * self)
{
	int result = start(self, 0);
	char *at = self->texts;

	for (size_t i = 0; result >= 0; i++) {
		result = perfmark_reader_next(self->reader, &self->mark);
		if (!result)
			return self->texts;
		if (result < 0 || i >= ARRAY_SIZE(self->times))
			continue;
		self->times[i] = self->mark->time_ns;
		at += sprintf(at, "%s%.*s", self->mark->flags & PERFMARK_IS_AFTER_GAP ? "!" : "",
			      (int)pm_min(self->mark->text_size, 8), self->mark->text ?: "");
	}
	return perfmark_reader_error(self->reader);
}

#define SUMMARY(field) (perfmark_reader_summary(self->reader)->field)

TEST_F(marks, late_batch_takes_its_place_among_direct_marks)
{
	const struct synth_mark buffered[] = { SYNTH_TEXT(10 * MS, "a"), SYNTH_TEXT(30 * MS, "c") };

	synth_mark_event(self->synth, true);
	put(self, 0, HEAD(.tid = 2), SYNTH_TEXT(20 * MS, "b"));
	put(self, 0, HEAD(.tid = 2, .seq = 1), SYNTH_TEXT(40 * MS, "d"));
	synth_round(self->synth);
	synth_round(self->synth);
	synth_batch(self->synth, (struct synth_batch){
		.head = { .source = PERFMARK_SOURCE_BUFFER, .tid = 1, .raw_ns = 109 * MS },
		.marks = buffered, .nr_marks = 2 });
	EXPECT_STREQ("abcd", read_texts(self));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ((i + 1) * 10 * MS + SYNTH_SCHED_OFFSET, (int64_t)self->times[i]);
}

TEST_F(marks, mark_beyond_every_bound_is_still_delivered_and_counted)
{
	static char filler[1000];

	synth_mark_event(self->synth, false);
	for (uint64_t i = 0; i < 5000; i++) {
		put(self, 0, HEAD(.tid = 1, .seq = i),
		    (struct synth_mark){ MS + i, 300, filler, 1000 });
		synth_round(self->synth);
	}
	put(self, 0, HEAD(.tid = 2), SYNTH_TEXT(5, "late"));
	read_texts(self);
	EXPECT_EQ(5001, SUMMARY(marks));
	EXPECT_EQ(1, SUMMARY(late));
}

TEST_F(marks, interrupted_stamp_does_not_drag_other_threads_along)
{
	synth_mark_event(self->synth, false);
	put(self, 0, HEAD(.tid = 1), SYNTH_TEXT(100, "a"));
	put(self, 0, HEAD(.tid = 2, .sched_ns = 5 * MS, .width_ns = 5 * MS), SYNTH_TEXT(200, "b"));
	put(self, 0, HEAD(.tid = 1, .seq = 1), SYNTH_TEXT(300, "c"));
	put(self, 0, HEAD(.tid = 1, .seq = 2, .sched_ns = 1450, .width_ns = 90),
	    SYNTH_TEXT(400, "d"));
	EXPECT_STREQ("abcd", read_texts(self));
	EXPECT_EQ(1200, self->times[1]);
	EXPECT_EQ(1300, self->times[2]);
	EXPECT_EQ(1450, self->times[3]);
}

TEST_F(marks, buffered_mark_is_placed_in_the_clock_of_the_recording)
{
	synth_event(self->synth, "mono", (struct perf_event_attr){
		.type = PERFMARK_PERF_TYPE, .use_clockid = 1, .clockid = CLOCK_MONOTONIC });
	synth_batch(self->synth, (struct synth_batch){
		.head = { .source = PERFMARK_SOURCE_BUFFER, .tid = 1, .raw_ns = 500 },
		.time = 90500, .marks = &SYNTH_TEXT(200, "a"), .nr_marks = 1 });
	EXPECT_STREQ("a", read_texts(self));
	EXPECT_EQ(90200, self->times[0]);
}

TEST_F(marks, overwrite_dump_is_turned_round)
{
	synth_event(self->synth, "backward",
		    (struct perf_event_attr){ .type = PERFMARK_PERF_TYPE, .write_backward = 1 });
	put(self, 0, HEAD(.tid = 1, .seq = 12), SYNTH_TEXT(300, "d"));
	put(self, 0, HEAD(.tid = 1, .seq = 9), SYNTH_TEXT(200, "c"));
	put(self, 0, HEAD(.tid = 1, .seq = 8), SYNTH_TEXT(200, "b"));
	put(self, 0, HEAD(.tid = 1, .seq = 7), SYNTH_TEXT(100, "a"));
	EXPECT_STREQ("abc!d", read_texts(self));
	EXPECT_EQ(2, SUMMARY(lost));
}

TEST_F(marks, mark_from_both_the_pmu_and_the_tracepoint_comes_once_and_whole)
{
	static char text[2000] = { [0 ... 1998] = 'x' };
	int tracepoint = synth_tracepoint_event(self->synth);
	int pmu = synth_mark_event(self->synth, false);

	for (uint64_t seq = 0; seq < 3; seq++) {
		struct synth_batch batch = {
			.event = tracepoint, .head = { .tid = 1, .seq = seq },
			.marks = &SYNTH_TEXT(100 + seq / 2, text), .nr_marks = 1,
		};

		synth_tracepoint_sample(self->synth, batch);
		batch.event = pmu;
		if (seq < 2)
			synth_batch(self->synth, batch);
	}
	put_loss(self, PERF_RECORD_LOST_SAMPLES, pmu, 1);
	ASSERT_EQ(0, start(self, 0));
	for (uint64_t seq = 0; seq < 3; seq++) {
		ASSERT_EQ(1, perfmark_reader_next(self->reader, &self->mark));
		EXPECT_EQ(seq, self->mark->seq);
		EXPECT_EQ(seq < 2 ? 1999 : 1023, (int)self->mark->text_size);
		EXPECT_EQ(seq < 2 ? 0 : PERFMARK_IS_TRUNCATED,
			  self->mark->flags & PERFMARK_IS_TRUNCATED);
		EXPECT_EQ(2000, self->mark->original_size);
	}
	EXPECT_EQ(0, perfmark_reader_next(self->reader, &self->mark));
	EXPECT_EQ(0, SUMMARY(lost));
}

TEST_F(marks, records_that_perf_stored_twice_count_once)
{
	const struct synth_mark buffered[] = { SYNTH_TEXT(100, "a"), SYNTH_TEXT(100, "b") };

	synth_mark_event(self->synth, true);
	for (int i = 0; i < 2; i++) {
		synth_batch(self->synth, (struct synth_batch){
			.head = { .source = PERFMARK_SOURCE_BUFFER, .tid = 1 },
			.marks = buffered, .nr_marks = 2 });
		put(self, 0, HEAD(.tid = 1, .seq = 2), SYNTH_TEXT(200, "c"));
		put(self, 0, HEAD(.tid = 1, .source = PERFMARK_SOURCE_KERNEL),
		    SYNTH_TEXT(300, "d"));
		synth_round(self->synth);
	}
	put(self, 0, HEAD(.tid = 1, .source = PERFMARK_SOURCE_KERNEL, .sched_ns = 1310),
	    SYNTH_TEXT(300, "e"));
	EXPECT_STREQ("abcde", read_texts(self));
	EXPECT_EQ(5, SUMMARY(marks));
	EXPECT_EQ(5, self->reader->tally.accounts[0].marks);
	EXPECT_EQ(0, SUMMARY(lost));
}

TEST_F(marks, loss_told_four_ways_by_two_events_counts_once)
{
	synth_mark_event(self->synth, false);
	synth_mark_event(self->synth, true);
	synth_event(self->synth, "cycles", (struct perf_event_attr){});
	for (int event = 0; event < 2; event++) {
		put(self, event, HEAD(.tid = 1), SYNTH_TEXT(100, "a"));
		put_loss(self, PERF_RECORD_LOST, event, 9);
		put(self, event, HEAD(.tid = 1, .seq = 6, .lost = 5), SYNTH_TEXT(200, "b"));
		put_loss(self, PERF_RECORD_LOST_SAMPLES, event, 7);
	}
	put_loss(self, PERF_RECORD_LOST_SAMPLES, 2, 4);
	EXPECT_STREQ("a!b", read_texts(self));
	EXPECT_EQ(7, SUMMARY(lost));
	EXPECT_EQ(4, SUMMARY(lost_samples));
	EXPECT_EQ(18, SUMMARY(lost_records));
	EXPECT_EQ(PERFMARK_SUMMARY_HAS_EVENT, SUMMARY(flags));
}

TEST_F(marks, gap_is_no_loss_when_nothing_was_dropped)
{
	synth_mark_event(self->synth, false);
	put(self, 0, HEAD(.tid = 1, .seq = 3), SYNTH_TEXT(100, "a"));
	put(self, 0, HEAD(.tid = 1, .seq = 9), SYNTH_TEXT(200, "b"));
	put(self, 0, HEAD(.tid = 1, .seq = 0), SYNTH_TEXT(300, "c"));
	EXPECT_STREQ("a!bc", read_texts(self));
	EXPECT_EQ(0, SUMMARY(lost));
}

TEST_F(marks, gaps_give_the_loss_when_the_recorder_was_killed)
{
	synth_mark_event(self->synth, false);
	put(self, 0, HEAD(.tid = 1), SYNTH_TEXT(100, "a"));
	put(self, 0, HEAD(.tid = 1, .seq = 9, .lost = 3), SYNTH_TEXT(200, "b"));
	synth_bytes(self->synth, "\x09\0\0", 3);
	EXPECT_STREQ("a!b", read_texts(self));
	EXPECT_EQ(8, SUMMARY(lost));
	EXPECT_EQ(PERFMARK_SUMMARY_HAS_EVENT | PERFMARK_SUMMARY_CUT_OFF |
		  PERFMARK_SUMMARY_LOST_AT_LEAST, SUMMARY(flags));
}

TEST_F(marks, damaged_batch_spoils_no_other)
{
	uint8_t raw[256];
	size_t size = synth_encode_batch(raw, (struct synth_batch){
		.head.tid = 1, .marks = &SYNTH_TEXT(150, "never whole"), .nr_marks = 1 });

	synth_mark_event(self->synth, false);
	put(self, 0, HEAD(.tid = 1), SYNTH_TEXT(100, "a"));
	synth_sample(self->synth, (struct synth_sample){ .raw = raw, .raw_size = size - 8 });
	synth_sample(self->synth, (struct synth_sample){ .raw = "junk", .raw_size = 4 });
	put(self, 0, HEAD(.tid = 1, .seq = 1), SYNTH_TEXT(200, "b"));
	EXPECT_STREQ("ab", read_texts(self));
	EXPECT_EQ(2, SUMMARY(damaged));
}

TEST_F(marks, newer_format_is_refused_after_the_marks_before_it)
{
	synth_mark_event(self->synth, false);
	put(self, 0, HEAD(.tid = 1), SYNTH_TEXT(100, "a"));
	put(self, 0, HEAD(.tid = 1, .version = 3), SYNTH_TEXT(200, "b"));
	EXPECT_NE(NULL, strstr(read_texts(self), "update perfmark"));
	EXPECT_STREQ("a", self->texts);
}

TEST_F(marks, other_records_and_marks_share_one_timeline_on_each_pass)
{
	const struct synth_mark buffered[] = { SYNTH_TEXT(100, "a"), SYNTH_TEXT(300, "b") };
	const int32_t fork_body[6] = { 7, 7, 8, 7 };
	struct pm_item item;

	synth_mark_event(self->synth, true);
	synth_event(self->synth, "cycles", (struct perf_event_attr){});
	synth_comm(self->synth, "renamed", (struct synth_sample){ .time = 1250, .tid = 8 });
	synth_sample(self->synth, (struct synth_sample){ .event = 1, .time = 1200, .tid = 8 });
	synth_record(self->synth, PERF_RECORD_FORK, 0, fork_body, sizeof(fork_body),
		     (struct synth_sample){ .time = 50 });
	synth_comm(self->synth, "parent", (struct synth_sample){ .tid = 7 });
	synth_batch(self->synth, (struct synth_batch){
		.head = { .source = PERFMARK_SOURCE_BUFFER, .tid = 8 },
		.marks = buffered, .nr_marks = 2 });
	ASSERT_EQ(0, start(self, PM_READ_RECORDS));
	for (int pass = 0; pass < 2; pass++) {
		char *at = self->texts;

		while (pm_reader_next(self->reader, &item) > 0)
			at += item.mark ? sprintf(at, "%s:%s ", item.mark->comm, item.mark->text) :
					  sprintf(at, "%u ", item.record->type);
		EXPECT_STREQ("3 7 parent:a 9 3 renamed:b ", self->texts);
		EXPECT_EQ(2, SUMMARY(samples));
		ASSERT_EQ(0, pm_reader_rewind(self->reader, PM_READ_RECORDS));
	}
}

TEST_F(marks, recording_without_rounds_is_sorted_in_bounded_memory)
{
	static char filler[30000];
	const uint64_t count = 2000;

	synth_mark_event(self->synth, false);
	for (uint64_t seq = count; seq--;)
		put(self, 0, HEAD(.tid = 1, .seq = seq),
		    (struct synth_mark){ 1 + seq, 300, filler, sizeof(filler) });
	ASSERT_EQ(0, start(self, 0));
	for (uint64_t seq = 0; seq < count; seq++) {
		ASSERT_EQ(1, perfmark_reader_next(self->reader, &self->mark));
		ASSERT_EQ(seq, self->mark->seq);
		ASSERT_LE(pm_queue_memory(&self->reader->merge.waiting), 25 << 20);
	}
}

TEST_F(marks, more_threads_than_are_remembered_lose_no_mark)
{
	synth_mark_event(self->synth, false);
	for (uint32_t tid = 1; tid <= 70000; tid++)
		put(self, 0, HEAD(.tid = tid), SYNTH_TEXT(tid, ""));
	read_texts(self);
	EXPECT_EQ(70000, SUMMARY(marks));
	EXPECT_LE(self->reader->threads.by_key.count, 65536);
}

TEST_HARNESS_MAIN
