// SPDX-License-Identifier: MIT
#include "cli/ui/cli.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", cmd_record, "run perf record with the right events and options" },
	{ "report", cmd_report, "add up spans: how often, how long, running or waiting" },
	{ "explain", cmd_explain, "say why the slowest spans took longer than the rest" },
	{ "diff", cmd_diff, "say which spans changed between two recordings, and why" },
	{ "filter", cmd_filter, "write a perf.data with only the samples inside chosen spans" },
	{ "export", cmd_export, "write a profile, a timeline or a table of spans" },
	{ "pack", cmd_pack, "copy a recording and its programs, for another machine" },
	{ "decode", cmd_decode, "print the marks of a recording in time order" },
	{ "info", cmd_info, "say what a recording holds: events, samples, marks, losses" },
	{ "watch", cmd_watch, "print marks as they are made" },
	{ "stat", cmd_stat, "count events for a command and for each of its spans" },
	{ "time", cmd_time, "translate between clocks, and merge logs with marks" },
	{ "events", cmd_events, "list the perf events, spelled for the installed perf" },
	{ "doctor", cmd_doctor, "say what stands in the way, and the command that mends it" },
};

static void print_help(struct out *out)
{
	out_str(out, "Usage: perfmark COMMAND [OPTION...]\n"
		     "Record, read and measure the marks that programs put into perf recordings.\n"
		     "\n"
		     "Commands:\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		out_printf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	out_str(out, "\n"
		     "'perfmark COMMAND --help' describes one; 'perfmark --version' gives the version.\n"
		     "\n"
		     "Example:\n"
		     "  perf record -R -e perfmark/mark/ -- sh -c 'echo hello > /dev/perfmark'\n"
		     "  perfmark decode\n");
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[0], commands[i].name))
			continue;
		cli_command = commands[i].name;
		return commands[i].run(argc, argv);
	}
	cli_usage_error("unknown %s '%s'", argv[0][0] == '-' ? "option" : "command", argv[0]);
}

static int run(int argc, char **argv)
{
	bool help = !strcmp(argv[0], "help");

	if (help && argc > 1)
		return run_command(2, (char *[]){ argv[1], (char []){ "--help" }, NULL });
	if (help || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
		print_help(&out_stdout);
	else if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V"))
		out_str(&out_stdout, "perfmark " PERFMARK_VERSION_STRING "\n");
	else
		return run_command(argc, argv);
	return EXIT_SUCCESS;
}

static void on_closed_pipe(int signal)
{
	(void)signal;
}

int main(int argc, char **argv)
{
	int status, output_status;

	/* A handler, unlike SIG_IGN, does not pass to the commands that we run. */
	if (signal(SIGPIPE, on_closed_pipe) == SIG_IGN)
		signal(SIGPIPE, SIG_IGN);
	if (argc < 2) {
		out_stdout.fd = STDERR_FILENO;
		print_help(&out_stdout);
		status = EXIT_USAGE;
	} else {
		status = run(argc - 1, argv + 1);
	}
	output_status = out_finish(&out_stdout, "standard output");
	return status ?: output_status;
}
