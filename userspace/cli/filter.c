// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "decode/perfdata/writer.h"

static const char help[] =
	"Usage: perfmark filter [-i FILE] -o FILE --span NAME [OPTION...]\n"
	"Write a perf.data that has only the samples inside the chosen spans.\n"
	"\n"
	"  -i, --input FILE       the recording (default perf.data; - is standard input)\n"
	"  -o, --output FILE      the result, for perf report, annotate and diff\n"
	"\n"
	SELECTOR_HELP
	"\n"
	"Example:\n"
	"  perfmark filter --span request --longer-than p99 -o slow.data\n"
	"  perf report -i slow.data\n";

struct filter {
	struct pm_recording recording;
	struct pm_selector selector;
	struct pm_pass pass;
	const char *output;
	struct pm_writer writer;
	/* Of the CPU's samples and of sleeps: those that were kept, and all. */
	uint64_t samples[2];
	uint64_t sleeps[2];
	bool lacks_time;
};

static void parse_options(int argc, char **argv, struct filter *filter)
{
	static const struct option longs[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		SELECTOR_OPTIONS,
		{}
	};
	int option;

	while ((option = cli_getopt(argc, argv, "i:o:", longs, help)) != -1)
		if (!selector_take_option(&filter->selector, option, optarg))
			*(option == 'i' ? &filter->recording.path : &filter->output) = optarg;
	cli_no_operands(argc, argv);
	if (!filter->output || !*filter->output)
		cli_usage_error("name the result with -o FILE");
	if (!strcmp(filter->output, "-"))
		cli_usage_error("the result must be a file, since perf cannot read it from a pipe");
	if (!pm_selector_is_set(&filter->selector))
		cli_usage_error("choose spans with --span, --where, --longer-than or --slowest");
}

/* A batch stands for no moment, and holds the marks of many spans. */
static int copy_item(void *context, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	const struct pm_record *record = item->record;
	struct filter *filter = context;
	const struct pm_spans *spans = &filter->pass.spans;
	enum pm_role role;
	bool is_wanted;

	if (item->mark && item->mark->source == PERFMARK_SOURCE_BUFFER)
		return 0;
	if (record->type != PERF_RECORD_SAMPLE)
		return pm_writer_add(&filter->writer, record, 0);
	role = spans->sleeps.roles.of_event[record->event->index].role;
	is_wanted = pm_selector_wants(&filter->selector, spans, thread);
	if (role == PM_ROLE_PROFILE || role == PM_ROLE_SLEEP) {
		uint64_t *counts = role == PM_ROLE_SLEEP ? filter->sleeps : filter->samples;

		counts[0] += is_wanted;
		counts[1]++;
	}
	filter->lacks_time |= !record->time || record->tid == PM_UNKNOWN;
	return is_wanted ? pm_writer_add(&filter->writer, record, 0) :
			   pm_writer_skip(&filter->writer, record);
}

static void sum_up(const struct filter *filter)
{
	const struct pm_selector *selector = &filter->selector;
	char sleeps[80] = "";

	if (filter->writer.dropped_trace)
		cli_warn("its hardware trace cannot be cut, and was left out");
	if (filter->lacks_time)
		cli_warn("some samples have no time or no thread, and so are in no span; record with -T");
	if (filter->sleeps[1])
		snprintf(sleeps, sizeof(sleeps), " and %" PRIu64 " of %" PRIu64 " sleeps",
			 filter->sleeps[0], filter->sleeps[1]);
	cli_note("%s has %" PRIu64 " of %" PRIu64 " samples%s, from %s %" PRIu64 " of %" PRIu64
		 " spans",
		 filter->output, filter->samples[0], filter->samples[1], sleeps,
		 selector->invert ? "outside" : "inside", selector->nr_chosen, selector->nr_named);
	if (selector->nr_chosen)
		spans_advise_on_samples(&filter->pass, filter->samples[0]);
}

static int write_result(struct filter *filter, int fd)
{
	struct pm_recording *recording = &filter->recording;
	int status = selector_choose(&filter->selector, recording), err, write_err;

	if (status)
		return status;
	err = pm_writer_start(&filter->writer, pm_reader_facts(recording->reader).file, fd);
	if (!err)
		err = pm_pass_run(&filter->pass, "writing");
	write_err = pm_writer_finish(&filter->writer);
	if (write_err)
		return cli_error("%s: %s", filter->output, strerror(-write_err));
	return err ? recording_failed(recording, err) : spans_report(&filter->pass, NULL);
}

int cmd_filter(int argc, char **argv)
{
	static struct filter filter;
	static struct pm_consumer copier = { .item = copy_item, .context = &filter };
	struct pm_outfile file;
	int status;

	filter.recording.path = DEFAULT_RECORDING;
	filter.pass = (struct pm_pass){ &filter.recording, { .chosen = &filter.selector.chosen } };
	pm_pass_add(&filter.pass, &copier);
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
	pm_spans_clear(&filter.pass.spans);
	pm_selector_clear(&filter.selector);
	pm_recording_close(&filter.recording);
	return status;
}
