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
#define TIME_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "format", required_argument, NULL, 'f' }, \
	{ "pid", required_argument, NULL, 'p' }

#define TIME_HELP \
	"  -i, --input FILE   the recording (default perf.data; - is standard input)\n" \
	"      --format FMT   text, or json for one object a line\n" \
	"      --pid PID      raw, mono and boot as in that process's time namespace\n"

struct time_options {
	struct pm_recording recording;
	bool json;
	bool has_ended;
};

#define TIME_OPERAND 1

/*
 * cli_getopt() that takes TIME_OPTIONS itself, and gives each operand in its turn
 * as TIME_OPERAND, in optarg.
 */
int time_getopt(int argc, char **argv, const struct option *longs, const char *help,
		struct time_options *options);

#endif
