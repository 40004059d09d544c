// SPDX-License-Identifier: MIT
/* What samples weigh, which of them are the CPU's, and which records show a recording's ends. */
#include <unistd.h>

#include "decode/perfdata/record.h"
#include "kselftest_harness.h"
#include "story.h"
#include "synth.h"

#define FOLDED(options) story_run("perfmark export --format folded " options " 2>err")
#define EXPECT_SAID(part) \
	EXPECT_NE(NULL, strstr(story_run("cat err"), part)) TH_LOG("%s", story_run("cat err"))

#define STACK_SLICES ".traceEvents[] | select(.cat == \"stack\") | .ts, .dur"

#define SAMPLED(kind, number, ...) \
	((struct perf_event_attr){ .type = (kind), .config = (number), .freq = 1, \
				   .sample_freq = 4000, __VA_ARGS__ })
#define CYCLES(pmu, ...) SAMPLED(PERF_TYPE_HARDWARE, (uint64_t)(pmu) << 32, __VA_ARGS__)
#define CLOCK SAMPLED(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK)
#define FAULTS SAMPLED(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS)

FIXTURE(profiles) {
};

static struct synth *synth;

static void begin_file(void)
{
	synth = synth_new((struct synth_options){ .path = "perf.data" });
}

static void end_file(void)
{
	close(synth_finish(synth));
}

FIXTURE_SETUP(profiles)
{
	story_enter();
}

FIXTURE_TEARDOWN(profiles)
{
	story_leave();
}

static struct synth_sample at(uint64_t us, int32_t tid)
{
	return (struct synth_sample){ .time = us * NSEC_PER_USEC, .pid = 1, .tid = tid };
}

static void sample(int event, uint64_t us, int32_t tid, uint64_t period)
{
	struct synth_sample fields = at(us, tid);

	fields.event = event;
	fields.period = period;
	synth_sample(synth, fields);
}

/* The weight of a file with these two events, where the first weighs 1 and the second 10. */
static const char *weight_of_two(const char *name, struct perf_event_attr attr,
				 const char *other_name, struct perf_event_attr other)
{
	begin_file();
	synth_event(synth, name, attr);
	synth_event(synth, other_name, other);
	sample(0, 10, 1, 1);
	sample(1, 20, 1, 10);
	end_file();
	return story_run("perfmark export --format folded 2>err | cut -d ' ' -f 2");
}

TEST_F(profiles, a_sample_weighs_its_period)
{
	begin_file();
	synth_event(synth, "cycles", CYCLES(0));
	for (int i = 1; i <= 9; i++)
		sample(0, i, 1, 10);
	sample(0, 100, 2, 910);
	end_file();
	EXPECT_STREQ("[unknown]-1;[unknown] 90\n[unknown]-2;[unknown] 910", FOLDED("--by-thread"));
}

TEST_F(profiles, the_cpus_event_is_chosen_for_what_it_is)
{
	struct perf_event_attr unsampled = CYCLES(0);

	unsampled.sample_freq = 0;
	EXPECT_STREQ("10", weight_of_two("page-faults", FAULTS, "cpu-clock", CLOCK));
	EXPECT_STREQ("10", weight_of_two("instructions", SAMPLED(PERF_TYPE_HARDWARE, 1), "cycles",
					 CYCLES(0)));
	EXPECT_STREQ("10", weight_of_two("page-faults", FAULTS, "armv8_pmuv3/cpu_cycles/",
					 SAMPLED(8, 0x11)));
	EXPECT_STREQ("10", weight_of_two("cycles", unsampled, "cpu-clock", CLOCK));
	EXPECT_STREQ("1", weight_of_two("cycles", CYCLES(0), "cpu-clock", CLOCK));
	EXPECT_STREQ("1", weight_of_two("cycles", CYCLES(0), "cycles:p", CYCLES(0)));
}

TEST_F(profiles, without_such_an_event_the_first_is_taken_and_named_and_is_no_time)
{
	EXPECT_STREQ("1", weight_of_two("page-faults", FAULTS, "branches",
					SAMPLED(PERF_TYPE_HARDWARE, 4)));
	EXPECT_SAID("the stacks are those of page-faults");
	EXPECT_STREQ("1", story_run("perfmark export --format folded --stacks both 2>err; echo $?"));
}

TEST_F(profiles, the_events_of_a_hybrid_cpu_make_one)
{
	EXPECT_STREQ("11", weight_of_two("cpu_atom/cycles/P", CYCLES(10), "cpu_core/cycles/P",
					 CYCLES(4)));
	EXPECT_STREQ("[unknown] 11", FOLDED("--event cycles"));
	EXPECT_STREQ("[unknown] 10", FOLDED("--event cpu_core/cycles/"));
	EXPECT_STREQ("11", weight_of_two("apple_icestorm_pmu/cycles/", SAMPLED(8, 2),
					 "apple_firestorm_pmu/cycles/", SAMPLED(9, 2)));
	EXPECT_STREQ("11", weight_of_two("cycles:u", CYCLES(0, .exclude_kernel = 1), "cycles:k",
					 CYCLES(0, .exclude_user = 1)));
}

/* At 2 GHz, thread 1 runs for 1 ms at the rate that was asked for, and thread 2 for 10 us. */
TEST_F(profiles, cycles_stand_for_the_time_that_they_took)
{
	begin_file();
	synth_event(synth, "cycles", CYCLES(0));
	for (int i = 1; i <= 4; i++)
		sample(0, 1000 + 250 * i, 1, 500000);
	for (int i = 1; i <= 10; i++)
		sample(0, 3000 + i, 2, 2000);
	end_file();
	EXPECT_STREQ("[unknown]-1;[unknown] 1000000\n[unknown]-2;[unknown] 10000",
		     FOLDED("--by-thread --stacks both"));
	EXPECT_STREQ("1000 1000 3000 10",
		     story_run("perfmark export --format chrome | jq '" STACK_SLICES "' | xargs"));
}

TEST_F(profiles, a_spans_stacks_add_up_to_its_time)
{
	story_write("1000 1 begin 1 1 a\n1100 1 sample\n1200 1 throttle\n1200 1 sample\n"
		    "1500 1 unthrottle\n1600 1 throttle\n1600 1 sample\n1650 1 out\n"
		    "2650 1 in\n2650 1 unthrottle\n"
		    "2700 1 begin 2 2 short\n2705 1 sample\n2710 1 end 2\n3000 1 end 1\n");
	EXPECT_STREQ("a;[asleep] 1000000\na;[not sampled] 340000\na;[throttled] 350000\n"
		     "a;[unknown] 300000\na;short;[unknown] 10000", FOLDED("--stacks both"));
	EXPECT_SAID("throttled sampling 2 times");
	EXPECT_STREQ("a;[throttled] 350000\na;[unknown] 300000\na;short;[unknown] 100000", FOLDED(""));
}

TEST_F(profiles, the_time_in_an_async_span_is_under_it_whatever_else_is_open)
{
	story_write("100 1 start 1 job\n200 1 begin 1 1 poll\n210 1 enter 1 job\n400 1 sample\n"
		    "500 1 leave\n520 1 end 1\n600 1 finish 1 job\n700 1 out\n");
	EXPECT_STREQ("job;[queued] 210000\n"
		     "job;poll;[not sampled] 190000\njob;poll;[unknown] 100000\n"
		     "poll;[not sampled] 30000", FOLDED("--stacks both"));
}

TEST_F(profiles, records_that_perf_added_do_not_move_the_ends)
{
	const struct {
		uint32_t pid, tid;
		uint64_t address, size, offset;
		char name[8];
	} jitted = { 1, 1, 0x1000, 0x10, 0, "/jit.so" };
	struct synth_sample off_cpu = { .time = ~0ULL << 32, .pid = 1, .tid = 1 };

	begin_file();
	synth_event(synth, "cpu-clock", SAMPLED(PERF_TYPE_SOFTWARE, 0, .context_switch = 1));
	off_cpu.event = synth_event(synth, "offcpu-time",
				    SAMPLED(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT));
	synth_record(synth, PERF_RECORD_MMAP, 0, &jitted, sizeof(jitted), at(1000, 1));
	sample(0, 5000, 2, 1);
	synth_record(synth, PERF_RECORD_SWITCH, 0, NULL, 0, at(5100, 1));
	synth_record(synth, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, NULL, 0, at(5200, 1));
	sample(0, 5500, 2, 1);
	synth_record(synth, PERF_RECORD_MMAP, 0, &jitted, sizeof(jitted), at(9000, 1));
	synth_sample(synth, off_cpu);
	end_file();
	EXPECT_STREQ("5000000 5500000",
		     story_run("perfmark info --format json 2>err | jq .first_ns,.last_ns | xargs"));
	EXPECT_STREQ("400000",
		     story_run("perfmark report --format json --show threads | jq .blocked_ns"));
	EXPECT_STREQ("[unknown] 2", FOLDED(""));
	EXPECT_STREQ("[unknown] 1", FOLDED("--event offcpu-time"));
}

static void begin_file_with_chains(void)
{
	begin_file();
	synth_event(synth, "cpu-clock",
		    SAMPLED(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, .sample_max_stack = 5,
			    .sample_type = SYNTH_SAMPLE_TYPE | PERF_SAMPLE_CALLCHAIN));
}

#define CHAIN(us, tid, weight, ...) \
	do { \
		struct synth_sample fields = at(us, tid); \
		const uint64_t chain[] = { __VA_ARGS__ }; \
		\
		fields.period = (weight); \
		fields.callchain = chain; \
		fields.nr_callchain = ARRAY_SIZE(chain); \
		synth_sample(synth, fields); \
	} while (0)
/* Each line as its weight, and an "f" for each frame that has no name. */
#define SHAPES \
	story_run("perfmark export --format folded 2>err | " \
		  "sed -E 's/.unknown.;?/f/g; s/(.*) (.*)/\\2:\\1/' | sort -n | xargs")

TEST_F(profiles, a_stack_that_was_cut_begins_with_a_frame_that_says_so)
{
	begin_file_with_chains();
	CHAIN(10, 1, 1, PERF_CONTEXT_USER, 1, 2, 3, 4);
	CHAIN(20, 1, 2, PERF_CONTEXT_KERNEL, 1, 2, PERF_CONTEXT_USER, 3, 4, 5);
	end_file();
	EXPECT_STREQ("1:ffff 2:[truncated];fffff", SHAPES);
	EXPECT_SAID("1 stack too deep");
}

TEST_F(profiles, a_deferred_call_chain_joins_the_samples_that_waited_for_it)
{
	const uint64_t rest[] = { 77, 2, 0x10, 0x20 }, other[] = { 88, 4, 1, 2, 3, 4 };

	begin_file_with_chains();
	CHAIN(10, 1, 1, PERF_CONTEXT_KERNEL, 1, PM_CONTEXT_USER_DEFERRED, 77);
	CHAIN(11, 2, 10, PERF_CONTEXT_KERNEL, 1, PM_CONTEXT_USER_DEFERRED, 88);
	CHAIN(12, 3, 100, PERF_CONTEXT_USER, 1);
	CHAIN(13, 1, 2, PERF_CONTEXT_KERNEL, 1, PM_CONTEXT_USER_DEFERRED, 77);
	synth_record(synth, PM_RECORD_CALLCHAIN_DEFERRED, 0, rest, sizeof(rest), at(14, 1));
	synth_record(synth, PM_RECORD_CALLCHAIN_DEFERRED, 0, other, sizeof(other), at(15, 2));
	/* The rest of the first was lost, and that of the second is another's. */
	CHAIN(16, 1, 1000, PERF_CONTEXT_KERNEL, 1, PM_CONTEXT_USER_DEFERRED, 78);
	CHAIN(17, 2, 1000, PERF_CONTEXT_KERNEL, 1, PM_CONTEXT_USER_DEFERRED, 87);
	synth_record(synth, PM_RECORD_CALLCHAIN_DEFERRED, 0, other, sizeof(other), at(18, 2));
	end_file();
	EXPECT_STREQ("3:fff 10:fffff 100:f 2000:[truncated];f", SHAPES);
}

TEST_HARNESS_MAIN
