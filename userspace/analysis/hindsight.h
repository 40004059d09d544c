/* SPDX-License-Identifier: MIT */
/*
 * What only a later part of a recording tells about an earlier one: that marks were lost
 * then, or that an end may have been another span's. A pass learns it as it goes. If it
 * learns something too late, that pass was misled, and the next knows all from its start.
 */
#ifndef PERFMARK_HINDSIGHT_H
#define PERFMARK_HINDSIGHT_H

#include "decode/marks/reader.h"

/* In order, and apart. Marks may be missing between the two times of each. */
struct pm_losses {
	struct pm_loss {
		uint64_t from;
		uint64_t to;
	} *at;
	size_t nr;
	size_t capacity;
};

/* A span that never ended, though no mark was lost. A mark is known by its item's number. */
struct pm_leak {
	/* The ends directly inside it are in doubt before this mark, and at that one. */
	uint64_t before;
	uint64_t last;
};

/* All zero knows nothing. */
struct pm_hindsight {
	bool is_complete;
	bool has_misled;

	/* The rest is private. The gaps in the threads' sequences: */
	struct pm_losses gaps;
	/* What the listeners' counts tell. It is less exact, and used only if gaps fall short. */
	struct pm_losses overflows;
	bool needs_overflows;
	struct pm_table listeners;
	struct pm_table leaks;
	uint64_t asked_until;
};

/* These four teach it, unless it is complete. They return 0 or -ENOMEM. */
int pm_hindsight_take(struct pm_hindsight *hindsight, const struct pm_meta *meta,
		      const struct pm_item *item);
int pm_hindsight_add_gap(struct pm_hindsight *hindsight, uint64_t from, uint64_t to);
int pm_hindsight_add_leak(struct pm_hindsight *hindsight, uint64_t begin, struct pm_leak leak);
int pm_hindsight_finish(struct pm_hindsight *hindsight, struct perfmark_reader *reader);
void pm_hindsight_clear(struct pm_hindsight *hindsight);

/* Whether a mark may be missing between two times. If so, *@to becomes the first such time. */
bool pm_hindsight_finds_loss(struct pm_hindsight *hindsight, uint64_t from, uint64_t *to);
/* Whether mark @end may have been meant for the span around, which mark @begin opened. */
bool pm_hindsight_doubts(const struct pm_hindsight *hindsight, uint64_t begin, uint64_t end);

#endif
