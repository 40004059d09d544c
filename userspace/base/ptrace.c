// SPDX-License-Identifier: MIT
#include <elf.h>
#include <errno.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ptrace.h"

int pm_ptrace_wait(pid_t tid, int flags, struct pm_stop *stop)
{
	siginfo_t info = { 0 };
	int err = TEMP_FAILURE_RETRY(waitid(tid ? P_PID : P_ALL, tid, &info,
					    WEXITED | __WALL | flags)) ? -errno : 0;
	int signal = info.si_status & 0xff;

	*stop = (struct pm_stop){ .tid = info.si_pid };
	if (err || !info.si_pid)
		return err ?: -EAGAIN;
	if (info.si_code != CLD_TRAPPED)
		return -ESRCH;
	stop->event = info.si_status >> 8;
	stop->is_call = signal == (SIGTRAP | 0x80);
	stop->is_suspended = stop->event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	stop->signal = stop->event || stop->is_call ? 0 : signal;
	return 0;
}

void pm_ptrace_resume(const struct pm_stop *stop, enum __ptrace_request request)
{
	ptrace(stop->is_suspended ? PTRACE_LISTEN : request, stop->tid, 0, (long)stop->signal);
}

int pm_ptrace_registers(enum __ptrace_request request, pid_t tid,
			struct user_regs_struct *registers)
{
	struct iovec vector = { registers, sizeof(*registers) };

	if (ptrace(request, tid, (long)NT_PRSTATUS, &vector))
		return -errno;
	return vector.iov_len == sizeof(*registers) ? 0 : -ENOEXEC;
}
