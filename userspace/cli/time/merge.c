// SPDX-License-Identifier: MIT
#include "cli/ui/logs.h"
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

static struct pm_recording recording = { .path = DEFAULT_RECORDING };
static struct out *const out = &out_stdout;
static bool json;
static struct logs logs;
static const char *clock_name;
static struct pm_clock_view listing;
static bool trim;

static void parse_options(int argc, char **argv)
{
	const struct cli_option options[] = {
		{ "clock", .text = &clock_name },
		{ "trim", .flag = &trim },
		TIME_OPTIONS(recording, json),
		LOGS_OPTIONS(&logs),
		{}
	};
	int nr_on_stdin = 0;
	const char *path;

	while ((path = cli_next_operand(argc, argv, options, help))) {
		nr_on_stdin += !strcmp(path, "-");
		logs_add(&logs, path);
	}
	if (!logs.nr_files)
		cli_usage_error("name at least one log file, or - for standard input");
	if (logs.has_unused_option)
		cli_usage_error("--log-clock, --log-format, --zone, --unit and --key go before the logs that they describe");
	if (nr_on_stdin + !strcmp(recording.path, "-") > 1)
		cli_usage_error("only one input can be standard input");
}

/* Tabs are a log's layout, and harmless. */
static void put_line(const char *text, size_t size)
{
	for (const char *tab; (tab = memchr(text, '\t', size)); text = tab + 1) {
		out_text(out, text, tab - text);
		out_char(out, '\t');
		size -= tab + 1 - text;
	}
	out_text(out, text, size);
}

static void print_text(const struct pm_log_entry *entry, const struct perfmark_instant *instant)
{
	clocks_put_time(&recording, listing.clock, instant);
	out_char(out, ' ');
	out_text(out, entry->path, strlen(entry->path));
	out_printf(out, ":%" PRIu64 "%c ", entry->number, entry->is_continuation ? '+' : ':');
	put_line(entry->text, entry->size);
	out_char(out, '\n');
}

static void print_json(const struct pm_log_entry *entry, const struct perfmark_instant *instant)
{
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

static int print_lines_until(int64_t ns)
{
	const struct pm_log_entry *entry;
	struct perfmark_instant instant;
	int err = 0;

	while (!out->error && !(err = pm_logs_next(&logs.merged, ns, &entry)) && entry) {
		if (trim && pm_logs_is_outside(&logs.merged, entry, 0))
			continue;
		err = pm_logs_time_of(&logs.merged, entry, listing, &instant);
		if (err)
			return clocks_failed(&recording, err);
		clocks_count(&instant);
		(json ? print_json : print_text)(entry, &instant);
	}
	return err ? cli_error("%s", logs.merged.error.text) : 0;
}

static int print_all(void)
{
	struct pm_item item;
	int status, err;

	while (!out->error && pm_recording_next(&recording, &item)) {
		status = print_lines_until(item.mark->raw_ns);
		if (status)
			return status;
		err = clocks_print_mark(&recording, &item, listing, json);
		if (err)
			return clocks_failed(&recording, err);
	}
	status = print_lines_until(INT64_MAX);
	if (status || out_flush(out))
		return status;
	clocks_report(&recording);
	return recording_report(&recording);
}

/* A recording without snapshots can still be merged with the kernel's log, in its own clock. */
static int choose_clock(void)
{
	const struct perfmark_instant *instant;
	int clock = PERFMARK_CLOCK_REAL, status = 0;

	if (clock_name)
		status = clocks_choose(&recording, "--clock", clock_name, &clock);
	else if (perfmark_correlator_convert(recording.correlator, PERFMARK_CLOCK_PERF, clock,
					     recording.correlator->recorded.low, PERFMARK_ANY_CPU,
					     &instant))
		clock = PERFMARK_CLOCK_PERF;
	listing = clocks_view(&recording, clock);
	return status;
}

int cmd_time_merge(int argc, char **argv)
{
	int status;

	parse_options(argc, argv);
	status = clocks_open(&recording, 0) ?: choose_clock();
	return status ?: logs_read(&logs, &recording) ?: print_all();
}
