// SPDX-License-Identifier: MIT
#include "cli/ui/cli.h"
#include "cli/ui/recording.h"
#include "decode/clock/clock.h"

static const char help[] =
	"Usage: perfmark info [-i FILE] [--format text|json]\n"
	"Say what a recording holds: its events, samples, marks, losses and clock.\n"
	"\n"
	"  -i, --input FILE   the recording (default perf.data; - is standard input)\n"
	"      --format FMT   text, or json for one object\n"
	"\n"
	"Example:\n"
	"  perfmark info --format json | jq .lost\n";

static const char *layout_name(const struct pm_file *file)
{
	if (file->is_directory)
		return "directory";
	return file->is_pipe_mode ? "pipe" : "file";
}

static const char *clock_name(const struct pm_meta *meta)
{
	int clock = pm_clock_of_samples(meta);

	return clock == PM_NO_CLOCK ? "unknown" : pm_clock_names[clock];
}

static void print_json(struct out *out, struct perfmark_reader *reader)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(reader);
	const struct pm_reader_facts facts = pm_reader_facts(reader);
	const struct pm_meta *meta = facts.meta;

	json_begin_line(out);
	json_u64(out, "samples", summary->samples);
	json_u64(out, "marks", summary->marks);
	json_u64(out, "lost", summary->lost);
	json_bool(out, "lost_is_exact", !(summary->flags & PERFMARK_SUMMARY_LOST_AT_LEAST));
	json_u64(out, "lost_samples", summary->lost_samples);
	json_u64(out, "lost_records", summary->lost_records);
	json_u64(out, "damaged", summary->damaged);
	json_bool(out, "cut_off", summary->flags & PERFMARK_SUMMARY_CUT_OFF);
	json_str(out, "clock", clock_name(meta));
	json_u64(out, "first_ns", facts.first_time);
	json_u64(out, "last_ns", facts.last_time);
	json_str(out, "layout", layout_name(facts.file));
	json_bool(out, "compressed", facts.file->is_compressed);
	json_str(out, "perf_version", meta->perf_version);
	json_str(out, "kernel", meta->os_release);
	json_open(out, "events", '[');
	for (size_t i = 0; i < facts.nr_accounts; i++) {
		json_open(out, NULL, '{');
		json_str(out, "event", meta->events[i]->name);
		json_u64(out, "samples", meta->events[i]->samples);
		json_u64(out, "marks", facts.accounts[i].marks);
		json_u64(out, "lost", pm_account_lost(&facts.accounts[i]));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_end_line(out);
}

static void print_field(struct out *out, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	out_printf(out, "%-10s", label);
	out_text(out, text, strlen(text));
	out_char(out, '\n');
}

static void print_events(struct out *out, struct pm_reader_facts facts)
{
	out_printf(out, "\n%12s %12s %12s  %s\n", "SAMPLES", "MARKS", "LOST", "EVENT");
	for (size_t i = 0; i < facts.nr_accounts; i++) {
		const struct pm_account *account = &facts.accounts[i];
		const struct pm_event *event = facts.meta->events[i];

		out_printf(out, "%12" PRIu64 " %12" PRIu64 " %12" PRIu64 "  ", event->samples,
			   account->marks, pm_account_lost(account));
		out_text(out, event->name, strlen(event->name));
		out_char(out, '\n');
	}
}

static void print_text(struct out *out, struct perfmark_reader *reader)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(reader);
	const struct pm_reader_facts facts = pm_reader_facts(reader);

	out_printf(out, "layout    %s%s%s\n", layout_name(facts.file),
		   facts.file->is_compressed ? ", compressed" : "",
		   summary->flags & PERFMARK_SUMMARY_CUT_OFF ? ", cut off" : "");
	print_field(out, "perf", facts.meta->perf_version);
	print_field(out, "kernel", facts.meta->os_release);
	print_field(out, "clock", clock_name(facts.meta));
	out_str(out, "duration  ");
	out_seconds(out, (int64_t)(facts.last_time - facts.first_time));
	out_printf(out,
		   " s\nsamples   %" PRIu64 "\nmarks     %" PRIu64 "\nlost      %" PRIu64 "%s\n",
		   summary->samples, summary->marks, summary->lost,
		   summary->flags & PERFMARK_SUMMARY_LOST_AT_LEAST ? " or more" : "");
	print_events(out, facts);
}

int cmd_info(int argc, char **argv)
{
	struct pm_recording recording = { .path = DEFAULT_RECORDING };
	bool json = false;
	const struct cli_option options[] = {
		{ "input", 'i', .text = &recording.path },
		{ "format", .json = &json },
		{}
	};
	struct pm_item item;
	int status;

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	status = recording_open(&recording, 0);
	if (!status) {
		while (pm_recording_next(&recording, &item))
			continue;
		(json ? print_json : print_text)(&out_stdout, recording.reader);
		status = recording_report(&recording);
	}
	/* Describing a recording without marks is no failure. */
	if (!status)
		recording_advise(&recording);
	pm_recording_close(&recording);
	return status;
}
