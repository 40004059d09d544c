// SPDX-License-Identifier: MIT
/*
 * Usage: gated alone | crowd | attach
 *
 * Touches 300 fresh pages behind gate 0, and thousands outside it.
 */
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void __attribute__((noinline)) touch(size_t nr_pages, int scope, int gated)
{
	size_t i, page = (size_t)getpagesize();
	volatile char *pages = mmap(NULL, nr_pages * page + 1, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		abort();
	madvise((void *)pages, nr_pages * page, MADV_NOHUGEPAGE);
	sched_yield();
	if (gated && perfmark_gate_open(0, scope))
		abort();
	for (i = 0; i < nr_pages; i++) {
		pages[i * page] = 1;
		if (i % 10 == 0)
			sched_yield();
	}
	if (gated && perfmark_gate_close(0, scope))
		abort();
}

static void *work(void *measured)
{
	touch(200, PERFMARK_THREAD, 0);
	touch(300, PERFMARK_THREAD, measured != NULL);
	touch(200, PERFMARK_THREAD, 0);
	return NULL;
}

static void crowd(void)
{
	pthread_t threads[8];
	cpu_set_t one;
	int i;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, work, i == 3 ? &one : NULL);
	for (i = 0; i < 8; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (!strcmp(argv[1], "attach") && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		return 1;
	touch(1000, PERFMARK_THREAD, 0);
	if (!strcmp(argv[1], "crowd"))
		crowd();
	else
		touch(300, PERFMARK_PROCESS, 1);
	touch(1000, PERFMARK_THREAD, 0);
	return 0;
}
