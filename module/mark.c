// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark/mark/: marks from programs and from the kernel.
 */

#include <linux/module.h>

#include "drain.h"
#include "mark.h"
#include "perfmark_kernel.h"
#include "send.h"
#include "status.h"
#include "tick.h"

/* Leaves a watcher most of PERFMARK_BATCH_MAX_AGE_NS to read and print. */
#define DRAIN_INTERVAL_NS	(PERFMARK_BATCH_MAX_AGE_NS / 4)

int perfmark_mark_direct(struct perfmark_record *record)
{
	struct perfmark_task *task = perfmark_task_current();

	if (IS_ERR(task))
		return PTR_ERR(task);

	local_irq_disable();
	perfmark_stamp(&record->stamp);
	perfmark_drain_at(task, &record->stamp);
	if (record->source == PERFMARK_SOURCE_DIRECT)
		record->seq = task->seq++;
	perfmark_deliver(record);
	local_irq_enable();
	return 0;
}

int perfmark_kernel_write(u32 type, const void *data, size_t size)
{
	struct pt_regs regs = {};
	struct perfmark_record record = {
		.source = PERFMARK_SOURCE_KERNEL,
		.nr_marks = 1,
		.type = type,
		.size = size,
		.data = data,
		.regs = &regs,
	};
	unsigned long flags;

	if (size > PERFMARK_MAX_PAYLOAD)
		return -EMSGSIZE;
	if (!perfmark_payload_is_valid(type, data, size))
		return -EINVAL;

	perf_fetch_caller_regs(&regs);
	local_irq_save(flags);
	perfmark_stamp(&record.stamp);
	perfmark_deliver(&record);
	local_irq_restore(flags);
	return 0;
}
EXPORT_SYMBOL_GPL(perfmark_kernel_write);

static u64 mark_tick(struct perfmark_listener *listener)
{
	if (!perfmark_is_buffered(listener))
		return U64_MAX;
	perfmark_drain(listener->task);
	return DRAIN_INTERVAL_NS;
}

static void mark_listen(struct perfmark_listener *listener, int delta)
{
	if (perfmark_takes(listener, PERFMARK_SOURCE_DIRECT))
		perfmark_status_listen(listener->task, perfmark_is_buffered(listener), delta);
}

static int mark_init(struct perfmark_listener *listener)
{
	mark_listen(listener, 1);
	return 0;
}

static void mark_destroy(struct perfmark_listener *listener)
{
	mark_listen(listener, -1);
	if (listener->task)
		perfmark_queue_discard(listener->task);
}

/*
 * The buffer is drained whenever its listeners change, so each gets just the marks
 * made while it was active. It also leaves nothing behind when the thread sleeps or
 * dies: no call comes for a sleeping thread's event, or after its exit.
 */
static void mark_add(struct perfmark_listener *listener)
{
	if (perfmark_is_buffered(listener)) {
		perfmark_drain(listener->task);
		perfmark_tick_within(DRAIN_INTERVAL_NS);
	}
	if (listener->task)
		perfmark_queue_deliver_soon(listener->task);
}

static void mark_del(struct perfmark_listener *listener)
{
	if (perfmark_is_buffered(listener))
		perfmark_drain(listener->task);
	if (listener->task)
		perfmark_queue_deliver(listener->task);
}

const struct perfmark_kind perfmark_mark_kind = {
	.config = PERFMARK_CONFIG_BUFFERED,
	.config2 = 1,
	.writes = true,
	.init = mark_init,
	.destroy = mark_destroy,
	.add = mark_add,
	.del = mark_del,
	.tick = mark_tick,
};
