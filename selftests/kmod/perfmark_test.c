// SPDX-License-Identifier: GPL-2.0
/*
 * Marks once from each context as it loads, all on the loading thread, and fails
 * to load if a call returns what it should not.
 */

#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/spinlock.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "perfmark_kernel.h"

static atomic_t failures;
static bool pending;

static void expect(int expected, int result)
{
	if (result != expected)
		atomic_inc(&failures);
}

static void mark(const char *text)
{
	expect(0, perfmark_kernel_write(0, text, strlen(text) + 1));
	WRITE_ONCE(pending, false);
}

static void await_mark(void)
{
	while (READ_ONCE(pending))
		cpu_relax();
}

static void mark_under_lock(void)
{
	static DEFINE_RAW_SPINLOCK(lock);

	raw_spin_lock_irq(&lock);
	mark("raw spinlock");
	raw_spin_unlock_irq(&lock);
}

static void in_interrupt_handler(struct irq_work *work)
{
	mark("interrupt");
}

static void mark_in_interrupt(void)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(in_interrupt_handler);

	preempt_disable();
	WRITE_ONCE(pending, true);
	irq_work_queue(&work);
	await_mark();
	preempt_enable();
	irq_work_sync(&work);
}

#ifdef CONFIG_X86
static int in_nmi_handler(unsigned int type, struct pt_regs *regs)
{
	if (!READ_ONCE(pending))
		return NMI_DONE;
	mark("nmi");
	return NMI_HANDLED;
}

static void mark_in_nmi(void)
{
	expect(0, register_nmi_handler(NMI_LOCAL, in_nmi_handler, 0, KBUILD_MODNAME));
	preempt_disable();
	WRITE_ONCE(pending, true);
	apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	await_mark();
	preempt_enable();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
static void mark_in_nmi(void)
{
}
#endif

static int __init perfmark_test_init(void)
{
	expect(-EINVAL, perfmark_kernel_write(0, "unterminated", 4));
	expect(-EMSGSIZE, perfmark_kernel_write(256, "", 32769));
	mark("task");
	mark_under_lock();
	mark_in_interrupt();
	mark_in_nmi();
	return atomic_read(&failures) ? -EIO : 0;
}

static void __exit perfmark_test_exit(void)
{
}

module_init(perfmark_test_init);
module_exit(perfmark_test_exit);

MODULE_DESCRIPTION("Tests marks from kernel code");
MODULE_LICENSE("GPL");
