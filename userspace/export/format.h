/* SPDX-License-Identifier: MIT */
/* What an export format is given. It writes a timeline, a profile or a table. */
#ifndef PERFMARK_FORMAT_H
#define PERFMARK_FORMAT_H

#include <perfmark/correlator.h>

#include "analysis/spans.h"
#include "base/out.h"

enum pm_moment_kind {
	/* On its thread, inside those that cover it. */
	PM_MOMENT_SLICE,
	/* A slice that may overlap others. It has a ->span. */
	PM_MOMENT_ASYNC,
	PM_MOMENT_INSTANT,
	/* An instant of all threads. */
	PM_MOMENT_GLOBAL,
	/* From a slice on its thread to one on another. Its fields are an id, a pid and a tid. */
	PM_MOMENT_ARROW,
	/* Its one field is the value. */
	PM_MOMENT_COUNTER,
	PM_MOMENT_THREAD_NAME,
	PM_MOMENT_PROCESS_NAME,
};

/* One thing on a timeline, in the recording's clock less an origin. They come in no order. */
struct pm_moment {
	enum pm_moment_kind kind;
	const char *category;
	/* Untrusted. */
	const char *name;
	size_t name_size;
	int32_t pid;
	/* Tracks that are not threads have numbers beyond those that threads can have. */
	int64_t tid;
	int64_t begin_ns;
	uint64_t duration_ns;
	/* A slice that began inside it is still open. */
	bool is_outlived;
	/* rows.c takes this much off its end. */
	int64_t inset_ns;
	/* NULL unless it is one. */
	const struct pm_span *span;
	/* NULL unless its time was converted from another clock. */
	const struct perfmark_instant *converted;
	/* NULL unless it is a typed record, with a layout or without. */
	const struct perfmark_mark *record;
	/* What else is known: a text, or else a number. Those without a key are unused. */
	struct pm_moment_field {
		const char *key, *text;
		long double value;
	} fields[5];
};

/* One sample or sleep. Of the labels that have one key, the first counts. */
struct pm_labelled {
	const char *frames;
	size_t size;
	/* PM_EXPORT_CPU or PM_EXPORT_SLEEP. */
	unsigned int kind;
	uint64_t weight;
	const struct pm_span_arg *const *labels;
	size_t nr_lists;
};

struct pm_export;

/* A failed write stays in @out, so most of these return nothing. */
struct pm_format {
	const char *name;
	/* These two may be NULL. ->end() follows ->begin() also after a failure. */
	void (*begin)(struct pm_export *export);
	void (*end)(struct pm_export *export);
	/* A timeline has this, */
	void (*moment)(struct out *out, const struct pm_moment *moment);
	/* a profile this. @frames are as stacks.h has them. In a large one they may recur. */
	void (*stack)(struct out *out, const char *frames, size_t size, uint64_t weight);
	/* A profile with labels has this instead. */
	void (*sample)(struct pm_export *export, const struct pm_labelled *sample);
	/* A table reads all the recordings itself. */
	int (*table)(struct pm_export *export);
};

/* Ends in NULL. */
extern const struct pm_format *const pm_formats[];

#endif
