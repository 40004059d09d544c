/* SPDX-License-Identifier: MIT */
/* Marks for the files that synth.h writes: a second encoder of the record format. */
#ifndef SELFTESTS_SYNTH_MARKS_H
#define SELFTESTS_SYNTH_MARKS_H

#include <linux/perfmark.h>

#include "synth.h"

/* How far perf's clock is ahead of raw time, unless a batch says otherwise. */
#define SYNTH_SCHED_OFFSET 1000

struct synth_mark {
	uint64_t raw_ns;
	uint32_t type;
	const void *data;
	size_t size;
};

#define SYNTH_TEXT(time, text) ((struct synth_mark){ time, PERFMARK_TYPE_TEXT, text, sizeof(text) })

struct synth_batch {
	int event;
	/*
	 * The format's own fields are filled in. If zero, raw_ns is that of the last
	 * mark, sched_ns follows from it, and the other ids are tid.
	 */
	struct perfmark_batch head;
	/* The sample's; sched_ns if zero. */
	uint64_t time;
	/* 0 for none. */
	uint64_t weight;
	const struct synth_mark *marks;
	size_t nr_marks;
	const uint64_t *callchain;
	size_t nr_callchain;
};

/* These add an event and return its index. */
int synth_mark_event(struct synth *synth, bool buffered);
int synth_tracepoint_event(struct synth *synth);

/* Returns the size. @to has room for 64 KB. */
size_t synth_encode_batch(uint8_t *to, struct synth_batch batch);
void synth_batch(struct synth *synth, struct synth_batch batch);
/* A batch of one, as a sample of the tracepoint. */
void synth_tracepoint_sample(struct synth *synth, struct synth_batch batch);

#endif
