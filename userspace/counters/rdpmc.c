// SPDX-License-Identifier: MIT
/* Reading a hardware counter without a system call; see perf_event_open(2). */
#include <stdatomic.h>

#include "set.h"

#if defined(__x86_64__) || defined(__i386__)

bool pmc_rdpmc_request(struct perf_event_attr *attr)
{
	(void)attr;
	return true;
}

static uint64_t read_counter(unsigned int counter)
{
	return __builtin_ia32_rdpmc((int)counter);
}

static uint64_t read_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define CONFIG1_LONG	(1U << 0)
#define CONFIG1_RDPMC	(1U << 1)
#define CYCLE_COUNTER	31

bool pmc_rdpmc_request(struct perf_event_attr *attr)
{
	/* A 64-bit count may be two chained counters, which the kernel will not show. */
	if (attr->config1 & CONFIG1_LONG)
		return false;
	attr->config1 |= CONFIG1_RDPMC;
	return true;
}

/* The selector register is closed to user mode, so each counter has its own instruction. */
static uint64_t read_counter(unsigned int counter)
{
	uint64_t value;

	if (counter == CYCLE_COUNTER) {
		asm volatile("mrs %0, pmccntr_el0" : "=r"(value));
		return value;
	}
	asm volatile("	adr	%0, 1f\n"
		     "	add	%0, %0, %w1, uxtw #4\n"
		     "	br	%0\n"
		     "1:\n"
		     "	.irp	n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
		     "	hint	#36\n"		/* bti j */
		     "	mrs	%0, pmevcntr\\n\\()_el0\n"
		     "	b	2f\n"
		     "	nop\n"
		     "	.endr\n"
		     "2:\n"
		     : "=&r"(value) : "r"(counter));
	return value;
}

static uint64_t read_cycles(void)
{
	uint64_t value;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(value));
	return value;
}

#else

bool pmc_rdpmc_request(struct perf_event_attr *attr)
{
	(void)attr;
	return false;
}

static uint64_t read_counter(unsigned int counter)
{
	return counter;
}

static uint64_t read_cycles(void)
{
	return 0;
}

#endif

/* The page's times are those of its last update. */
static uint64_t ns_since_update(const volatile struct perf_event_mmap_page *page)
{
	uint64_t cycles = read_cycles(), mult = page->time_mult;
	unsigned int shift = page->time_shift;

	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	return page->time_offset + (cycles >> shift) * mult +
	       (((cycles & ((1ULL << shift) - 1)) * mult) >> shift);
}

bool pmc_rdpmc(const volatile struct perf_event_mmap_page *page, struct pmc_reading *reading)
{
	uint32_t sequence;

	do {
		unsigned int index, unused_bits;
		uint64_t elapsed;

		sequence = page->lock;
		atomic_signal_fence(memory_order_seq_cst);
		index = page->index;
		/* Without the time, a multiplexed count could not be scaled. */
		if (!index || !page->cap_user_rdpmc || !page->cap_user_time)
			return false;
		unused_bits = 64 - page->pmc_width;
		elapsed = ns_since_update(page);
		reading->enabled = page->time_enabled + elapsed;
		reading->running = page->time_running + elapsed;
		reading->value = page->offset +
				 ((int64_t)(read_counter(index - 1) << unused_bits) >> unused_bits);
		atomic_signal_fence(memory_order_seq_cst);
	} while (page->lock != sequence);
	return true;
}
