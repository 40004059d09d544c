/* SPDX-License-Identifier: MIT */
/* What can stand in perfmark's way, and how to mend it. Every command's advice is from here. */
#ifndef PERFMARK_CAUSE_H
#define PERFMARK_CAUSE_H

#include <linux/perfmark.h>
#include <stdbool.h>

enum cause {
	CAUSE_NONE,
	CAUSE_NOT_ON_HOST,
	CAUSE_NO_HEADERS,
	CAUSE_NOT_INSTALLED,
	CAUSE_NOT_BUILT,
	CAUSE_SECURE_BOOT,
	CAUSE_NOT_LOADED,
	CAUSE_NO_DEVICE,
	CAUSE_DEVICE_DENIED,
	CAUSE_VERSIONS,
	CAUSE_PARANOID,
	CAUSE_PERF_FORBIDDEN,
	CAUSE_NO_PERF,
	CAUSE_NO_PMU,
	CAUSE_LOCKED_MEMORY,
	CAUSE_UNSTABLE_CLOCK,
	CAUSE_MARK_LOST,
};

struct cause_words {
	/* For JSON, and so for ever. */
	const char *id;
	const char *problem;
	/* For a shell. */
	const char *mend;
	/* Marks can be recorded in spite of it. */
	bool is_minor;
};

extern const struct cause_words causes[];

/* The problem and its mend, for cli_error() and its like. Valid until the next call. */
const char *cause_advice(enum cause cause);
/* Warns unless it is CAUSE_NONE. */
void cause_warn(enum cause cause);

/* Each looks at one thing, as this user, and returns CAUSE_NONE if that is in order. */
enum cause diagnose_module(void);
/* CAUSE_NONE without the module, too. */
enum cause diagnose_device(void);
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
/* The ring that each CPU can have within the limit on locked memory; 0 for less than 1 MB. */
unsigned int perf_largest_ring_mb(bool may_see_kernel);

#endif
