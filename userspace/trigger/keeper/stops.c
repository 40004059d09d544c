// SPDX-License-Identifier: MIT
/*
 * Breakpoints that stop a thread, and yet cannot harm it when the keeper is killed. Those of
 * ptrace outlive their tracer, and then end the program with SIGTRAP. These are perf events,
 * which end with their descriptors. Each sends its thread SIGSTOP, which no program can block or
 * handle, and which we take away again.
 */
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/perf.h"
#include "tracee.h"

/* The kernel releases a dead process's files from the highest down, so these before a lifeline. */
#define FIRST_FD 4096

struct perf_event_attr stops_attr(uint64_t address, bool on_write)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT, .size = sizeof(struct perf_event_attr),
		.bp_type = on_write ? HW_BREAKPOINT_W : HW_BREAKPOINT_X, .bp_addr = address,
		.bp_len = on_write ? 1 : sizeof(long),
		.sample_period = 1, .exclude_kernel = 1, .exclude_hv = 1,
	};
}

/* With PREEMPT_RT a thread of the kernel sends the signal, by when the program has run on. */
bool stops_are_possible(void)
{
	const struct perf_event_attr attr = stops_attr(FIRST_FD, false);
	int fd PM_CLOSE = registers_need_step ? -1 : pm_perf_open(&attr, 0, -1, -1);
	struct utsname machine;

	return fd >= 0 && !uname(&machine) && !strstr(machine.version, "PREEMPT_RT");
}

static int signal_from(int fd, int signal, struct f_owner_ex owner)
{
	return fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, signal) ||
	       fcntl(fd, F_SETFL, O_ASYNC) ? -errno : 0;
}

/* The lifeline is a pipe whose end sends SIGCONT, for a SIGSTOP that we did not live to take. */
static int open_stop(struct tracee *tracee, const struct perf_event_attr *attr, int *fd)
{
	int *lifeline = tracee->image->lifeline, err = 0, high;

	if (!*lifeline)
		err = pipe(lifeline) ? -errno :
		      signal_from(*lifeline, SIGCONT, (struct f_owner_ex){ F_OWNER_PID, tracee->pid });
	*fd = err ?: pm_perf_open(attr, tracee->tid, -1, -1);
	if (*fd < 0) {
		err = *fd;
		*fd = 0;
		return err;
	}
	high = fcntl(*fd, F_DUPFD, FIRST_FD);
	if (high >= 0) {
		close(*fd);
		*fd = high;
	}
	return signal_from(*fd, SIGSTOP, (struct f_owner_ex){ F_OWNER_TID, tracee->tid });
}

int stops_arm(struct tracee *tracee, const struct breakpoint *wanted, bool keeps_unused)
{
	int err = 0;

	for (int i = 0; !err && i < NR_BREAKPOINTS; i++) {
		struct perf_event_attr attr = stops_attr(wanted[i].address, wanted[i].on_write);
		int *fd = &tracee->stops[i];

		if (!wanted[i].address && !keeps_unused && *fd) {
			close(*fd);
			*fd = 0;
		} else if (wanted[i].address == tracee->armed[i].address) {
			continue;
		} else if (!*fd) {
			err = open_stop(tracee, &attr, fd);
		} else if (ioctl(*fd, attr.bp_addr ? PERF_EVENT_IOC_MODIFY_ATTRIBUTES :
						     PERF_EVENT_IOC_DISABLE, attr.bp_addr ? &attr : NULL)) {
			err = -errno;
		}
		tracee->armed[i] = err ? (struct breakpoint){} : wanted[i];
	}
	return err;
}

uint32_t stops_written(const struct tracee *tracee, const siginfo_t *info)
{
	for (int i = 0; i < NR_BREAKPOINTS; i++)
		if (tracee->stops[i] == info->si_fd && tracee->armed[i].on_write)
			return BIT(i);
	return 0;
}

void stops_end_lifeline(struct image *image)
{
	for (int i = 0; *image->lifeline && i < 2; i++)
		close(image->lifeline[i]);
}
