// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "outfile.h"

/* The name under which it is written, on a file system that has no nameless files. */
static char unfinished[PATH_MAX + 32];

static void drop_and_die(int number)
{
	unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static bool is_same(const struct stat *status, int fd)
{
	struct stat other;

	return !fstat(fd, &other) && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

static int open_named(const char *directory)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	snprintf(unfinished, sizeof(unfinished), "%s/.perfmark.XXXXXX", directory);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], drop_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
	return mkostemp(unfinished, O_CLOEXEC);
}

int outfile_open(struct outfile *file, const char *name, const struct pm_file *input)
{
	char copy[PATH_MAX], *directory;
	struct stat status;

	file->name = name;
	if (!stat(name, &status)) {
		if (is_same(&status, input->fd))
			return cli_error("%s: that is the input; name another file", name);
		if (!S_ISREG(status.st_mode))
			return cli_error("%s: not a regular file", name);
	}
	if (!realpath(name, file->path) &&
	    (size_t)snprintf(file->path, sizeof(file->path), "%s", name) >= sizeof(file->path))
		return cli_error("%s: %s", name, strerror(ENAMETOOLONG));
	directory = dirname(memcpy(copy, file->path, sizeof(copy)));
	if (input->is_directory && !stat(directory, &status) &&
	    is_same(&status, input->directory_fd))
		return cli_error("%s: that is inside the input; name another file", name);
	/* So that going over a limit on file size is an error like any other. */
	signal(SIGXFSZ, SIG_IGN);
	file->fd = access("/proc/self/fd", X_OK) ? -1 :
		   open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (file->fd < 0)
		file->fd = open_named(directory);
	return file->fd < 0 ? cli_error("%s: %s", name, strerror(errno)) : 0;
}

/* A link cannot replace a file, so that takes a name of its own first. */
static int link_nameless(const struct outfile *file)
{
	char source[40], copy[PATH_MAX];

	snprintf(source, sizeof(source), "/proc/self/fd/%d", file->fd);
	snprintf(unfinished, sizeof(unfinished), "%s/.perfmark.%d",
		 dirname(memcpy(copy, file->path, sizeof(copy))), getpid());
	return linkat(AT_FDCWD, source, AT_FDCWD, unfinished, AT_SYMLINK_FOLLOW);
}

int outfile_close(struct outfile *file, int status)
{
	bool failed = !status && !*unfinished && link_nameless(file);

	failed |= close(file->fd) != 0;
	if (!status && (failed || rename(unfinished, file->path)))
		status = cli_error("%s: %s", file->name, strerror(errno));
	if (status && *unfinished)
		unlink(unfinished);
	return status;
}
