/* SPDX-License-Identifier: MIT */
/* The options that name and describe logs, and the words about what they hold. */
#ifndef PERFMARK_LOGS_H
#define PERFMARK_LOGS_H

#include "analysis/logs/merge.h"
#include "clocks.h"

/* Rows for a command's options, and lines for its help. */
#define LOGS_TEXT(logs, field) \
	.flag = &(logs)->has_unused_option, .text = &(logs)->next.field, .none = "auto"
#define LOGS_OPTIONS(logs) \
	{ "log-clock", LOGS_TEXT(logs, clock_name) }, \
	{ "log-format", LOGS_TEXT(logs, options.format) }, \
	{ "zone", LOGS_TEXT(logs, options.zone) }, \
	{ "unit", .flag = &(logs)->has_unused_option, .take = logs_take_unit, .context = (logs) }, \
	{ "key", LOGS_TEXT(logs, options.key) }

#define LOGS_HELP \
	"These hold for the logs after them; auto undoes one:\n" \
	"      --log-clock C  the clock of the stamps (default real; for dmesg, sched)\n" \
	"      --log-format PATTERN\n" \
	"                     where a stamp is and how it is spelled: '%d/%m/%Y %T'\n" \
	"      --zone ZONE    of dates without one: local, UTC, +01:00, Europe/Paris\n" \
	"      --unit UNIT    of bare numbers: s, ms, us or ns (default: by their size)\n" \
	"      --key NAME     of the stamp in JSON or key=value lines\n"

struct log_file {
	const char *path;
	const char *clock_name;
	struct pm_log_options options;
};

/* All zero is empty. */
struct logs {
	struct log_file *files;
	size_t nr_files;
	size_t capacity;
	/* The options so far, and whether a log has come since the last of them. */
	struct log_file next;
	bool has_unused_option;

	struct pm_logs merged;
};

/* These two exit on a failure. @path may be "-". */
void logs_take_unit(const struct cli_option *option, const char *text);
void logs_add(struct logs *logs, const char *path);
/* Reads them all into ->merged, and returns an exit status. @recording has its clocks fitted. */
int logs_read(struct logs *logs, struct pm_recording *recording);
void logs_clear(struct logs *logs);

#endif
