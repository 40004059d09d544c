/* SPDX-License-Identifier: MIT */
/* What the commands that convert between clocks share. */
#ifndef PERFMARK_CLOCKS_H
#define PERFMARK_CLOCKS_H

#include "decode/clock/clock.h"
#include "cli.h"

/* A recording and its correlator. Set ->path and zero the rest. */
struct clocks {
	const char *path;
	/* With ->has_pid: see perfmark_correlator_view_as(). */
	bool has_pid;
	pid_t pid;

	struct perfmark_reader *reader;
	struct perfmark_correlator *correlator;
	/* Among the marks printed. */
	uint64_t nr_ambiguous;
};

/*
 * These return an exit status, having reported a failure. Call clocks_close()
 * whatever it is.
 */

/* Builds the correlator, and leaves ->reader at its start with @flags. */
int clocks_open(struct clocks *clocks, unsigned int flags);
/* For a command that reads no marks: builds it in one pass, and reports losses and damage. */
int clocks_load(struct clocks *clocks);
void clocks_close(struct clocks *clocks);

/* The clock that @option names. */
int clocks_choose(struct clocks *clocks, const char *option, const char *name, int *clock);
/* Words the failure @err of a conversion, with the way to record what was missing. */
int clocks_failed(const struct clocks *clocks, int err);
/* @clock as the program saw it. Warns if the threads disagree and no --pid settles it. */
struct pm_clock_view clocks_view(const struct clocks *clocks, int clock);

/* Whether it is real, or perf in a recording made with -k real. */
bool clocks_is_real(const struct clocks *clocks, int clock);

/* As ISO 8601, in UTC. */
void out_date(struct out *out, int64_t ns);
/* A date for real and else seconds, and then "?" if it is ambiguous. */
void clocks_put_time(const struct clocks *clocks, int clock,
		     const struct perfmark_instant *instant);
/* "error_ns", and the keys for its flags. */
void json_doubts(struct out *out, const struct perfmark_instant *instant);

/* A whole line. Returns 0 or the conversion's failure. */
int clocks_print_mark(struct clocks *clocks, const struct pm_item *item, struct pm_clock_view to,
		      bool json);
/* After the last of those. */
void clocks_report(const struct clocks *clocks);

#endif
