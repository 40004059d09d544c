/* SPDX-License-Identifier: MIT */
/* The part of a recording that a selector takes, as a recording of its own. */
#ifndef PERFMARK_EXCERPT_H
#define PERFMARK_EXCERPT_H

#include "decode/marks/rewrite.h"
#include "selector.h"

/* Set ->selector and zero the rest. */
struct pm_excerpt {
	const struct pm_selector *selector;

	struct pm_pass pass;
	struct pm_writer writer;
	struct pm_rewriter marks;
	/* Of the CPU's samples and of sleeps: those that were kept, and all. */
	uint64_t samples[2];
	uint64_t sleeps[2];
	bool lacks_time;
};

/* The spans have been chosen, and @fd is an empty file. ->writer.out.error tells a failed write. */
int pm_excerpt_write(struct pm_excerpt *excerpt, struct pm_recording *recording, int fd);

#endif
