/* SPDX-License-Identifier: MIT */
/* What a name means where a user types one, as after --span. */
#ifndef PERFMARK_MATCH_H
#define PERFMARK_MATCH_H

#include "util.h"

enum pm_match {
	PM_MATCH_NONE,
	/* As a glob, or as a name that was printed shortened, with "..." at its end. */
	PM_MATCH_LOOSE,
	/* The name itself, or the name as any command prints it. */
	PM_MATCH_EXACT,
};

enum pm_match pm_name_match(const char *pattern, const char *name, size_t size);

#endif
