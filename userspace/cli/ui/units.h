/* SPDX-License-Identifier: MIT */
/* Numbers for people to read. */
#ifndef PERFMARK_UNITS_H
#define PERFMARK_UNITS_H

#include <stdint.h>

struct short_text {
	char text[32];
};

/* Three digits and a unit: "950 ns", "1.50 ms", "120 s". */
struct short_text format_duration(uint64_t ns);

#endif
