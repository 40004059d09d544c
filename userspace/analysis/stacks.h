/* SPDX-License-Identifier: MIT */
/*
 * The stacks of chosen samples, with their frames named.
 *
 * The samples are copied to a temporary perf.data, each at a time of its own, and
 * what the caller knows of them to a second file. A namer unwinds and names them in
 * that order, with the times by which the two are joined again.
 */
#ifndef PERFMARK_STACKS_H
#define PERFMARK_STACKS_H

#include "base/strbuf.h"
#include "chains.h"
#include "decode/perfdata/writer.h"
#include "mappings.h"
#include "pass.h"

struct pm_stack_note {
	uint64_t begin_ns;
	uint64_t end_ns;
	uint64_t weight;
	int32_t pid;
	int32_t tid;
	/* A last frame of ours, or NULL. */
	const char *leaf;
	/* The rest is set for the caller. The frames begin with that many bytes of its root. */
	size_t root_size;
	/* So many of the innermost frames are the kernel's or the C library's. */
	size_t nr_system;
	uint64_t tag;
	enum pm_cut cut;
};

struct pm_stacks;

/*
 * Reads the perf.data at @fd, and for each sample calls pm_stacks_take_sample() and then
 * pm_stacks_take_frame(), innermost first. It stops with the first one's failure.
 */
typedef int pm_stack_namer(struct pm_stacks *stacks, int fd);
/* @frames are outermost first, escaped and joined by ';'. */
typedef int pm_stack_handler(void *context, const struct pm_stack_note *note,
			     const struct strbuf *frames);

/* Set ->namer, and the two after it as needed, and zero the rest. */
struct pm_stacks {
	pm_stack_namer *namer;
	/* As for pm_chain_cut(). */
	uint32_t max_stack;
	struct pm_mappings mappings;

	/* The stacks that begin with "[truncated]". */
	uint64_t nr_cut;

	struct pm_recording *recording;
	struct pm_consumer consumer;
	struct pm_writer *writer;
	FILE *samples;
	FILE *notes;
	uint64_t last_time;
	uint64_t nr_notes;
	uint64_t nr_samples;
	struct pm_naming *naming;
	/* For each thread, what waits for a deferred call chain. */
	struct pm_table held;
	size_t held_bytes;
	/* Room for a record. */
	void *edited;
};

/* Before any consumer that adds to it joins. */
int pm_stacks_join(struct pm_stacks *stacks, struct pm_pass *pass);
/* @root is frames to put first. It and @sample may be NULL. */
int pm_stacks_add(struct pm_stacks *stacks, struct pm_stack_note note, const struct strbuf *root,
		  const struct pm_record *sample);
/* After the pass: gives @handler all that was added, each thread's in that order. */
int pm_stacks_resolve(struct pm_stacks *stacks, pm_stack_handler *handler, void *context);
void pm_stacks_clear(struct pm_stacks *stacks);

int pm_stacks_take_sample(struct pm_stacks *stacks, uint64_t time);
void pm_stacks_take_frame(struct pm_stacks *stacks, const char *name, size_t size, bool is_system);

/* Appends one frame, which is untrusted. */
void pm_frames_add(struct strbuf *frames, const char *name, size_t size);

#endif
