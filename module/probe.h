/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_PROBE_H
#define PERFMARK_PROBE_H

enum perfmark_probe {
	/* Their functions have the prototype of the tracepoint. */
	PERFMARK_PROBE_NEWTASK,
	PERFMARK_PROBE_EXEC,
	PERFMARK_PROBE_EXIT,
	PERFMARK_PROBE_WAKING,
	PERFMARK_PROBE_SWITCH_OUT,
	PERFMARK_PROBE_SWITCH_IN,
	/* Their functions are a kprobe_pre_handler_t. It may seem to be in an NMI: take no lock. */
	PERFMARK_PROBE_SECCOMP,
	PERFMARK_PROBE_PERF_IOCTL,
	PERFMARK_PROBE_PERF_COMPAT_IOCTL,
	PERFMARK_PROBE_PERF_ENABLE,
	PERFMARK_PROBE_PERF_DISABLE,
};

/*
 * A probe is attached from its first get to its last put, and may still be running
 * after that. One that is kept stays until the module goes. All three may sleep.
 */
int perfmark_probe_get(enum perfmark_probe which, void *function);
void perfmark_probe_put(enum perfmark_probe which);
int perfmark_probe_keep(enum perfmark_probe which, void *function);

/* Detaches the probes that were kept, and waits until none is running. */
void perfmark_probe_exit(void);

#endif /* PERFMARK_PROBE_H */
