/* SPDX-License-Identifier: MIT */
/*
 * Has stock perf unwind and name the stacks of chosen samples.
 *
 * They are copied to a temporary perf.data, each at a time of its own, and what
 * the caller knows of them to a second file. "perf script" prints them in that
 * order, with the times by which the two are joined again.
 */
#ifndef PERFMARK_STACKS_H
#define PERFMARK_STACKS_H

#include <stdio.h>

#include "base/strbuf.h"
#include "cli/walk.h"
#include "decode/perfdata/writer.h"

struct stack_note {
	uint64_t begin_ns;
	uint64_t end_ns;
	uint64_t weight;
	int32_t pid;
	int32_t tid;
	/* A last frame of ours, or NULL. */
	const char *leaf;
	/* Private. */
	uint64_t tag;
	size_t root_size;
};

/* All zero is closed. */
struct stacks {
	struct pm_writer *writer;
	FILE *samples;
	FILE *notes;
	uint64_t last_time;
	uint64_t nr_notes;
	uint64_t nr_samples;
};

/* @frames are outermost first, escaped and joined by ';'. Returns false to stop. */
typedef bool stack_handler(const struct stack_note *note, const struct strbuf *frames, void *context);

/* The calls that return an int give an exit status, having reported a failure. */
int stacks_open(struct stacks *stacks, struct walk *walk);
/* Give it every item, for those that say what is mapped where. */
void stacks_follow(struct stacks *stacks, const struct pm_item *item);
/* @root is frames to put first. @sample may be NULL. Returns false once a write has failed. */
bool stacks_add(struct stacks *stacks, struct stack_note note, const struct strbuf *root,
		const struct pm_record *sample);
/* Gives @handler all that was added, in that order. */
int stacks_resolve(struct stacks *stacks, stack_handler *handler, void *context);
void stacks_close(struct stacks *stacks);

/* Appends one frame, which is untrusted. */
void frames_add(struct strbuf *frames, const char *name, size_t size);

#endif
