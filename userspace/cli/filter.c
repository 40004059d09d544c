// SPDX-License-Identifier: MIT
#include "analysis/excerpt.h"
#include "cli/ui/cli.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"

static const char help[] =
	"Usage: perfmark filter [-i FILE] -o FILE --span NAME [OPTION...]\n"
	"Write a perf.data that has only the samples and marks of the chosen spans.\n"
	"\n"
	"  -i, --input FILE       the recording (default perf.data; - is standard input)\n"
	"  -o, --output FILE      the result, for any command of perfmark or perf\n"
	"      --type LAYOUT      " RECORDING_TYPE_HELP
	"\n"
	SELECTOR_HELP
	"\n"
	"Example:\n"
	"  perfmark filter --span request --longer-than p99 -o slow.data\n"
	"  perf report -i slow.data\n";

struct filter {
	struct pm_recording recording;
	struct pm_selector selector;
	struct pm_excerpt excerpt;
	const char *output;
};

static void parse_options(int argc, char **argv, struct filter *filter)
{
	const struct cli_option options[] = {
		{ "input", 'i', .text = &filter->recording.path },
		{ "output", 'o', .text = &filter->output },
		RECORDING_TYPE_OPTION,
		SELECTOR_OPTIONS(&filter->selector),
		{}
	};

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	if (!filter->output || !*filter->output)
		cli_usage_error("name the result with -o FILE");
	if (!strcmp(filter->output, "-"))
		cli_usage_error("the result must be a file, since perf cannot read it from a pipe");
	if (!pm_selector_is_set(&filter->selector))
		cli_usage_error("choose spans with --span, --where, --longer-than or --slowest");
}

static void sum_up(const struct filter *filter)
{
	const struct pm_selector *selector = &filter->selector;
	const struct pm_excerpt *excerpt = &filter->excerpt;
	char sleeps[80] = "";

	if (excerpt->writer.dropped_trace)
		cli_warn("its hardware trace cannot be cut, and was left out");
	if (excerpt->lacks_time)
		cli_warn("some samples have no time or no thread, and so are in no span; record with -T");
	if (excerpt->sleeps[1])
		snprintf(sleeps, sizeof(sleeps), " and %" PRIu64 " of %" PRIu64 " sleeps",
			 excerpt->sleeps[0], excerpt->sleeps[1]);
	cli_note("%s has %" PRIu64 " of %" PRIu64 " samples%s, from %s %" PRIu64 " of %" PRIu64
		 " spans",
		 filter->output, excerpt->samples[0], excerpt->samples[1], sleeps,
		 selector->invert ? "outside" : "inside", selector->nr_chosen, selector->nr_named);
	if (selector->nr_chosen)
		spans_advise_on_samples(&excerpt->pass, excerpt->samples[0]);
}

static int write_result(struct filter *filter, int fd)
{
	struct pm_recording *recording = &filter->recording;
	int status = selector_choose(&filter->selector, recording), err;

	if (status)
		return status;
	err = pm_excerpt_write(&filter->excerpt, recording, fd);
	if (filter->excerpt.writer.out.error)
		return cli_error("%s: %s", filter->output, strerror(-err));
	return err ? recording_failed(recording, err) : spans_report(recording);
}

int cmd_filter(int argc, char **argv)
{
	static struct filter filter;
	struct pm_outfile file;
	int status;

	filter.recording.path = DEFAULT_RECORDING;
	filter.excerpt.selector = &filter.selector;
	parse_options(argc, argv, &filter);
	status = recording_open(&filter.recording, PM_PASS_READ);
	if (!status)
		status = output_spare(filter.output, filter.recording.path);
	if (!status)
		status = output_open(&file, filter.output, PM_OUTFILE_PRIVATE | PM_OUTFILE_SEEKABLE);
	if (!status)
		status = output_close(&file, write_result(&filter, file.fd));
	if (!status)
		sum_up(&filter);
	pm_spans_clear(&filter.excerpt.pass.spans);
	pm_selector_clear(&filter.selector);
	pm_recording_close(&filter.recording);
	return status;
}
