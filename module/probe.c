// SPDX-License-Identifier: GPL-2.0
/*
 * Probes on the kernel's own tracepoints. These are not exported by name, but
 * their list is.
 */

#include <linux/mutex.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "probe.h"

static struct probe {
	const char *name;
	struct tracepoint *tracepoint;
	void *function;
	unsigned int users;
} probes[] = {
	[PERFMARK_PROBE_NEWTASK] = { "task_newtask" },
	[PERFMARK_PROBE_EXEC] = { "sched_process_exec" },
	[PERFMARK_PROBE_EXIT] = { "sched_process_exit" },
	[PERFMARK_PROBE_WAKING] = { "sched_waking" },
	[PERFMARK_PROBE_SWITCH] = { "sched_switch" },
};

/* Guards the users and function of each probe. */
static DEFINE_MUTEX(probes_mutex);

static void __init probe_match(struct tracepoint *tracepoint, void *unused)
{
	struct probe *probe;

	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++)
		if (!strcmp(probe->name, tracepoint->name))
			probe->tracepoint = tracepoint;
}

void __init perfmark_probe_init(void)
{
	for_each_kernel_tracepoint(probe_match, NULL);
}

int perfmark_probe_get(enum perfmark_probe which, void *function)
{
	struct probe *probe = &probes[which];
	int err = 0;

	if (!probe->tracepoint) {
		pr_err_once("this kernel has no %s tracepoint\n", probe->name);
		return -EOPNOTSUPP;
	}

	mutex_lock(&probes_mutex);
	if (!probe->users) {
		probe->function = function;
		err = tracepoint_probe_register(probe->tracepoint, function, NULL);
	}
	if (!err)
		probe->users++;
	mutex_unlock(&probes_mutex);
	return err;
}

void perfmark_probe_put(enum perfmark_probe which)
{
	struct probe *probe = &probes[which];

	mutex_lock(&probes_mutex);
	if (!--probe->users)
		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	mutex_unlock(&probes_mutex);
}
