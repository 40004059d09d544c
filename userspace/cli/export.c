// SPDX-License-Identifier: MIT
#include "cli/doctor/cause.h"
#include "cli/run/perf.h"
#include "cli/run/perf_script.h"
#include "cli/ui/argv.h"
#include "cli/ui/logs.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "export/export.h"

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

struct job {
	struct pm_recording recording;
	struct pm_export export;
	struct logs logs;
	const char *format;
	const char *stacks;
	const char *output;
};

/* "--format A or --format B", of the timelines, of the profiles or of both. For a last message. */
static const char *formats(bool timelines, bool profiles)
{
	static struct strbuf list;

	for (const struct pm_format *const *format = pm_formats; *format; format++)
		if ((*format)->moment ? timelines : profiles)
			strbuf_addf(&list, "%s--format %s", list.size ? " or " : "",
				    (*format)->name);
	return strbuf_str(&list);
}

static void check_options(struct job *job)
{
	static const char *const kinds[] = { "none", "cpu", "sleep", "both", NULL };
	struct pm_export *export = &job->export;
	static struct argv names;
	bool is_timeline;

	if (!job->format)
		cli_usage_error("choose %s", formats(true, true));
	for (size_t i = 0; pm_formats[i]; i++)
		argv_add(&names, pm_formats[i]->name);
	export->format = pm_formats[cli_parse_choice("--format", job->format, (void *)names.at)];
	argv_clear(&names);
	is_timeline = export->format->moment;
	export->kinds =
		cli_parse_choice("--stacks", job->stacks ?: is_timeline ? "both" : "cpu", kinds);
	if (!is_timeline && (!export->kinds || job->logs.nr_files))
		cli_usage_error("--stacks none and --log are for %s", formats(true, false));
	if (is_timeline && export->by_thread)
		cli_usage_error("--by-thread is for %s", formats(false, true));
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
		{ "input", 'i', .text = &job->recording.path },
		{ "output", 'o', .text = &job->output, .none = "-" },
		{ "format", .text = &job->format },
		{ "stacks", .text = &job->stacks },
		{ "event", .text = &job->export.samples.name },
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

static int check_event(const struct job *job)
{
	const struct pm_meta *meta = pm_reader_facts(job->recording.reader).meta;

	for (size_t i = 0; i < meta->nr_events; i++)
		if (pm_event_has_name(meta->events[i], job->export.samples.name))
			return 0;
	return cli_error("%s: it has no event '%s'; perfmark info lists its events",
			 recording_name(job->recording.path), job->export.samples.name);
}

static void explain_samples(const struct pm_export *export)
{
	const struct pm_samples *samples = &export->samples;

	if (!samples->name && export->nr_samples && !pm_event_measures_cpu(samples->event))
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
	const char *name = recording_name(job->recording.path);
	int status = spans_report(&job->recording);

	if (!status && export->samples.name)
		status = check_event(job);
	if (!status)
		explain_samples(export);
	if (status || export->format->moment)
		return status;
	if (export->kinds & PM_EXPORT_SLEEP &&
	    !pm_roles_have_sleeps(&export->pass.spans.sleeps.roles)) {
		if (export->kinds == PM_EXPORT_SLEEP)
			return cli_error(
				"%s: it has no sleeps; record with perfmark record --sleep", name);
		cli_warn("%s: it has no sleeps; record with perfmark record --sleep", name);
	}
	if (export->kinds & PM_EXPORT_CPU && !export->samples.name)
		spans_advise_on_samples(&export->pass, export->nr_samples);
	return 0;
}

/* Choosing spans and fitting the clocks of logs share one pass. */
static int prepare(struct job *job)
{
	int status = 0, err;

	job->recording.wants_clocks = job->logs.nr_files;
	if (pm_selector_is_set(&job->export.selector))
		status = selector_choose(&job->export.selector, &job->recording);
	err = !status && job->export.format->moment ? pm_pass_look_ahead(&job->recording) : 0;
	if (err)
		return recording_failed(&job->recording, err);
	if (status || !job->logs.nr_files)
		return status;
	job->export.add_logs = add_logs;
	job->export.context = job;
	err = pm_recording_fit_clocks(&job->recording);
	return err ? recording_failed(&job->recording, err) :
		     logs_read(&job->logs, &job->recording);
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
	if (status)
		return status;
	perf_script_prepare(&export->stacks, &job->recording);
	err = pm_export_run(export);
	/* Whoever finishes the output reports a failed write. */
	if (err && err != export->out->error)
		return recording_failed(&job->recording, err);
	return out_flush(export->out) ? 0 : conclude(job);
}

static int write_to_file(struct job *job)
{
	static struct out out;
	int status = output_spare(job->output, job->recording.path);
	struct pm_outfile file;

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
	struct job job = {
		.recording.path = DEFAULT_RECORDING,
		.export.out = &out_stdout,
		.export.pass.recording = &job.recording,
	};
	int status;

	parse_options(argc, argv, &job);
	status = recording_open(&job.recording, PM_PASS_READ);
	if (!status)
		status = job.output ? write_to_file(&job) : write_export(&job);
	pm_export_clear(&job.export);
	logs_clear(&job.logs);
	pm_recording_close(&job.recording);
	return status;
}
