// SPDX-License-Identifier: MIT
/*
 * Usage: round SEED MARKS
 *
 * One round of the stress run. Two listeners watch the workers from start to end,
 * one of them behind a gate, and what they got is held against what was written.
 */

/* build-flags: -static */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define NR_WORKERS	2
#define SHARED_FD	200

static struct {
	pid_t pids[NR_WORKERS];
	bool ready;
} *workers;

static void map_shared(void)
{
	stress = mmap(NULL, sizeof(*stress), PROT_READ | PROT_WRITE, MAP_SHARED, SHARED_FD, 0);
	/* Only just after exec(), and then only for a failed allocation. */
	if (stress == MAP_FAILED)
		_exit(0);
}

static pid_t start_worker(unsigned int seed)
{
	pid_t pid = fork();

	MUST(pid >= 0);
	if (pid)
		return pid;
	stress_fail_allocations();
	stress_work(seed);
}

/* Only failed allocations and SIGKILL may end a worker early: an abort is a finding. */
static void check_worker(int status)
{
	MUST(!WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT);
}

static void keep_workers_running(void)
{
	unsigned int i, seed = stress->seed;
	int status;
	pid_t pid;

	MUST(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (i = 0; i < NR_WORKERS; i++)
		workers->pids[i] = start_worker(below(&seed, INT32_MAX));
	__atomic_store_n(&workers->ready, true, __ATOMIC_RELEASE);

	while ((pid = wait(&status)) > 0) {
		check_worker(status);
		for (i = 0; i < NR_WORKERS; i++)
			if (workers->pids[i] == pid && !stress_stopped())
				workers->pids[i] = start_worker(below(&seed, INT32_MAX));
	}
}

static void record(void)
{
	while (!__atomic_load_n(&workers->ready, __ATOMIC_ACQUIRE))
		usleep(1000);
	stress_record(stress->seed * 3, workers->pids, NR_WORKERS);
}

static void hotplug(void)
{
	if (stress->seed % 4 < 2)
		stress_hotplug(stress->seed * 5);
}

static void make_noise(void)
{
	stress_make_noise(stress->seed * 7);
}

static const struct stress_mark *mark_of(const struct seen *seen)
{
	return (const void *)seen->data;
}

static int by_writer(const void *left, const void *right)
{
	const struct stress_mark *a = mark_of(left), *b = mark_of(right);

	if (a->writer != b->writer)
		return a->writer < b->writer ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* No mark twice, and each writer's in order of place and of time. */
static void check_order(struct watch *watch)
{
	const struct seen *seen, *before;

	if (watch->nr_marks)
		qsort(watch->marks, watch->nr_marks, sizeof(*watch->marks), by_writer);
	for (seen = watch->marks + 1; seen < watch->marks + watch->nr_marks; seen++) {
		before = seen - 1;
		MUST(by_writer(before, seen));
		if (mark_of(before)->writer != mark_of(seen)->writer)
			continue;
		if (seen->batch.head.source == PERFMARK_SOURCE_SENT)
			MUST(before->batch.sender.raw_ns <= seen->batch.sender.raw_ns);
		else
			MUST(before->seq < seen->seq && before->raw_ns <= seen->raw_ns &&
			     before->tid == seen->tid);
	}
}

struct sums {
	uint64_t accepted, gated, cut_short, doubtful;
};

static struct sums sum_writers(void)
{
	const struct stress_writer *writer;
	struct sums sums = {};

	for (writer = stress->writers; writer < stress->writers + stress->nr_writers; writer++) {
		sums.accepted += writer->accepted - writer->doubtful;
		sums.cut_short += writer->begun - writer->accepted;
		sums.doubtful += writer->doubtful;
		sums.gated += writer->gated;
	}
	return sums;
}

/* All that was made behind the gate, and of a thread's own marks nothing else. */
static void check_gated(struct watch *watch, const struct sums *sums)
{
	uint64_t received = 0;
	size_t i;

	for (i = 0; i < watch->nr_marks; i++) {
		if (watch->marks[i].batch.head.source == PERFMARK_SOURCE_SENT)
			continue;
		MUST(mark_of(&watch->marks[i])->gated);
		received++;
	}
	MUST(received + watch_lost(watch) >= sums->gated);
	MUST(received <= sums->gated + sums->cut_short);
}

static void check(struct watch *all, struct watch *gated)
{
	uint64_t lost = watch_lost(all), seen = all->nr_marks + lost;
	const struct sums sums = sum_writers();

	printf("%" PRIu64 " sent (and %" PRIu64 " in doubt), %zu received, %" PRIu64 " lost; ",
	       sums.accepted, sums.cut_short + sums.doubtful, all->nr_marks, lost);
	printf("%" PRIu64 " gated, %u failed calls, %u recorders, %u random calls\n", sums.gated,
	       stress->nr_failed_calls, stress->nr_recorders, stress->nr_noisy_calls);
	fflush(stdout);

	stress_check_records(all);
	stress_check_records(gated);
	check_order(all);
	check_order(gated);
	MUST(seen >= sums.accepted && seen <= sums.accepted + sums.cut_short + sums.doubtful);
	check_gated(gated, &sums);
}

static void run(void)
{
	void (*const roles[])(void) = { keep_workers_running, record, hotplug, make_noise };
	struct child children[sizeof(roles) / sizeof(*roles)];
	struct watch all = { .config = BUFFERED, .inherit = true, .pages = 16 << stress->seed % 5 };
	struct watch gated = { .config = BUFFERED, .inherit = true, .leader = GATE(STRESS_GATE) };
	size_t i, nr = sizeof(roles) / sizeof(*roles);

	for (i = 0; i < nr; i++)
		children[i] = child_hold(roles[i]);
	all.pid = children->pid;
	gated.pid = children->pid;
	MUST(!watch_open(&all) && !watch_open(&gated));
	for (i = 0; i < nr; i++)
		child_release(&children[i]);

	while (__atomic_load_n(&stress->total, __ATOMIC_RELAXED) < stress->goal) {
		usleep(30000);
		watch_read(&all);
		watch_read(&gated);
	}
	__atomic_store_n(&stress->stop, true, __ATOMIC_RELAXED);
	for (i = 0; i < nr; i++)
		MUST(!child_finish(&children[i]));
	watch_read(&all);
	watch_read(&gated);
	check(&all, &gated);
}

int main(int argc, char **argv)
{
	MUST(argc == 3);
	if (!strcmp(argv[1], "work")) {
		map_shared();
		stress_work(strtoul(argv[2], NULL, 10));
	}

	MUST(dup2(memfd_create("stress", 0), SHARED_FD) == SHARED_FD);
	MUST(!ftruncate(SHARED_FD, sizeof(*stress)));
	map_shared();
	workers = mmap(NULL, sizeof(*workers), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	MUST(workers != MAP_FAILED);
	stress->seed = strtoul(argv[1], NULL, 10);
	stress->goal = strtoul(argv[2], NULL, 10);
	run();
	return 0;
}
