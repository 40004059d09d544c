// SPDX-License-Identifier: GPL-2.0
/*
 * perfmark/mark/: marks from programs and from the kernel.
 */

#include <linux/module.h>

#include "defer.h"
#include "drain.h"
#include "mark.h"
#include "perfmark_kernel.h"
#include "probe.h"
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

static struct perfmark_task *task_on_cpu(const struct perfmark_listener *listener)
{
	return listener->task ?: perfmark_task_find(current);
}

static u64 mark_tick(struct perfmark_listener *listener)
{
	struct perfmark_task *task = task_on_cpu(listener);

	perfmark_drain_all(task);
	if (task)
		perfmark_queue_deliver(task);
	return perfmark_is_buffered(listener) ? DRAIN_INTERVAL_NS : U64_MAX;
}

/* CPU-wide listeners get no call when a thread leaves, which may have dropped marks. */
static void switch_probe(void *unused, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	if (READ_ONCE(perfmark_nr_global))
		perfmark_drain_all(perfmark_task_find(prev));
}

static void keep_switch_probe(struct work_struct *work)
{
	perfmark_probe_keep(PERFMARK_PROBE_SWITCH_OUT, switch_probe);
}

static struct perfmark_deferred probing = PERFMARK_DEFERRED_INIT(probing, keep_switch_probe);

void perfmark_mark_exit(void)
{
	perfmark_deferred_cancel(&probing);
}

static void mark_announce(struct perfmark_listener *listener, bool present)
{
	int delta = present ? 1 : -1;

	if (listener->mark.announced == present || !perfmark_takes(listener, PERFMARK_SOURCE_DIRECT))
		return;
	listener->mark.announced = present;
	if (listener->task)
		perfmark_status_listen(listener->task, perfmark_is_buffered(listener), delta);
	else
		perfmark_status_listen_to_all(delta);
}

/*
 * Programs are told of a listener at its first add, when perf has accepted it and before
 * its thread runs. Telling all of them takes a moment, so that is done here already
 * for a user whom perf will not turn away.
 */
static int mark_init(struct perfmark_listener *listener)
{
	int err;

	if (listener->task || !listener->privileged)
		return 0;
	err = perfmark_probe_get(PERFMARK_PROBE_SWITCH_OUT, switch_probe);
	if (!err)
		mark_announce(listener, true);
	return err;
}

static void mark_destroy(struct perfmark_listener *listener)
{
	mark_announce(listener, false);
	if (listener->task)
		perfmark_queue_discard(listener->task);
	else if (listener->privileged)
		perfmark_probe_put(PERFMARK_PROBE_SWITCH_OUT);
}

/*
 * The buffer is drained whenever its listeners change, so each gets just the marks
 * made while it was active. It also leaves nothing behind when the thread sleeps or
 * dies: no call comes for a sleeping thread's event, or after its exit.
 */
static void mark_add(struct perfmark_listener *listener)
{
	if (!listener->task && !listener->privileged && !listener->mark.announced &&
	    perfmark_takes(listener, PERFMARK_SOURCE_DIRECT))
		perfmark_defer(&probing);
	mark_announce(listener, true);
	if (!listener->task) {
		perfmark_queue_account(listener, true);
		if (!listener->mark.next_seq++)
			atomic_inc(&perfmark_era);
		return;
	}
	perfmark_drain(listener->task);
	if (listener->mark.next_seq != listener->task->seq + 1)
		perfmark_task_new_era(listener->task);
	perfmark_queue_deliver_soon(listener->task);
	if (perfmark_is_buffered(listener))
		perfmark_tick_within(DRAIN_INTERVAL_NS);
}

static void mark_del(struct perfmark_listener *listener)
{
	perfmark_drain_all(task_on_cpu(listener));
	if (!listener->task) {
		perfmark_queue_account(listener, false);
		return;
	}
	listener->mark.next_seq = listener->task->seq + 1;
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
