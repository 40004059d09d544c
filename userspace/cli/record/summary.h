/* SPDX-License-Identifier: MIT */
/* What is left to do once perf has ended. An int is 0, or an exit status after a message. */
#ifndef PERFMARK_RECORD_SUMMARY_H
#define PERFMARK_RECORD_SUMMARY_H

#include <linux/perfmark.h>

#include "decode/perfdata/extent.h"
#include "destination.h"
#include "plan.h"

struct record_outcome {
	/* All zero where the records tell it well enough. */
	struct perfmark_snapshot began;
	struct perfmark_snapshot ended;
	/* All but its times, which depend on the recording's clock. */
	struct pm_extent extent;
	/* perf ended well. */
	bool is_whole;
};

/* Adds the extent to the recording, and finishes one that perf could not. */
int record_finish(const struct record_request *request, const struct destination *to,
		  const struct record_outcome *outcome);
/* Fills the cache of builds from the recording as it is now. The next does that too. */
void record_keep_builds(const struct record_request *request, const struct destination *to);
/* Reads it back, and prints the last line. */
int record_sum_up(const struct record_request *request, const struct record_machine *machine,
		  const struct destination *to);

#endif
