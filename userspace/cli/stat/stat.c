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
	"      --span NAME      show only the spans of this name or glob, and fail if none\n"
	"                       ran; repeatable\n"
	"      --during TRIGGER  count from the entry to the return of func:[FILE:]SYMBOL,\n"
	"                       kfunc:SYMBOL, syscall:NAME(EXPR), lib:NAME(EXPR) or span:NAME,\n"
	"                       as a span; repeatable. See perfmark-triggers(7).\n"
	"      --start TRIGGER  count from this trigger\n"
	"      --stop TRIGGER   to this one; repeatable in pairs\n"
	"      --scope SCOPE    a window counts its thread (the default) or its process\n"
	"      --seccomp        under syscall:, do not stop at the other system calls\n"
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

static struct stat_job job = { .plan.count = UINT64_MAX, .repeat = 1, .control_fd = -1 };

static void take_events(const struct cli_option *option, const char *list)
{
	struct pm_error error;

	(void)option;
	if (pmc_events_parse(&job.plan.events, list, &error))
		cli_usage_error("%s", error.text);
}

static void take_span(const struct cli_option *option, const char *name)
{
	argv_add(option->context, name);
}

static bool is_wanted(const char *span, size_t size)
{
	for (size_t i = 0; i < job.spans.count; i++)
		if (pm_name_match(job.spans.at[i], span, size))
			return true;
	return !job.spans.count;
}

static void take_targets(const struct cli_option *option, const char *list)
{
	struct stat_target target = { .is_process = option->letter == 'p' };

	for (char *rest = (char *)list; rest;) {
		target.id = (pid_t)cli_parse_number(target.is_process ? "-p" : "-t",
						    strsep(&rest, ","), 1, INT32_MAX);
		if (pm_append(job.targets, job.nr_targets, job.targets_capacity, target))
			exit(cli_error("out of memory"));
	}
}

static void take_trigger(const struct cli_option *option, const char *text)
{
	trigger_take_option(&job.triggers, (int)(intptr_t)option->context, text);
}

static const char *const places[] = { "start", "main", "exec", NULL };
static const char *const formats[] = { "text", "json", "csv", NULL };

static const struct cli_option options[] = {
	{ "event", 'e', .flag = &job.events_required, .take = take_events },
	{ "from", .choice = &job.from, .choices = places },
	{ "span", .take = take_span, .context = &job.spans },
	{ "during", .take = take_trigger, .context = (void *)OPT_DURING },
	{ "start", .take = take_trigger, .context = (void *)OPT_START },
	{ "stop", .take = take_trigger, .context = (void *)OPT_STOP },
	{ "scope", .take = take_trigger, .context = (void *)OPT_SCOPE },
	{ "seccomp", .flag = &job.triggers.wants_filter },
	{ "skip", .number = &job.plan.skip, .max = UINT64_MAX },
	{ "count", .number = &job.plan.count, .min = 1, .max = UINT64_MAX },
	{ "no-spans", .flag = &job.no_spans },
	{ "per-thread", .flag = &job.totals.per_thread },
	{ "repeat", 'r', .number = &job.repeat, .min = 1, .max = MAX_REPEAT },
	{ "pid", 'p', .take = take_targets },
	{ "tid", 't', .take = take_targets },
	{ "control", .text = &job.control },
	{ "ack", .text = &job.ack },
	{ "format", .choice = &job.format, .choices = formats },
	{ "output", 'o', .text = &job.output, .none = "-" },
	{}
};

static void check_options(void)
{
	bool chooses = job.plan.skip || job.plan.count != UINT64_MAX;
	bool about_spans = job.spans.count || (chooses && !job.triggers.list.nr);
	const struct {
		bool holds;
		const char *message;
	} mistakes[] = {
		{ !job.command && !job.nr_targets, "give a command, or -p PID or -t TID" },
		{ job.nr_targets && job.from, "--from is for a command, not for -p or -t" },
		{ job.nr_targets && about_spans,
		  "a running task's spans cannot be counted; start it under perfmark stat" },
		{ job.no_spans && about_spans, "--no-spans excludes --span, --skip and --count" },
		{ job.repeat > 1 && (job.nr_targets || job.control),
		  "-r excludes -p, -t and --control" },
		{ job.repeat > 1 && job.totals.per_thread,
		  "-r excludes --per-thread: each run has other threads" },
		{ job.control && job.from, "--control excludes --from: 'start' says when" },
		{ job.triggers.list.nr && job.from == STAT_FROM_MAIN,
		  "triggers exclude --from main; try --during func:main" },
		{ job.no_spans && triggers_of(&job.triggers, TRIGGER_SPAN),
		  "--no-spans excludes span:" },
		{ job.ack && !job.control, "--ack needs --control" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		if (mistakes[i].holds)
			cli_usage_error("%s", mistakes[i].message);
}

static void plan_triggers(void)
{
	job.triggers.events = &job.plan.events;
	job.triggers.skip = job.plan.skip;
	job.triggers.count = job.plan.count;
	job.triggers.attaches = job.nr_targets;
	trigger_check_usage(&job.triggers);
	/* A process has one tracer, and that is the triggers' keeper. */
	if (job.triggers.list.nr)
		job.from = STAT_FROM_EXEC;
}

/* A command that fails ends the series, for its counts are of something else. */
static int run_and_report(void)
{
	struct pm_outfile file;
	int status = output_open(&file, job.output ?: "-", 0);

	if (status)
		return status;
	do
		status = stat_run(&job);
	while (!status && !job.child.status && !cli_stop_signal && job.totals.runs < job.repeat);
	if (status)
		return output_close(&file, status);
	if (job.totals.runs < job.repeat)
		cli_warn("stopped after run %ju of %ju", job.totals.runs, job.repeat);
	status = output_close(&file, stat_report(&job, file.fd));
	return job.child.status ?: status || job.incomplete;
}

static int spare_inputs(const char *output)
{
	if (!output)
		return 0;
	return output_spare_command(output, job.command) ||
	       (job.control && output_spare(output, job.control));
}

int cmd_stat(int argc, char **argv)
{
	int status;

	cli_take_options(argc, argv, options, help);
	job.command = optind < argc ? argv + optind : NULL;
	check_options();
	plan_triggers();
	if (!job.events_required)
		take_events(NULL, DEFAULT_EVENTS);
	if (job.nr_targets)
		job.from = STAT_FROM_ATTACH;
	if (spare_inputs(job.output) || spare_inputs(job.ack))
		return EXIT_FAILURE;
	status = trigger_check_machine(&job.triggers, job.command);
	if (status)
		return status;
	pmc_events_try(&job.plan.events);
	job.totals.events = &job.plan.events;
	job.totals.is_wanted = is_wanted;
	return run_and_report();
}
