// SPDX-License-Identifier: MIT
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
	"      --all          clock snapshots and sleeps too\n"
	"\n"
	"Example:\n"
	"  perf record -R -e perfmark/mark/ -- sh -c 'echo hello > /dev/perfmark'\n"
	"  perfmark decode\n";

struct options {
	const char *clock;
	bool all;
	bool json;
};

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
	struct pm_item item;

	while (!out_stdout.error && pm_recording_next(recording, &item)) {
		struct pm_clock_view to = { clock, &item.batch->timens };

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
