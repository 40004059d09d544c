// SPDX-License-Identifier: MIT
/* The part of watch.h that sets the stage: the device, time, users and children. */

#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watch.h"

void must_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "# %s:%d: not so: %s (errno: %m)\n", file, line, condition);
	abort();
}

int device_open(void)
{
	int fd = open(PERFMARK_DEVICE, O_RDWR | O_CLOEXEC);

	MUST(fd >= 0);
	return fd;
}

int device_ioctl(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) ? -errno : 0;
}

struct perfmark_buffer *buffer_map(int fd)
{
	struct perfmark_query query;
	void *buffer;

	MUST(!device_ioctl(fd, PERFMARK_IOC_QUERY, &query));
	buffer = mmap(NULL, query.buffer_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		      PERFMARK_MMAP_BUFFER);
	MUST(buffer != MAP_FAILED);
	return buffer;
}

int device_mark(int fd, uint32_t type, const void *data, uint32_t size)
{
	struct perfmark_mark_args args = { .type = type, .size = size, .data = (uintptr_t)data };

	return device_ioctl(fd, PERFMARK_IOC_MARK, &args);
}

uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	MUST(!clock_gettime(clock, &now));
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void spin_ns(uint64_t ns)
{
	uint64_t end = now_ns(CLOCK_MONOTONIC_RAW) + ns;

	while (now_ns(CLOCK_MONOTONIC_RAW) < end)
		;
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	MUST(!sched_setaffinity(0, sizeof(set), &set));
}

void become(uid_t uid)
{
	MUST(!setgroups(0, NULL) && !setresgid(uid, uid, uid) && !setresuid(uid, uid, uid));
	/* As after exec(); otherwise the user could not watch this process. */
	MUST(!prctl(PR_SET_DUMPABLE, 1));
}

int cgroup_make(void)
{
	MUST(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	MUST(!mount("none", "/tmp", "cgroup2", 0, NULL));
	/* Until some controller is enabled, new cgroups do not get perf's either. */
	MUST(write(open("/tmp/cgroup.subtree_control", O_WRONLY), "+memory", 7) == 7);
	MUST(!mkdir("/tmp/perfmark-test", 0755) || errno == EEXIST);
	return open("/tmp/perfmark-test", O_RDONLY);
}

void cgroup_enter(void)
{
	MUST(write(open("/tmp/perfmark-test/cgroup.procs", O_WRONLY), "0", 1) == 1);
}

#define ALLOW(number) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

void forbid_system_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(SYS_read), ALLOW(SYS_write), ALLOW(SYS_exit_group),
		/* Where the clock source has no vDSO, reading the time is a system call. */
		ALLOW(SYS_clock_gettime),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

void await_sleep(pid_t tid)
{
	char path[64], text[64] = "running";
	int fd;

	/* Unlike the state in "stat", this waits until the thread has left its CPU. */
	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	while (!strncmp(text, "running", strlen("running"))) {
		usleep(1000);
		fd = open(path, O_RDONLY);
		MUST(fd >= 0 && read(fd, text, sizeof(text)) > 0);
		close(fd);
	}
}

struct child child_hold(void (*function)(void))
{
	struct child child;
	int fds[2];
	char byte;

	MUST(!pipe2(fds, O_CLOEXEC));
	child = (struct child) { .pid = fork(), .release_fd = fds[1] };
	MUST(child.pid >= 0);
	if (!child.pid) {
		close(fds[1]);
		MUST(read(fds[0], &byte, 1) == 1);
		function();
		_exit(0);
	}
	close(fds[0]);
	return child;
}

void child_release(struct child *child)
{
	if (child->release_fd < 0)
		return;
	MUST(write(child->release_fd, "", 1) == 1);
	close(child->release_fd);
	child->release_fd = -1;
}

int child_finish(struct child *child)
{
	int status;

	child_release(child);
	MUST(waitpid(child->pid, &status, 0) == child->pid);
	return status;
}
