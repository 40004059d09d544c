/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_PROBE_H
#define PERFMARK_PROBE_H

enum perfmark_probe {
	PERFMARK_PROBE_NEWTASK,
	PERFMARK_PROBE_EXEC,
	PERFMARK_PROBE_EXIT,
	PERFMARK_PROBE_WAKING,
	PERFMARK_PROBE_SWITCH,
};

void perfmark_probe_init(void);

/*
 * A probe is attached from its first get to its last put. Both sleep. It may
 * still be running after that: see tracepoint_synchronize_unregister().
 */
int perfmark_probe_get(enum perfmark_probe which, void *function);
void perfmark_probe_put(enum perfmark_probe which);

#endif /* PERFMARK_PROBE_H */
