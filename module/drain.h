/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_DRAIN_H
#define PERFMARK_DRAIN_H

#include "stamp.h"
#include "task.h"

#define PERFMARK_BUFFER_CAPACITY \
	(PERFMARK_BUFFER_SIZE - sizeof(struct perfmark_buffer) - PERFMARK_BUFFER_OWN_BYTES)

extern atomic_t perfmark_era;

void perfmark_drain_read_counter(struct perfmark_task_buffer *buffer);
/* Delivers what the current thread, @task, has in its buffer. Not from an NMI. */
void perfmark_drain(struct perfmark_task *task);
/* The same with interrupts off since @now: what comes later is not earlier than that. */
void perfmark_drain_at(struct perfmark_task *task, const struct perfmark_stamp *now);
/* Also delivers the losses in the process's mailbox. Under RCU, and @task may be NULL. */
void perfmark_drain_all(struct perfmark_task *task);

int perfmark_drain_init(void);
void perfmark_drain_exit(void);

#endif /* PERFMARK_DRAIN_H */
