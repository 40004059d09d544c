// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/run/child.h"
#include "cli/ui/cli.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "counters.h"
#include "flight.h"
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
	"      --counters EVENTS  give each of the command's spans its own counts\n"
	"      --direct           write each mark as it is made, with its stack\n"
	"      --no-module        take the marks through shared memory, as is done where\n"
	"                         the module or perf is missing\n"
	"      --call-graph HOW   fp (default), dwarf, lbr or none\n"
	"      --sample EVENT     sample this in place of cycles or cpu-clock; or none\n"
	"      --during TRIGGER   make a span of each call of func:[FILE:]SYMBOL,\n"
	"                         kfunc:SYMBOL, syscall:NAME(EXPR) or lib:NAME(EXPR); with\n"
	"                         span:NAME, sample only there. See perfmark-triggers(7).\n"
	"      --start TRIGGER    make a span from a trigger or usdt:[FILE:]PROVIDER:NAME\n"
	"      --stop TRIGGER     to this one\n"
	"      --arg KEY=VALUE    give the spans of the trigger before it an argument:\n"
	"                         arg0 and so on, int(arg0) or str(arg0)\n"
	"      --scope SCOPE      such a span holds its thread (the default) or its process\n"
	"      --seccomp          under syscall:, do not stop at the other system calls\n"
	"      --skip N           leave out each trigger's first N windows on each thread\n"
	"      --count N          and take only the N after those; without a trigger,\n"
	"                         this is perf's sampling period\n"
	"      --trace-marker     take the command's trace_marker writes as marks\n"
	"      --dry-run          print perf's command line and stop\n"
	"\n"
	"To run for days, and keep only some spans and what all threads did meanwhile:\n"
	"      --span NAME        by name or glob; may be repeated\n"
	"      --between NAME     from each mark of that name to its thread's next\n"
	"      --where KEY=VALUE  by argument; also != < <= > >=; may be repeated\n"
	"      --longer-than T    a time such as 50ms, or a percentile such as p99.9\n"
	"      --slowest N        the N longest of those\n"
	"      --around TIME      also keep this much before and after each (default 10ms)\n"
	"      --max-size SIZE    of the file, in which the slowest stay (default 32M)\n"
	"SIGUSR2 then keeps the last second too.\n"
	"\n"
	"Any other option, such as -F 10000 or -m 64M, goes to perf record.\n"
	"\n"
	"Example:\n"
	"  perfmark record --sleep -- sh -c 'echo hello > /dev/perfmark; sleep 0.1'\n"
	"  perfmark report\n";

/* By its whole name only: an abbreviation may be an option of perf's. */
static bool is_called(const char *word, const char *name)
{
	size_t length = strlen(name);

	return word[1] == '-' && !strncmp(word + 2, name, length) && strchr("=", word[2 + length]);
}

static bool is_among(const char *word, const struct cli_option *option)
{
	for (; option->name; option++)
		if (is_called(word, option->name) ||
		    (option->letter && word[1] == option->letter && (option->text || !word[2])))
			return true;
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static bool take_trigger_option(int argc, char **argv)
{
	static const struct option longs[] = { RECORD_TRIGGER_OPTIONS, {} };

	for (const struct option *option = longs; option->name; option++) {
		if (is_called(argv[optind], option->name)) {
			int code = cli_getopt(argc, argv, "", longs, help);

			return record_triggers_take_option(code, optarg);
		}
	}
	return false;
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
		"--affinity",	"--vmlinux",
		"--synth",	"--proc-map-timeout",
		"--mmap-flush",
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

static void take_duration(const struct cli_option *option, const char *text)
{
	uint64_t *ns = option->context;

	*ns = cli_parse_duration("--duration", text);
	if (!*ns)
		cli_usage_error("--duration must be more than 0");
}

static void take_min_sleep(const struct cli_option *option, const char *text)
{
	uint64_t *ns = option->context;

	*ns = cli_parse_duration("--min-sleep", text);
	if (*ns / NSEC_PER_USEC > UINT32_MAX)
		cli_usage_error("--min-sleep: '%s' is out of range", text);
}

static void parse_options(int argc, char **argv, struct record_request *request)
{
	const char *around = NULL, *max_size = NULL;
	bool counts = false;
	const struct cli_option options[] = {
		{ "output", 'o', .text = &request->output },
		{ "pid", 'p', .text = &request->pids },
		{ "all-cpus", 'a', .flag = &request->all_cpus },
		{ "cgroup", 'G', .text = &request->cgroup },
		{ "duration", .take = take_duration, .context = &request->duration_ns },
		{ "sleep", .flag = &request->sleeps },
		{ "min-sleep", .flag = &request->sleeps, .take = take_min_sleep,
		  .context = &request->min_sleep_ns },
		{ "counters", .flag = &counts, .take = counters_take_option },
		{ "direct", .flag = &request->direct },
		{ "no-module", .flag = &request->no_module },
		{ "call-graph", .flag = &request->has_chosen_call_graph, .text = &request->call_graph },
		{ "sample", .text = &request->sample_event },
		{ "dry-run", .flag = &request->dry_run },
		SELECTOR_OPTIONS(&request->selector),
		{ "around", .text = &around },
		{ "max-size", .text = &max_size },
		{}
	};

	while (optind < argc && argv[optind][0] == '-' && strcmp(argv[optind], "--")) {
		if (is_among(argv[optind], options)) {
			cli_take_option(argc, argv, options, help);
		} else if (!take_trigger_option(argc, argv)) {
			if (takes_value(argv + optind))
				argv_add(&request->perf_options, argv[optind++]);
			argv_add(&request->perf_options, argv[optind++]);
		}
	}
	optind += optind < argc && !strcmp(argv[optind], "--");
	request->command = optind < argc ? argv + optind : NULL;
	if (!request->command && !record_attaches(request))
		cli_usage_error("name a command after --, or whom to watch with -p, -a or --cgroup");
	if (request->pids && (request->all_cpus || request->cgroup))
		cli_usage_error("-p does not go with -a or --cgroup");
	if (counts && (!request->command || request->pids || request->dry_run))
		cli_usage_error("--counters needs a command, whose libperfmark does the counting, and excludes -p and --dry-run");
	flight_check(request, around, max_size);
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
	if (request->command && access(path, X_OK)) {
		cli_error("cannot run %s: %s", request->command[0], strerror(errno));
		return EXIT_CANNOT_RUN;
	}
	status = destination_choose(&to, request->output, request->command);
	if (!status)
		status = counters_offer();
	if (!status)
		status = record_triggers_start(request, machine, &to);
	if (status)
		return status;
	if (record_is_flight(request) && to.stream_fd >= 0)
		cli_usage_error("to keep only some spans, -o must name a file, which is replaced now and then");
	record_plan(request, machine, record_is_flight(request) ? "-" : to.path, line);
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
	pm_selector_clear(&request.selector);
	return status;
}
