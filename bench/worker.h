/* SPDX-License-Identifier: MIT */
/*
 * The worker runs one round of a case at a time, for bench/rounds.sh.
 */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SPAN_NAME	"parse_request"

/* The string of a printf mark, whose length the compiler must not know. */
static const char *peer_name __attribute__((used)) = "10.0.0.17";

/**
 * struct round - one measurement
 * @count: how often to do the thing
 * @ns: what it took each time
 * @events: what a recorder should have gained by it
 */
struct round {
	unsigned int count;
	double ns;
	uint64_t events;
};

struct bench_case {
	const char *name;
	void (*run)(struct round *round);
};

/* Defines a case in which @timer times @work. */
#define CASE(name, timer, work)		\
	static void name(struct round *round)	\
	{					\
		timer(round, work);		\
	}

/* Each ends with a case that has no name. */
extern const struct bench_case mark_cases[], thread_cases[], counting_cases[];

struct payload {
	uint64_t word[4];
};

/* A batch stores equal payloads once, so no two are equal. */
static inline struct payload payload_of(uint64_t i)
{
	return (struct payload) { { i, i + 1, i + 2, i + 3 } };
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Ends a round that began at @start_ns. */
static inline void round_end(struct round *round, uint64_t start_ns)
{
	round->ns = (double)(now_ns() - start_ns) / round->count;
}

/* Exits, naming @what and errno, unless @ok. */
void require(bool ok, const char *what);

/* Opens the file that an environment variable names, unless *@fd is open already. */
int open_once(int *fd, const char *variable, int flags);

/* Writes out what is left in this thread's buffer, so that a round pays for all its marks. */
void flush_marks(void);

void mark_spans(unsigned int count);
void counter_reads(unsigned int count);

#endif /* BENCH_WORKER_H */
