/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_GATE_H
#define PERFMARK_GATE_H

#include "listener.h"

/* Opens or closes a gate of the caller, and switches the groups behind it. */
int perfmark_gate_switch(unsigned int id, bool whole_process, bool open);

/* The caller holds the RCU read lock. @task is complete, and has not run yet. */
void perfmark_gates_inherit(struct perfmark_task *task);
/* The caller holds the RCU read lock, and @task has called exec(). */
void perfmark_gates_exec(struct perfmark_task *task);
/* The caller holds perfmark_lock, and the gates' owner has exited. */
void perfmark_gates_abandon(struct perfmark_gates *gates);

void perfmark_gate_exit(void);

#endif /* PERFMARK_GATE_H */
