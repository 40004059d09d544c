// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/run/child.h"
#include "cli/ui/cli.h"
#include "cli/ui/recording.h"
#include "run.h"
#include "triggers.h"

static const char help[] =
	"Usage: perfmark record [OPTION...] [PERF-OPTION...] -- COMMAND [ARG...]\n"
	"       perfmark record [OPTION...] [PERF-OPTION...] -p PID | -a | --cgroup NAME\n"
	"Run perf record with marks, clock snapshots and CPU samples with stacks.\n"
	"\n"
	"  -o, --output FILE      the recording (default perf.data)\n"
	"  -p, --pid PID[,PID]    watch running processes\n"
	"  -a, --all-cpus         watch the whole machine\n"
	"  -G, --cgroup NAME      watch a cgroup\n"
	"      --duration TIME    stop after that long\n"
	"      --sleep            also record where and how long threads wait\n"
	"      --min-sleep TIME   the same, with stacks only for sleeps this long\n"
	"      --direct           write each mark as it is made, with its stack\n"
	"      --no-module        take the marks through shared memory, as is done where\n"
	"                         the module or perf is missing\n"
	"      --call-graph HOW   fp (default), dwarf, lbr or none\n"
	"      --sample EVENT     sample this in place of cycles or cpu-clock; or none\n"
	"      --during TRIGGER   make a span of each call of func:[FILE:]SYMBOL,\n"
	"                         kfunc:SYMBOL, syscall:NAME(EXPR) or lib:NAME(EXPR); with\n"
	"                         span:NAME, sample only there. See perfmark-triggers(7).\n"
	"      --start TRIGGER    make a span from this trigger\n"
	"      --stop TRIGGER     to this one\n"
	"      --scope SCOPE      such a span holds its thread (the default) or its process\n"
	"      --skip N           leave out each trigger's first N windows on each thread\n"
	"      --count N          and take only the N after those; without a trigger,\n"
	"                         this is perf's sampling period\n"
	"      --trace-marker     take the command's trace_marker writes as marks\n"
	"      --dry-run          print perf's command line and stop\n"
	"Any other option, such as -F 10000 or -m 64M, goes to perf record.\n"
	"\n"
	"Example:\n"
	"  perfmark record --sleep -- sh -c 'echo hello > /dev/perfmark; sleep 0.1'\n"
	"  perfmark report\n";

static const struct option longs[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "duration", required_argument, NULL, 'D' },
	{ "sleep", no_argument, NULL, 'S' },
	{ "min-sleep", required_argument, NULL, 'M' },
	{ "direct", no_argument, NULL, 'd' },
	{ "no-module", no_argument, NULL, 'N' },
	{ "call-graph", required_argument, NULL, 'g' },
	{ "sample", required_argument, NULL, 'e' },
	{ "dry-run", no_argument, NULL, 'n' },
	RECORD_TRIGGER_OPTIONS,
	{}
};

/* By its whole name only: an abbreviation may be an option of perf's. */
static bool is_ours(const char *word)
{
	size_t length = strcspn(word, "=");

	if (word[1] != '-')
		return word[1] && (strchr("opG", word[1]) || (strchr("ah", word[1]) && !word[2]));
	for (const struct option *option = longs; option->name; option++)
		if (length == strlen(option->name) + 2 &&
		    !strncmp(word + 2, option->name, length - 2))
			return true;
	return !strcmp(word, "--help");
}

/* Whether the word after perf's option at @argv is that option's value. */
static bool takes_value(char **argv)
{
	static const char *const with_values[] = {
		"-c",		"-C",
		"-D",		"-e",
		"-F",		"-j",
		"-k",		"-m",
		"-r",		"-t",
		"-u",		"--count",
		"--cpu",	"--delay",
		"--event",	"--filter",
		"--freq",	"--branch-filter",
		"--clockid",	"--mmap-pages",
		"--realtime",	"--tid",
		"--uid",	"--control",
		"--max-size",	"--affinity",
		"--synth",	"--proc-map-timeout",
		"--mmap-flush", "--vmlinux",
	};

	if (!argv[1])
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(with_values); i++)
		if (!strcmp(argv[0], with_values[i]))
			return true;
	/* Nothing before a "--" is the command. */
	for (char **word = argv + 1; argv[1][0] != '-' && *word; word++)
		if (!strcmp(*word, "--"))
			return true;
	return false;
}

static void take_option(struct record_request *request, int option)
{
	switch (option) {
	case 'o':
		request->output = optarg;
		break;
	case 'p':
		request->pids = optarg;
		break;
	case 'a':
		request->all_cpus = true;
		break;
	case 'G':
		request->cgroup = optarg;
		break;
	case 'D':
		request->duration_ns = cli_parse_duration("--duration", optarg);
		if (!request->duration_ns)
			cli_usage_error("--duration must be more than 0");
		break;
	case 'M':
		request->min_sleep_ns = cli_parse_duration("--min-sleep", optarg);
		if (request->min_sleep_ns / NSEC_PER_USEC > UINT32_MAX)
			cli_usage_error("--min-sleep: '%s' is out of range", optarg);
		request->sleeps = true;
		break;
	case 'S':
		request->sleeps = true;
		break;
	case 'd':
		request->direct = true;
		break;
	case 'N':
		request->no_module = true;
		break;
	case 'n':
		request->dry_run = true;
		break;
	case 'g':
		request->call_graph = optarg;
		break;
	default:
		request->sample_event = optarg;
	}
}

static void parse_options(int argc, char **argv, struct record_request *request)
{
	while (optind < argc && argv[optind][0] == '-') {
		int option;

		if (!strcmp(argv[optind], "--")) {
			optind++;
			break;
		}
		if (!is_ours(argv[optind])) {
			if (takes_value(argv + optind))
				argv_add(&request->perf_options, argv[optind++]);
			argv_add(&request->perf_options, argv[optind++]);
			continue;
		}
		option = cli_getopt(argc, argv, "o:p:aG:", longs, help);
		if (!record_triggers_take_option(option, optarg))
			take_option(request, option);
	}
	request->command = optind < argc ? argv + optind : NULL;
	if (!request->command && !record_attaches(request))
		cli_usage_error("name a command after --, or whom to watch with -p, -a or --cgroup");
	if (request->pids && (request->all_cpus || request->cgroup))
		cli_usage_error("-p does not go with -a or --cgroup");
	record_triggers_check(request);
}

static void print_line(struct out *out, const struct record_request *request, struct argv *line)
{
	if (request->command) {
		argv_add(line, "--");
		argv_add_list(line, (const char *const *)request->command);
	} else if (request->duration_ns) {
		argv_add(line, "--", "sleep");
		argv_addf(line, "%.9g", (double)request->duration_ns / NSEC_PER_SEC);
	}
	out_shell_words(out, line);
	out_char(out, '\n');
}

static int record(struct record_request *request, const struct record_machine *machine,
		  struct argv *line)
{
	static struct destination to;
	char path[PATH_MAX];
	int status;

	if (request->command && !child_find(request->command[0], path)) {
		cli_error("cannot run %s: no such command", request->command[0]);
		return EXIT_NOT_FOUND;
	}
	/* With triggers, the exec that fails would be a second one, too late to undo anything. */
	if (request->command && access(path, X_OK)) {
		cli_error("cannot run %s: %s", request->command[0], strerror(errno));
		return EXIT_CANNOT_RUN;
	}
	status = destination_choose(&to, request->output, request->command);
	if (!status)
		status = record_triggers_start(request, machine);
	if (status)
		return status;
	record_plan(request, machine, to.path, line);
	return record_run(request, machine, &to, line);
}

int cmd_record(int argc, char **argv)
{
	struct record_request request = { .output = DEFAULT_RECORDING, .call_graph = "fp" };
	struct record_machine machine;
	struct argv line = {};
	int status;

	parse_options(argc, argv, &request);
	status = record_probe(&request, &machine);
	if (!status && request.dry_run) {
		record_plan(&request, &machine, request.output, &line);
		print_line(&out_stdout, &request, &line);
	} else if (!status) {
		status = record(&request, &machine, &line);
	}
	argv_clear(&line);
	argv_clear(&request.perf_options);
	return status;
}
