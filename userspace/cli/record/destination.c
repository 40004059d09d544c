// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <ftw.h>

#include "cli/ui/cli.h"
#include "cli/ui/output.h"
#include "destination.h"

/* A command would mix its own output into the recording, so it gets standard error. */
static int open_stream(struct destination *to)
{
	struct stat stream, ours;

	if (output_open(&to->stream, to->name, 0))
		return EXIT_FAILURE;
	to->stream_fd = to->stream.fd;
	if (isatty(to->stream_fd))
		return cli_error("%s is a terminal; redirect it, or name a file", to->name);
	if (!fstat(to->stream_fd, &stream) && !fstat(STDOUT_FILENO, &ours) &&
	    !S_ISCHR(stream.st_mode) && stream.st_dev == ours.st_dev &&
	    stream.st_ino == ours.st_ino)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	return 0;
}

int destination_choose(struct destination *to, const char *name, char **command)
{
	char data[PATH_MAX + 8];
	struct stat status;
	int err;

	*to = (struct destination){ .path = "-", .stream_fd = -1, .name = name };
	if (output_spare_command(name, command))
		return EXIT_FAILURE;
	if (pm_outfile_is_stream(name))
		return open_stream(to);
	err = pm_outfile_follow(name, to->path);
	snprintf(data, sizeof(data), "%s/data", to->path);
	/* With --threads or --kcore, a recording is a directory. */
	if (!err && !stat(to->path, &status) && S_ISDIR(status.st_mode) && access(data, F_OK))
		err = -EISDIR;
	return err ? cli_error("cannot write to %s: %s", name, strerror(-err)) : 0;
}

int destination_clear(struct destination *to)
{
	struct stat status;

	to->existed = to->stream_fd < 0 && !stat(to->path, &status);
	if (!to->existed || !status.st_size)
		return 0;
	snprintf(to->aside, sizeof(to->aside), "%s.old.%d", to->path, getpid());
	if (rename(to->path, to->aside))
		return cli_error("cannot move the earlier %s aside: %s", to->name, strerror(errno));
	return 0;
}

static int remove_if_perfs(const char *path, const struct stat *status, int type, struct FTW *at)
{
	(void)status;
	(void)type;
	if (!at->level || !fnmatch("@(data?(.+([0-9]))|kcore?(_dir*)|kallsyms|modules)",
				   path + at->base, FNM_EXTMATCH))
		remove(path);
	return 0;
}

/* Of a directory, only what perf puts there. */
static void remove_recording(const char *path)
{
	nftw(path, remove_if_perfs, 4, FTW_DEPTH | FTW_PHYS);
}

void destination_keep(struct destination *to)
{
	char old[PATH_MAX + 8];

	if (!*to->aside)
		return;
	snprintf(old, sizeof(old), "%s.old", to->path);
	remove_recording(old);
	if (rename(to->aside, old))
		cli_warn("the earlier recording is now %s; %s: %s", to->aside, old, strerror(errno));
}

void destination_undo(struct destination *to)
{
	if (to->stream_fd >= 0)
		return;
	if (*to->aside || !to->existed)
		remove_recording(to->path);
	if (*to->aside ? rename(to->aside, to->path) : to->existed && truncate(to->path, 0))
		cli_warn("cannot put back %s: %s", *to->aside ? to->aside : to->name,
			 strerror(errno));
}
