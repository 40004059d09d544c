// SPDX-License-Identifier: MIT
/* Seeded: random threads' marks, batched and ordered as a module and a perf might, come back. */
#include "decode/marks/reader.h"
#include "kselftest_harness.h"
#include "synth_marks.h"

#define NR_MARKS 20000
#define NR_THREADS 5
#define MAX_BATCH 40
#define MAX_BATCH_BYTES 20000

struct thread {
	struct synth_mark pending[MAX_BATCH];
	size_t nr_pending;
	size_t bytes;
	uint64_t seq;
};

struct made {
	struct synth_mark mark;
	int32_t tid;
	uint64_t seq;
};

static uint8_t noise[2 * PERFMARK_MAX_PAYLOAD];
static struct made made[NR_MARKS];

static struct synth_mark random_mark(uint64_t *seed, uint64_t raw_ns)
{
	static const uint32_t sizes[] = { 0, 1, 8, 9,
					  PERFMARK_MAX_PAYLOAD - 1, PERFMARK_MAX_PAYLOAD };
	uint64_t dice = synth_random(seed) % 1000;

	return (struct synth_mark){
		.raw_ns = raw_ns,
		.type = synth_random(seed) % (dice % 2 ? 300 : UINT32_MAX),
		/* A third are alike, so that batches share their bytes. */
		.data = noise + (dice % 3 ? synth_random(seed) % PERFMARK_MAX_PAYLOAD : 0),
		.size = dice < ARRAY_SIZE(sizes) ? sizes[dice] : dice % 3 ? dice % 200 : 24,
	};
}

static void drain(struct synth *synth, struct thread *thread, int32_t tid, uint64_t now,
		  bool buffered)
{
	if (!thread->nr_pending)
		return;
	synth_batch(synth, (struct synth_batch){
		.head = {
			.source = buffered ? PERFMARK_SOURCE_BUFFER : PERFMARK_SOURCE_DIRECT,
			.tid = tid, .raw_ns = now, .seq = thread->seq - thread->nr_pending,
		},
		.marks = thread->pending, .nr_marks = thread->nr_pending });
	thread->nr_pending = 0;
	thread->bytes = 0;
}

static bool is_due(const struct thread *thread, uint64_t now)
{
	return thread->nr_pending == MAX_BATCH || thread->bytes > MAX_BATCH_BYTES ||
	       now - thread->pending[0].raw_ns > PERFMARK_BATCH_MAX_AGE_NS * 9 / 10;
}

static int record(struct synth_options options, bool buffered, uint64_t seed)
{
	struct synth *synth = synth_new(options);
	struct thread threads[NR_THREADS] = {};
	uint64_t now = 1;

	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = synth_random(&seed);
	synth_mark_event(synth, buffered);
	for (size_t i = 0; i < NR_MARKS; i++) {
		/* Some threads mark far more often than others. */
		int index = __builtin_ctzll(synth_random(&seed) | 1 << (NR_THREADS - 1));
		struct thread *thread = &threads[index];

		now += 1 + synth_random(&seed) % (i / 2000 % 2 ? 100 : NSEC_PER_MSEC);
		made[i] = (struct made){ random_mark(&seed, now), index + 1, thread->seq++ };
		thread->pending[thread->nr_pending++] = made[i].mark;
		thread->bytes += made[i].mark.size;
		for (int t = 0; t < NR_THREADS; t++)
			if (!buffered || is_due(&threads[t], now))
				drain(synth, &threads[t], t + 1, now, buffered);
		if (synth_random(&seed) % 50 == 0)
			synth_round(synth);
	}
	/* Old enough to need a wide age. */
	for (int t = 0; t < NR_THREADS; t++)
		drain(synth, &threads[t], t + 1, now + 5 * NSEC_PER_SEC, buffered);
	return synth_finish(synth);
}

FIXTURE(trip) {
	struct perfmark_reader *reader;
};

FIXTURE_VARIANT(trip) {
	struct synth_options options;
	bool buffered;
};

FIXTURE_VARIANT_ADD(trip, direct) { {}, false };
FIXTURE_VARIANT_ADD(trip, buffered) { {}, true };
FIXTURE_VARIANT_ADD(trip, buffered_killed) { { .killed = true }, true };
FIXTURE_VARIANT_ADD(trip, buffered_zstd) { { .compress = PM_RECORD_COMPRESSED2 }, true };

FIXTURE_SETUP(trip)
{
}

FIXTURE_TEARDOWN(trip)
{
	perfmark_reader_free(self->reader);
}

TEST_F(trip, gives_back_every_mark_in_order)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		int fd = record(variant->options, variant->buffered, seed);
		const struct perfmark_mark *mark;

		perfmark_reader_free(self->reader);
		self->reader = perfmark_reader_new();
		ASSERT_EQ(0, perfmark_reader_open(self->reader, synth_path(fd), 0));
		for (const struct made *sent = made; sent < made + NR_MARKS; sent++) {
			ASSERT_EQ(1, perfmark_reader_next(self->reader, &mark));
			ASSERT_EQ(sent->mark.raw_ns, mark->raw_ns);
			ASSERT_EQ(sent->mark.raw_ns + SYNTH_SCHED_OFFSET, mark->time_ns);
			ASSERT_EQ(sent->tid, mark->tid);
			ASSERT_EQ(sent->seq, mark->seq);
			ASSERT_EQ(sent->mark.type, mark->type);
			ASSERT_EQ(sent->mark.size, mark->size);
			ASSERT_EQ(0, memcmp(sent->mark.data, mark->data, mark->size));
			ASSERT_EQ(!variant->buffered, !!(mark->flags & PERFMARK_HAS_SCHED_NS));
		}
		EXPECT_EQ(0, perfmark_reader_next(self->reader, &mark));
		EXPECT_EQ(NR_MARKS, perfmark_reader_summary(self->reader)->marks);
		EXPECT_EQ(0, perfmark_reader_summary(self->reader)->lost);
	}
}

TEST_HARNESS_MAIN
