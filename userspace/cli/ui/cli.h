/* SPDX-License-Identifier: MIT */
/* What every command shares: options, messages and exit statuses. */
#ifndef PERFMARK_CLI_H
#define PERFMARK_CLI_H

#include <getopt.h>

#include "base/out.h"

#define EXIT_USAGE 2

/*
 * A command gets its own name as argv[0] and returns the exit status. main()
 * flushes out_stdout afterwards and reports a failed write.
 */
int cmd_decode(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_events(int argc, char **argv);
int cmd_explain(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_filter(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_pack(int argc, char **argv);
int cmd_stat(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_time(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_watch(int argc, char **argv);

/* The running command, which messages begin with; NULL before one is chosen. */
extern const char *cli_command;

/*
 * One message on standard error, as "perfmark COMMAND: ...". Name the file, the
 * cause and what to do. Control codes other than newline are escaped, so
 * arguments may come from a hostile file.
 */
PM_PRINTF(1, 2) void cli_note(const char *format, ...);
#define cli_warn(...) cli_note("warning: " __VA_ARGS__)
/* Returns EXIT_FAILURE. */
#define cli_error(...) ({ cli_note(__VA_ARGS__); EXIT_FAILURE; })
/* Points to --help and exits with EXIT_USAGE. */
_Noreturn void cli_exit_for_usage(void);
#define cli_usage_error(...) (cli_note(__VA_ARGS__), cli_exit_for_usage())

extern struct out out_stdout;
/*
 * Flushes and returns an exit status, having reported a failure under @name. A
 * reader that closed the pipe is no failure.
 */
int out_finish(struct out *out, const char *name);

/*
 * getopt_long() that stops at the first operand, exits on a wrong option, and
 * answers -h and --help, which neither list need hold, by printing @help.
 */
int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs,
	       const char *help);

/* A command's options are a table of these, which ends in {}. */
struct cli_option {
	const char *name;
	char letter;
	/* It is set if the option is given. An option that has only this takes no value. */
	bool *flag;
	/* The value goes to one of these. The word @none stands for NULL. */
	const char **text;
	const char *none;
	uint64_t *number;
	uint64_t min, max;
	/* Its index among @choices, which end in NULL. */
	unsigned int *choice;
	const char *const *choices;
	/* Whether it is "json" rather than "text". */
	bool *json;
	void (*take)(const struct cli_option *option, const char *value);
	void *context;
};

/* Takes the next option, as cli_getopt() does. Returns false at an operand, "--" or the end. */
bool cli_take_option(int argc, char **argv, const struct cli_option *options, const char *help);
void cli_take_options(int argc, char **argv, const struct cli_option *options, const char *help);
/* For options among operands: takes those up to the next operand, and returns that or NULL. */
char *cli_next_operand(int argc, char **argv, const struct cli_option *options, const char *help);

/* The rest exit through cli_usage_error() on bad input, naming @option. */
void cli_no_operands(int argc, char **argv);
uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max);
/* A time value that is not a date, in nanoseconds. */
uint64_t cli_parse_duration(const char *option, const char *text);
/* The index of @text among the NULL-terminated @choices. */
int cli_parse_choice(const char *option, const char *text, const char *const *choices);

/* "s" unless @count is 1. */
static inline const char *cli_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
