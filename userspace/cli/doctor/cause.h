/* SPDX-License-Identifier: MIT */
/* What can stand in perfmark's way, and how to mend it. Every command's advice is from here. */
#ifndef PERFMARK_CAUSE_H
#define PERFMARK_CAUSE_H

#include <linux/perfmark.h>

#include "base/util.h"

enum cause {
	CAUSE_NONE,
#define CAUSE(name, ...) CAUSE_##name,
#include "causes.h"
#undef CAUSE
};

struct cause_words {
	/* JSON has it, so it never changes. */
	const char *id;
	const char *problem;
	/* A command for a shell, as Debian has it; see cause_mend(). */
	const char *mend;
	bool is_minor;
};

extern const struct cause_words causes[];

/* ->mend, with the names that this distribution gives its packages. */
const char *cause_mend(enum cause cause);
/* The problem and its mend, for cli_error() and its like. Valid until the next call. */
const char *cause_advice(enum cause cause);
/* Warns unless it is CAUSE_NONE. */
void cause_warn(enum cause cause);

/* Says that @what needs the module, which is not there for @cause, or for --no-module. */
int cause_needs_module(const char *what, enum cause cause);

/* Each looks at one thing, as this user, and returns CAUSE_NONE if that is in order. */
enum cause diagnose_module(void);
/* The same, but a module that this library cannot use is in the way too. */
enum cause diagnose_transport(void);
/* CAUSE_NONE without the module, too. */
enum cause diagnose_device(void);
enum cause diagnose_device_for_others(void);
/* With @looks_inside it also searches the executable, for a library that is linked into it. */
enum cause diagnose_program(pid_t pid, bool looks_inside);
enum cause diagnose_perf(void);
enum cause diagnose_perf_events(void);
enum cause diagnose_pmu(void);
enum cause diagnose_locked_memory(void);
enum cause diagnose_clock(void);

/* Asks through the device. Returns 0 or a negative errno. */
int query_module(struct perfmark_query *query);
/* kernel.perf_event_paranoid keeps ordinary users out, whoever we are. */
bool perf_is_for_root_only(void);
/* Each opens a sampling event as perf would, and closes it. Returns 0 or a negative errno. */
int perf_try_clock(bool with_kernel, bool is_cpu_wide);
int perf_try_cycles(void);

/* The largest ring that this user may lock so many of, up to @most_kb or our default; or 0. */
unsigned int perf_largest_ring_kb(unsigned int nr_rings, unsigned int most_kb);

/* Warns if process @pid uses the library and cannot mark. */
void cause_warn_of_program(pid_t pid);
/* For when no mark has come: says so if the device, or doing without it, may be why. */
void cause_hint_at_silence(bool is_without_module);

#endif
