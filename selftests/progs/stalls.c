// SPDX-License-Identifier: MIT
/*
 * A server with rare stalls. A span "request" has the arguments "n" and "stall", and a span
 * "parse" inside. It takes its commands in turn, on a thread that is named "worker":
 *
 *	serve N US	N requests of about US microseconds of work each; prints how
 *			many that makes a second, and a second of CPU time
 *	stall MS	a request that computes for that long in rebuild_index()
 *	block MS	one that waits for the lock that the thread "janitor" holds in compact()
 *	chatter N	one in which it writes N texts of 1,000 bytes
 *	hang		one that prints "hanging" and never ends
 *	crash		a text "last words", and then SIGKILL outside any request
 *	forks N		N children that exit at once
 *	child		the rest is done by a child, and the parent exits
 *	wait FILE	prints "waiting", and waits until that file is there
 */
/* build-flags: -O1 -fno-optimize-sibling-calls */
#include <err.h>
#include <perfmark.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
/* A chain of multiplications is as fast as the CPU's clock, wherever the code lies. */
#define STEPS_PER_US 750

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;
static long nr_requests;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void work(long us)
{
	unsigned long value = us;

	for (long i = 0; i < us * STEPS_PER_US; i++) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static inline __attribute__((always_inline)) void work_for(long ms)
{
	double end = seconds(CLOCK_THREAD_CPUTIME_ID) + (double)ms / 1000;

	while (seconds(CLOCK_THREAD_CPUTIME_ID) < end)
		work(100);
}

static FRAME void parse(long us)
{
	PERFMARK_SCOPE("parse");

	work(us);
}

static FRAME void rebuild_index(long ms)
{
	work_for(ms);
}

static FRAME void *compact(void *ms)
{
	prctl(PR_SET_NAME, "janitor");
	pthread_mutex_lock(&lock);
	sem_post(&is_locked);
	work_for((long)ms);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static FRAME void wait_for_janitor(long ms)
{
	pthread_t janitor;

	if (pthread_create(&janitor, NULL, compact, (void *)ms))
		errx(EXIT_FAILURE, "cannot start a thread");
	sem_wait(&is_locked);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	pthread_join(janitor, NULL);
}

static FRAME void chatter(long count)
{
	for (long i = 0; i < count; i++) {
		char text[1001];

		snprintf(text, sizeof(text), "%01000ld", i);
		perfmark_text(text);
		if (!(i % 100))
			usleep(3000);
	}
}

static FRAME void hang(long unused)
{
	(void)unused;
	puts("hanging");
	for (;;)
		pause();
}

static FRAME void request(void (*handler)(long), long amount)
{
	PERFMARK_SCOPE("request");

	perfmark_arg_int("n", nr_requests++);
	perfmark_arg_int("stall", handler != parse);
	handler(amount);
}

static void serve(long count, long us)
{
	double start = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_THREAD_CPUTIME_ID);

	for (long i = 0; i < count; i++)
		request(parse, us);
	printf("%.1f %.1f\n", (double)count / (seconds(CLOCK_MONOTONIC) - start),
	       (double)count / (seconds(CLOCK_THREAD_CPUTIME_ID) - cpu));
}

static void make_children(long count)
{
	while (count--) {
		if (!fork())
			_exit(EXIT_SUCCESS);
		wait(NULL);
	}
}

/* Returns how many words it has taken. */
static int obey(char **words)
{
	long number = words[1] ? strtol(words[1], NULL, 10) : 0;

	if (!strcmp(*words, "serve") && words[1] && words[2]) {
		serve(number, strtol(words[2], NULL, 10));
		return 3;
	}
	if (!strcmp(*words, "child")) {
		if (fork())
			_exit(EXIT_SUCCESS);
		return 1;
	}
	if (!strcmp(*words, "crash")) {
		perfmark_text("last words");
		raise(SIGKILL);
	} else if (!strcmp(*words, "hang")) {
		request(hang, 0);
	} else if (!words[1]) {
		errx(EXIT_FAILURE, "see the source for the usage");
	} else if (!strcmp(*words, "forks")) {
		make_children(number);
	} else if (!strcmp(*words, "wait")) {
		for (puts("waiting"); access(words[1], F_OK);)
			usleep(10000);
	} else {
		request(!strcmp(*words, "stall") ? rebuild_index :
			!strcmp(*words, "block") ? wait_for_janitor : chatter, number);
	}
	return 2;
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	prctl(PR_SET_NAME, "worker");
	sem_init(&is_locked, 0, 0);
	for (int i = 1; i < argc;)
		i += obey(argv + i);
	return EXIT_SUCCESS;
}
