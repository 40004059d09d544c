// SPDX-License-Identifier: MIT
#include "cli/doctor/cause.h"
#include "cli/run/perf.h"
#include "cli/run/perf_script.h"
#include "cli/ui/argv.h"
#include "cli/ui/clocks.h"
#include "cli/ui/logs.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "export/export.h"

static const char help[] =
	"Usage: perfmark export [-i FILE]... [-o FILE] --format FMT [OPTION...]\n"
	"Write stacks under their span names, a timeline for Perfetto, or a table of spans.\n"
	"\n"
	"  -i, --input FILE       a recording (default perf.data; - is standard input);\n"
	"                         several go into one result\n"
	"  -o, --output FILE      in place of standard output\n"
	"      --format FMT       folded, pprof, chrome (Trace Event JSON) or csv\n"
	"      --stacks WHICH     cpu, sleep, both or none (default: folded cpu, else both)\n"
	"      --event NAME       the stacks of that event in place of the CPU's\n"
	"      --type LAYOUT      " RECORDING_TYPE_HELP
	"      --by-thread        folded: put each stack under its thread\n"
	"      --log FILE         chrome: add the lines of a log; may be repeated\n"
	"\n"
	SELECTOR_HELP
	"\n"
	LOGS_HELP
	"\n"
	"Example:\n"
	"  perfmark export --format folded --stacks both --span request --slowest 20\n"
	"  perfmark export --format chrome -o timeline.json\n"
	"  perfmark export --format csv --span request -o requests.csv\n";

struct job {
	struct pm_recording recording;
	struct pm_export export;
	struct logs logs;
	const char *format;
	const char *stacks;
	const char *output;
};

static void check_options(struct job *job)
{
	static const char *const kinds[] = { "none", "cpu", "sleep", "both", NULL };
	struct pm_export *export = &job->export;
	static struct argv names;
	const struct pm_format *format;
	bool wants_both;

	if (!job->format)
		cli_usage_error("choose --format folded, pprof, chrome or csv");
	for (size_t i = 0; pm_formats[i]; i++)
		argv_add(&names, pm_formats[i]->name);
	format = pm_formats[cli_parse_choice("--format", job->format, (void *)names.at)];
	argv_clear(&names);
	wants_both = format->moment || (format->sample && !export->samples.name);
	export->format = format;
	export->kinds = format->table ? 0 :
		cli_parse_choice("--stacks", job->stacks ?: wants_both ? "both" : "cpu", kinds);
	if (format->table && (job->stacks || export->samples.name || export->selector.all_threads))
		cli_usage_error("--format csv has no stacks, and so no --stacks, --event or --all-threads");
	if (!format->moment && ((!export->kinds && !format->table) || job->logs.nr_files))
		cli_usage_error("--stacks none and --log are for --format chrome");
	if (job->logs.nr_files && job->recording.next)
		cli_usage_error("--log goes with one recording");
	if (!format->stack && export->by_thread)
		cli_usage_error("--by-thread is for --format folded");
	if (format->sample && !job->output && isatty(STDOUT_FILENO))
		cli_usage_error("--format pprof is binary; name a file with -o FILE");
	if (export->samples.name && !(export->kinds & PM_EXPORT_CPU))
		cli_usage_error("--event goes with --stacks cpu or both");
	if (job->logs.has_unused_option)
		cli_usage_error("--log-clock, --log-format, --zone, --unit and --key go before the --log that they describe");
	if ((export->selector.invert || export->selector.all_threads) &&
	    !pm_selector_is_set(&export->selector))
		cli_usage_error("--invert and --all-threads need spans, chosen with --span for one");
}

static void take_log(const struct cli_option *option, const char *path)
{
	logs_add(option->context, path);
}

static void parse_options(int argc, char **argv, struct job *job)
{
	const struct cli_option options[] = {
		{ "input", 'i', .take = recording_take_path, .context = &job->recording },
		{ "output", 'o', .text = &job->output, .none = "-" },
		{ "format", .text = &job->format },
		{ "stacks", .text = &job->stacks },
		{ "event", .text = &job->export.samples.name },
		RECORDING_TYPE_OPTION,
		{ "by-thread", .flag = &job->export.by_thread },
		{ "log", .take = take_log, .context = &job->logs },
		SELECTOR_OPTIONS(&job->export.selector),
		LOGS_OPTIONS(&job->logs),
		{}
	};

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	check_options(job);
}

/* A log is usually far longer than the recording, which would shrink to a dot beside it. */
static int add_logs(struct pm_timeline *timeline, void *context)
{
	const struct pm_clock_view to = { .clock = PERFMARK_CLOCK_PERF };
	struct job *job = context;
	struct pm_logs *logs = &job->logs.merged;
	const struct pm_log_entry *entry;
	struct perfmark_instant when;
	uint64_t nr_outside = 0;
	int status = 0, err = 0;

	while (!err) {
		if (pm_logs_next(logs, INT64_MAX, &entry))
			status = cli_error("%s", logs->error.text);
		if (!entry)
			break;
		if (pm_logs_is_outside(logs, entry, NSEC_PER_SEC)) {
			nr_outside++;
			continue;
		}
		err = pm_logs_time_of(logs, entry, to, &when);
		if (err)
			status = clocks_failed(&job->recording, err);
		else
			err = pm_timeline_add_line(timeline, entry->path, entry->number,
						   entry->text, entry->size, &when);
	}
	if (nr_outside)
		cli_note("%" PRIu64 " log line%s more than a second outside the recording left out",
			 nr_outside, cli_plural(nr_outside));
	return status ? -ECANCELED : err;
}

static int check_event(const struct pm_recording *recording, const char *name)
{
	const struct pm_meta *meta = pm_reader_facts(recording->reader).meta;

	for (size_t i = 0; i < meta->nr_events; i++)
		if (pm_event_has_name(meta->events[i], name))
			return 0;
	return cli_error("%s: it has no event '%s'; perfmark info lists its events",
			 recording_name(recording->path), name);
}

static void explain_samples(const struct pm_export *export)
{
	const struct pm_samples *samples = &export->samples;

	if (!samples->name && export->nr_samples && samples->event &&
	    !pm_event_measures_cpu(samples->event))
		cli_note("it has neither cycles nor a clock, so the stacks are those of %s; --event takes another",
			 samples->event->name);
	if (export->stacks.nr_cut)
		cli_note("%" PRIu64 " stack%s too deep to record whole, under [truncated]; raise kernel.perf_event_max_stack, or the SIZE of --call-graph dwarf,SIZE",
			 export->stacks.nr_cut, cli_plural(export->stacks.nr_cut));
	if (samples->nr_throttles)
		cli_note("the kernel throttled sampling %" PRIu64 " time%s; record with a lower -F",
			 samples->nr_throttles, cli_plural(samples->nr_throttles));
}

static int conclude(const struct job *job)
{
	const struct pm_export *export = &job->export;
	const struct pm_recording *recording = export->pass.recording;
	const char *name = recording_name(recording->path);
	int status = spans_report(recording);

	if (export->format->table) {
		pm_for_each_recording(each, recording->next)
			status |= spans_report(each);
		if (export->has_too_many_columns)
			cli_warn("only the first %d keys of arguments have columns", PM_CSV_MAX_COLUMNS);
		return status ?: recording_advise(recording);
	}
	if (!status && export->samples.name)
		status = check_event(recording, export->samples.name);
	if (!status)
		explain_samples(export);
	if (status || export->format->moment)
		return status;
	if (export->kinds & PM_EXPORT_SLEEP && !recording->has_sleeps) {
		if (export->kinds == PM_EXPORT_SLEEP)
			return cli_error(
				"%s: it has no sleeps; record with perfmark record --sleep", name);
		cli_warn("%s: it has no sleeps; record with perfmark record --sleep", name);
	}
	if (export->kinds & PM_EXPORT_CPU && !export->samples.name && !recording->next)
		spans_advise_on_samples(&export->pass, export->nr_samples);
	return 0;
}

/* Choosing spans and fitting the clocks share one pass. */
static int prepare(struct job *job)
{
	struct pm_export *export = &job->export;
	bool needs_wall = export->format->moment && job->recording.next;
	int err;

	pm_for_each_recording(each, &job->recording)
		each->wants_clocks = job->logs.nr_files || needs_wall || export->format->sample;
	if (pm_selector_is_set(&export->selector) &&
	    selector_choose(&export->selector, &job->recording))
		return EXIT_FAILURE;
	pm_for_each_recording(each, &job->recording) {
		err = export->format->moment ? pm_pass_look_ahead(each) : 0;
		if (err)
			return recording_failed(each, err);
		err = needs_wall ? pm_export_find_wall(export, each) : 0;
		if (err)
			return clocks_failed(each, err);
	}
	if (needs_wall)
		cli_note("the timeline is on the wall clock, and each host's is taken as it is: where two are not in step, their times are apart by as much");
	if (!job->logs.nr_files)
		return 0;
	export->add_logs = add_logs;
	export->context = job;
	return logs_read(&job->logs, &job->recording);
}

static int write_export(struct job *job)
{
	struct pm_export *export = &job->export;
	int status, err;

	if (export->format->moment && !job->stacks && !installed_perf_version()) {
		cli_warn("the stacks are left out: %s", cause_advice(diagnose_perf()));
		export->kinds = 0;
	}
	status = prepare(job);
	for (struct pm_recording *each = status ? NULL : &job->recording; each;
	     each = export->format->table ? NULL : each->next) {
		pm_export_turn_to(export, each);
		perf_script_prepare(&export->stacks, each);
		err = pm_export_run(export);
		/* Whoever finishes the output reports a failed write. */
		if (err && err != export->out->error)
			return recording_failed(each, err);
		if (out_flush(export->out))
			return 0;
		status |= conclude(job);
	}
	return status;
}

static int write_to_file(struct job *job)
{
	static struct out out;
	struct pm_outfile file;
	int status = 0;

	pm_for_each_recording(each, &job->recording)
		status = status ?: output_spare(job->output, each->path);
	for (size_t i = 0; !status && i < job->logs.nr_files; i++)
		status = output_spare(job->output, job->logs.files[i].path);
	if (status || output_open(&file, job->output, PM_OUTFILE_PRIVATE))
		return EXIT_FAILURE;
	out.fd = file.fd;
	job->export.out = &out;
	return output_close(&file, write_export(job) ?: out_finish(&out, job->output));
}

int cmd_export(int argc, char **argv)
{
	struct job job = { .export.out = &out_stdout };
	int status;

	parse_options(argc, argv, &job);
	status = recording_open_all(&job.recording, PM_PASS_READ);
	if (!status)
		status = job.output ? write_to_file(&job) : write_export(&job);
	pm_export_clear(&job.export);
	logs_clear(&job.logs);
	pm_recording_close(&job.recording);
	return status;
}
