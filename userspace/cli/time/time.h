/* SPDX-License-Identifier: MIT */
/* The parts of "perfmark time", each called like a command. */
#ifndef PERFMARK_CMD_TIME_H
#define PERFMARK_CMD_TIME_H

#include "cli/ui/clocks.h"

int cmd_time_convert(int argc, char **argv);
int cmd_time_fit(int argc, char **argv);
int cmd_time_merge(int argc, char **argv);

/* What all three take. */
#define TIME_OPTIONS(recording, is_json) \
	{ "input", 'i', .text = &(recording).path }, \
	{ "format", .json = &(is_json) }, \
	{ "pid", .take = clocks_take_pid, .context = &(recording) }

#define TIME_HELP \
	"  -i, --input FILE   the recording (default perf.data; - is standard input)\n" \
	"      --format FMT   text, or json for one object a line\n" \
	"      --pid PID      raw, mono and boot as in that process's time namespace\n"

#endif
