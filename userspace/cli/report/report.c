// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "cli/ui/recording.h"
#include "cli/ui/units.h"
#include "report.h"

#define DEFAULT_SLOWEST 5

static const char help[] =
	"Usage: perfmark report [-i FILE] [--tree | --group-by KEY] [--span NAME]\n"
	"Add up a recording's spans: how often, how long, and running or waiting.\n"
	"\n"
	"  -i, --input FILE       the recording (default perf.data; - is standard input)\n"
	"      --format FMT       text, or json for one object a line\n"
	"      --tree             a row for each way that spans nest\n"
	"      --group-by KEY     a row for each value of that argument\n"
	"      --show WHAT        spans, counters, marks, threads or all\n"
	"      --span NAME        add its histogram and slowest instances; a name or glob\n"
	"      --where KEY=VALUE  of those, only these; also != < <= > >=\n"
	"      --longer-than T    of those, only these: a time, or a percentile such as p99\n"
	"      --slowest N        how many instances (default 5)\n"
	"\n"
	"Example:\n"
	"  perfmark report --span request\n";

const char *const report_sections[] = { "spans", "counters", "marks", "threads", "all", NULL };

/* Returns true for JSON. */
static bool parse_options(int argc, char **argv, struct report *report)
{
	static const struct option longs[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "format", required_argument, NULL, 'f' },
		{ "tree", no_argument, NULL, 't' },
		{ "group-by", required_argument, NULL, 'g' },
		{ "show", required_argument, NULL, 's' },
		SELECTOR_MATCH_OPTIONS,
		{}
	};
	const char *show = NULL;
	bool json = false;
	int option;

	while ((option = cli_getopt(argc, argv, "i:", longs, help)) != -1) {
		if (option == 'i')
			report->walk.clocks.path = optarg;
		else if (option == 'f')
			json = cli_format_is_json(optarg);
		else if (option == 't')
			report->is_tree = true;
		else if (option == 'g')
			report->group_by = optarg;
		else if (option == 's')
			show = optarg;
		else if (option == SELECT_SLOWEST)
			report->nr_slowest =
				cli_parse_number("--slowest", optarg, 1, REPORT_MAX_SLOWEST);
		else
			selector_take_option(&report->selector, option, optarg);
	}
	cli_no_operands(argc, argv);
	if (report->is_tree && report->group_by)
		cli_usage_error("--tree does not go with --group-by");
	if (report->nr_slowest && !selector_is_set(&report->selector))
		argv_add(&report->selector.names, "*");
	report->nr_slowest = report->nr_slowest ?: DEFAULT_SLOWEST;
	report->is_brief = !show;
	if (!show)
		show = json ? "spans" : "all";
	report->section = cli_parse_choice("--show", show, report_sections);
	return json;
}

static void explain_limits(const struct report *report)
{
	if (report->has_too_many_names)
		cli_warn("a table has over %d names, and adds up the rest as (others); put what varies into an argument",
			 REPORT_MAX_ROWS);
	if (report->has_forgotten_marks && report_shows(report, REPORT_MARKS))
		cli_note("over %d different texts; repeats of rare ones may be missing",
			 REPORT_MAX_ROWS);
	if (report->has_too_many_details)
		cli_warn("only the first %d rows that match have their instances listed",
			 REPORT_MAX_DETAILS);
	if (report->spans.has_more_counters)
		cli_warn("only the first %d counters of the group are added up",
			 PM_SPAN_MAX_COUNTERS);
}

static void explain_figures(const struct report *report)
{
	bool has_migrated = false, has_groups = false;

	for (struct report_span **row = report->order; *row; row++) {
		has_migrated |= (*row)->nr_migrated;
		has_groups |= (*row)->has_value;
	}
	if (report->group_by && !has_groups)
		cli_warn("no span has an argument '%s'", report->group_by);
	if (has_migrated)
		cli_warn("some counts are too low, since threads changed CPU inside spans; record with --per-thread, or pin them");
	if (report->has_estimates)
		cli_warn("the end of some sleeps is not in the recording, so they count until the thread was next seen; record with --sleep");
	if (report->skipped_ns)
		cli_note("%s in sleeps below the threshold count for their threads, but as running in spans",
			 format_duration(report->skipped_ns).text);
}

static int conclude(struct report *report)
{
	struct pm_recording *clocks = &report->walk.clocks;
	int status;

	if (out_flush(&out_stdout))
		return 0;
	explain_limits(report);
	explain_figures(report);
	status = walk_report(&report->walk, &report->spans);
	if (status || report->span_rows.count || !report_shows(report, REPORT_SPANS))
		return status;
	status = report->threads.count ? 0 : recording_advise(clocks);
	if (!status)
		cli_note("%s has no spans%s", recording_name(clocks->path),
			 perfmark_reader_summary(clocks->reader)->marks ?
				 "; perfmark decode shows its marks" :
				 "");
	return status;
}

int cmd_report(int argc, char **argv)
{
	struct report report = { .walk.clocks.path = DEFAULT_RECORDING };
	bool json = parse_options(argc, argv, &report);
	int status = walk_open(&report.walk);

	if (!status && selector_is_set(&report.selector))
		status = selector_choose(&report.selector, &report.walk);
	status = status ?: report_gather(&report) ?:
		 (json ? report_print_json : report_print_text)(&report) ?: conclude(&report);
	report_clear(&report);
	return status;
}
