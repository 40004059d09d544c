// SPDX-License-Identifier: GPL-2.0
/*
 * The lists that hold listeners: by thread, and by the CPU on which they are active.
 */

#include "listener.h"

DEFINE_PER_CPU(struct hlist_head[PERFMARK_NR_EVENTS], perfmark_active);

/*
 * Between related threads perf switches by swapping their contexts, without a
 * call to add or del, and events end up on a thread that is not their target.
 * One side of every swap is an inherited context, and a pinned one is left alone.
 */
static void context_pin(struct perf_event_context *ctx, int delta)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&ctx->lock, flags);
	ctx->pin_count += delta;
	raw_spin_unlock_irqrestore(&ctx->lock, flags);
}

/* Records are written with interrupts off, and perf's throttling does not see them. */
static bool is_one_too_many(const struct perfmark_listener *listener)
{
	const struct perfmark_listener *other;
	unsigned int nr = 0;

	if (listener->event->parent || !listener->kind->writes)
		return false;
	list_for_each_entry(other, &listener->task->listeners, node)
		nr += other->kind == listener->kind && other->event->cpu == listener->event->cpu;
	return nr >= PERFMARK_MAX_LISTENERS;
}

int perfmark_listener_link(struct perfmark_listener *listener)
{
	int err = 0;

	if (listener->event->parent) {
		listener->pinned = perfmark_inheriting_context(listener->event);
		context_pin(listener->pinned, 1);
	}
	raw_spin_lock(&perfmark_lock);
	if (is_one_too_many(listener))
		err = -EBUSY;
	else
		list_add_tail_rcu(&listener->node, &listener->task->listeners);
	raw_spin_unlock(&perfmark_lock);
	return err;
}

void perfmark_listener_unlink(struct perfmark_listener *listener)
{
	raw_spin_lock(&perfmark_lock);
	list_del_rcu(&listener->node);
	raw_spin_unlock(&perfmark_lock);
	if (listener->pinned)
		context_pin(listener->pinned, -1);
}
