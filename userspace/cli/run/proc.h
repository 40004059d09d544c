/* SPDX-License-Identifier: MIT */
/* What those who attach to other processes have in common. */
#ifndef PERFMARK_PROC_H
#define PERFMARK_PROC_H

#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/user.h>

/* PTRACE_O_TRACESYSGOOD's mark. */
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* /proc/TID/NAME, for reading; or NULL. */
FILE *proc_open(pid_t tid, const char *name);
/* The id after a @key such as "Tgid:" in /proc/TID/status, or 0. */
pid_t proc_status_id(pid_t tid, const char *key);

/* PTRACE_GETREGSET or PTRACE_SETREGSET. Returns 0, -ENOEXEC for a 32-bit program, or -errno. */
int proc_move_registers(enum __ptrace_request request, pid_t tid,
			struct user_regs_struct *registers);

/* Each thread takes several descriptors. Call it after the fork: the command keeps its limit. */
void proc_allow_many_files(void);

#endif
