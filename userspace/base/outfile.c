// SPDX-License-Identifier: MIT
#include <sys/xattr.h>

#include "outfile.h"

/* The kernel's own limit. */
#define MAX_LINKS 40

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* The descriptor of ours that @path is a name for, or -1. */
static int descriptor_named(const char *path)
{
	const char *number = path + directory_length(path);

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) &&
	    strncmp(path, "/proc/self/fd/", strlen("/proc/self/fd/")))
		return -1;
	if (!*number || number[strspn(number, "0123456789")])
		return -1;
	return (int)pm_min(strtoul(number, NULL, 10), INT_MAX);
}

/* Unlike realpath(), it gets to a file that does not exist yet, and stops at a descriptor. */
int pm_outfile_follow(const char *name, char path[PATH_MAX])
{
	char target[PATH_MAX];

	if (snprintf(path, PATH_MAX, "%s", name) >= PATH_MAX)
		return -ENAMETOOLONG;
	/* The kernel will not follow a link that another user has left in /tmp, so nor may we. */
	if (descriptor_named(path) < 0 && faccessat(AT_FDCWD, name, F_OK, AT_EACCESS) &&
	    errno != ENOENT)
		return -errno;
	for (int i = 0; i < MAX_LINKS; i++) {
		ssize_t size = readlink(path, target, sizeof(target));
		int kept;

		if (size < 0 || descriptor_named(path) >= 0)
			return 0;
		kept = *target == '/' ? 0 : directory_length(path);
		if (kept + size >= PATH_MAX)
			return -ENAMETOOLONG;
		*(char *)mempcpy(path + kept, target, size) = '\0';
	}
	return -ELOOP;
}

static bool is_same(const char *path, const struct stat *other)
{
	int fd = descriptor_named(path);
	struct stat status;

	return !(fd < 0 ? stat(path, &status) : fstat(fd, &status)) &&
	       status.st_dev == other->st_dev && status.st_ino == other->st_ino;
}

/* Replacing the file behind standard output or error would drop what is written there. */
static int descriptor_for(const char *path)
{
	struct stat status;

	for (int fd = STDOUT_FILENO; descriptor_named(path) < 0 && fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &status) && S_ISREG(status.st_mode) && is_same(path, &status))
			return fd;
	return descriptor_named(path);
}

bool pm_outfile_is_stream(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	return (!pm_outfile_follow(name, path) && descriptor_for(path) >= 0) ||
	       (!stat(name, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

int pm_outfile_spare(const char *name, const char *input, struct pm_error *error)
{
	char path[PATH_MAX];
	struct stat status;

	if ((strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) ||
	    pm_outfile_follow(name, path))
		return 0;
	if (S_ISREG(status.st_mode) && is_same(path, &status))
		return pm_fail(error, -EEXIST, "%s: that is the input; name another file", name);
	if (!S_ISDIR(status.st_mode) || pm_outfile_is_stream(name))
		return 0;
	path[directory_length(path)] = '\0';
	if (is_same(*path ? path : ".", &status))
		return pm_fail(error, -EEXIST, "%s: that is inside the input; name another file",
			       name);
	return 0;
}

int pm_outfile_spare_argument(const char *name, const char *word, struct pm_error *error)
{
	struct stat status;

	if (access(word, F_OK) && strchr(word, '='))
		word = strchr(word, '=') + 1;
	if (stat(word, &status) || !S_ISREG(status.st_mode))
		return 0;
	return pm_outfile_spare(name, word, error);
}

static int open_stream(const struct pm_outfile *file)
{
	int fd = descriptor_for(file->path);

	/* Opened anew, a redirected file would be written from its start, and a socket refused. */
	fd = fd < 0 ? open(file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
		      fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return fd < 0 ? -errno : fd;
}

/* A name of our own in the file's directory. */
static void name_sibling(const struct pm_outfile *file, char *sibling, size_t size)
{
	snprintf(sibling, size, "%.*s.perfmark.%d.%llx", directory_length(file->path), file->path,
		 getpid(), (unsigned long long)pm_now(CLOCK_MONOTONIC));
}

/* It has no name until the commit, so that nothing is left behind if we are killed. */
static int open_nameless(const struct pm_outfile *file, mode_t mode)
{
	char path[PATH_MAX + 64];
	int fd;

	snprintf(path, sizeof(path), "%.*s.", directory_length(file->path), file->path);
	fd = open(path, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (fd >= 0)
		return fd;
	name_sibling(file, path, sizeof(path));
	fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

static int open_file(struct pm_outfile *file, bool is_private, struct pm_error *error)
{
	struct stat old;
	int fd;

	if (stat(file->path, &old))
		return errno == ENOENT && *file->path ?
			       open_nameless(file, is_private ? 0600 : 0666) : -errno;
	if (S_ISDIR(old.st_mode))
		return -EISDIR;
	if (faccessat(AT_FDCWD, file->path, W_OK, AT_EACCESS))
		return -errno;
	fd = open_nameless(file, 0600);
	/* The file may be written, but its directory may not. */
	file->is_in_place = fd == -EACCES || fd == -EROFS;
	if (file->is_in_place)
		return pm_temporary_file(error);
	/* Another user's file is no place for what is private. */
	if (fd < 0 || (is_private && old.st_uid != geteuid()))
		return fd;
	/* A new file can stand in only if it can be the same in all but its contents. */
	file->is_in_place = old.st_nlink > 1 ||
			    getxattr(file->path, "system.posix_acl_access", NULL, 0) > 0 ||
			    fchown(fd, old.st_uid, old.st_gid) ||
			    fchmod(fd, old.st_mode & ACCESSPERMS);
	return fd;
}

int pm_outfile_open(struct pm_outfile *file, const char *name, unsigned int flags,
		    struct pm_error *error)
{
	int err = pm_outfile_follow(name, file->path);

	file->name = name;
	file->is_stream = pm_outfile_is_stream(name);
	file->is_in_place = false;
	file->stream_fd = -1;
	if (err)
		file->fd = err;
	else if (file->is_stream)
		file->fd = open_stream(file);
	else
		file->fd = open_file(file, flags & PM_OUTFILE_PRIVATE, error);
	if (file->fd < 0)
		return pm_fail(error, file->fd, "cannot write to %s: %s", name,
			       strerror(-file->fd));
	if (!file->is_stream || !(flags & PM_OUTFILE_SEEKABLE))
		return 0;
	file->stream_fd = file->fd;
	file->fd = pm_temporary_file(error);
	if (file->fd >= 0)
		return 0;
	close(file->stream_fd);
	return file->fd;
}

/* The room is claimed first, so that a full disk leaves an old file as it was. */
static int copy_to_path(int from, const char *path, int flags)
{
	struct stat status;
	int to, err;

	if (fstat(from, &status))
		return -errno;
	to = open(path, O_WRONLY | O_CLOEXEC | flags, status.st_mode & ACCESSPERMS);
	if (to < 0)
		return -errno;
	if (fallocate(to, FALLOC_FL_KEEP_SIZE, 0, status.st_size) &&
	    (errno == ENOSPC || errno == EDQUOT))
		err = -errno;
	else
		err = pm_copy_file(from, to);
	if (!err && ftruncate(to, status.st_size))
		err = -errno;
	return close(to) && !err ? -errno : err;
}

/* A link cannot replace a file, so the new one takes a name of its own first. */
static int replace(const struct pm_outfile *file)
{
	char source[40], sibling[PATH_MAX + 64];
	int err = 0;

	/* A network file system tells of a full disk only when a descriptor is closed. */
	if (close(dup(file->fd)) && errno != EBADF)
		return -errno;
	snprintf(source, sizeof(source), "/proc/self/fd/%d", file->fd);
	name_sibling(file, sibling, sizeof(sibling));
	if (linkat(AT_FDCWD, source, AT_FDCWD, sibling, AT_SYMLINK_FOLLOW))
		err = copy_to_path(file->fd, sibling, O_CREAT | O_EXCL);
	if (!err && rename(sibling, file->path))
		err = -errno;
	if (err)
		unlink(sibling);
	/* The name is not ours to replace, as with a file that is mounted into a container. */
	if (err == -EACCES || err == -EPERM || err == -EROFS || err == -EBUSY)
		err = copy_to_path(file->fd, file->path, 0);
	return err;
}

int pm_outfile_commit(struct pm_outfile *file, struct pm_error *error)
{
	int err = 0;

	if (file->is_in_place)
		err = copy_to_path(file->fd, file->path, 0);
	else if (!file->is_stream)
		err = replace(file);
	else if (file->stream_fd >= 0)
		err = pm_copy_file(file->fd, file->stream_fd);
	pm_outfile_drop(file);
	return err ? pm_fail(error, err, "cannot write to %s: %s", file->name, strerror(-err)) : 0;
}

void pm_outfile_drop(struct pm_outfile *file)
{
	close(file->fd);
	if (file->stream_fd >= 0)
		close(file->stream_fd);
}
