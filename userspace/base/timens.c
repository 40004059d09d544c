// SPDX-License-Identifier: MIT
#include "proc.h"
#include "timens.h"

struct perfmark_timens pm_own_timens(void)
{
	struct perfmark_timens offsets = {};

	pm_for_each_line(line, fopen("/proc/self/timens_offsets", "re")) {
		char *rest = line.at + strcspn(line.at, " ");
		int64_t ns = strtoll(rest, &rest, 10) * NSEC_PER_SEC;

		ns += strtoll(rest, NULL, 10);
		*(line.at[0] == 'm' ? &offsets.mono_ns : &offsets.boot_ns) = ns;
	}
	return offsets;
}
