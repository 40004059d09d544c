// SPDX-License-Identifier: MIT
/*
 * Spans around known work.
 *
 *	spanner phases	a long set-up, a span of 10 ms, and 100 spans of 5 ms
 *	spanner faults	three spans that each touch 100 new pages
 */
/* build-flags: -O1 -fno-optimize-sibling-calls */
#include <perfmark.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
#define NR_PAGES 100

static inline __attribute__((always_inline)) void spin(long ns)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 * MS + now.tv_nsec - start.tv_nsec < ns);
}

static __attribute__((noinline)) void set_up(void)
{
	spin(1000 * MS);
}

static __attribute__((noinline)) void run_once(void)
{
	spin(100 * MS);
}

static __attribute__((noinline)) void run_often(void)
{
	spin(5 * MS);
}

static void phases(void)
{
	set_up();
	perfmark_begin("once");
	run_once();
	perfmark_end();
	for (int i = 0; i < 100; i++) {
		perfmark_begin("often");
		run_often();
		perfmark_end();
	}
}

static int touch(const char *name)
{
	long page = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, NR_PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, NR_PAGES * page, MADV_NOHUGEPAGE);
	perfmark_begin(name);
	for (int i = 0; i < NR_PAGES; i++)
		pages[i * page] = 1;
	perfmark_end();
	return 0;
}

int main(int argc, char **argv)
{
	int failures;

	if (argc == 2 && !strcmp(argv[1], "phases")) {
		phases();
		return 0;
	}
	failures = touch("warm");
	for (int i = 0; i < 3; i++)
		failures += touch("touch");
	return failures;
}
