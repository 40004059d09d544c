// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/doctor/cause.h"
#include "cli/run/spelling.h"
#include "cli/ui/cli.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"
#include "export.h"

static const char help[] =
	"Usage: perfmark export [-i FILE] [-o FILE] --format folded|chrome [OPTION...]\n"
	"Write stacks under their span names for a flame graph, or a timeline for Perfetto.\n"
	"\n"
	"  -i, --input FILE       the recording (default perf.data; - is standard input)\n"
	"  -o, --output FILE      in place of standard output\n"
	"      --format FMT       folded, or chrome for Trace Event JSON\n"
	"      --stacks WHICH     cpu, sleep, both or none (default: folded cpu, chrome both)\n"
	"      --event NAME       the stacks of that event in place of the CPU's\n"
	"      --by-thread        folded: put each stack under its thread\n"
	"      --log FILE         chrome: add the lines of a log; may be repeated\n"
	"\n"
	SELECTOR_HELP
	"\n"
	LOGS_HELP
	"\n"
	"Example:\n"
	"  perfmark export --format folded --stacks both --span request --slowest 20\n"
	"  perfmark export --format chrome -o timeline.json\n";

struct choices {
	const char *format;
	const char *stacks;
	const char *output;
	bool is_chrome;
};

static void check_options(struct export *export, struct choices *choices)
{
	static const char *const formats[] = { "folded", "chrome", NULL };
	static const char *const kinds[] = { "none", "cpu", "sleep", "both", NULL };
	const char *usual;

	if (!choices->format)
		cli_usage_error("choose --format folded or --format chrome");
	choices->is_chrome = cli_parse_choice("--format", choices->format, formats);
	usual = choices->is_chrome ? "both" : "cpu";
	export->kinds = cli_parse_choice("--stacks", choices->stacks ?: usual, kinds);
	if (!choices->is_chrome && (!export->kinds || export->logs.nr_files))
		cli_usage_error("--stacks none and --log are for --format chrome");
	if (choices->is_chrome && export->by_thread)
		cli_usage_error("--by-thread is for --format folded");
	if (export->event && !(export->kinds & EXPORT_CPU))
		cli_usage_error("--event goes with --stacks cpu or both");
	if (export->logs.has_unused_option)
		cli_usage_error("--log-clock, --zone, --unit and --key go before the --log that they describe");
	if ((export->selector.invert || export->selector.all_threads) &&
	    !selector_is_set(&export->selector))
		cli_usage_error("--invert and --all-threads need spans, chosen with --span for one");
}

static int parse_options(int argc, char **argv, struct export *export, struct choices *choices)
{
	static const struct option longs[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, 'f' },
		{ "stacks", required_argument, NULL, 's' },
		{ "event", required_argument, NULL, 'e' },
		{ "by-thread", no_argument, NULL, 't' },
		{ "log", required_argument, NULL, 'l' },
		SELECTOR_OPTIONS,
		LOGS_OPTIONS,
		{}
	};
	int option;

	while ((option = cli_getopt(argc, argv, "i:o:", longs, help)) != -1) {
		if (option == 'i')
			export->walk.clocks.path = optarg;
		else if (option == 'o')
			choices->output = strcmp(optarg, "-") ? optarg : NULL;
		else if (option == 'f')
			choices->format = optarg;
		else if (option == 's')
			choices->stacks = optarg;
		else if (option == 'e')
			export->event = optarg;
		else if (option == 't')
			export->by_thread = true;
		else if (!selector_take_option(&export->selector, option, optarg) &&
			 !logs_take_option(&export->logs, option, optarg) &&
			 logs_add(&export->logs, optarg))
			return EXIT_FAILURE;
	}
	cli_no_operands(argc, argv);
	check_options(export, choices);
	return 0;
}

static int check_event(const struct export *export)
{
	const struct pm_recording *clocks = &export->walk.clocks;

	for (size_t i = 0; export->event && i < clocks->reader->meta->nr_events; i++)
		if (export_names_event(export, clocks->reader->meta->events[i]))
			return 0;
	return !export->event ?
		       0 :
		       cli_error("%s: it has no event '%s'; perfmark info lists its events",
				 recording_name(clocks->path), export->event);
}

static int conclude(struct export *export, const struct choices *choices)
{
	const char *name = recording_name(export->walk.clocks.path);
	int status = walk_report(&export->walk, &export->spans) ?: check_event(export);

	if (status || choices->is_chrome)
		return status;
	if (export->kinds & EXPORT_SLEEP && !pm_roles_have_sleeps(&export->spans.sleeps.roles)) {
		if (export->kinds == EXPORT_SLEEP)
			return cli_error(
				"%s: it has no sleeps; record with perfmark record --sleep", name);
		cli_warn("%s: it has no sleeps; record with perfmark record --sleep", name);
	}
	if (export->kinds & EXPORT_CPU && !export->event)
		walk_advise_on_samples(&export->spans, export->nr_samples);
	return 0;
}

static int write_export(struct export *export, const struct choices *choices)
{
	int status = 0;

	if (choices->is_chrome && !choices->stacks && !installed_perf_version()) {
		cli_warn("the stacks are left out: %s", cause_advice(CAUSE_NO_PERF));
		export->kinds = 0;
	}
	if (selector_is_set(&export->selector)) {
		status = selector_choose(&export->selector, &export->walk);
		export->spans.chosen = &export->selector.chosen;
	}
	export->spans.sleeps.wants_stacks = export->kinds & EXPORT_SLEEP;
	status = status ?: (choices->is_chrome ? export_chrome : export_folded)(export);
	return status || out_flush(export->out) ? status : conclude(export, choices);
}

static int write_to_file(struct export *export, const struct choices *choices)
{
	static struct out out;
	int status = output_spare(choices->output, export->walk.clocks.path);
	struct pm_outfile file;

	for (size_t i = 0; !status && i < export->logs.nr_files; i++)
		status = output_spare(choices->output, export->logs.files[i].path);
	if (status || output_open(&file, choices->output, PM_OUTFILE_PRIVATE))
		return EXIT_FAILURE;
	out.fd = file.fd;
	export->out = &out;
	return output_close(&file,
			    write_export(export, choices) ?: out_finish(&out, choices->output));
}

int cmd_export(int argc, char **argv)
{
	struct export export = { .walk.clocks.path = DEFAULT_RECORDING, .out = &out_stdout };
	struct choices choices = {};
	int status = parse_options(argc, argv, &export, &choices) ?: walk_open(&export.walk) ?:
		     (choices.output ? write_to_file : write_export)(&export, &choices);

	stacks_close(&export.stacks);
	pm_spans_clear(&export.spans);
	logs_clear(&export.logs);
	selector_clear(&export.selector);
	pm_recording_close(&export.walk.clocks);
	return status;
}
