// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "timens.h"
#include "util.h"

struct perfmark_timens pm_own_timens(void)
{
	FILE *file = fopen("/proc/self/timens_offsets", "re");
	struct perfmark_timens offsets = {};
	char line[128];

	while (file && fgets(line, sizeof(line), file)) {
		char *rest = line + strcspn(line, " ");
		int64_t ns = strtoll(rest, &rest, 10) * NSEC_PER_SEC;

		ns += strtoll(rest, NULL, 10);
		*(line[0] == 'm' ? &offsets.mono_ns : &offsets.boot_ns) = ns;
	}
	if (file)
		fclose(file);
	return offsets;
}
