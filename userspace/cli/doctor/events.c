// SPDX-License-Identifier: MIT
/* What this user may do with perf events, found by trying. */
#include "base/perf.h"
#include "counters/event.h"
#include "cause.h"

#define LARGEST_RING_KB (8 << 10)
#define ALL_RINGS_KB (256 << 10)
/* Twice the largest batch. */
#define SMALLEST_RING_KB 16
/* What stock perf takes. */
#define AMPLE_RING_KB 512

static int open_event(uint32_t type, uint64_t config, bool with_kernel, bool is_cpu_wide)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.sample_period = 1000000,
		.disabled = 1,
		.exclude_kernel = !with_kernel,
		.exclude_hv = 1,
		/* Apple's PMU refuses an event without it. */
		.exclude_guest = 1,
	};

	return pm_perf_open(&attr, is_cpu_wide ? -1 : 0, is_cpu_wide ? 0 : -1, -1);
}

int perf_try_clock(bool with_kernel, bool is_cpu_wide)
{
	int fd = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, with_kernel, is_cpu_wide);

	return fd < 0 ? fd : close(fd);
}

int perf_try_cycles(void)
{
	int fd = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, false);

	return fd < 0 ? fd : close(fd);
}

bool perf_is_for_root_only(void)
{
	return pmc_paranoia() > 2;
}

enum cause diagnose_perf_events(void)
{
	int err = perf_try_clock(false, false);

	if (err != -EACCES && err != -EPERM && err != -ENOSYS)
		return CAUSE_NONE;
	return err == -EACCES && perf_is_for_root_only() ? CAUSE_PARANOID : CAUSE_PERF_FORBIDDEN;
}

enum cause diagnose_pmu(void)
{
	int err = perf_try_cycles();

	return err == -ENOENT || err == -ENODEV ? CAUSE_NO_PMU : CAUSE_NONE;
}

static void *map_ring(size_t size)
{
	int fd PM_CLOSE = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, false, false);

	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* It depends on ulimit -l, perf_event_mlock_kb, capabilities and the user's other recordings. */
static bool rings_fit(unsigned int nr_rings, unsigned int kb)
{
	void **rings PM_FREE = calloc(nr_rings, sizeof(*rings));
	size_t size = ((size_t)kb << 10) + getpagesize(), nr = 0;

	while (rings && nr < nr_rings && (rings[nr] = map_ring(size)) != MAP_FAILED)
		nr++;
	for (size_t i = 0; i < nr; i++)
		munmap(rings[i], size);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not know PM_FREE */
	return nr == nr_rings;
}

unsigned int perf_largest_ring_kb(unsigned int nr_rings, unsigned int most_kb)
{
	unsigned int least = pm_max(SMALLEST_RING_KB, getpagesize() >> 10), kb = most_kb;

	if (!kb)
		for (kb = LARGEST_RING_KB; kb > least && kb > ALL_RINGS_KB / nr_rings;)
			kb /= 2;
	for (kb = pm_max(kb, least); kb >= least; kb /= 2)
		if (rings_fit(nr_rings, kb))
			return kb;
	return 0;
}

enum cause diagnose_locked_memory(void)
{
	return rings_fit(sysconf(_SC_NPROCESSORS_ONLN), 2 * AMPLE_RING_KB) ?
	       CAUSE_NONE : CAUSE_LOCKED_MEMORY;
}
