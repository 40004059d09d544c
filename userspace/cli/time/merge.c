// SPDX-License-Identifier: MIT
#include "cli/ui/logs.h"
#include "cli/ui/recording.h"
#include "time.h"

static const char help[] =
	"Usage: perfmark time merge [-i FILE] [--clock C] [OPTION...] LOG...\n"
	"List the lines of log files and a recording's marks in true order.\n"
	"\n"
	"      --clock C      the listing's clock (default real, in UTC)\n"
	"      --trim         leave out the lines from before and after the recording\n"
	TIME_HELP
	"\n"
	LOGS_HELP
	"\n"
	"Example:\n"
	"  perf record -R -e perfmark/mark/ -e perfmark/clock/ -- \\\n"
	"      sh -c 'echo hello > /dev/perfmark; date -Ins > app.log'\n"
	"  perfmark time merge app.log\n";

struct job {
	struct time_options options;
	struct logs logs;
	const char *clock_name;
	struct pm_clock_view clock;
	bool trim;
};

static void parse_options(int argc, char **argv, struct job *job)
{
	const struct cli_option table[] = {
		{ "clock", .text = &job->clock_name },
		{ "trim", .flag = &job->trim },
		TIME_OPTIONS(&job->options),
		LOGS_OPTIONS(&job->logs),
		{}
	};
	int nr_on_stdin = 0;
	const char *path;

	while ((path = time_next_operand(argc, argv, table, help, &job->options))) {
		nr_on_stdin += !strcmp(path, "-");
		logs_add(&job->logs, path);
	}
	if (!job->logs.nr_files)
		cli_usage_error("name at least one log file, or - for standard input");
	if (job->logs.has_unused_option)
		cli_usage_error("--log-clock, --log-format, --zone, --unit and --key go before the logs that they describe");
	if (nr_on_stdin + !strcmp(job->options.recording.path, "-") > 1)
		cli_usage_error("only one input can be standard input");
}

/* Tabs are a log's layout, and harmless. */
static void put_line(struct out *out, const char *text, size_t size)
{
	for (const char *tab; (tab = memchr(text, '\t', size)); text = tab + 1) {
		out_text(out, text, tab - text);
		out_char(out, '\t');
		size -= tab + 1 - text;
	}
	out_text(out, text, size);
}

static void print_text(struct job *job, const struct pm_log_entry *entry,
		       const struct perfmark_instant *instant)
{
	struct out *out = &out_stdout;

	clocks_put_time(&job->options.recording, job->clock.clock, instant);
	out_char(out, ' ');
	out_text(out, entry->path, strlen(entry->path));
	out_printf(out, ":%" PRIu64 "%c ", entry->number, entry->is_continuation ? '+' : ':');
	put_line(out, entry->text, entry->size);
	out_char(out, '\n');
}

static void print_json(const struct pm_log_entry *entry, const struct perfmark_instant *instant)
{
	struct out *out = &out_stdout;

	json_begin_line(out);
	json_time(out, instant->ns);
	json_doubts(out, instant);
	json_i64(out, "resolution_ns", entry->resolution_ns);
	json_str(out, "kind", "log");
	json_str(out, "file", entry->path);
	json_u64(out, "line", entry->number);
	if (entry->is_continuation)
		json_bool(out, "continuation", true);
	json_text(out, "text", entry->text, entry->size);
	json_end_line(out);
}

static int print_lines_until(struct job *job, int64_t ns)
{
	struct pm_logs *logs = &job->logs.merged;
	const struct pm_log_entry *entry;
	struct perfmark_instant instant;
	int err = 0;

	while (!out_stdout.error && !(err = pm_logs_next(logs, ns, &entry)) && entry) {
		if (job->trim && pm_logs_is_outside(logs, entry, 0))
			continue;
		err = pm_logs_time_of(logs, entry, job->clock, &instant);
		if (err)
			return clocks_failed(logs->recording, err);
		clocks_count(&instant);
		if (job->options.json)
			print_json(entry, &instant);
		else
			print_text(job, entry, &instant);
	}
	return err ? cli_error("%s", logs->error.text) : 0;
}

static int print_all(struct job *job)
{
	struct pm_recording *recording = &job->options.recording;
	struct pm_item item;
	int status;

	while (!out_stdout.error && pm_recording_next(recording, &item)) {
		int err;

		status = print_lines_until(job, item.mark->raw_ns);
		if (status)
			return status;
		err = clocks_print_mark(recording, &item, job->clock, job->options.json);
		if (err)
			return clocks_failed(recording, err);
	}
	status = print_lines_until(job, INT64_MAX);
	if (status || out_flush(&out_stdout))
		return status;
	clocks_report(recording);
	return recording_report(recording);
}

/* A recording without snapshots can still be merged with the kernel's log, in its own clock. */
static int choose_clock(struct job *job)
{
	struct pm_recording *recording = &job->options.recording;
	const struct perfmark_instant *instant;
	int clock = PERFMARK_CLOCK_REAL, status = 0;

	if (job->clock_name)
		status = clocks_choose(recording, "--clock", job->clock_name, &clock);
	else if (perfmark_correlator_convert(recording->correlator, PERFMARK_CLOCK_PERF, clock,
					     recording->correlator->recorded.low, PERFMARK_ANY_CPU,
					     &instant))
		clock = PERFMARK_CLOCK_PERF;
	job->clock = clocks_view(recording, clock);
	return status;
}

int cmd_time_merge(int argc, char **argv)
{
	struct job job = {};
	int status;

	parse_options(argc, argv, &job);
	status = clocks_open(&job.options.recording, 0);
	if (!status)
		status = choose_clock(&job);
	if (!status)
		status = logs_read(&job.logs, &job.options.recording);
	if (!status)
		status = print_all(&job);
	logs_clear(&job.logs);
	pm_recording_close(&job.options.recording);
	return status;
}
