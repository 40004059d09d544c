/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_DRAIN_H
#define PERFMARK_DRAIN_H

#include <linux/sizes.h>

#include "stamp.h"
#include "task.h"

#define PERFMARK_BUFFER_SIZE		PAGE_ALIGN(SZ_32K)
#define PERFMARK_BUFFER_CAPACITY	(PERFMARK_BUFFER_SIZE - sizeof(struct perfmark_buffer))

/* Delivers what the current thread, @task, has in its buffer. Not from an NMI. */
void perfmark_drain(struct perfmark_task *task);
/* The same with interrupts off since @now: what comes later is not earlier than that. */
void perfmark_drain_at(struct perfmark_task *task, const struct perfmark_stamp *now);

int perfmark_drain_init(void);
void perfmark_drain_exit(void);

#endif /* PERFMARK_DRAIN_H */
