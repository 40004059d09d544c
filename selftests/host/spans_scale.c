// SPDX-License-Identifier: MIT
/* Ten million spans with 200-byte names on eight threads, in bounded memory. */
/* test-tier: all */
/* test-timeout: 3000 */
#include <perfmark/types.h>

#include "kselftest_harness.h"
#include "story.h"
#include "synth_marks.h"

#define NR_THREADS 8
#define PER_BATCH 250
#define NR_ROUNDS 5000
#define NAME_SIZE 200
/* Ten bytes for each span would be more. */
#define MAX_RSS_KB (64L * 1024)

/* The spans of thread T are named with its digit, and last T us. */
static void put_batch(struct synth *synth, int tid, uint64_t round)
{
	static struct {
		struct perfmark_span_begin span;
		char name[NAME_SIZE];
	} begins[PER_BATCH];
	struct synth_mark marks[2 * PER_BATCH];

	for (size_t i = 0; i < PER_BATCH; i++) {
		uint64_t number = round * PER_BATCH + i + 1, time = number * 10000;

		begins[i].span = (struct perfmark_span_begin){ .id = number, .depth = 1 };
		memset(begins[i].name, '0' + tid, NAME_SIZE);
		marks[2 * i] = (struct synth_mark){ time, PERFMARK_TYPE_BEGIN, &begins[i],
						    sizeof(*begins) };
		marks[2 * i + 1] = (struct synth_mark){ time + tid * 1000UL, PERFMARK_TYPE_END,
							&begins[i],
							sizeof(struct perfmark_span_end) };
	}
	synth_batch(synth, (struct synth_batch){ .head = { .source = PERFMARK_SOURCE_BUFFER,
							   .tid = tid,
							   .seq = round * 2 * PER_BATCH },
						 .marks = marks,
						 .nr_marks = ARRAY_SIZE(marks) });
}

static void write_recording(void)
{
	struct synth *synth = synth_new((struct synth_options){ .path = "perf.data" });

	synth_mark_event(synth, true);
	for (uint64_t round = 0; round < NR_ROUNDS; round++) {
		for (int tid = 1; tid <= NR_THREADS; tid++)
			put_batch(synth, tid, round);
		synth_round(synth);
	}
	close(synth_finish(synth));
}

FIXTURE(scale) {
};

FIXTURE_SETUP(scale)
{
	story_enter();
	write_recording();
	/* The sanitizer would keep all that was freed. */
	setenv("ASAN_OPTIONS", "quarantine_size_mb=1", 1);
}

FIXTURE_TEARDOWN(scale)
{
	story_leave();
}

#define EXPECT_SMALL(expected, arguments, filter) do {						\
	EXPECT_STREQ(expected, story_run("command time -o used -f '%M KB, %U s' perfmark "	\
					 arguments " 2>&1 | " filter));				\
	TH_LOG("%s: %s", arguments, story_run("cat used"));					\
	EXPECT_GT(MAX_RSS_KB, strtol(story_run("cat used"), NULL, 10));				\
} while (0)

TEST_F_TIMEOUT(scale, memory_stays_bounded_and_spans_keep_their_threads, 3000)
{
	EXPECT_SMALL("8", "report --format json --slowest 1",
		     "jq -s 'map(select(.calls == 1250000 and .span == (.slowest[0].tid | tostring) * 200 and .total_ns == .slowest[0].tid * 1250000000)) | length'");
	EXPECT_SMALL("5000000 of 10000000", "filter --longer-than p50 -o out.data",
		     "grep -o '[0-9]* of 10000000'");
	EXPECT_SMALL("10000000", "export --format chrome", "grep -c '^{\"ph\":\"X\"'");
}

TEST_HARNESS_MAIN
