/* SPDX-License-Identifier: MIT */
/* An exact number of page faults. All inline, so that workloads can use it. */
#ifndef SELFTESTS_PAGES_H
#define SELFTESTS_PAGES_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define TOUCH_STRIDE 4096

/* Memory in which each of @nr pages faults once. */
static inline char *fresh_pages(size_t nr)
{
	size_t size = (nr + 1) * TOUCH_STRIDE;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED || getpagesize() != TOUCH_STRIDE)
		abort();
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

/* The sanitizer's shadow pages would fault too. */
static inline __attribute__((no_sanitize("address"))) void touch_pages(volatile char *pages,
								       size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		pages[i * TOUCH_STRIDE] = 1;
}

/* Faults in the program's code and data, and the stack below the caller. */
static inline void settle_memory(void)
{
	extern char __executable_start[], etext[];
	volatile char stack[16 * TOUCH_STRIDE];

	touch_pages(stack, 16);
	madvise(__executable_start, etext - __executable_start, MADV_POPULATE_READ);
}

#endif
