// SPDX-License-Identifier: GPL-2.0
/*
 * Probes on the kernel. Its tracepoints are not exported by name, but their list is.
 * Where it has no tracepoint, a kprobe looks at the arguments of a system call.
 */

#include <linux/kprobes.h>
#include <linux/mutex.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "probe.h"

static struct probe {
	const char *name;
	bool is_kprobe;
	struct kprobe kprobe;
	struct tracepoint *tracepoint;
	void *function;
	unsigned int users;
	atomic_t kept;
} probes[] = {
	[PERFMARK_PROBE_NEWTASK] = { "task_newtask" },
	[PERFMARK_PROBE_EXEC] = { "sched_process_exec" },
	[PERFMARK_PROBE_EXIT] = { "sched_process_exit" },
	[PERFMARK_PROBE_WAKING] = { "sched_waking" },
	[PERFMARK_PROBE_SWITCH_OUT] = { "sched_switch" },
	[PERFMARK_PROBE_SWITCH_IN] = { "sched_switch" },
	[PERFMARK_PROBE_SECCOMP] = { "do_seccomp", true },
	[PERFMARK_PROBE_PERF_IOCTL] = { "perf_ioctl", true },
	[PERFMARK_PROBE_PERF_COMPAT_IOCTL] = { "perf_compat_ioctl", true },
	[PERFMARK_PROBE_PERF_ENABLE] = { "perf_event_task_enable", true },
	[PERFMARK_PROBE_PERF_DISABLE] = { "perf_event_task_disable", true },
};

/* Guards all that changes in a probe, but ->kept. */
static DEFINE_MUTEX(probes_mutex);

static void probe_match(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(probe->name, tracepoint->name))
		probe->tracepoint = tracepoint;
}

static int probe_attach(struct probe *probe, void *function)
{
	probe->function = function;
	if (probe->is_kprobe) {
		probe->kprobe = (struct kprobe) { .symbol_name = probe->name, .pre_handler = function };
		return register_kprobe(&probe->kprobe);
	}
	for_each_kernel_tracepoint(probe_match, probe);
	if (!probe->tracepoint)
		return -EOPNOTSUPP;
	return tracepoint_probe_register(probe->tracepoint, function, NULL);
}

int perfmark_probe_get(enum perfmark_probe which, void *function)
{
	struct probe *probe = &probes[which];
	int err;

	mutex_lock(&probes_mutex);
	err = probe->users ? 0 : probe_attach(probe, function);
	if (!err)
		probe->users++;
	else if (err != -ENOMEM)
		pr_err_ratelimited("cannot probe this kernel's %s: %pe\n", probe->name, ERR_PTR(err));
	mutex_unlock(&probes_mutex);
	return err;
}

void perfmark_probe_put(enum perfmark_probe which)
{
	struct probe *probe = &probes[which];

	mutex_lock(&probes_mutex);
	if (!--probe->users) {
		if (probe->is_kprobe)
			unregister_kprobe(&probe->kprobe);
		else
			tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	}
	mutex_unlock(&probes_mutex);
}

int perfmark_probe_keep(enum perfmark_probe which, void *function)
{
	int err;

	if (atomic_read(&probes[which].kept))
		return 0;
	err = perfmark_probe_get(which, function);
	/* Of two callers at once, one gives its use back. */
	if (!err && atomic_xchg(&probes[which].kept, 1))
		perfmark_probe_put(which);
	return err;
}

void perfmark_probe_exit(void)
{
	unsigned int which;

	for (which = 0; which < ARRAY_SIZE(probes); which++)
		if (atomic_read(&probes[which].kept))
			perfmark_probe_put(which);
	tracepoint_synchronize_unregister();
}
