// SPDX-License-Identifier: MIT
#include <fnmatch.h>

#include "match.h"
#include "strbuf.h"

enum pm_match pm_name_match(const char *pattern, const char *name, size_t size)
{
	static const enum escaping ways[] = { ESCAPE_TERMINAL, ESCAPE_FRAME, ESCAPE_NUMERIC };
	size_t length = strlen(pattern), kept = pm_sub(length, strlen("..."));
	bool is_cut = kept && !strcmp(pattern + kept, "..."), is_loose = false;
	struct strbuf printed PM_FREE = {};

	if (length == size && !memcmp(pattern, name, size))
		return PM_MATCH_EXACT;
	for (size_t i = 0; i < ARRAY_SIZE(ways) && (is_cut || strchr(pattern, '\\')); i++) {
		printed.size = 0;
		strbuf_add_escaped(&printed, name, size, ways[i]);
		if (!strcmp(pattern, strbuf_str(&printed)))
			return PM_MATCH_EXACT;
		is_loose |= is_cut && !strncmp(pattern, strbuf_str(&printed), kept);
	}
	if (is_loose || (strpbrk(pattern, "*?[\\") && !fnmatch(pattern, strndupa(name, size), 0)))
		return PM_MATCH_LOOSE;
	return PM_MATCH_NONE;
}
