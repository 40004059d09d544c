// SPDX-License-Identifier: MIT
#include "cli/ui/output.h"
#include "stat.h"

#define DEFAULT_EVENTS "task-clock,context-switches,page-faults,instructions,cycles"
#define MAX_REPEAT 1000000

static const char help[] =
	"Usage: perfmark stat [OPTION...] [--] COMMAND [ARGUMENT...]\n"
	"       perfmark stat [OPTION...] {-p PID | -t TID}... [-- COMMAND [ARGUMENT...]]\n"
	"Count events for a command and for each of its spans, or for running tasks.\n"
	"\n"
	"  -e, --event EVENTS   as perf spells them; the default is\n"
	"                       " DEFAULT_EVENTS "\n"
	"      --from PLACE     count the command from its first instruction (start, the\n"
	"                       default), from main, or as perf does from within exec\n"
	"      --span NAME      show only this span, and fail if it never ran; repeatable\n"
	"      --during TRIGGER  count from the entry to the return of func:[FILE:]SYMBOL,\n"
	"                       kfunc:SYMBOL, syscall:NAME(EXPR), lib:NAME(EXPR) or span:NAME,\n"
	"                       as a span; repeatable. See perfmark-triggers(7).\n"
	"      --start TRIGGER  count from this trigger\n"
	"      --stop TRIGGER   to this one; repeatable in pairs\n"
	"      --scope SCOPE    a window counts its thread (the default) or its process\n"
	"      --skip N         leave out each span's first N calls on each thread\n"
	"      --count N        and count only the N calls after those\n"
	"      --no-spans       count only the whole command\n"
	"      --per-thread     a line for each thread\n"
	"  -r, --repeat N       run N times; show means and standard deviations\n"
	"  -p, --pid PID,...    attach to processes, until they or COMMAND end, or Ctrl-C\n"
	"  -t, --tid TID,...    attach to threads\n"
	"      --control FILE   begin stopped, and obey the lines 'start [TID]',\n"
	"                       'stop [TID]' and 'quit' in FILE, a fifo or - for stdin\n"
	"      --ack FILE       answer each such line with 'ok' or 'error: ...'\n"
	"      --format FORMAT  text, json or csv\n"
	"  -o, --output FILE    write there, not to standard output\n"
	"\n"
	"The exit status is the command's, or else 1 if an event, a span or a trigger\n"
	"that you named was not counted.\n"
	"\n"
	"Example:\n"
	"  perfmark stat -e page-faults,task-clock -r 5 --from main -- ls /\n";

enum {
	OPT_FROM = 256,
	OPT_SPAN,
	OPT_SKIP,
	OPT_COUNT,
	OPT_NO_SPANS,
	OPT_PER_THREAD,
	OPT_CONTROL,
	OPT_ACK,
	OPT_FORMAT,
};

static const struct option options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "from", required_argument, NULL, OPT_FROM },
	{ "span", required_argument, NULL, OPT_SPAN },
	{ "skip", required_argument, NULL, OPT_SKIP },
	{ "count", required_argument, NULL, OPT_COUNT },
	{ "no-spans", no_argument, NULL, OPT_NO_SPANS },
	{ "per-thread", no_argument, NULL, OPT_PER_THREAD },
	{ "repeat", required_argument, NULL, 'r' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "control", required_argument, NULL, OPT_CONTROL },
	{ "ack", required_argument, NULL, OPT_ACK },
	{ "format", required_argument, NULL, OPT_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	TRIGGER_OPTIONS,
	{ 0 },
};

static void add_events(struct stat_job *job, const char *list)
{
	struct pm_error error;

	if (pmc_events_parse(&job->plan.events, list, &error))
		cli_usage_error("%s", error.text);
}

static void add_targets(struct stat_job *job, char *list, bool is_process)
{
	while (list) {
		pid_t id = (pid_t)cli_parse_number(is_process ? "-p" : "-t", strsep(&list, ","), 1,
						   INT32_MAX);

		if (pm_reserve(&job->targets, &job->targets_capacity, job->nr_targets + 1,
			       sizeof(*job->targets)))
			exit(cli_error("out of memory"));
		job->targets[job->nr_targets++] = (struct stat_target){ id, is_process };
	}
}

static void take_option(struct stat_job *job, int option)
{
	static const char *const places[] = { "start", "main", "exec", NULL };
	static const char *const formats[] = { "text", "json", "csv", NULL };

	switch (option) {
	case 'e':
		add_events(job, optarg);
		job->events_required = true;
		break;
	case OPT_FROM:
		job->from = cli_parse_choice("--from", optarg, places);
		break;
	case OPT_SPAN:
		argv_add(&job->spans, optarg);
		break;
	case OPT_SKIP:
		job->plan.skip = cli_parse_number("--skip", optarg, 0, UINT64_MAX);
		break;
	case OPT_COUNT:
		job->plan.count = cli_parse_number("--count", optarg, 1, UINT64_MAX);
		break;
	case OPT_NO_SPANS:
		job->no_spans = true;
		break;
	case OPT_PER_THREAD:
		job->totals.per_thread = true;
		break;
	case 'r':
		job->repeat = cli_parse_number("-r", optarg, 1, MAX_REPEAT);
		break;
	case 'p':
	case 't':
		add_targets(job, optarg, option == 'p');
		break;
	case OPT_CONTROL:
		job->control = optarg;
		break;
	case OPT_ACK:
		job->ack = optarg;
		break;
	case OPT_FORMAT:
		job->format = cli_parse_choice("--format", optarg, formats);
		break;
	case 'o':
		job->output = strcmp(optarg, "-") ? optarg : NULL;
		break;
	default:
		trigger_take_option(&job->triggers, option, optarg);
	}
}

static void check_options(const struct stat_job *job)
{
	bool chooses = job->plan.skip || job->plan.count != UINT64_MAX;
	bool about_spans = job->spans.count || (chooses && !job->triggers.list.nr);
	const struct {
		bool holds;
		const char *message;
	} mistakes[] = {
		{ !job->command && !job->nr_targets, "give a command, or -p PID or -t TID" },
		{ job->nr_targets && job->from, "--from is for a command, not for -p or -t" },
		{ job->nr_targets && about_spans,
		  "a running task's spans cannot be counted; start it under perfmark stat" },
		{ job->no_spans && about_spans, "--no-spans excludes --span, --skip and --count" },
		{ job->repeat > 1 && (job->nr_targets || job->control),
		  "-r excludes -p, -t and --control" },
		{ job->repeat > 1 && job->totals.per_thread,
		  "-r excludes --per-thread: each run has other threads" },
		{ job->control && job->from, "--control excludes --from: 'start' says when" },
		{ job->triggers.list.nr && job->from == STAT_FROM_MAIN,
		  "triggers exclude --from main; try --during func:main" },
		{ job->no_spans && triggers_of(&job->triggers, TRIGGER_SPAN),
		  "--no-spans excludes span:" },
		{ job->ack && !job->control, "--ack needs --control" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		if (mistakes[i].holds)
			cli_usage_error("%s", mistakes[i].message);
}

static void plan_triggers(struct stat_job *job)
{
	job->triggers.events = &job->plan.events;
	job->triggers.skip = job->plan.skip;
	job->triggers.count = job->plan.count;
	job->triggers.attaches = job->nr_targets;
	trigger_check_usage(&job->triggers);
	/* A process has one tracer, and that is the triggers' keeper. */
	if (job->triggers.list.nr)
		job->from = STAT_FROM_EXEC;
}

static void parse_options(struct stat_job *job, int argc, char **argv)
{
	int option;

	job->plan.count = UINT64_MAX;
	job->repeat = 1;
	while ((option = cli_getopt(argc, argv, "e:r:p:t:o:", options, help)) != -1)
		take_option(job, option);
	job->command = optind < argc ? argv + optind : NULL;
	check_options(job);
	plan_triggers(job);
	if (!job->events_required)
		add_events(job, DEFAULT_EVENTS);
	if (job->nr_targets)
		job->from = STAT_FROM_ATTACH;
}

/* A command that fails ends the series, for its counts are of something else. */
static int run_and_report(struct stat_job *job)
{
	struct pm_outfile file;
	int status = output_open(&file, job->output ?: "-", 0);

	if (status)
		return status;
	do
		status = stat_run(job);
	while (!status && !job->child.status && !cli_stop_signal && job->totals.runs < job->repeat);
	if (status)
		return output_close(&file, status);
	if (job->totals.runs < job->repeat)
		cli_warn("stopped after run %ju of %ju", job->totals.runs, job->repeat);
	status = output_close(&file, stat_report(job, file.fd));
	return job->child.status ?: status || job->incomplete;
}

static int spare_inputs(const struct stat_job *job, const char *output)
{
	if (!output)
		return 0;
	return output_spare_command(output, job->command) ||
	       (job->control && output_spare(output, job->control));
}

int cmd_stat(int argc, char **argv)
{
	static struct stat_job job;
	int status;

	parse_options(&job, argc, argv);
	if (spare_inputs(&job, job.output) || spare_inputs(&job, job.ack))
		return EXIT_FAILURE;
	status = trigger_check_machine(&job.triggers, job.command);
	if (status)
		return status;
	pmc_events_try(&job.plan.events);
	job.totals.events = &job.plan.events;
	job.totals.only = job.spans.at;
	status = run_and_report(&job);
	pmc_totals_free(&job.totals);
	free(job.targets);
	argv_clear(&job.spans);
	return status;
}
