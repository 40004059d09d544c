/* SPDX-License-Identifier: MIT */
/* Our perf events, spelled for the installed perf. */
#ifndef PERFMARK_SPELLING_H
#define PERFMARK_SPELLING_H

#include "perf.h"

/*
 * Spells @event, such as "mark", "gate,id=3" or "perfmark/gate/", so that a perf
 * of @version keeps it in a group with hardware events. Returns a string to
 * free, or NULL for an unknown event or term.
 */
char *spell_for_group(const char *event, int version);

#endif
