// SPDX-License-Identifier: MIT
#include "base/proc.h"
#include "cli/doctor/cause.h"
#include "cli/run/child.h"
#include "cli/run/descendants.h"
#include "cli/ui/cli.h"
#include "cli/ui/clocks.h"
#include "cli/ui/print.h"
#include "cli/ui/recording.h"

static const char help[] =
	"Usage: perfmark watch [OPTION...] (-p PID | -a | -- COMMAND...)\n"
	"Print marks as they are made. Needs no perf; -p, -a and --direct need the module.\n"
	"\n"
	"  -p, --pid PID      a running process, its threads and its new children\n"
	"  -a, --all-cpus     the whole machine, until Ctrl-C or the end of COMMAND (root)\n"
	"      --clock C      times in perf (default), sched, raw, mono, boot, real, tai\n"
	"                     or a clock that the program names\n"
	"      --direct       have each mark written at once, at the cost of a system call\n"
	"      --no-module    take the marks through shared memory, as is done where the\n"
	"                     module is missing\n"
	"      --format FMT   text, or json for one object a line\n"
	"      --type LAYOUT  " RECORDING_TYPE_HELP
	"\n"
	"Example:\n"
	"  perfmark watch -- sh -c 'echo hello > /dev/perfmark'\n";

struct options {
	/* -1 for the whole machine; 0 for the command. */
	pid_t pid;
	char **command;
	/* NULL for perf's. */
	const char *clock;
	unsigned int flags;
	bool json;
	bool no_module;
	/* Without the module: what the command marks into. */
	struct pm_handover arena;
};

static struct options parse_options(int argc, char **argv)
{
	struct options options = {};
	bool all_cpus = false, direct = false;
	uint64_t pid = 0;
	const struct cli_option table[] = {
		{ "pid", 'p', .number = &pid, .min = 1, .max = INT32_MAX },
		{ "all-cpus", 'a', .flag = &all_cpus },
		{ "clock", .text = &options.clock, .none = "perf" },
		{ "direct", .flag = &direct },
		{ "no-module", .flag = &options.no_module },
		{ "format", .json = &options.json },
		RECORDING_TYPE_OPTION,
		{}
	};

	for (; cli_take_option(argc, argv, table, help); pid = 0, all_cpus = false) {
		if (options.pid && (pid || all_cpus))
			cli_usage_error("give only one -p or -a");
		options.pid = options.pid ?: all_cpus ? -1 : (pid_t)pid;
	}
	options.flags = direct ? PERFMARK_WATCH_DIRECT : 0;
	if (optind < argc)
		options.command = argv + optind;
	if (!options.pid && !options.command)
		cli_usage_error("say what to watch: -p PID, -a or -- COMMAND");
	if (!options.pid)
		options.flags |= PERFMARK_WATCH_ON_EXEC | PM_WATCH_UNTIL_STOPPED;
	return options;
}

static int print_live(struct perfmark_reader *reader, struct child *child, const char *clock,
		      bool json)
{
	struct pm_item item;
	int result;

	while ((result = pm_reader_next(reader, &item)) > 0 || result == -EAGAIN) {
		if (result > 0) {
			if (!clock)
				print_mark(&out_stdout, item.mark, (int64_t)item.mark->time_ns,
					   json);
			else if (live_clock_print(pm_reader_facts(reader).meta, &item, json))
				return EXIT_FAILURE;
			continue;
		}
		if (clock && live_clock_poll())
			return EXIT_FAILURE;
		if (out_flush(&out_stdout))
			return EXIT_SUCCESS;
		/* A command gets our signals, and may well mark as it shuts down. */
		if (child ? !descendants_go_on(child) : cli_stop_signal)
			perfmark_reader_stop(reader);
	}
	return recording_report(&(struct pm_recording){
		.path = "while watching", .reader = reader, .damage = result });
}

static int explain(const struct perfmark_reader *reader, int err)
{
	enum cause cause = err == -ENOBUFS ? CAUSE_LOCKED_MEMORY :
			   diagnose_module() ?: diagnose_perf_events();

	return cli_error("%s", cause ? cause_advice(cause) : perfmark_reader_error(reader));
}

/* Returns 0, or an exit status after a message. */
static int choose_transport(struct options *options)
{
	enum cause no_module = diagnose_transport();
	const char *need = options->pid < 0 ? "watching the whole machine" :
			   options->pid ? "attaching" :
			   options->flags & PERFMARK_WATCH_DIRECT ? "--direct" :
			   options->clock && !strcmp(options->clock, "sched") ? "--clock sched" : NULL;
	int err;

	if (need)
		return options->no_module || no_module ? cause_needs_module(need, no_module) : 0;
	/* The module's marks come through perf events. */
	if (!options->no_module && !no_module && !diagnose_perf_events())
		return 0;
	err = pm_handover_offer(&options->arena, &PM_ARENA_HANDOVER);
	return err ? cli_error("cannot make room for the marks: %s", strerror(-err)) : 0;
}

static int watch(const struct options *options, struct child *child)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	int status = EXIT_SUCCESS, err;

	if (!options->arena.memory)
		cause_warn(diagnose_device());
	if (options->pid > 0)
		cause_warn_of_program(options->pid);
	pm_proc_allow_many_files();
	cli_catch_signals();
	recording_add_types(reader);
	if (child && options->arena.memory)
		err = pm_reader_watch_feeds(reader, -1, &options->arena, child->pid, 0);
	else
		err = perfmark_reader_watch(reader, child ? options->pid ?: child->pid : options->pid,
					    options->flags);
	if (err)
		status = explain(reader, err);
	else if (options->clock)
		status = live_clock_start(options->clock);
	if (child && status) {
		child_cancel(child);
	} else if (child) {
		descendants_adopt(child);
		status = child_start(child);
	}
	status = status ?: print_live(reader, child, options->clock, options->json);
	if (pm_handover_failure(&options->arena))
		status = cli_error("a process's marks did not come: %s",
				   pm_handover_failure(&options->arena));
	if (!status && !perfmark_reader_summary(reader)->marks)
		cause_hint_at_silence(options->arena.memory);
	live_clock_finish();
	perfmark_reader_free(reader);
	return status;
}

int cmd_watch(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct child child;
	int status = choose_transport(&options);

	if (status)
		return status;
	if (!options.command)
		return watch(&options, NULL);
	status = child_prepare(&child, options.command);
	if (status)
		return status;
	status = watch(&options, &child);
	out_flush(&out_stdout);
	return child_wait(&child) ?: status;
}
