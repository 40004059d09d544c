/* SPDX-License-Identifier: MIT */
/* Passes over a recording's spans, for report, filter and export. */
#ifndef PERFMARK_WALK_H
#define PERFMARK_WALK_H

#include "analysis/spans.h"
#include "cli/ui/clocks.h"

/* Set ->clocks.path and zero the rest. */
struct walk {
	/* Its correlator is there after walk_fit_clocks(). */
	struct pm_recording clocks;
	bool has_track_spans;
	bool needs_rewind;
};

/* All of these return an exit status, having reported a failure. */
int walk_open(struct walk *walk);
/*
 * One pass, with @what as its progress. A callback that has reported a failure
 * itself, or has no more to do, ends it with -ECANCELED, which is no failure here.
 * The caller clears @spans.
 */
int walk_spans(struct walk *walk, struct pm_spans *spans, const char *what);
int walk_fit_clocks(struct walk *walk);

typedef int track_span_handler(const struct perfmark_mark *mark, int64_t begin_ns, int64_t end_ns,
			       void *context);
/* After walk_spans(): the spans on named tracks, placed in @clock. It is free if there are none. */
int walk_track_spans(struct walk *walk, int clock, track_span_handler *handler, void *context);

/* After the last pass: what the limits of @spans cost, and the recording's losses and damage. */
int walk_report(struct walk *walk, const struct pm_spans *spans);
/* Words @err, a negative errno. */
int walk_failed(const struct walk *walk, int err);
/* Says so if @count samples are too few to trust, and how to get more. */
void walk_advise_on_samples(const struct pm_spans *spans, uint64_t count);

static inline const char *span_name(const struct pm_span *span, size_t *size)
{
	static const char unknown[] = "(no begin)";
	bool is_known = span->flags & PM_SPAN_ASYNC || !(span->flags & PM_SPAN_NO_BEGIN);

	*size = is_known ? span->name_size : sizeof(unknown) - 1;
	return is_known ? span->name : unknown;
}

/* Its arguments as a JSON object's members, in which a number beyond 2^53 is a string. */
void json_span_args(struct out *out, const struct pm_span_arg *args);

#endif
