/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_GATE_H
#define PERFMARK_GATE_H

#include <linux/list.h>
#include <linux/perfmark.h>
#include <linux/uidgid.h>

struct perfmark_task;

/**
 * struct perfmark_gates - the gates of a thread, or of a process
 * @open: a bit for each that is open; changed under perfmark_lock
 * @uid: the effective user of the last switch
 * @pid: their owner, from its first switch on; referenced
 * @holder: among all gates that have been used, for CPU-wide groups to look at
 * @depth: how often each is open; under the process's switching lock
 */
struct perfmark_gates {
	u64 open;
	kuid_t uid;
	struct pid *pid;
	struct hlist_node holder;
	u32 depth[PERFMARK_NR_GATES];
};

/* Opens or closes a gate of the caller, and switches the groups behind it. */
int perfmark_gate_switch(unsigned int id, bool whole_process, bool open);

/* Under RCU: @task is complete, and has not run yet. */
void perfmark_gates_inherit(struct perfmark_task *task);
/* Under perfmark_lock: their owner has exited. */
void perfmark_gates_abandon(struct perfmark_gates *gates);
void perfmark_gates_free(struct perfmark_gates *gates);

void perfmark_gate_exit(void);

#endif /* PERFMARK_GATE_H */
