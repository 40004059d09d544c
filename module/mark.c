// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark/mark/: who gets which marks, from programs and from the kernel.
 */

#include <linux/module.h>

#include "buffer.h"
#include "mark.h"
#include "perfmark_kernel.h"
#include "send.h"
#include "status.h"
#include "tick.h"
#include "tracepoint.h"

/* Leaves a watcher most of PERFMARK_BATCH_MAX_AGE_NS to read and print. */
#define DRAIN_INTERVAL_NS	(PERFMARK_BATCH_MAX_AGE_NS / 4)

/* A CPU-wide listener is served directly, so no program can hand it false times. */
static bool is_buffered(const struct perfmark_listener *listener)
{
	return listener->task && perfmark_listener_has(listener, PERFMARK_CONFIG_BUFFERED);
}

static bool takes(const struct perfmark_listener *listener, enum perfmark_source source)
{
	const struct perf_event_attr *attr = &listener->event->attr;

	if (source == PERFMARK_SOURCE_KERNEL)
		return !attr->exclude_kernel;
	/* What is in a buffer is older than any direct listener. */
	if (source == PERFMARK_SOURCE_BUFFER && !is_buffered(listener))
		return false;
	return !attr->exclude_user;
}

void perfmark_mark_deliver(const struct perfmark_record *record)
{
	struct perfmark_listener *listener;

	perfmark_for_each_active(listener, PERFMARK_EVENT_MARK) {
		if (!takes(listener, record->source))
			continue;
		local64_add(record->nr_marks, &listener->event->count);
		perfmark_emit(listener, record);
	}
	if (record->source != PERFMARK_SOURCE_BUFFER)
		perfmark_tracepoint(record);
}

void perfmark_mark_lose(enum perfmark_source source, u64 nr_marks)
{
	struct perfmark_listener *listener;

	perfmark_for_each_active(listener, PERFMARK_EVENT_MARK)
		if (takes(listener, source))
			perfmark_emit_lost(listener, nr_marks);
}

/* Whether it would get a mark, if its thread ran on @cpu now. */
static bool awaits(const struct perfmark_listener *listener, int cpu)
{
	const struct perf_event *event = listener->event;

	return takes(listener, PERFMARK_SOURCE_SENT) && (event->cpu < 0 || event->cpu == cpu) &&
	       (READ_ONCE(event->attach_state) & PERF_ATTACH_CONTEXT) &&
	       READ_ONCE(event->state) > PERF_EVENT_STATE_OFF &&
	       READ_ONCE(READ_ONCE(event->group_leader)->state) > PERF_EVENT_STATE_OFF;
}

/* No call comes when a sleeping thread's recording ends, so the loss is counted ahead. */
void perfmark_mark_owe(struct perfmark_task *task)
{
	struct perfmark_listener *listener;
	int cpu = task_cpu(task->thread);

	rcu_read_lock();
	list_for_each_entry_rcu(listener, &task->listeners, node) {
		if (listener->kind == &perfmark_mark_kind && awaits(listener, cpu)) {
			listener->mark.owed++;
			perfmark_emit_owe(listener, 1);
		}
	}
	rcu_read_unlock();
}

/* It is active; or it is for another CPU, and its recorder's event for this one is. */
static bool was_served(const struct perfmark_listener *listener)
{
	int cpu = listener->event->cpu;

	if (cpu < 0 || cpu == smp_processor_id())
		return !hlist_unhashed(&listener->active);
	return awaits(listener, cpu);
}

void perfmark_mark_repay(struct perfmark_task *task)
{
	struct perfmark_listener *listener;

	rcu_read_lock();
	list_for_each_entry_rcu(listener, &task->listeners, node) {
		if (listener->kind != &perfmark_mark_kind || !listener->mark.owed)
			continue;
		if (was_served(listener))
			perfmark_emit_owe(listener, -listener->mark.owed);
		listener->mark.owed = 0;
	}
	rcu_read_unlock();
}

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
	perfmark_mark_deliver(record);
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
	perfmark_mark_deliver(&record);
	local_irq_restore(flags);
	return 0;
}
EXPORT_SYMBOL_GPL(perfmark_kernel_write);

void perfmark_mark_tick(void)
{
	struct perfmark_listener *listener;

	perfmark_for_each_active(listener, PERFMARK_EVENT_MARK) {
		if (is_buffered(listener)) {
			perfmark_drain(listener->task);
			perfmark_tick_within(DRAIN_INTERVAL_NS);
			return;
		}
	}
}

static void mark_listen(struct perfmark_listener *listener, int delta)
{
	if (takes(listener, PERFMARK_SOURCE_DIRECT))
		perfmark_status_listen(listener->task, is_buffered(listener), delta);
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
	if (is_buffered(listener)) {
		perfmark_drain(listener->task);
		perfmark_tick_within(DRAIN_INTERVAL_NS);
	}
	if (listener->task)
		perfmark_queue_deliver_soon(listener->task);
}

static void mark_del(struct perfmark_listener *listener)
{
	if (is_buffered(listener))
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
};
