// SPDX-License-Identifier: MIT
/*
 * --trace-marker. A program may find tracefs unmounted or closed to it, so a path is
 * followed as far as the kernel lets us, and from there on its names count.
 */
#include <libgen.h>
#include <linux/magic.h>
#include <linux/perfmark.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "hooks.h"

#define MAX_LINKS 40
/* A regular file that the program may write. */
#define WRITABLE_FILE "/proc/self/comm"

static const struct stand_in stand_ins[] = {
	{ "trace_marker", PERFMARK_DEVICE, WRITABLE_FILE, .is_marker = true },
	{ "trace_marker_raw", PERFMARK_DEVICE, WRITABLE_FILE, .is_marker = true, .is_raw = true },
	{ "tracing_on", "/dev/null", WRITABLE_FILE, .is_marker = false },
	{ "tracing", NULL, "/proc/self", .is_marker = false },
};

/* Makes @name, of PATH_MAX bytes, the path of what its last part links to. */
static void follow_links(char *name)
{
	char target[PATH_MAX];
	ssize_t size;

	for (int i = 0; i < MAX_LINKS && (size = readlink(name, target, sizeof(target))) > 0; i++) {
		char *last = *target == '/' || !strchr(name, '/') ? name : strrchr(name, '/') + 1;

		snprintf(last, name + PATH_MAX - last, "%.*s", (int)size, target);
	}
}

/* Takes @name apart. */
static bool is_in_tracefs(char *name)
{
	/* As in a container that has no /sys. */
	bool is_by_name = !strncmp(name, "/sys/kernel/", strlen("/sys/kernel/"));
	bool is_missing = false;
	struct statfs mount;

	while (statfs(name = dirname(name), &mount)) {
		is_missing = errno == ENOENT;
		if (!strcmp(name, ".") || !strcmp(name, "/"))
			return false;
	}
	if (mount.f_type == TRACEFS_MAGIC)
		return !is_missing;
	return mount.f_type == DEBUGFS_MAGIC || mount.f_type == SYSFS_MAGIC || is_by_name;
}

const struct stand_in *marker_stand_in(int directory, const char *path)
{
	char name[PATH_MAX];
	size_t length;

	/* A bad pointer stays the program's EFAULT. */
	if (syscall(SYS_readlinkat, directory, path, name, 1) < 0 && errno == EFAULT)
		return NULL;
	if (*path == '/' || directory == AT_FDCWD)
		snprintf(name, sizeof(name), "%s", path);
	else
		snprintf(name, sizeof(name), "/proc/thread-self/fd/%d/%s", directory, path);
	follow_links(name);
	for (length = strlen(name); length > 1 && name[length - 1] == '/';)
		name[--length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++)
		if (!strcmp(strrchr(name, '/') ? strrchr(name, '/') + 1 : name, stand_ins[i].name))
			return is_in_tracefs(name) ? &stand_ins[i] : NULL;
	return NULL;
}

/* fopen() has no way to ask for O_ASYNC, and fcntl() cannot add it. */
void marker_make_raw(int fd)
{
	long raw = syscall(SYS_openat, AT_FDCWD, PERFMARK_DEVICE, O_WRONLY | O_ASYNC | O_CLOEXEC);

	dup3((int)raw, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
	syscall(SYS_close, raw);
}
