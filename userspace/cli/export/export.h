/* SPDX-License-Identifier: MIT */
/* perfmark export: one file for each format, over what they share. */
#ifndef PERFMARK_EXPORT_H
#define PERFMARK_EXPORT_H

#include "cli/selector.h"
#include "cli/ui/logs.h"
#include "stacks.h"

/* --stacks */
#define EXPORT_CPU 1U
#define EXPORT_SLEEP 2U

struct export {
	struct walk walk;
	struct selector selector;
	struct logs logs;
	unsigned int kinds;
	/* The event whose samples are wanted; NULL for the CPU's. */
	const char *event;
	bool by_thread;
	struct out *out;

	/* The format sets its ->ops and ->context. */
	struct pm_spans spans;
	struct stacks stacks;
	/* That were wanted. */
	uint64_t nr_samples;
};

/* These return an exit status, having reported a failure. */
int export_folded(struct export *export);
int export_chrome(struct export *export);

/* Whether the item is a sample of the event that is wanted, wherever it was taken. */
bool export_is_sample(const struct export *export, const struct pm_item *item);
bool export_names_event(const struct export *export, const struct pm_event *event);
/* The time that a sample stands for; 0 if its event does not say. */
uint64_t export_sample_ns(const struct pm_record *sample);
/* The last frame of a wait's stack. */
const char *export_wait_leaf(const struct perfmark_wait *wait);

/* The start of a Trace Event, up to its time. @name is untrusted. */
void trace_open(struct out *out, char phase, const char *category, const char *name, size_t size);
void trace_place(struct out *out, int32_t pid, int64_t tid, int64_t ns);
void trace_micros(struct out *out, const char *key, int64_t ns);
/* Names a process, or with @what "thread_name" a thread. */
void trace_name(struct out *out, const char *what, int32_t pid, int64_t tid, const char *name,
		size_t size);

/* Tracks that are not threads have numbers beyond those that threads can have. */
#define TRACE_STACK_TRACKS (1LL << 22)
#define TRACE_OTHER_TRACKS (1LL << 23)

/* Draws export->stacks, each thread's on a track of its own. Returns as above. */
int trace_stacks(struct export *export);

#endif
