// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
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

struct job {
	struct pm_recording recording;
	struct pm_selector selector;
	struct pm_pass pass;
	struct pm_stats stats;
	struct report_view view;
};

/* Returns true for JSON. */
static bool parse_options(int argc, char **argv, struct job *job)
{
	struct pm_stats *stats = &job->stats;
	const char *show = NULL;
	uint64_t nr_slowest = 0;
	bool json = false;
	const struct cli_option options[] = {
		{ "input", 'i', .text = &job->recording.path },
		{ "format", .json = &json },
		{ "tree", .flag = &stats->is_tree },
		{ "group-by", .text = &stats->group_by },
		{ "show", .text = &show },
		{ "slowest", .number = &nr_slowest, .min = 1, .max = PM_STATS_MAX_SLOWEST },
		SELECTOR_MATCH_OPTIONS(&job->selector),
		{}
	};

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	if (stats->is_tree && stats->group_by)
		cli_usage_error("--tree does not go with --group-by");
	if (nr_slowest && !pm_selector_is_set(&job->selector))
		selector_take_name(&(struct cli_option){ .context = &job->selector }, "*");
	stats->nr_slowest = nr_slowest ?: DEFAULT_SLOWEST;
	job->view.is_brief = !show;
	if (!show)
		show = json ? "spans" : "all";
	job->view.section = cli_parse_choice("--show", show, report_sections);
	return json;
}

static void explain_limits(const struct pm_stats *stats, struct report_view view)
{
	if (stats->has_too_many_names)
		cli_warn("a table has over %d names, and adds up the rest as (others); put what varies into an argument",
			 PM_STATS_MAX_ROWS);
	if (stats->has_forgotten_marks && report_shows(view, PM_STATS_MARKS))
		cli_note("over %d different texts; repeats of rare ones may be missing",
			 PM_STATS_MAX_ROWS);
	if (stats->has_too_many_details)
		cli_warn("only the %d rows that have the slowest instances list them",
			 PM_STATS_MAX_DETAILS);
	if (stats->pass->spans.has_more_counters)
		cli_warn("only the first %d counters of the group are added up",
			 PM_SPAN_MAX_COUNTERS);
}

static void explain_figures(const struct pm_stats *stats)
{
	bool has_migrated = false, has_groups = false;
	uint64_t nr_uncounted = 0;

	for (struct pm_span_row **row = stats->order; *row; row++) {
		has_migrated |= (*row)->nr_migrated;
		nr_uncounted += pm_sub((*row)->durations.count, (*row)->nr_counted);
		has_groups |= (*row)->has_value;
	}
	if (stats->group_by && !has_groups)
		cli_warn("no span has an argument '%s'", stats->group_by);
	if (has_migrated)
		cli_warn("some counts may be too low, since threads changed CPU or counters took turns inside spans; record with --counters");
	if (nr_uncounted && stats->pass->spans.nr_counters)
		cli_warn("%" PRIu64 " span%s without counts: only nested spans get them, and only if all the events fit on the CPU's counters at once",
			 nr_uncounted, cli_plural(nr_uncounted));
	if (stats->has_estimates)
		cli_warn("the end of some sleeps is not in the recording, so they count until the thread was next seen; record with --sleep");
	if (stats->skipped_ns)
		cli_note("%s in sleeps below the threshold count for their threads, but as running in spans",
			 format_duration(stats->skipped_ns).text);
}

static int conclude(const struct job *job)
{
	const struct pm_recording *recording = &job->recording;
	int status;

	if (out_flush(&out_stdout))
		return 0;
	explain_limits(&job->stats, job->view);
	explain_figures(&job->stats);
	status = spans_report(&job->pass, &job->stats.tracks);
	if (status || job->stats.span_rows.count || !report_shows(job->view, PM_STATS_SPANS))
		return status;
	status = job->stats.threads.count ? 0 : recording_advise(recording);
	if (!status)
		cli_note("%s has no spans%s", recording_name(recording->path),
			 perfmark_reader_summary(recording->reader)->marks ?
				 "; perfmark decode shows its marks" :
				 "");
	return status;
}

static int read_stats(struct job *job)
{
	pm_stats_clear(&job->stats);
	pm_spans_clear(&job->pass.spans);
	job->pass = (struct pm_pass){ &job->recording, { .chosen = &job->selector.chosen } };
	pm_stats_join(&job->stats, &job->pass);
	return pm_pass_run(&job->pass, "reading");
}

static int add_up(struct job *job, bool json)
{
	int err = read_stats(job);

	if (!err && job->recording.hindsight.has_misled)
		err = read_stats(job);
	if (!err)
		err = pm_stats_finish(&job->stats);
	if (!err)
		err = (json ? report_print_json : report_print_text)(&job->stats, job->view);
	return err ? recording_failed(&job->recording, err) : conclude(job);
}

int cmd_report(int argc, char **argv)
{
	struct job job = { .recording.path = DEFAULT_RECORDING };
	bool json = parse_options(argc, argv, &job);
	int status = recording_open(&job.recording, PM_PASS_READ);

	if (!status && pm_selector_is_set(&job.selector))
		status = selector_choose(&job.selector, &job.recording);
	if (!status)
		status = add_up(&job, json);
	pm_stats_clear(&job.stats);
	pm_spans_clear(&job.pass.spans);
	pm_selector_clear(&job.selector);
	pm_recording_close(&job.recording);
	return status;
}
