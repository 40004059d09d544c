// SPDX-License-Identifier: GPL-2.0
/*
 * Tells programs who listens: each process through its status page, each thread
 * through the mode of its buffer. A page per process means that recording one
 * program costs the others nothing, and shows them nothing.
 */

#include "defer.h"
#include "status.h"

static void set_mode(struct perfmark_task *task)
{
	enum perfmark_mode mode = PERFMARK_MODE_OFF;

	if (perfmark_nr_global || task->audience[PERFMARK_MODE_DIRECT])
		mode = PERFMARK_MODE_DIRECT;
	else if (task->audience[PERFMARK_MODE_BUFFER])
		mode = PERFMARK_MODE_BUFFER;
	if (task->buffer)
		WRITE_ONCE(task->buffer->shared->mode, mode);
}

void perfmark_status_set_buffer(struct perfmark_task *task, struct perfmark_task_buffer *buffer)
{
	raw_spin_lock_irq(&perfmark_status_lock);
	WRITE_ONCE(task->buffer, buffer);
	set_mode(task);
	raw_spin_unlock_irq(&perfmark_status_lock);
}

void perfmark_status_listen(struct perfmark_task *task, bool buffered, int delta)
{
	enum perfmark_mode mode = buffered ? PERFMARK_MODE_BUFFER : PERFMARK_MODE_DIRECT;
	unsigned long flags;

	raw_spin_lock_irqsave(&perfmark_status_lock, flags);
	task->audience[mode] += delta;
	set_mode(task);
	if (task->process) {
		task->process->audience[mode] += delta;
		perfmark_process_publish(task->process);
	}
	raw_spin_unlock_irqrestore(&perfmark_status_lock, flags);
}

/* Users decide how long the tables are, so interrupts are off for one entry at a time. */
static void publish_to_all(struct work_struct *unused)
{
	struct perfmark_process *process;
	struct perfmark_task *task;
	unsigned int i;

	rcu_read_lock();
	hash_for_each_rcu(perfmark_tasks, i, task, hash) {
		raw_spin_lock_irq(&perfmark_status_lock);
		set_mode(task);
		raw_spin_unlock_irq(&perfmark_status_lock);
	}
	hash_for_each_rcu(perfmark_processes, i, process, hash) {
		raw_spin_lock_irq(&perfmark_status_lock);
		perfmark_process_publish(process);
		raw_spin_unlock_irq(&perfmark_status_lock);
	}
	rcu_read_unlock();
}

static struct perfmark_deferred publishing = PERFMARK_DEFERRED_INIT(publishing, publish_to_all);

void perfmark_status_listen_to_all(int delta)
{
	unsigned long flags;
	bool changed;

	raw_spin_lock_irqsave(&perfmark_status_lock, flags);
	changed = !perfmark_nr_global || !(perfmark_nr_global + delta);
	WRITE_ONCE(perfmark_nr_global, perfmark_nr_global + delta);
	raw_spin_unlock_irqrestore(&perfmark_status_lock, flags);

	if (changed && irqs_disabled())
		perfmark_defer(&publishing);
	else if (changed)
		publish_to_all(NULL);
}

void perfmark_status_exit(void)
{
	perfmark_deferred_cancel(&publishing);
}

/*
 * fork() leaves the page tables of such a mapping empty, so the child faults,
 * and gets its own page however it was made.
 */
struct perfmark_process *perfmark_faulting_process(const struct vm_fault *vmf)
{
	if (vmf->vma->vm_mm != current->mm || (current->flags & PF_KTHREAD))
		return ERR_PTR(-EFAULT);
	return perfmark_process_current();
}

static vm_fault_t status_fault(struct vm_fault *vmf)
{
	struct perfmark_process *process = perfmark_faulting_process(vmf);

	if (IS_ERR(process))
		return vmf_error(PTR_ERR(process));

	vmf->page = virt_to_page(process->status);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct status_vm_ops = {
	.fault = status_fault,
};

int perfmark_status_mmap(struct vm_area_struct *vma)
{
	if (vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;

	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, VM_MAYWRITE | VM_MAYEXEC);
	vma->vm_ops = &status_vm_ops;
	return 0;
}
