// SPDX-License-Identifier: MIT
#include <perfmark.h>

#include "cli/run/child.h"
#include "cli/run/spelling.h"
#include "trigger/language/preload.h"
#include "triggers.h"

static struct trigger_plan plan = { .count = UINT64_MAX };
static struct trigger_session session = { .plan = &plan, .tell = cli_note };
/* The socket to the keeper that --join names. */
static int joined = -1;
static bool missed;
/* The command behind "perfmark record --join", and the gated event. */
static struct argv command, sample;

static bool is_wanted(void)
{
	return plan.list.nr || plan.takes_trace_marker;
}

bool record_triggers_take_option(int option, const char *text)
{
	if (option == OPT_SKIP)
		plan.skip = cli_parse_number("--skip", text, 0, UINT64_MAX);
	else if (option == OPT_COUNT)
		plan.count = cli_parse_number("--count", text, 1, UINT64_MAX);
	else if (option == OPT_TRACE_MARKER)
		plan.takes_trace_marker = true;
	else if (option == OPT_JOIN)
		joined = (int)cli_parse_number("--join", text, 0, INT_MAX);
	else
		return trigger_take_option(&plan, option, text);
	return true;
}

static _Noreturn void join_and_exec(char **argv)
{
	struct pm_error error;
	int status;

	if (trigger_join(&plan, joined, &error))
		_exit(cli_error("%s", error.text));
	execvp(argv[0], argv);
	status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	cli_error("cannot run %s: %s", argv[0], strerror(errno));
	_exit(status);
}

void record_triggers_check(struct record_request *request)
{
	if (joined >= 0 && request->command)
		join_and_exec(request->command);
	plan.attaches = request->pids;
	request->has_triggers = is_wanted();
	trigger_check_usage(&plan);
	if (is_wanted() && !request->command && !request->pids)
		cli_usage_error("triggers and --trace-marker need a command or -p");
	if (is_wanted() && request->dry_run)
		cli_usage_error("--dry-run excludes triggers and --trace-marker, which perf cannot do alone");
	if (plan.list.nr)
		return;
	if (plan.skip)
		cli_usage_error("--skip needs --during or --start");
	/* Then it is perf's own option of that name. */
	if (plan.count != UINT64_MAX)
		argv_addf(&request->perf_options, "--count=%ju", (uintmax_t)plan.count);
}

static int gate_samples(struct record_request *request, const struct record_machine *machine)
{
	struct pm_error error;
	char *spelling;

	if (!request->sample_event && cpu_is_hybrid())
		request->sample_event = "cpu-clock";
	argv_addf(&sample, "{perfmark/gate,id=%d/,%s}", PRELOAD_GATE,
		  record_sample_event(request, machine));
	spelling = spell_list(sample.at[0], machine->perf_version, &error);
	if (!spelling)
		return cli_error("%s; leave out --sample", error.text);
	argv_add(&sample, spelling);
	request->sample_event = sample.at[1];
	free(spelling);
	return 0;
}

static int wrap_command(struct record_request *request)
{
	static const char *const roles[] = { "--during", "--start", "--stop" };
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self) || fcntl(session.requests, F_SETFD, 0))
		return cli_error("cannot find perfmark's own program: %s", strerror(errno));
	argv_add(&command, self, "record");
	argv_addf(&command, "--join=%d", session.requests);
	for (unsigned int i = 0; i < plan.list.nr; i++)
		argv_add(&command, roles[plan.list.at[i].role], plan.list.at[i].text);
	if (plan.takes_trace_marker)
		argv_add(&command, "--trace-marker");
	argv_add(&command, "--");
	argv_add_list(&command, (const char *const *)request->command);
	request->command = command.at;
	return 0;
}

int record_triggers_start(struct record_request *request, const struct record_machine *machine)
{
	uint32_t all = (uint32_t)((1ULL << plan.list.nr) - 1);
	struct pm_error error;
	int status;

	if (!is_wanted())
		return 0;
	if ((all != triggers_of(&plan, TRIGGER_KFUNC) || plan.takes_trace_marker) &&
	    perfmark_connect())
		return cli_error("recording triggers takes /dev/perfmark: %s; perfmark stat does without",
				 strerror(-perfmark_connect()));
	plan.gates = all && all == triggers_of(&plan, TRIGGER_SPAN) &&
			     strcmp(record_sample_event(request, machine), "none");
	status = trigger_check_machine(&plan, request->command);
	if (!status && trigger_start(&session, &error))
		status = cli_error("%s", error.text);
	for_each_bit(i, triggers_of(&plan, TRIGGER_KFUNC)) {
		argv_add(&request->perf_options, "-e", tracefs_event_name(&plan.list.at[i], false));
		argv_add(&request->perf_options, "-e", tracefs_event_name(&plan.list.at[i], true));
	}
	if (!status && plan.gates)
		status = gate_samples(request, machine);
	return status ?: request->pids ? 0 : wrap_command(request);
}

int record_triggers_attach(const struct record_request *request)
{
	const char *at = plan.list.nr ? request->pids : NULL;
	struct pm_error error;

	for (; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (trigger_attach(&session, (pid_t)strtol(at, NULL, 10), true, &error))
			return cli_error("%s", error.text);
	}
	return 0;
}

void record_triggers_finish(void)
{
	struct pm_error error;

	if (is_wanted() && trigger_finish(&session, NULL, &missed, &error))
		missed = cli_error("%s", error.text);
}

void record_triggers_check_probes(const struct pm_meta *meta)
{
	for_each_bit(i, triggers_of(&plan, TRIGGER_KFUNC)) {
		const char *wanted = tracefs_event_name(&plan.list.at[i], false);
		size_t length = strcspn(wanted, "/");

		for (size_t j = 0; j < meta->nr_events; j++) {
			const struct pm_event *event = meta->events[j];

			if (!event->samples && strcspn(event->name, "/") == length &&
			    !strncmp(event->name, wanted, length))
				missed = cli_error("%s never fired", plan.list.at[i].text);
		}
	}
}

bool record_triggers_missed(void)
{
	return missed;
}
