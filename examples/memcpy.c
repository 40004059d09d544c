// SPDX-License-Identifier: MIT
/*
 * What does memcpy() cost, and how much of that is the first touch of its
 * destination? The same two regions, counted in each of the three ways:
 *
 *	./memcpy
 *	perfmark stat -e page-faults,task-clock -- ./memcpy
 *	perf stat -e "$(perfmark events '{perfmark/gate,id=1/,page-faults}')" ./memcpy
 */
#include <inttypes.h>
#include <perfmark.h>
#include <perfmark/counters.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SIZE (16 << 20)

static char *fresh_memory(void)
{
	char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED) {
		perror("mmap");
		exit(EXIT_FAILURE);
	}
	/* One fault to a page, whatever this machine does about huge pages. */
	madvise(memory, SIZE, MADV_NOHUGEPAGE);
	return memory;
}

static void measure(int set, const char *name, unsigned int gate, char *to, const char *from)
{
	struct perfmark_count counts[2];

	perfmark_counters_reset(set);
	perfmark_begin(name);
	perfmark_counters_start(set);
	perfmark_gate_open(gate, PERFMARK_THREAD);
	memcpy(to, from, SIZE);
	perfmark_gate_close(gate, PERFMARK_THREAD);
	perfmark_counters_stop(set);
	perfmark_end();

	if (perfmark_counters_read(set, counts, 2, sizeof(counts[0])) == 2)
		printf("%-10s %6" PRIu64 " %s %10" PRIu64 " ns\n", name, counts[0].value,
		       counts[0].event, counts[1].value);
}

int main(void)
{
	struct perfmark_counters_options options = { .size = sizeof(options) };
	int set = perfmark_counters_open("page-faults,task-clock", &options);
	char *source = fresh_memory(), *cold = fresh_memory(), *prefaulted = fresh_memory();

	if (set < 0) {
		fprintf(stderr, "memcpy: %s\n", options.error);
		return EXIT_FAILURE;
	}
	/* The set-up, which would drown the result in a count of the whole process. */
	memset(source, 'x', SIZE);
	memcpy(prefaulted, source, SIZE);

	measure(set, "cold", 1, cold, source);
	measure(set, "prefaulted", 2, prefaulted, source);
	perfmark_counters_close(set);
	return EXIT_SUCCESS;
}
