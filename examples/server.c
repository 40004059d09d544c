// SPDX-License-Identifier: MIT
/*
 * A server with a tail: of every thousand requests two are slow, for two reasons.
 * One rebuilds an index, and one waits for the journal's lock. Neither stands out
 * in a profile of the whole run.
 *
 *	perfmark record --sleep -- ./server [REQUESTS]
 *	perfmark explain --span request --slowest 20
 */
/* build-flags: -fno-optimize-sibling-calls */
#include <perfmark.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define NR_WORKERS 2
#define STEP 10000
#define LONG_STEP (600 * STEP)
/* Each of these is a frame in the profile. */
#define FRAME __attribute__((noinline))

static long nr_requests = 10000;
static atomic_long next_request;

static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t journal_is_full, compaction_has_begun;

/* Stands in for real work. */
static inline __attribute__((always_inline)) uint64_t churn(uint64_t value, long rounds)
{
	while (rounds--) {
		value = value * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

static FRAME uint64_t parse_request(long id)
{
	return churn(id, STEP);
}

static FRAME uint64_t search_index(uint64_t query)
{
	return churn(query, 2 * STEP);
}

static FRAME uint64_t rebuild_index(uint64_t query)
{
	return churn(query, LONG_STEP);
}

static FRAME uint64_t render_reply(uint64_t result)
{
	return churn(result + 1, STEP);
}

static FRAME void compact_journal(void)
{
	churn(0, LONG_STEP);
}

static FRAME void lock_journal(void)
{
	sem_wait(&compaction_has_begun);
	pthread_mutex_lock(&journal_lock);
}

/* Each write fills the journal, and then has to wait until it has been compacted. */
static FRAME void append_to_journal(void)
{
	perfmark_text("the journal is full");
	sem_post(&journal_is_full);
	lock_journal();
	pthread_mutex_unlock(&journal_lock);
}

static FRAME void handle_request(long id)
{
	int writes = id % 1000 == 750;
	uint64_t value;

	perfmark_begin("request");
	perfmark_arg_int("number", id);
	perfmark_arg_str("method", writes ? "PUT" : "GET");

	perfmark_begin("parse");
	value = parse_request(id);
	perfmark_end();

	perfmark_begin("execute");
	if (id % 1000 == 250) {
		perfmark_text("the index is stale");
		value = rebuild_index(value);
	}
	if (writes)
		append_to_journal();
	value = search_index(value);
	perfmark_end();

	perfmark_begin("reply");
	render_reply(value);
	perfmark_end();

	perfmark_end();
}

static void *serve(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (long id; (id = next_request++) < nr_requests;) {
		if (id % 100 == 0)
			perfmark_counter("backlog", nr_requests - id);
		handle_request(id);
	}
	return unused;
}

static void *keep_journal(void *unused)
{
	pthread_setname_np(pthread_self(), "journal");
	for (long id = 750; id < nr_requests; id += 1000) {
		sem_wait(&journal_is_full);
		pthread_mutex_lock(&journal_lock);
		sem_post(&compaction_has_begun);
		perfmark_begin("compaction");
		compact_journal();
		perfmark_end();
		pthread_mutex_unlock(&journal_lock);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[NR_WORKERS + 1];

	if (argc > 1)
		nr_requests = strtol(argv[1], NULL, 10);
	if (argc > 2 || nr_requests < 1) {
		fprintf(stderr, "Usage: %s [REQUESTS]\n", argv[0]);
		return 2;
	}
	sem_init(&journal_is_full, 0, 0);
	sem_init(&compaction_has_begun, 0, 0);
	for (int i = 0; i <= NR_WORKERS; i++) {
		if (pthread_create(&threads[i], NULL, i < NR_WORKERS ? serve : keep_journal,
				   NULL)) {
			fprintf(stderr, "%s: cannot start a thread\n", argv[0]);
			return 1;
		}
	}
	for (int i = 0; i <= NR_WORKERS; i++)
		pthread_join(threads[i], NULL);
	printf("served %ld requests\n", nr_requests);
	return 0;
}
