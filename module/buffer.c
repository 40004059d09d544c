// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a thread's buffer. The module owns the pages, so it can drain them
 * whatever becomes of the thread or its mappings.
 */

#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "buffer.h"
#include "status.h"

static unsigned int max_buffers = 4096;
module_param(max_buffers, uint, 0644);
MODULE_PARM_DESC(max_buffers, "The most thread buffers that one user may have");

/* A count by user. Buffers cannot be swapped, and a mapping keeps one after its thread has gone. */
static DEFINE_XARRAY_FLAGS(quotas, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);

/* Giving one back allocates nothing, so it cannot fail, and an RCU callback may do it. */
static int quota_add(kuid_t uid, int delta, gfp_t gfp)
{
	void *old, *found = xa_load(&quotas, __kuid_val(uid));
	unsigned long used;

	do {
		old = found;
		used = xa_to_value(old) + delta;
		if (delta > 0 && used > READ_ONCE(max_buffers))
			return -EDQUOT;
		found = xa_cmpxchg_bh(&quotas, __kuid_val(uid), old,
				      used ? xa_mk_value(used) : NULL, gfp);
	} while (found != old && !xa_is_err(found));
	return xa_err(found);
}

static struct perfmark_task_buffer *buffer_alloc(void)
{
	int err = quota_add(current_uid(), 1, GFP_KERNEL);
	struct perfmark_task_buffer *buffer;

	if (err)
		return ERR_PTR(err);
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT);
	if (!buffer)
		goto err_quota;
	buffer->shared = alloc_pages_exact(PERFMARK_BUFFER_SIZE,
					   GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!buffer->shared)
		goto err_buffer;

	buffer->shared->capacity = PERFMARK_BUFFER_CAPACITY;
	perfmark_drain_read_counter(buffer);
	buffer->floor_ns = buffer->ticks_ns;
	buffer->uid = current_uid();
	refcount_set(&buffer->refs, 1);
	return buffer;

err_buffer:
	kfree(buffer);
err_quota:
	quota_add(current_uid(), -1, GFP_NOWAIT);
	return ERR_PTR(-ENOMEM);
}

static void buffer_free(struct rcu_head *rcu)
{
	struct perfmark_task_buffer *buffer = container_of(rcu, typeof(*buffer), rcu);

	free_pages_exact(buffer->shared, PERFMARK_BUFFER_SIZE);
	quota_add(buffer->uid, -1, GFP_NOWAIT);
	kfree(buffer);
}

/* Deferred, because a PREEMPT_RT kernel cannot free under a raw lock. */
static void buffer_put(struct perfmark_task_buffer *buffer)
{
	if (refcount_dec_and_test(&buffer->refs))
		call_rcu(&buffer->rcu, buffer_free);
}

/* A thread has one buffer, however often it maps it. */
static struct perfmark_task_buffer *buffer_of_current(void)
{
	struct perfmark_task *task = perfmark_task_current();
	struct perfmark_task_buffer *buffer;

	if (IS_ERR(task))
		return ERR_CAST(task);
	if (task->buffer)
		return task->buffer;

	buffer = buffer_alloc();
	if (IS_ERR(buffer))
		return buffer;
	perfmark_status_set_buffer(task, buffer);
	return buffer;
}

void perfmark_buffer_release(struct perfmark_task *task)
{
	struct perfmark_task_buffer *buffer = task->buffer;

	if (!buffer)
		return;
	perfmark_status_set_buffer(task, NULL);
	buffer_put(buffer);
}

static void buffer_vm_open(struct vm_area_struct *vma)
{
	struct perfmark_task_buffer *buffer = vma->vm_private_data;

	refcount_inc(&buffer->refs);
}

static void buffer_vm_close(struct vm_area_struct *vma)
{
	buffer_put(vma->vm_private_data);
}

static const struct vm_operations_struct buffer_vm_ops = {
	.open = buffer_vm_open,
	.close = buffer_vm_close,
};

int perfmark_buffer_mmap(struct vm_area_struct *vma)
{
	struct perfmark_task_buffer *buffer;
	unsigned long offset;
	int err;

	if (vma->vm_end - vma->vm_start != PERFMARK_BUFFER_SIZE ||
	    (vma->vm_flags & (VM_SHARED | VM_WRITE | VM_EXEC)) != (VM_SHARED | VM_WRITE))
		return -EINVAL;
	buffer = buffer_of_current();
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);

	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_MAYEXEC);
	for (offset = 0; offset < PERFMARK_BUFFER_SIZE; offset += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + offset,
				     virt_to_page((void *)buffer->shared + offset));
		if (err)
			return err;
	}
	vma->vm_private_data = buffer;
	vma->vm_ops = &buffer_vm_ops;
	buffer_vm_open(vma);
	return 0;
}

int perfmark_buffer_flush(void)
{
	struct perfmark_task *task;
	int err = -ENXIO;

	local_irq_disable();
	task = perfmark_task_find(current);
	if (task && task->buffer) {
		perfmark_drain(task);
		task->buffer->tail = 0;
		WRITE_ONCE(task->buffer->shared->head, 0);
		err = 0;
	}
	local_irq_enable();
	return err;
}
