// SPDX-License-Identifier: MIT
/*
 * The transport without the module, under load and under attack, with the library and
 * the collector both sanitized. PERFMARK_TEST_MARKS sets the load, and SEED the choices.
 */
#include <perfmark.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "decode/marks/reader.h"
#include "kselftest_harness.h"
#include "lib/arena.h"
#include "watch.h"

#define ROLE		"PERFMARK_TEST_ROLE"
#define BOOKS_FD	90
#define MAX_WRITERS	(1 << 18)
#define NR_THREADS	3
#define OWN_TYPE	0x10000
/* The workers wait for a reader that is this far behind, so that most marks arrive. */
#define LEAD		1000000

struct writer {
	volatile uint64_t begun, made;
} __attribute__((aligned(64)));

/* What the workers say that they have done, in memory of the test's own. */
static struct books {
	uint64_t goal;
	atomic_ullong total, accounted;
	atomic_uint nr_writers;
	struct writer writers[MAX_WRITERS];
} *books;

struct payload {
	uint32_t writer;
	uint32_t number;
	char fill[6000];
};

static unsigned int seed;

static void open_books(void)
{
	books = mmap(NULL, sizeof(*books), PROT_READ | PROT_WRITE, MAP_SHARED, BOOKS_FD, 0);
	MUST(books != MAP_FAILED);
	seed = strtoul(getenv("SEED") ?: "1", NULL, 10);
}

static size_t size_of(uint32_t number)
{
	return offsetof(struct payload, fill) + (number % 4096 ? number % 24 : 6000);
}

static void write_marks(uint32_t count)
{
	struct payload payload = { .writer = books->nr_writers++ };
	struct writer *writer = &books->writers[payload.writer];

	MUST(payload.writer < MAX_WRITERS);
	memset(payload.fill, (char)payload.writer, sizeof(payload.fill));
	for (; payload.number < count; payload.number++) {
		writer->begun++;
		MUST(!(payload.number % 1000 ?
		       perfmark_write(OWN_TYPE, &payload, size_of(payload.number)) :
		       perfmark_write_weighted(payload.number, OWN_TYPE, &payload,
					       size_of(payload.number))));
		writer->made++;
		books->total += payload.number % 256 == 255 ? 256 : 0;
		while (payload.number % 256 == 255 && books->total > books->accounted + LEAD)
			usleep(1000);
	}
}

static void *write_for_ever(void *unused)
{
	write_marks(UINT32_MAX);
	return unused;
}

/* A child marks in two threads until it is killed, or in one until it exits. */
static void *work(void *state)
{
	while (books->total < books->goal) {
		bool is_killed = rand_r(state) % 2;
		uint32_t count = rand_r(state) % 50000;
		pid_t child = fork();
		pthread_t thread;

		if (!child && is_killed) {
			MUST(!pthread_create(&thread, NULL, write_for_ever, NULL));
			write_for_ever(NULL);
		}
		if (!child) {
			write_marks(count);
			_exit(0);
		}
		write_marks(count);
		MUST(!is_killed || !kill(child, SIGKILL));
		MUST(waitpid(child, NULL, 0) == child);
	}
	return NULL;
}

static void load(void)
{
	unsigned int states[NR_THREADS];
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++) {
		states[i] = seed * NR_THREADS + i;
		MUST(!pthread_create(&threads[i], NULL, work, &states[i]));
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *mark_once(void *unused)
{
	MUST(!perfmark_text("once"));
	return unused;
}

/* More threads than there are entries, but a few at a time. */
static void come_and_go(void)
{
	for (uint64_t i = 0; i < PM_ARENA_THREADS + 500; i++) {
		pthread_t thread;

		MUST(!pthread_create(&thread, NULL, mark_once, NULL) && !pthread_join(thread, NULL));
		while (i > books->accounted + 1000)
			usleep(1000);
	}
}

static uint32_t nasty_word(void)
{
	static const uint32_t words[] = {
		0, 1, 2, 8, 16, 4096, 32768, 32769, PM_SLOT_LINK, PM_SLOT_WEIGHT, 1U << 31,
	};

	return rand_r(&seed) % 2 ? words[rand_r(&seed) % ARRAY_SIZE(words)] : rand_r(&seed) * 8U;
}

/* Children write sound marks. This process only spoils them, and all that describes them. */
static void scribble(void)
{
	const struct { void *start; size_t size; } targets[] = {
		{ &perfmark_arena->nr_threads, 64 },
		{ perfmark_arena->threads, 64 }, { perfmark_arena->threads[0].lanes, 24 },
		{ perfmark_arena->threads, 4 * sizeof(struct pm_arena_thread) },
		{ perfmark_arena->chunks, 64 }, { perfmark_arena->chunks, 4 * PM_CHUNK_SIZE },
	};

	for (int round = 0; round < 200; round++) {
		pid_t child = fork();

		if (!child) {
			/* It may well crash on what it finds. */
			signal(SIGSEGV, _exit);
			for (int i = 0; i < 3000; i++)
				perfmark_counter("sound", i);
			_exit(0);
		}
		MUST(waitpid(child, NULL, 0) == child);
		for (int i = 0; i < 8; i++) {
			size_t which = rand_r(&seed) % ARRAY_SIZE(targets);

			((uint32_t *)targets[which].start)[rand_r(&seed) % (targets[which].size / 4)] =
				nasty_word();
		}
	}
}

static void (*const roles[])(void) = { load, come_and_go, scribble };

struct result {
	struct perfmark_summary summary;
	int status;
};

/* Runs a role as a command, and shows each of its marks to @check. */
static struct result watch(void (*role)(void), void (*check)(const struct perfmark_mark *mark))
{
	struct perfmark_reader *reader = perfmark_reader_new();
	const struct perfmark_mark *mark;
	struct result result = {};
	struct pm_handover arena;
	char number[2] = "0";
	int got;
	pid_t pid;

	while (roles[*number - '0'] != role)
		++*number;
	MUST(dup2(memfd_create("books", 0), BOOKS_FD) >= 0 && !ftruncate(BOOKS_FD, sizeof(*books)));
	open_books();
	books->goal = strtoull(getenv("PERFMARK_TEST_MARKS") ?: "2000000", NULL, 10);
	MUST(!pm_handover_offer(&arena, &PM_ARENA_HANDOVER) && !setenv(ROLE, number, 1));
	MUST(!pm_reader_watch_feeds(reader, -1, &arena, 0, 0));
	pid = fork();
	if (!pid)
		_exit(execl("/proc/self/exe", "arena", NULL));

	while ((got = perfmark_reader_next(reader, &mark))) {
		MUST(got > 0 || got == -EAGAIN);
		if (got > 0) {
			check(mark);
			continue;
		}
		result.summary = *perfmark_reader_summary(reader);
		books->accounted = result.summary.marks + result.summary.lost;
		if (pid && waitpid(pid, &result.status, WNOHANG) == pid) {
			pid = 0;
			perfmark_reader_stop(reader);
		}
	}
	result.summary = *perfmark_reader_summary(reader);
	perfmark_reader_free(reader);
	return result;
}

static uint64_t last_ns;

static void check_time(const struct perfmark_mark *mark)
{
	MUST(mark->raw_ns >= last_ns);
	last_ns = mark->raw_ns;
}

static struct {
	uint32_t next;
	int32_t tid;
} received[MAX_WRITERS];

/* Whole, once, in its writer's order and under its writer's id; any gap is a known one. */
static void check_payload(const struct perfmark_mark *mark)
{
	const char *bytes = mark->data;
	uint32_t head[2];

	check_time(mark);
	MUST(mark->type == OWN_TYPE && mark->size >= sizeof(head));
	memcpy(head, bytes, sizeof(head));
	MUST(head[0] < books->nr_writers && mark->size == size_of(head[1]));
	for (size_t i = sizeof(head); i < mark->size; i++)
		MUST(bytes[i] == (char)head[0]);
	MUST(mark->weight == (head[1] % 1000 ? 1 : head[1]));
	if (received[head[0]].next)
		MUST(received[head[0]].tid == mark->tid &&
		     (head[1] == received[head[0]].next ||
		      (head[1] > received[head[0]].next && mark->flags & PERFMARK_IS_AFTER_GAP)));
	received[head[0]].next = head[1] + 1;
	received[head[0]].tid = mark->tid;
}

FIXTURE(arena) {};
FIXTURE_SETUP(arena) {}
FIXTURE_TEARDOWN(arena) {}

TEST_F_TIMEOUT(arena, marks_of_threads_that_fork_and_are_killed_are_all_accounted_for, 3000)
{
	struct result result = watch(load, check_payload);
	uint64_t made = 0;

	ASSERT_EQ(0, result.status);
	/* A mark that SIGKILL cut short was made if it arrived. */
	for (uint32_t i = 0; i < books->nr_writers; i++) {
		ASSERT_GE(books->writers[i].begun, received[i].next);
		made += pm_max(books->writers[i].made, received[i].next);
	}
	TH_LOG("%ju marks of %u writers: %ju received, %ju lost", (uintmax_t)made,
	       books->nr_writers, (uintmax_t)result.summary.marks, (uintmax_t)result.summary.lost);
	EXPECT_LE(books->goal, made);
	EXPECT_EQ(made, result.summary.marks + result.summary.lost);
	EXPECT_EQ(0, result.summary.damaged + result.summary.late);
}

TEST(the_entries_of_threads_that_have_ended_are_used_again)
{
	struct result result = watch(come_and_go, check_time);

	ASSERT_EQ(0, result.status);
	EXPECT_EQ(PM_ARENA_THREADS + 500, result.summary.marks);
	EXPECT_EQ(0, result.summary.lost);
}

TEST(whatever_is_written_there_the_collector_makes_sound_records)
{
	struct result result = watch(scribble, check_time);

	ASSERT_EQ(0, result.status);
	EXPECT_LE(3000, result.summary.marks + result.summary.lost);
	EXPECT_EQ(0, result.summary.damaged);
}

int main(int argc, char **argv)
{
	const char *role = getenv(ROLE);

	if (!role)
		return test_harness_run(argc, argv);
	open_books();
	roles[*role - '0']();
	return 0;
}
