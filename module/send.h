/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_SEND_H
#define PERFMARK_SEND_H

#include <linux/sizes.h>

#include "emit.h"

#define PERFMARK_QUEUE_MARKS	256
#define PERFMARK_QUEUE_BYTES	(SZ_64K - SZ_256)

/* Stamps @record, and queues it for the thread that the caller knows as @tid. */
int perfmark_send(pid_t tid, struct perfmark_record *record);

/*
 * With interrupts off, for the current thread: now, or once they are on again. What is
 * too much for one go is left for the next tick.
 */
void perfmark_queue_deliver(struct perfmark_task *task);
void perfmark_queue_deliver_soon(struct perfmark_task *task);

/* With interrupts off: a listener to this CPU becomes @active, or stops being so. */
void perfmark_queue_account(struct perfmark_listener *listener, bool active);

/* Does so only if the recordings that its marks were for have all ended. */
void perfmark_queue_discard(struct perfmark_task *task);

void perfmark_send_init(void);
void perfmark_send_exit(void);

#endif /* PERFMARK_SEND_H */
