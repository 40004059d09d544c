/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_DEFER_H
#define PERFMARK_DEFER_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

/* Work that can be asked for under the runqueue's lock, where no worker can be woken. */
struct perfmark_deferred {
	struct irq_work irq_work;
	struct work_struct work;
};

static inline void perfmark_deferred_wake(struct irq_work *irq_work)
{
	schedule_work(&container_of(irq_work, struct perfmark_deferred, irq_work)->work);
}

#define PERFMARK_DEFERRED_INIT(name, function) {		\
	.irq_work = IRQ_WORK_INIT(perfmark_deferred_wake),	\
	.work = __WORK_INITIALIZER((name).work, function),	\
}

static inline void perfmark_defer(struct perfmark_deferred *deferred)
{
	irq_work_queue(&deferred->irq_work);
}

static inline void perfmark_deferred_cancel(struct perfmark_deferred *deferred)
{
	irq_work_sync(&deferred->irq_work);
	cancel_work_sync(&deferred->work);
}

#endif /* PERFMARK_DEFER_H */
