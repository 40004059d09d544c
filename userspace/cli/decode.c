// SPDX-License-Identifier: MIT
#include "base/strbuf.h"
#include "cli/ui/cli.h"
#include "cli/ui/clocks.h"
#include "cli/ui/print.h"
#include "cli/ui/recording.h"

static const char help[] =
	"Usage: perfmark decode [-i FILE] [--clock C] [--format text|json] [--all]\n"
	"Print the marks of a recording in time order.\n"
	"\n"
	"  -i, --input FILE   the recording (default perf.data; - is standard input)\n"
	"      --clock C      times in perf (default), sched, raw, mono, boot, real, tai\n"
	"                     or a clock that the program named\n"
	"      --format FMT   text, or json for one object a line\n"
	"      --type LAYOUT  " RECORDING_TYPE_HELP
	"      --all          layouts, clock snapshots, sleeps and wake-ups too\n"
	"\n"
	"Example:\n"
	"  perf record -R -e perfmark/mark/ -- sh -c 'echo hello > /dev/perfmark'\n"
	"  perfmark decode\n";

struct options {
	const char *clock;
	bool all;
	bool json;
};

/* Pairs the marks as they come. No exits are read, so it starts anew after this many threads. */
#define MAX_THREADS (1 << 17)

struct ends {
	struct pm_spans spans;
	struct pm_hindsight hindsight;
	struct pm_consumer consumer;
	/* The mark at hand, with the name and the times of the span that it has closed. */
	struct perfmark_mark mark;
	struct strbuf name;
};

static int take_end(void *context, struct pm_span *span)
{
	struct ends *ends = context;

	if (span->flags & PM_SPAN_CUT_OFF)
		return 0;
	ends->name.size = 0;
	strbuf_add(&ends->name, span->name, span->name_size);
	ends->mark.name = strbuf_str(&ends->name);
	ends->mark.name_size = ends->name.size;
	ends->mark.begin = ends->mark.raw_ns - span->duration_ns;
	ends->mark.end = ends->mark.raw_ns;
	return 0;
}

static void clear_ends(struct ends *ends)
{
	if (ends->spans.reader)
		pm_spans_finish(&ends->spans);
	pm_spans_clear(&ends->spans);
	pm_hindsight_clear(&ends->hindsight);
	free(ends->name.at);
	*ends = (struct ends){};
}

/* A failure costs only the names. */
static void name_end(struct ends *ends, struct pm_recording *recording, struct pm_item *item)
{
	uint32_t kind = item->mark->kind;

	if (kind != PERFMARK_KIND_BEGIN && kind != PERFMARK_KIND_END &&
	    kind != PERFMARK_KIND_ASYNC_BEGIN && kind != PERFMARK_KIND_ASYNC_END &&
	    !(item->mark->flags & PERFMARK_IS_AFTER_GAP))
		return;
	if (!ends->spans.reader || ends->spans.threads.count == MAX_THREADS) {
		clear_ends(ends);
		ends->consumer = (struct pm_consumer){ .end = take_end, .context = ends };
		ends->spans.consumers = &ends->consumer;
		pm_spans_start(&ends->spans, recording->reader, &ends->hindsight);
	}
	ends->mark = *item->mark;
	pm_spans_take(&ends->spans, item);
	item->mark = &ends->mark;
}

/* Only another clock takes a first pass, and so the whole of a pipe. */
static int open_input(const struct options *options, struct pm_recording *recording, int *clock)
{
	unsigned int flags = options->all ? PERFMARK_READ_ALL : 0;

	if (!options->clock)
		return recording_open(recording, flags);
	if (clocks_open(recording, flags))
		return EXIT_FAILURE;
	return clocks_choose(recording, "--clock", options->clock, clock);
}

static int print_marks(const struct options *options, struct pm_recording *recording, int clock)
{
	int err = 0, status;
	bool printed = false;
	struct ends ends __attribute__((cleanup(clear_ends))) = {};
	struct pm_item item;

	while (!out_stdout.error && pm_recording_next(recording, &item)) {
		struct pm_clock_view to = { clock, &item.batch->timens };

		name_end(&ends, recording, &item);
		if (clock == PERFMARK_CLOCK_PERF)
			print_mark(&out_stdout, item.mark, (int64_t)item.mark->time_ns,
				   options->json);
		else
			err = clocks_print_mark(recording, &item, to, options->json);
		if (err)
			return clocks_failed(recording, err);
		printed = true;
	}
	if (out_flush(&out_stdout))
		return EXIT_SUCCESS;
	clocks_report(recording);
	status = recording_report(recording);
	return status || printed ? status : recording_advise(recording);
}

int cmd_decode(int argc, char **argv)
{
	struct pm_recording recording = { .path = DEFAULT_RECORDING };
	struct options options = {};
	const struct cli_option table[] = {
		{ "input", 'i', .text = &recording.path },
		{ "clock", .text = &options.clock, .none = "perf" },
		{ "format", .json = &options.json },
		RECORDING_TYPE_OPTION,
		{ "all", .flag = &options.all },
		{}
	};
	int clock = PERFMARK_CLOCK_PERF, status;

	cli_take_options(argc, argv, table, help);
	cli_no_operands(argc, argv);
	status = open_input(&options, &recording, &clock);
	if (!status)
		status = print_marks(&options, &recording, clock);
	pm_recording_close(&recording);
	return status;
}
