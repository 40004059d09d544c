/* SPDX-License-Identifier: MIT */
/* The cycle counter that PERFMARK_SLOT_TICKS means, and its name as a clock source. */
#ifndef PERFMARK_COUNTER_H
#define PERFMARK_COUNTER_H

#include <stdint.h>

#if defined(__x86_64__)
#define PM_COUNTER_SOURCE "tsc\n"
#elif defined(__aarch64__)
#define PM_COUNTER_SOURCE "arch_sys_counter\n"
#else
#define PM_COUNTER_SOURCE ""
#endif

#define PM_HAS_COUNTER (sizeof(PM_COUNTER_SOURCE) > 1)

/*
 * The fence keeps marks in their true order. Without it the counter is read while an earlier
 * load still waits, and a mark can be a microsecond older than the store that it answers.
 */
static inline uint64_t pm_read_counter(void)
{
	uint64_t ticks = 0;

#if defined(__x86_64__)
	__builtin_ia32_lfence();
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
#endif
	return ticks;
}

#endif
