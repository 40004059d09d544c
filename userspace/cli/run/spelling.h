/* SPDX-License-Identifier: MIT */
/* Our perf events, spelled for the installed perf. */
#ifndef PERFMARK_SPELLING_H
#define PERFMARK_SPELLING_H

#include "base/util.h"
#include "perf.h"

/*
 * Spells @event, such as "mark", "gate,id=3" or "perfmark/gate/", so that a perf
 * of @version keeps it in a group with hardware events. Returns a string to
 * free, or NULL for an unknown event or term.
 */
char *spell_for_group(const char *event, int version);

/* On a hybrid CPU, perf keeps a gate in a group with one kind of core at most. */
bool cpu_is_hybrid(void);

#define NO_GATE_ON_HYBRID \
	"this CPU has several kinds of core, on which perf counts hardware events ungated"

/*
 * Spells a list of events and groups as spell_for_group() does one event. Returns a string
 * to free, or NULL with the cause in @error if perf would count a gated event ungated.
 */
char *spell_list(const char *list, int version, struct pm_error *error);

#endif
