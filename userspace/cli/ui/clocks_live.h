/* SPDX-License-Identifier: MIT */
/* Converts the times of marks as they are made, by reading this machine's clocks. */
#ifndef PERFMARK_CLOCKS_LIVE_H
#define PERFMARK_CLOCKS_LIVE_H

#include "decode/arena/clocks.h"
#include "clocks.h"

/* Set ->name and zero the rest. */
struct live_clock {
	const char *name;
	struct pm_recording recording;
	/* Of our own time namespace. */
	struct pm_own_clocks own;
	uint64_t last_reading_ns;
	/* Marks that came before a named clock was known. */
	uint64_t nr_untimed;
};

/* Returns an exit status. */
int live_clock_start(struct live_clock *live);
/* Takes a reading if the last is old. Call it between marks too, so that steps are narrow. */
int live_clock_poll(struct live_clock *live);
/* A whole line. Returns an exit status. */
int live_clock_print(struct live_clock *live, const struct pm_meta *meta,
		     const struct pm_item *item, bool json);
void live_clock_finish(struct live_clock *live);

#endif
