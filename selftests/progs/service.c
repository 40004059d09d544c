// SPDX-License-Identifier: MIT
/*
 * Behaves as servers do.
 *
 *	service daemon N	a span "setup", then daemon(), then N spans "job"
 *	service naps THREADS N	each thread sleeps briefly in each of N spans "nap"
 *	service names N		N spans, each with a long name of its own
 *	service twins N		two threads in turn get the id N, and work() for 10 and 30 faults
 *	service loads THREADS N	the Ith thread takes 10 * I page faults in each of N spans "load"
 *	service idle THREADS	prints a line once all its threads are there, and waits
 */
/* build-flags: -Wl,-z,now */
#include <err.h>
#include <perfmark.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lib/pages.h"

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

static __attribute__((noipa)) void work(char *pages, size_t nr)
{
	PERFMARK_SCOPE("load");

	touch_pages(pages, nr);
}

static void *load(void *nr)
{
	work(fresh_pages((size_t)nr), (size_t)nr);
	return NULL;
}

static void *load_often(void *unused)
{
	static size_t nr_threads;
	size_t nr = 10 * __atomic_add_fetch(&nr_threads, 1, __ATOMIC_RELAXED);

	for (long i = 0; i < count; i++) {
		PERFMARK_SCOPE("round");

		load((void *)nr);
	}
	return unused;
}

/* A thread's id is free again only some time after its end. */
static void run_twin(long id, size_t nr_pages)
{
	pthread_t thread;
	FILE *file;

	while (!tgkill(getpid(), (pid_t)id, 0))
		usleep(10000);
	usleep(100000);
	file = fopen("/proc/sys/kernel/ns_last_pid", "we");
	if (!file || fprintf(file, "%ld", id - 1) < 0 || fclose(file) ||
	    pthread_create(&thread, NULL, load, (void *)nr_pages))
		err(EXIT_FAILURE, "cannot start a thread with the id %ld", id);
	pthread_join(thread, NULL);
}

static void make_names(void)
{
	static char name[2000];

	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%01999ld", i);
		perfmark_begin(name);
		perfmark_end();
	}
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

static void run_threads(long nr_threads, void *(*body)(void *))
{
	pthread_t threads[MAX_THREADS];

	for (long i = 0; i < nr_threads; i++)
		if (i == MAX_THREADS || pthread_create(&threads[i], NULL, body, "nap"))
			errx(EXIT_FAILURE, "cannot start a thread");
	puts("started");
	fflush(stdout);
	for (long i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	long nr_threads = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (nr_threads < 1)
		errx(EXIT_FAILURE, "see the source for the usage");
	count = strtol(argv[argc - 1], NULL, 10);
	if (!strcmp(argv[1], "daemon")) {
		run_as_daemon();
	} else if (!strcmp(argv[1], "names")) {
		make_names();
	} else if (!strcmp(argv[1], "twins")) {
		settle_memory();
		run_twin(count, 10);
		run_twin(count, 30);
	} else if (!strcmp(argv[1], "loads")) {
		settle_memory();
		run_threads(nr_threads, load_often);
	} else {
		run_threads(nr_threads, strcmp(argv[1], "idle") ? nap : idle);
	}
	return EXIT_SUCCESS;
}
