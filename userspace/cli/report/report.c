// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include <sys/ioctl.h>

#include "cli/ui/argv.h"
#include "cli/ui/cli.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "cli/ui/units.h"
#include "report.h"

#define DEFAULT_SLOWEST 5
#define USUAL_WIDTH 80

static const char help[] =
	"Usage: perfmark report [-i FILE]... [--tree | --group-by KEY...] [--span NAME]\n"
	"Add up spans: how often, how long, and running or waiting.\n"
	"\n"
	"  -i, --input FILE       a recording (default perf.data; - is standard input);\n"
	"                         several are added up\n"
	"      --format FMT       text, or json for one object a line\n"
	"      --tree             a row for each way that spans nest\n"
	"      --group-by KEY     a row for each value of an argument, or for each thread,\n"
	"                         pid, host or file; may be repeated\n"
	"      --no-ranges        also for numbers that have over 32 values\n"
	"      --type LAYOUT      " RECORDING_TYPE_HELP
	"      --show WHAT        spans, counters, records, marks, threads or all\n"
	"      --slowest N        how many instances of each row to list (default 5)\n"
	"\n"
	SELECTOR_MATCH_HELP
	"The table then has only those, each with a histogram and its slowest instances.\n"
	"\n"
	"Example:\n"
	"  perfmark report --span request\n";

struct job {
	struct pm_recording recording;
	struct pm_selector selector;
	struct report report;
};

static void take_group(const struct cli_option *option, const char *key)
{
	struct pm_stats *stats = option->context;

	for (size_t i = 0; i < stats->nr_groups; i++)
		if (!strcmp(key, stats->group_by[i]))
			return;
	if (stats->nr_groups == PM_STATS_MAX_GROUPS)
		cli_usage_error("--group-by takes up to %d keys", PM_STATS_MAX_GROUPS);
	stats->group_by[stats->nr_groups++] = key;
}

static void parse_options(int argc, char **argv, struct job *job)
{
	struct report *report = &job->report;
	struct pm_stats *stats = &report->stats;
	const char *show = NULL;
	uint64_t nr_slowest = 0;
	const struct cli_option options[] = {
		{ "input", 'i', .take = recording_take_path, .context = &job->recording },
		{ "format", .json = &report->json },
		{ "tree", .flag = &stats->is_tree },
		{ "group-by", .take = take_group, .context = stats },
		{ "no-ranges", .flag = &stats->keeps_values },
		RECORDING_TYPE_OPTION,
		{ "show", .text = &show },
		{ "slowest", .number = &nr_slowest, .min = 1, .max = PM_STATS_MAX_SLOWEST },
		SELECTOR_MATCH_OPTIONS(&job->selector),
		{}
	};

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	if (stats->is_tree && stats->nr_groups)
		cli_usage_error("--tree does not go with --group-by");
	stats->selector = &job->selector;
	stats->only_chosen = pm_selector_is_set(&job->selector);
	/* That chooses every span. */
	if (nr_slowest && !stats->only_chosen)
		job->selector.since.is_set = true;
	stats->nr_slowest = nr_slowest ?: DEFAULT_SLOWEST;
	if (!show && (report->json || stats->only_chosen))
		show = "spans";
	report->is_brief = !show;
	report->section = cli_parse_choice("--show", show ?: "all", report_sections);
}

static struct screen open_screen(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return (struct screen){ .out = &out_stdout, .width = SIZE_MAX };
	return (struct screen){
		.out = &out_stdout, .width = size.ws_col ? pm_max(size.ws_col, 20) : USUAL_WIDTH,
		.has_bold = !(no_color && *no_color) && term && strcmp(term, "dumb"),
	};
}

static void explain_limits(const struct report *report)
{
	const struct pm_stats *stats = &report->stats;

	if (stats->has_too_many_names)
		cli_warn("a table has over %d names, and adds up the rest as (others); put what varies into an argument",
			 PM_STATS_MAX_ROWS);
	if (stats->has_forgotten_marks && report_shows(report, PM_STATS_MARKS))
		cli_note("over %d different texts; repeats of rare ones may be missing",
			 PM_STATS_MAX_ROWS);
	if (stats->has_too_many_details)
		cli_warn("only the %d rows that have the slowest instances list them",
			 PM_STATS_MAX_DETAILS);
	if (stats->pass.spans.has_more_counters)
		cli_warn("only the first %d counters of the group are added up",
			 PM_SPAN_MAX_COUNTERS);
}

static void explain_figures(const struct pm_stats *stats)
{
	bool has_migrated = false, has_sleeps = false;
	uint64_t nr_uncounted = 0;

	for (struct pm_span_row **row = stats->order; *row; row++) {
		has_migrated |= (*row)->nr_migrated;
		nr_uncounted += pm_sub((*row)->durations.count, (*row)->nr_counted);
	}
	for (size_t i = 0; i < stats->nr_groups; i++)
		if (!stats->has_value[i])
			cli_warn("no span has an argument '%s'", stats->group_by[i]);
	pm_for_each_recording(each, stats->pass.recording)
		has_sleeps |= each->has_sleeps;
	if (has_sleeps && !stats->has_sleeps)
		cli_note("not all recordings have sleeps, so the totals are not split");
	if (has_migrated)
		cli_warn("some counts may be too low, since threads changed CPU or counters took turns inside spans; record with --counters");
	if (nr_uncounted && stats->pass.spans.nr_counters)
		cli_warn("%" PRIu64 " span%s without counts: only nested spans get them, and only if all the events fit on the CPU's counters at once",
			 nr_uncounted, cli_plural(nr_uncounted));
	if (stats->has_estimates)
		cli_warn("the end of some sleeps is not in the recording, so they count until the thread was next seen; record with --sleep");
	if (stats->skipped_ns)
		cli_note("%s in sleeps below the threshold count for their threads, but as running in spans",
			 format_duration(stats->skipped_ns).text);
}

/* For the spans whose slowest lies furthest above their median. */
static void suggest_explain(const struct pm_stats *stats)
{
	static struct out err = { .fd = STDERR_FILENO };
	const struct pm_recording *recording = stats->pass.recording;
	const struct pm_span_row *worst = NULL;
	uint64_t worst_ns = 0;

	for (struct pm_span_row **row = stats->order; *row && !recording->next; row++) {
		uint64_t ns = pm_sub((*row)->durations.max, histogram_percentile(&(*row)->durations, 500));

		if (ns > worst_ns && !(*row)->is_others && strlen((*row)->entry.key) == (*row)->name_size) {
			worst = *row;
			worst_ns = ns;
		}
	}
	if (!worst)
		return;
	out_str(&err, "perfmark report: for why the slowest took longer: perfmark explain ");
	if (strcmp(recording->path, DEFAULT_RECORDING)) {
		out_str(&err, "-i ");
		out_shell_word(&err, recording->path);
		out_char(&err, ' ');
	}
	out_str(&err, recording->between ? "--between " : "--span ");
	out_shell_word(&err, recording->between ?: worst->entry.key);
	out_char(&err, '\n');
	out_flush(&err);
}

static int conclude(const struct report *report)
{
	const struct pm_stats *stats = &report->stats;
	const struct pm_recording *recording = stats->pass.recording;
	int status = 0;

	if (out_flush(&out_stdout))
		return 0;
	explain_limits(report);
	explain_figures(stats);
	pm_for_each_recording(each, recording)
		status |= spans_report(each);
	if (!status && !report->json && report_shows(report, PM_STATS_SPANS))
		suggest_explain(stats);
	if (status || stats->span_rows.count || stats->only_chosen ||
	    !report_shows(report, PM_STATS_SPANS) ||
	    (stats->records.count && report_shows(report, PM_STATS_RECORDS)))
		return status;
	status = stats->threads.count ? 0 : recording_advise(recording);
	if (!status)
		cli_note("%s has no spans%s", recording_name(recording->path),
			 perfmark_reader_summary(recording->reader)->marks ?
				 "; perfmark decode shows its marks" :
				 "");
	return status;
}

int cmd_report(int argc, char **argv)
{
	struct job job = { .report.screen = open_screen() };
	struct pm_stats *stats = &job.report.stats;
	int status, err;

	parse_options(argc, argv, &job);
	stats->pass = (struct pm_pass){ .recording = &job.recording,
					.spans.chosen = &job.selector.chosen };
	status = recording_open_all(&job.recording, PM_PASS_READ);
	if (!status && pm_selector_is_set(&job.selector))
		status = selector_choose(&job.selector, &job.recording);
	if (!status) {
		err = pm_stats_run(stats) ?: report_print(&job.report);
		status = err ? recording_failed(&job.recording, err) : conclude(&job.report);
	}
	pm_stats_clear(stats);
	pm_spans_clear(&stats->pass.spans);
	pm_selector_clear(&job.selector);
	pm_recording_close(&job.recording);
	return status;
}
