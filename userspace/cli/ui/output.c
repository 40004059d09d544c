// SPDX-License-Identifier: MIT
#include "cli.h"
#include "output.h"

int output_spare(const char *name, const char *input)
{
	struct pm_error error;

	return pm_outfile_spare(name, input, &error) ? cli_error("%s", error.text) : 0;
}

int output_spare_command(const char *name, char **command)
{
	struct pm_error error;

	for (char **word = command; word && *word; word++)
		if (pm_outfile_spare_argument(name, *word, &error))
			return cli_error("%s", error.text);
	return command ? output_spare(name, "-") : 0;
}

static void on_size_limit(int number)
{
	(void)number;
}

int output_open(struct pm_outfile *file, const char *name, unsigned int flags)
{
	struct pm_error error;

	/* Going over ulimit -f is then an error like any other, here but not in a command. */
	if (signal(SIGXFSZ, on_size_limit) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	return pm_outfile_open(file, name, flags, &error) ? cli_error("%s", error.text) : 0;
}

int output_close(struct pm_outfile *file, int status)
{
	struct pm_error error;
	int err;

	if (status) {
		pm_outfile_drop(file);
		return status;
	}
	err = pm_outfile_commit(file, &error);
	return err && err != -EPIPE ? cli_error("%s", error.text) : 0;
}
