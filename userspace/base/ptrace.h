/* SPDX-License-Identifier: MIT */
/* The stops of threads that were seized with ptrace. An int is 0 or a negative errno. */
#ifndef PERFMARK_PTRACE_H
#define PERFMARK_PTRACE_H

#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/user.h>

struct pm_stop {
	pid_t tid;
	/* A PTRACE_EVENT_*, or 0. */
	int event;
	/* The signal that the thread gets when it goes on, or 0. */
	int signal;
	/* It is entering or leaving a system call. This takes PTRACE_O_TRACESYSGOOD. */
	bool is_call;
	/* Job control has stopped it. */
	bool is_suspended;
};

/*
 * Waits for @tid, or with 0 for any thread, with the @flags of waitid(). Returns
 * -ESRCH if stop->tid has ended, and -EAGAIN if WNOHANG found nothing.
 */
int pm_ptrace_wait(pid_t tid, int flags, struct pm_stop *stop);
/* Lets it go on by @request, unless job control has stopped it. */
void pm_ptrace_resume(const struct pm_stop *stop, enum __ptrace_request request);
/* PTRACE_GETREGSET or PTRACE_SETREGSET. Returns -ENOEXEC for a 32-bit program. */
int pm_ptrace_registers(enum __ptrace_request request, pid_t tid,
			struct user_regs_struct *registers);

#endif
