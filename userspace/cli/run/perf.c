// SPDX-License-Identifier: MIT
#include <sys/prctl.h>

#include "base/util.h"
#include "perf.h"

static _Noreturn void become_perf(const char *path, const char *const *argv, const int fds[3],
				  unsigned int flags, pid_t parent)
{
	for (int fd = 0; fd < 3; fd++)
		if (fds[fd] != fd)
			dup2(fds[fd], fd);
	if (flags & PERF_APART) {
		setsid();
		signal(SIGINT, SIG_DFL);
		signal(SIGPIPE, SIG_IGN);
		signal(SIGXFSZ, SIG_IGN);
	}
	/* The user's settings could change what is recorded, or turn the stacks upside down. */
	setenv("PERF_CONFIG", "/dev/null", 1);
	prctl(PR_SET_PDEATHSIG, SIGINT);
	if (getppid() == parent)
		execvp(path, (char *const *)argv);
	_exit(EXIT_CANNOT_RUN);
}

int perf_start(struct child *perf, const char *const *argv, const int fds[3], unsigned int flags)
{
	pid_t parent = getpid();
	char path[PATH_MAX];

	if (!child_find(argv[0], path))
		return -ENOENT;
	/* If it was left ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	*perf = (struct child){ .pid = fork(), .socket = -1, .name = argv[0] };
	if (!perf->pid)
		become_perf(path, argv, fds, flags, parent);
	return perf->pid < 0 ? -errno : 0;
}

int installed_perf_version(void)
{
	static const char *const argv[] = { "perf", "--version", NULL };
	int ends[2], null, status;
	char text[64] = "", *dot;
	unsigned long major;
	struct child perf;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return 0;
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	status = perf_start(&perf, argv, (int []){ null, ends[1], null }, 0) ?: child_wait(&perf);
	if (status || read(ends[0], text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(null);
	close(ends[0]);
	close(ends[1]);
	major = strtoul(text + strcspn(text, "0123456789"), &dot, 10);
	if (*dot != '.' || major > 999)
		return 0;
	return (int)PERF_VERSION(major, pm_min(strtoul(dot + 1, NULL, 10), 999));
}
