// SPDX-License-Identifier: GPL-2.0
/*
 * Tells programs who listens: each process through its status page, each thread
 * through the mode of its buffer. A page per process means that recording one
 * program costs the others nothing, and shows them nothing.
 */

#include "status.h"

void perfmark_status_set_mode(struct perfmark_task *task)
{
	enum perfmark_mode mode = PERFMARK_MODE_OFF;

	if (perfmark_nr_global || task->audience.direct)
		mode = PERFMARK_MODE_DIRECT;
	else if (task->audience.buffered)
		mode = PERFMARK_MODE_BUFFER;
	if (task->buffer)
		WRITE_ONCE(task->buffer->shared->mode, mode);
}

static void audience_add(struct perfmark_audience *audience, bool buffered, int delta)
{
	unsigned int *count = buffered ? &audience->buffered : &audience->direct;

	WRITE_ONCE(*count, *count + delta);
}

static void listen_to_task(struct perfmark_task *task, bool buffered, int delta)
{
	audience_add(&task->audience, buffered, delta);
	perfmark_status_set_mode(task);
	if (task->process) {
		audience_add(&task->process->audience, buffered, delta);
		perfmark_process_publish(task->process);
	}
}

static void listen_to_all(int delta)
{
	bool before = perfmark_nr_global;
	struct perfmark_process *process;
	struct perfmark_task *task;
	unsigned int i;

	WRITE_ONCE(perfmark_nr_global, perfmark_nr_global + delta);
	if (before && perfmark_nr_global)
		return;
	hash_for_each(perfmark_tasks, i, task, hash)
		perfmark_status_set_mode(task);
	hash_for_each(perfmark_processes, i, process, hash)
		perfmark_process_publish(process);
}

void perfmark_status_listen(struct perfmark_task *task, bool buffered, int delta)
{
	raw_spin_lock(&perfmark_lock);
	if (task)
		listen_to_task(task, buffered, delta);
	else
		listen_to_all(delta);
	raw_spin_unlock(&perfmark_lock);
}

/*
 * fork() leaves the page tables of such a mapping empty, so the child faults,
 * and gets its own page however it was made.
 */
static vm_fault_t status_fault(struct vm_fault *vmf)
{
	struct perfmark_process *process;

	if (vmf->vma->vm_mm != current->mm || (current->flags & (PF_KTHREAD | PF_EXITING)))
		return VM_FAULT_SIGBUS;
	process = perfmark_process_current();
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
