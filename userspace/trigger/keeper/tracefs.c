// SPDX-License-Identifier: MIT
/*
 * kfunc: triggers in a recording. Stock perf takes a kprobe only as a tracefs event,
 * which stays until it is removed: the keeper sees to that. The decoder pairs the
 * samples by the events' names.
 */
#include "base/perf.h"
#include "keeper.h"

static pid_t owner;

static int write_command(const char *command)
{
	int fd PM_CLOSE = open("/sys/kernel/tracing/kprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		fd = open("/sys/kernel/debug/tracing/kprobe_events", O_WRONLY | O_APPEND |
			  O_CLOEXEC);
	return fd < 0 ? -errno : pm_write_all(fd, command, strlen(command));
}

static int change_kprobe(const char *symbol, bool is_return, bool add)
{
	char command[2 * TRIGGER_MAX_TEXT + 64];

	/* A return probe has room for so many tasks inside the routine, machine-wide. */
	snprintf(command, sizeof(command), "%s:%s%d/%s %s\n",
		 !add ? "-" : is_return ? "r4096" : "p",
		 is_return ? PM_KPROBE_RETURN : PM_KPROBE_ENTRY, owner, symbol, add ? symbol : "");
	return write_command(command);
}

const char *tracefs_event_name(const struct trigger *trigger, bool is_return)
{
	static char event[TRIGGER_MAX_TEXT + 64];

	snprintf(event, sizeof(event), "%s%d:%s/call-graph=no/",
		 is_return ? PM_KPROBE_RETURN : PM_KPROBE_ENTRY, getpid(), trigger->name);
	return event;
}

int tracefs_add_kprobes(const struct trigger_plan *plan, struct pm_error *error)
{
	int err = 0;

	owner = getppid();
	for_each_bit(i, triggers_left_to_perf(plan))
		for (int is_return = 0; !err && is_return < 2; is_return++)
			err = change_kprobe(plan->list.at[i].name, is_return, true);
	if (err == -ENOENT)
		pm_error_set(error, "recording kfunc: needs tracefs: mount -t tracefs none /sys/kernel/tracing");
	else if (err)
		pm_error_set(error, "cannot add a kprobe to tracefs: %s; run perfmark with sudo",
			     strerror(-err));
	return err;
}

bool tracefs_remove_kprobes(const struct trigger_plan *plan)
{
	bool busy = false;

	for_each_bit(i, owner ? triggers_left_to_perf(plan) : 0) {
		busy |= change_kprobe(plan->list.at[i].name, false, false) == -EBUSY;
		busy |= change_kprobe(plan->list.at[i].name, true, false) == -EBUSY;
	}
	if (!busy)
		owner = 0;
	return !busy;
}
