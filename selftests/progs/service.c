// SPDX-License-Identifier: MIT
/*
 * Behaves as servers do.
 *
 *	service daemon N	a span "setup", then daemon(), then N spans "job"
 *	service naps THREADS N	each thread sleeps briefly in each of N spans "nap"
 *	service idle THREADS	prints a line once all its threads are there, and waits
 */
#include <err.h>
#include <perfmark.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_THREADS 256

static long count;

static void *nap(void *name)
{
	for (long i = 0; i < count; i++) {
		PERFMARK_SCOPE(name);

		usleep(100);
	}
	return NULL;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void run_as_daemon(void)
{
	perfmark_begin("setup");
	perfmark_end();
	if (daemon(0, 0))
		err(EXIT_FAILURE, "daemon");
	usleep(300000);
	nap("job");
}

int main(int argc, char **argv)
{
	long nr_threads = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS];

	if (nr_threads < 1 || nr_threads > MAX_THREADS)
		errx(EXIT_FAILURE, "see the source for the usage");
	count = strtol(argv[argc - 1], NULL, 10);
	if (!strcmp(argv[1], "daemon")) {
		run_as_daemon();
		return EXIT_SUCCESS;
	}
	for (long i = 0; i < nr_threads; i++)
		if (pthread_create(&threads[i], NULL, strcmp(argv[1], "idle") ? nap : idle, "nap"))
			errx(EXIT_FAILURE, "cannot start a thread");
	puts("started");
	fflush(stdout);
	for (long i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	return EXIT_SUCCESS;
}
