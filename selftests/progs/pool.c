// SPDX-License-Identifier: MIT
/*
 * Usage: pool THREADS [churn]
 *
 * A process to attach to. It prints its workers' ids on one line. Then for each
 * line "WORKER PAGES" that worker touches so many pages, and "done" is printed.
 *
 * With churn it first prints "churning", and until it reads a line each worker
 * starts its successor and exits, over and over.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "../lib/pages.h"

#define MAX_WORKERS 1000

static struct worker {
	sem_t go;
	size_t pages;
	pid_t tid;
} workers[MAX_WORKERS];

static atomic_bool churning;
static sem_t done;

static void start_worker(struct worker *worker);

static void *work(void *argument)
{
	struct worker *worker = argument;

	if (churning) {
		start_worker(worker);
		return NULL;
	}
	settle_memory();
	worker->tid = gettid();
	for (;;) {
		touch_pages(fresh_pages(worker->pages), worker->pages);
		sem_post(&done);
		TEMP_FAILURE_RETRY(sem_wait(&worker->go));
	}
}

static void start_worker(struct worker *worker)
{
	pthread_attr_t attr;
	pthread_t id;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&id, &attr, work, worker))
		abort();
}

int main(int argc, char **argv)
{
	long nr = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	char line[64], *rest;

	if (nr < 1 || nr > MAX_WORKERS)
		return 2;
	setlinebuf(stdout);
	churning = argc > 2;
	sem_init(&done, 0, 0);
	for (int i = 0; i < nr; i++) {
		sem_init(&workers[i].go, 0, 0);
		start_worker(&workers[i]);
	}
	if (churning && (puts("churning") < 0 || !fgets(line, sizeof(line), stdin)))
		return 1;
	churning = false;
	for (int i = 0; i < nr; i++)
		TEMP_FAILURE_RETRY(sem_wait(&done));
	for (int i = 0; i < nr; i++)
		printf("%d%c", workers[i].tid, i + 1 < nr ? ' ' : '\n');
	while (fgets(line, sizeof(line), stdin)) {
		struct worker *worker = &workers[strtoul(line, &rest, 10) % nr];

		worker->pages = strtoul(rest, NULL, 10);
		sem_post(&worker->go);
		TEMP_FAILURE_RETRY(sem_wait(&done));
		puts("done");
	}
	return 0;
}
