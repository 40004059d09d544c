/* SPDX-License-Identifier: MIT */
/* The parts of "perfmark time", each called like a command. */
#ifndef PERFMARK_CMD_TIME_H
#define PERFMARK_CMD_TIME_H

#include "cli/ui/cli.h"
#include "cli/ui/clocks.h"

int cmd_time_convert(int argc, char **argv);
int cmd_time_fit(int argc, char **argv);
int cmd_time_merge(int argc, char **argv);

/* What all three take. */
#define TIME_OPTIONS(time) \
	{ "input", 'i', .text = &(time)->recording.path }, \
	{ "format", .json = &(time)->json }, \
	{ "pid", .flag = &(time)->recording.has_pid, .number = &(time)->pid, .max = INT32_MAX }

#define TIME_HELP \
	"  -i, --input FILE   the recording (default perf.data; - is standard input)\n" \
	"      --format FMT   text, or json for one object a line\n" \
	"      --pid PID      raw, mono and boot as in that process's time namespace\n"

struct time_options {
	struct pm_recording recording;
	uint64_t pid;
	bool json;
	bool has_ended;
};

/* Takes the options up to the next operand, and returns that; or NULL at the end. */
char *time_next_operand(int argc, char **argv, const struct cli_option *table, const char *help,
			struct time_options *options);

#endif
