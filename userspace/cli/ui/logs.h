/* SPDX-License-Identifier: MIT */
/* Log files named on the command line, read into one stream in true order. */
#ifndef PERFMARK_LOGS_H
#define PERFMARK_LOGS_H

#include "analysis/logs/log.h"
#include "clocks.h"

/* Rows for a command's options, and lines for its help. */
enum { LOGS_CLOCK = 0x4c00, LOGS_ZONE, LOGS_UNIT, LOGS_KEY };

#define LOGS_OPTIONS \
	{ "log-clock", required_argument, NULL, LOGS_CLOCK }, \
	{ "zone", required_argument, NULL, LOGS_ZONE }, \
	{ "unit", required_argument, NULL, LOGS_UNIT }, \
	{ "key", required_argument, NULL, LOGS_KEY }

#define LOGS_HELP \
	"These hold for the logs after them; auto undoes one:\n" \
	"      --log-clock C  the clock of the stamps (default real; for dmesg, sched)\n" \
	"      --zone ZONE    of dates without one: local, UTC, +01:00, Europe/Paris\n" \
	"      --unit UNIT    of bare numbers: s, ms, us or ns (default: by their size)\n" \
	"      --key NAME     of the stamp in JSON or key=value lines\n"

struct log_file {
	const char *path;
	const char *clock_name;
	struct pm_log_options options;
};

struct log_entry {
	/*
	 * In logs->axis. With PERFMARK_INSTANT_AMBIGUOUS, the answer that keeps
	 * its log in order.
	 */
	struct perfmark_instant when;
	/* As stamped, in nanoseconds of @clock. */
	int64_t ns;
	int64_t resolution_ns;
	int clock;
	bool is_continuation;
	const char *path;
	uint64_t number;
	size_t size;
	char text[];
};

/* All zero is empty. */
struct logs {
	struct log_file *files;
	size_t nr_files;
	size_t capacity;
	/* The options so far, and whether a log has come since the last of them. */
	struct log_file next;
	bool has_unused_option;

	/*
	 * The clock of the order, outside any time namespace: raw, or perf in a
	 * recording that does not know raw, and so has no marks.
	 */
	int axis;
	/* The recording's ends, in it. */
	struct pm_interval recorded;
	struct pm_queue queue;
	struct pm_error error;
	uint64_t nr_entries;
};

/* Takes @option if it is one of LOGS_OPTIONS. */
bool logs_take_option(struct logs *logs, int option, const char *value);
/* These return an exit status, having reported a failure. @path may be "-". */
int logs_add(struct logs *logs, const char *path);
int logs_read(struct logs *logs, struct pm_recording *clocks);
/*
 * Takes the next entry unless it is after @ns; else *@entry is NULL. It lasts
 * until the next call.
 */
int logs_next(struct logs *logs, int64_t ns, const struct log_entry **entry);

/* An entry's time in any clock. Returns 0 or the conversion's failure. */
int logs_time_of(const struct logs *logs, struct pm_recording *clocks,
		 const struct log_entry *entry, struct pm_clock_view to,
		 struct perfmark_instant *instant);
void logs_clear(struct logs *logs);

#endif
