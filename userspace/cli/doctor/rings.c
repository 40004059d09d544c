// SPDX-License-Identifier: MIT
/*
 * How large perf's rings can be. That depends on ulimit -l, on perf_event_mlock_kb, on
 * capabilities and on the user's other recordings, so it is found by trying.
 */
#include "base/util.h"
#include "cause.h"

#define LARGEST_RING_KB (8 << 10)
#define ALL_RINGS_KB (256 << 10)
/* Twice the largest batch. */
#define SMALLEST_RING_KB 16
/* What stock perf takes. */
#define AMPLE_RING_KB 512

static void *map_ring(size_t size)
{
	int fd = perf_open_idle();
	void *ring;

	if (fd < 0)
		return MAP_FAILED;
	ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return ring;
}

bool perf_rings_fit(unsigned int nr_rings, unsigned int kb)
{
	size_t size = ((size_t)kb << 10) + getpagesize(), nr = 0;
	void **rings = calloc(nr_rings, sizeof(*rings));
	bool fit;

	while (rings && nr < nr_rings && (rings[nr] = map_ring(size)) != MAP_FAILED)
		nr++;
	fit = nr == nr_rings;
	while (nr)
		munmap(rings[--nr], size);
	free(rings);
	return fit;
}

unsigned int perf_largest_ring_kb(unsigned int nr_rings, unsigned int most_kb)
{
	unsigned int least = pm_max(SMALLEST_RING_KB, getpagesize() >> 10), kb = most_kb;

	if (!kb)
		for (kb = LARGEST_RING_KB; kb > least && kb > ALL_RINGS_KB / nr_rings;)
			kb /= 2;
	for (kb = pm_max(kb, least); kb >= least; kb /= 2)
		if (perf_rings_fit(nr_rings, kb))
			return kb;
	return 0;
}

enum cause diagnose_locked_memory(void)
{
	return perf_rings_fit(sysconf(_SC_NPROCESSORS_ONLN), 2 * AMPLE_RING_KB) ?
	       CAUSE_NONE : CAUSE_LOCKED_MEMORY;
}
