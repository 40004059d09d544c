// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli.h"
#include "print.h"
#include "recording.h"

static const char help[] =
	"Usage: perfmark decode [-i FILE] [--format text|json] [--all]\n"
	"Print the marks of a recording in time order.\n"
	"\n"
	"  -i, --input FILE   the recording (default perf.data; - is standard input)\n"
	"      --format FMT   text, or json for one object a line\n"
	"      --all          clock snapshots and sleeps too\n"
	"\n"
	"Example:\n"
	"  perf record -R -e perfmark/mark/ -- sh -c 'echo hello > /dev/perfmark'\n"
	"  perfmark decode\n";

struct options {
	const char *path;
	unsigned int flags;
	bool json;
};

static struct options parse_options(int argc, char **argv)
{
	static const struct option longs[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "format", required_argument, NULL, 'f' },
		{ "all", no_argument, NULL, 'A' },
		{}
	};
	struct options options = { .path = DEFAULT_RECORDING };
	int option;

	while ((option = cli_getopt(argc, argv, "i:", longs, help)) != -1) {
		if (option == 'i')
			options.path = optarg;
		else if (option == 'f')
			options.json = cli_format_is_json(optarg);
		else
			options.flags |= PERFMARK_READ_ALL;
	}
	cli_no_operands(argc, argv);
	return options;
}

int cmd_decode(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct perfmark_reader *reader = recording_open(options.path, options.flags);
	const struct perfmark_mark *mark;
	int result = 0, status = EXIT_SUCCESS;
	bool printed = false;

	if (!reader)
		return EXIT_FAILURE;
	while (!out_stdout.error && (result = perfmark_reader_next(reader, &mark)) > 0) {
		print_mark(&out_stdout, mark, (int64_t)mark->time_ns, options.json);
		printed = true;
	}
	if (!out_flush(&out_stdout))
		status = recording_report(reader, options.path, result);
	if (!status && !printed)
		status = recording_advise(reader, options.path);
	perfmark_reader_free(reader);
	return status;
}
