// SPDX-License-Identifier: MIT
#include <sys/stat.h>

#include "cli/run/cache.h"
#include "cli/ui/cli.h"
#include "cli/ui/output.h"
#include "cli/ui/recording.h"

static const char help[] =
	"Usage: perfmark pack [-i FILE] -o DIRECTORY\n"
	"Copy a recording and the programs that its stacks are in, for another machine.\n"
	"\n"
	"  -i, --input FILE        the recording (default perf.data; - is standard input)\n"
	"  -o, --output DIRECTORY  a new directory, which every command takes with -i\n"
	"\n"
	"Example:\n"
	"  perfmark pack -o night\n"
	"  perfmark export -i night --format folded\n";

static int pack(struct pm_file *file, const char *directory)
{
	char path[PATH_MAX + 8];
	struct pm_outfile copy;
	size_t count;
	int err;

	if (file->is_directory)
		return cli_error("the recording is a directory; make one file of it with perfmark filter or perf inject");
	if (mkdir(directory, 0700))
		return cli_error("cannot make the directory %s: %s", directory, strerror(errno));
	snprintf(path, sizeof(path), "%s/data", directory);
	if (output_open(&copy, path, PM_OUTFILE_PRIVATE))
		return EXIT_FAILURE;
	err = pm_copy_file(file->fd, copy.fd);
	if (output_close(&copy, err ? cli_error("cannot write to %s: %s", path, strerror(-err)) : 0))
		return EXIT_FAILURE;
	count = cache_keep_builds(file, directory);
	cli_note("%s has the recording and %zu file%s of code", directory, count, cli_plural(count));
	return EXIT_SUCCESS;
}

int cmd_pack(int argc, char **argv)
{
	struct pm_recording recording = { .path = DEFAULT_RECORDING };
	const char *directory = NULL;
	const struct cli_option options[] = {
		{ "input", 'i', .text = &recording.path },
		{ "output", 'o', .text = &directory },
		{}
	};
	int status;

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	if (!directory)
		cli_usage_error("name a new directory with -o");
	status = recording_open(&recording, PM_READ_REWINDABLE);
	if (!status)
		status = pack(pm_reader_facts(recording.reader).file, directory);
	pm_recording_close(&recording);
	return status;
}
