// SPDX-License-Identifier: MIT
/*
 * Starting the command so that none of the starting is counted. It is traced
 * only that far, and runs free once the counters are on it.
 */
#include <sys/ptrace.h>
#include <sys/xattr.h>

#include "stat.h"

#define TRACE_OPTIONS (PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACESYSGOOD)

/* Its exec drops all counters; and traced by an ordinary user, it would run unprivileged. */
static bool gains_privilege(const char *name)
{
	char path[PATH_MAX];
	struct stat file;

	if (!child_find(name, path) || stat(path, &file))
		return false;
	return (file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
	       (file.st_mode & S_ISGID && file.st_gid != getegid()) ||
	       (geteuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static int do_without_tracing(struct stat_job *job, const char *why)
{
	if (job->from == STAT_FROM_MAIN)
		return cli_error("cannot stop %s at main: %s", job->command[0], why);
	cli_warn("counting from within exec, as perf does: %s", why);
	job->from = STAT_FROM_EXEC;
	return 0;
}

static int ended_early(struct stat_job *job)
{
	int status = child_wait(&job->child);

	cli_error("%s ended before %s", job->command[0],
		  job->from == STAT_FROM_MAIN ? "main" : "its first instruction");
	return status ?: EXIT_FAILURE;
}

int stat_launch_hold(struct stat_job *job)
{
	pid_t pid = job->child.pid;
	int err, status;

	if (job->from == STAT_FROM_ATTACH)
		return 0;
	if ((geteuid() || job->from == STAT_FROM_EXEC) && gains_privilege(job->command[0]))
		return cli_error("%s runs with other privileges, so only root can count it, and not --from exec",
				 job->command[0]);
	if (job->from == STAT_FROM_EXEC)
		return 0;
	if (ptrace(PTRACE_SEIZE, pid, 0, (long)TRACE_OPTIONS))
		return do_without_tracing(job, "ptrace is not allowed here");

	child_go(&job->child);
	err = run_to_start(pid);
	status = child_check_exec(&job->child);
	if (status)
		return status;
	if (!err && job->from == STAT_FROM_MAIN)
		err = run_to_main(pid);
	if (err == -ESRCH)
		return ended_early(job);
	if (err)
		return cli_error("cannot find main in %s, which takes a 64-bit program with glibc's start-up code; try without --from main",
				 job->command[0]);
	return 0;
}

int stat_launch_release(struct stat_job *job)
{
	if (job->from != STAT_FROM_START && job->from != STAT_FROM_MAIN)
		return child_start(&job->child);
	ptrace(PTRACE_DETACH, job->child.pid, 0, 0);
	return 0;
}
