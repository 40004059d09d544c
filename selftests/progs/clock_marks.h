/* SPDX-License-Identifier: MIT */
/* The file that clock_marks writes and clock_check reads: one of these for each mark. */
#ifndef CLOCK_MARKS_H
#define CLOCK_MARKS_H

#include <stdint.h>

/* raw, mono, boot, real and tai, as in enum perfmark_clock. */
#define NR_CLOCKS 5
/* Its payload is its index, as a uint32_t. */
#define MARK_TYPE 0x636c6b

struct bracket {
	int64_t before[NR_CLOCKS];
	int64_t after[NR_CLOCKS];
};

#endif
