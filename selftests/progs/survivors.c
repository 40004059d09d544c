// SPDX-License-Identifier: MIT
/*
 * Usage: survivors COMMAND
 *
 * Leaves processes behind that have had to do with perfmark in every way, lets go of
 * the module, and runs the shell's COMMAND, which is to unload it. Then the processes
 * wake, fork and exit. It needs root, and does not link the library.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), abort()))

/* The survivors go on when this is closed. */
static int go[2];

static int event_open(__u32 type, __u64 config, pid_t pid)
{
	struct perf_event_attr attr = {
		.type = type, .size = sizeof(attr), .config = config,
		.exclude_kernel = 1, .inherit = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
}

static int listen_to(pid_t pid, __u64 config)
{
	return event_open(PERFMARK_PERF_TYPE, config, pid);
}

static bool wait_for_all(void)
{
	bool all_well = true;
	int status;

	while (wait(&status) > 0)
		all_well &= !status;
	return all_well;
}

static void survive(void)
{
	char byte;

	close(go[1]);
	MUST(!read(go[0], &byte, 1));
	_exit(fork() && !wait_for_all());
}

/* Returns a process that has stopped itself after @prepare. */
static pid_t start(void (*prepare)(void))
{
	pid_t pid = fork();

	if (!pid) {
		if (prepare)
			prepare();
		raise(SIGSTOP);
		survive();
	}
	MUST(waitpid(pid, NULL, WUNTRACED) == pid);
	return pid;
}

static void mark_and_switch(void)
{
	struct perfmark_gate_args gate = { .flags = PERFMARK_GATE_OPEN | PERFMARK_GATE_PROCESS };
	int fd = open(PERFMARK_DEVICE, O_RDWR), event = listen_to(0, PERFMARK_EVENT_GATE);

	MUST(event >= 0 && write(fd, "mark", 4) == 4 && !ioctl(fd, PERFMARK_IOC_GATE, &gate));
	close(event);
	close(fd);
}

/* The child inherits a context that was made for one of our events, and one of perf's own. */
static void fork_while_watched(void)
{
	int event = listen_to(0, PERFMARK_EVENT_MARK);

	MUST(event >= 0 && event_open(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 0) >= 0);
	if (!fork()) {
		close(event);
		survive();
	}
	close(event);
}

static void refuse(pid_t pid)
{
	pid_t stranger = fork();
	int status;

	if (!stranger)
		_exit(setuid(65534) || listen_to(pid, PERFMARK_EVENT_MARK) >= 0 || errno != EACCES);
	MUST(waitpid(stranger, &status, 0) == stranger && !status);
}

int main(int argc, char **argv)
{
	pid_t pids[6];
	int event, status;

	MUST(argc == 2 && !pipe2(go, O_CLOEXEC));
	pids[0] = start(mark_and_switch);
	pids[1] = start(fork_while_watched);
	for (int i = 2; i < 6; i++)
		pids[i] = start(NULL);

	/* One runs while it is watched, and then sleeps. Three do not run again until the end. */
	event = listen_to(pids[2], PERFMARK_EVENT_SLEEP);
	MUST(event >= 0 && !kill(pids[2], SIGCONT) && !usleep(10000) && !close(event));
	MUST(!close(listen_to(pids[3], PERFMARK_EVENT_MARK)));
	MUST(!close(listen_to(pids[4], PERFMARK_EVENT_GATE)));
	refuse(pids[5]);

	status = system(argv[1]); /* NOLINT(cert-env33-c) */
	for (int i = 0; i < 6; i++)
		MUST(!kill(pids[i], SIGCONT));
	close(go[1]);
	return !wait_for_all() || status;
}
