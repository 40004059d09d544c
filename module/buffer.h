/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_BUFFER_H
#define PERFMARK_BUFFER_H

#include <linux/perfmark.h>
#include <linux/refcount.h>
#include <linux/sizes.h>

#include "clock.h"
#include "task.h"

#define PERFMARK_BUFFER_SIZE		PAGE_ALIGN(SZ_32K)
#define PERFMARK_BUFFER_CAPACITY	(PERFMARK_BUFFER_SIZE - sizeof(struct perfmark_buffer))

/**
 * struct perfmark_ring - the module's side of a thread's buffer
 * @shared: the side that user space writes; nothing in it is trusted
 * @tail: how much of it has been drained
 * @floor_ns: when it was last drained
 * @refs: one for the thread and one for each mapping
 * @quota: the user that it counts against
 * @rcu: frees it
 *
 * @tail and @floor_ns are used only on the thread's CPU, with interrupts off.
 */
struct perfmark_ring {
	struct perfmark_buffer *shared;
	u32 tail;
	u64 floor_ns;
	refcount_t refs;
	struct quota *quota;
	struct rcu_head rcu;
} ____cacheline_aligned;

int perfmark_buffer_mmap(struct vm_area_struct *vma);
int perfmark_buffer_flush(void);
/* Under perfmark_lock, when the thread's program has ended. */
void perfmark_buffer_release(struct perfmark_task *task);

/* Delivers what the current thread, @task, has in its buffer. Not from an NMI. */
void perfmark_drain(struct perfmark_task *task);
/* The same with interrupts off since @now: what comes later is not earlier than that. */
void perfmark_drain_at(struct perfmark_task *task, const struct perfmark_stamp *now);

int perfmark_drain_init(void);
void perfmark_drain_exit(void);

#endif /* PERFMARK_BUFFER_H */
