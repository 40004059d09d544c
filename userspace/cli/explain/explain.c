// SPDX-License-Identifier: MIT
#include <math.h>

#include "cli/ui/logs.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "words.h"

#define P99 990000
#define MAX_ARGUMENTS 8
#define MAX_LINES 10

static const char help[] =
	"Usage: perfmark explain [-i FILE] --span NAME [OPTION...]\n"
	"Say why the chosen spans, by default those above p99, took longer than the rest.\n"
	"\n"
	"  -i, --input FILE       the recording (default perf.data; - is standard input)\n"
	"      --format FMT       text, or json for one object a line\n"
	"      --log FILE         show the lines inside those spans; may be repeated\n"
	"\n"
	SELECTOR_MATCH_HELP
	"      --slowest N        the N longest of those\n"
	"\n"
	LOGS_HELP
	"\n"
	"Example:\n"
	"  perfmark record --sleep -- ./server\n"
	"  perfmark explain --span request\n";

struct job {
	struct pm_recording recording;
	struct pm_selector selector;
	struct pm_explain explain;
	struct logs logs;
	bool json;
};

static void take_log(const struct cli_option *option, const char *path)
{
	logs_add(option->context, path);
}

static void parse_options(int argc, char **argv, struct job *job)
{
	const struct cli_option options[] = {
		{ "input", 'i', .text = &job->recording.path },
		{ "format", .json = &job->json },
		{ "log", .take = take_log, .context = &job->logs },
		{ "slowest", .number = &job->selector.slowest, .min = 1, .max = UINT32_MAX },
		SELECTOR_MATCH_OPTIONS(&job->selector),
		LOGS_OPTIONS(&job->logs),
		{}
	};

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	if (!job->selector.nr_names)
		cli_usage_error("name the spans with --span NAME; perfmark report lists them");
	if (job->logs.has_unused_option)
		cli_usage_error("--log-clock, --log-format, --zone, --unit and --key go before the --log that they describe");
}

/* Of fewer than 100 spans, or where the longest are all alike, none is above p99. */
static int choose(struct job *job)
{
	struct pm_selector *selector = &job->selector, plain = *selector;
	int err;

	plain.nr_names = 0;
	if (pm_selector_is_set(&plain))
		return selector_choose(selector, &job->recording);
	selector->percentile = P99;
	err = pm_selector_choose(selector, &job->recording);
	if (err || selector->nr_chosen)
		return err ? recording_failed(&job->recording, err) : 0;
	selector->percentile = 0;
	selector->slowest = pm_max(selector->nr_named / 100, 1);
	return selector_choose(selector, &job->recording);
}

static int check_sides(const struct job *job, const struct pm_subject *subject)
{
	uint64_t nr_chosen = subject ? subject->durations[PM_CHOSEN].histogram.count : 0;
	uint64_t nr_base = subject ? subject->durations[PM_BASE].histogram.count : 0;
	const char *path = recording_name(job->recording.path);

	if (subject && subject->nr_cut_off)
		cli_note("%" PRIu64 " span%s left out for lack of a begin or an end", subject->nr_cut_off,
			 cli_plural(subject->nr_cut_off));
	if (nr_chosen && nr_base)
		return 0;
	if (spans_report(&job->recording))
		return EXIT_FAILURE;
	if (nr_chosen + nr_base == 1)
		return cli_error("%s: it has only one such span, and nothing to compare it with; perfmark report --span shows where its time went",
				 path);
	if (nr_chosen)
		return cli_error("%s: all %" PRIu64 " spans are chosen, so none is left to compare them with",
				 path, nr_chosen);
	return cli_error("%s: no whole span is chosen, so there is nothing to explain", path);
}

static void print_head(const struct job *job, const struct pm_subject *subject)
{
	const struct pm_durations *chosen = &subject->durations[PM_CHOSEN];
	const struct pm_durations *base = &subject->durations[PM_BASE];
	struct out *out = &out_stdout;

	out_printf(out, "%" PRIu64 " of %" PRIu64 " ", chosen->histogram.count,
		   chosen->histogram.count + base->histogram.count);
	for (size_t i = 0; i < job->selector.nr_names; i++) {
		out_str(out, i ? " and " : "");
		out_text(out, job->selector.names[i].text, strlen(job->selector.names[i].text));
	}
	out_printf(out, " spans took %s", format_duration(chosen->histogram.min).text);
	if (chosen->histogram.count > 1)
		out_printf(out, " or more: %s on average", format_extra(pm_durations_mean(chosen)).text);
	out_printf(out, ", against %s for the rest.\n", format_extra(pm_durations_mean(base)).text);
}

static void print_argument(const struct pm_distinction *found, bool json)
{
	const struct pm_span_arg *arg = found->arg;
	struct out *out = &out_stdout;
	char room[PM_NUMBER_SIZE];
	size_t size;
	const char *text = pm_arg_text(arg, room, &size);

	if (!json) {
		out_str(out, "  ");
		out_text(out, arg->key, arg->key_size);
		out_str(out, found->relation);
		out_text(out, text, size);
		out_printf(out, " in %.3g%% of them, and in %.3g%% of the rest\n",
			   100 * found->shares[PM_CHOSEN], 100 * found->shares[PM_BASE]);
		return;
	}
	json_begin_line(out);
	json_str(out, "kind", "argument");
	json_text(out, "key", arg->key, arg->key_size);
	json_str(out, "relation", found->relation);
	if (arg->text) {
		json_text(out, "value", text, size);
	} else {
		json_key(out, "value");
		out_str(out, text);
	}
	json_rounded(out, "share", found->shares[PM_CHOSEN]);
	json_rounded(out, "rest_share", found->shares[PM_BASE]);
	json_end_line(out);
}

static void print_children_json(const struct pm_subject *subject)
{
	for (const struct pm_cause *child = subject->children; child; child = child->next) {
		json_begin_line(&out_stdout);
		json_str(&out_stdout, "kind", "child");
		json_str(&out_stdout, "name", pm_calls_last(child->row->calls));
		json_i64(&out_stdout, "child_extra_ns", (int64_t)fmin(child->extra_ns, 0x1p62));
		json_end_line(&out_stdout);
	}
}

static void print_line(const struct pm_log_entry *entry, int64_t time, uint64_t count, bool json)
{
	struct out *out = &out_stdout;

	if (json) {
		json_begin_line(out);
		json_str(out, "kind", "log");
		json_str(out, "file", entry->path);
		json_u64(out, "line", entry->number);
		json_time(out, time);
		json_text(out, "text", entry->text, entry->size);
		json_end_line(out);
	} else if (count < MAX_LINES) {
		out_str(out, count ? "  " : "\nLogged while they were open:\n  ");
		out_text(out, entry->text, entry->size);
		out_char(out, '\n');
	}
}

static int by_begin(const void *a, const void *b)
{
	return pm_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A stamp stands for all the time up to the next that its digits could show. */
static int print_logs(struct job *job)
{
	const struct pm_clock_view to = { .clock = PERFMARK_CLOCK_PERF };
	struct pm_interval_ns *next = job->explain.chosen, *end = next + job->explain.nr_chosen;
	struct pm_logs *logs = &job->logs.merged;
	const struct pm_log_entry *entry;
	struct perfmark_instant when;
	uint64_t count = 0;
	int err;

	qsort(next, end - next, sizeof(*next), by_begin);
	while (!(err = pm_logs_next(logs, INT64_MAX, &entry)) && entry) {
		if (pm_logs_is_outside(logs, entry, 0))
			continue;
		err = pm_logs_time_of(logs, entry, to, &when);
		if (err)
			return clocks_failed(&job->recording, err);
		while (next < end && (int64_t)next->end < when.ns)
			next++;
		if (next < end && (int64_t)next->begin - entry->resolution_ns <= when.ns)
			print_line(entry, when.ns, count++, job->json);
	}
	if (!job->json && !count)
		out_str(&out_stdout, "\nNothing was logged while they were open.\n");
	if (!job->json && count > MAX_LINES)
		out_printf(&out_stdout, "  and %" PRIu64 " more, which --format json lists\n",
			   count - MAX_LINES);
	return err ? cli_error("%s", logs->error.text) : 0;
}

static int answer(struct job *job, struct pm_subject *subject)
{
	struct pm_distinction found[MAX_ARGUMENTS];
	int status, count = pm_arguments_compare(&job->explain.arguments, found, ARRAY_SIZE(found));

	subject->is_wanted = true;
	status = count < 0 ? recording_failed(&job->recording, count) :
			     causes_find(&job->explain, &job->recording);
	if (status)
		return status;
	if (job->json) {
		causes_print_json(subject, false);
	} else {
		print_head(job, subject);
		causes_print(subject);
		out_str(&out_stdout, count ? "\nTheir arguments differ:\n" : "");
	}
	for (int i = 0; i < count; i++)
		print_argument(&found[i], job->json);
	if (job->json)
		print_children_json(subject);
	status = job->logs.nr_files ? print_logs(job) : 0;
	if (status || out_flush(&out_stdout))
		return status;
	causes_advise(&job->explain, subject, &job->recording);
	return spans_report(&job->recording);
}

static int run(struct job *job)
{
	struct pm_subject *subject;
	int status, err;

	job->recording.wants_clocks = job->logs.nr_files;
	status = choose(job);
	if (!status && job->logs.nr_files)
		status = logs_read(&job->logs, &job->recording);
	if (status)
		return status;
	err = pm_explain_count(&job->explain, &job->recording);
	if (err)
		return recording_failed(&job->recording, err);
	subject = pm_dict_get(&job->explain.subjects, 0, "", 0);
	status = check_sides(job, subject);
	return status || !subject ? EXIT_FAILURE : answer(job, subject);
}

int cmd_explain(int argc, char **argv)
{
	struct job job = { .recording.path = DEFAULT_RECORDING, .explain.selector = &job.selector };
	int status;

	parse_options(argc, argv, &job);
	status = recording_open(&job.recording, PM_PASS_READ);
	if (!status)
		status = run(&job);
	pm_explain_clear(&job.explain);
	pm_selector_clear(&job.selector);
	logs_clear(&job.logs);
	pm_recording_close(&job.recording);
	return status;
}
