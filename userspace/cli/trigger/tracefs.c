// SPDX-License-Identifier: MIT
/*
 * kfunc: triggers in a recording. Stock perf takes a kprobe only as a tracefs event,
 * which stays until it is removed: the keeper sees to that. The decoder pairs the
 * samples by the events' names.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "analysis/spans.h"
#include "keeper.h"

static pid_t owner;

static int write_command(const char *command)
{
	int fd = open("/sys/kernel/tracing/kprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC), err;

	if (fd < 0 && errno == ENOENT)
		fd = open("/sys/kernel/debug/tracing/kprobe_events", O_WRONLY | O_APPEND |
			  O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = pm_write_all(fd, command, strlen(command));
	close(fd);
	return err;
}

static int change_probe(unsigned int index, bool is_return, bool add)
{
	const char *symbol = trigger_plan.list.at[index].name;
	char command[2 * TRIGGER_MAX_TEXT + 64];

	/* A return probe has room for so many tasks inside the routine, machine-wide. */
	snprintf(command, sizeof(command), "%s:%s%d/%s %s\n",
		 !add ? "-" : is_return ? "r4096" : "p",
		 is_return ? PM_PROBE_RETURN : PM_PROBE_ENTRY, owner, symbol, add ? symbol : "");
	return write_command(command);
}

const char *trigger_kernel_event(unsigned int index, bool is_return)
{
	static char event[TRIGGER_MAX_TEXT + 64];

	snprintf(event, sizeof(event), "%s%d:%s/call-graph=no/",
		 is_return ? PM_PROBE_RETURN : PM_PROBE_ENTRY, getpid(),
		 trigger_plan.list.at[index].name);
	return event;
}

int tracefs_add_probes(void)
{
	int err = 0;

	owner = getppid();
	for_each_bit(i, trigger_plan.events ? 0 : triggers_of(TRIGGER_KFUNC))
		err = err ?: change_probe(i, false, true) ?: change_probe(i, true, true);
	if (err == -ENOENT)
		return cli_error("recording kfunc: needs tracefs: mount -t tracefs none /sys/kernel/tracing");
	if (err)
		return cli_error("cannot add a kprobe to tracefs: %s; run perfmark with sudo",
				 strerror(-err));
	return 0;
}

bool tracefs_remove_probes(void)
{
	bool busy = false;

	for_each_bit(i, owner && !trigger_plan.events ? triggers_of(TRIGGER_KFUNC) : 0) {
		busy |= change_probe(i, false, false) == -EBUSY;
		busy |= change_probe(i, true, false) == -EBUSY;
	}
	if (!busy)
		owner = 0;
	return !busy;
}
