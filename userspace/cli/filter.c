// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"
#include "decode/perfdata/writer.h"
#include "selector.h"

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
	struct walk walk;
	struct selector selector;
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
			*(option == 'i' ? &filter->walk.clocks.path : &filter->output) = optarg;
	cli_no_operands(argc, argv);
	if (!filter->output || !*filter->output)
		cli_usage_error("name the result with -o FILE");
	if (!strcmp(filter->output, "-"))
		cli_usage_error("the result must be a file, since perf cannot read it from a pipe");
	if (!selector_is_set(&filter->selector))
		cli_usage_error("choose spans with --span, --where, --longer-than or --slowest");
}

/* A batch stands for no moment, and holds the marks of many spans. */
static int copy_item(struct pm_spans *spans, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	const struct pm_record *record = item->record;
	struct filter *filter = spans->context;
	enum pm_role role;
	bool is_wanted;

	if (item->mark && item->mark->source == PERFMARK_SOURCE_BUFFER)
		return 0;
	if (record->type != PERF_RECORD_SAMPLE)
		return pm_writer_add(&filter->writer, record, 0) ? -ECANCELED : 0;
	role = spans->sleeps.roles.of_event[record->event->index].role;
	is_wanted = selector_wants(&filter->selector, spans, thread);
	if (role == PM_ROLE_PROFILE || role == PM_ROLE_SLEEP) {
		uint64_t *counts = role == PM_ROLE_SLEEP ? filter->sleeps : filter->samples;

		counts[0] += is_wanted;
		counts[1]++;
	}
	filter->lacks_time |= !record->time || record->tid == PM_UNKNOWN;
	if (is_wanted ? pm_writer_add(&filter->writer, record, 0) :
			pm_writer_skip(&filter->writer, record))
		return -ECANCELED;
	return 0;
}

static void sum_up(const struct filter *filter, const struct pm_spans *spans)
{
	const struct selector *selector = &filter->selector;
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
		walk_advise_on_samples(spans, filter->samples[0]);
}

static int write_result(struct filter *filter, struct pm_spans *spans, int fd)
{
	int status = 0, err;

	if (!pm_writer_start(&filter->writer, filter->walk.clocks.reader->file, fd))
		status = walk_spans(&filter->walk, spans, "writing");
	err = pm_writer_finish(&filter->writer);
	if (err && !status)
		return cli_error("%s: %s", filter->output, strerror(-err));
	return status ?: walk_report(&filter->walk, spans);
}

int cmd_filter(int argc, char **argv)
{
	static const struct pm_span_ops ops = { .item = copy_item };
	static struct filter filter;
	struct pm_spans spans = { .ops = &ops,
				  .context = &filter,
				  .chosen = &filter.selector.chosen };
	struct pm_outfile file;
	int status;

	filter.walk.clocks.path = DEFAULT_RECORDING;
	parse_options(argc, argv, &filter);
	status = walk_open(&filter.walk) ?: output_spare(filter.output, filter.walk.clocks.path) ?:
		 output_open(&file, filter.output, PM_OUTFILE_PRIVATE | PM_OUTFILE_SEEKABLE);
	if (!status)
		status = output_close(&file, selector_choose(&filter.selector, &filter.walk) ?:
					     write_result(&filter, &spans, file.fd));
	if (!status)
		sum_up(&filter, &spans);
	pm_spans_clear(&spans);
	selector_clear(&filter.selector);
	pm_recording_close(&filter.walk.clocks);
	return status;
}
