// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/perfmark: where everything from user space is copied and checked. An open
 * file has only its flags, so a descriptor means the same in whichever thread uses it.
 */

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "clock.h"
#include "device.h"
#include "gate.h"
#include "mark.h"
#include "pmu.h"
#include "sandbox.h"
#include "send.h"
#include "status.h"

#define MARK_FLAGS \
	(PERFMARK_MARK_STAMPS | PERFMARK_MARK_WEIGHT | PERFMARK_MARK_SEND | PERFMARK_MARK_PARTS)

static int submit(struct perfmark_mark_args *args, const char *data, u32 size)
{
	struct perfmark_record record = {
		.source = PERFMARK_SOURCE_DIRECT,
		.nr_marks = 1,
		.type = args->type,
		.size = size,
		.data = data,
		.weight = args->weight,
		.weighted = args->flags & PERFMARK_MARK_WEIGHT,
	};
	int err;

	if (!perfmark_payload_is_valid(args->type, data, size))
		err = -EINVAL;
	else if (args->flags & PERFMARK_MARK_SEND)
		err = perfmark_send(args->tid, &record);
	else
		err = perfmark_mark_direct(&record);

	args->raw_ns = record.stamp.raw_ns + perfmark_time_offsets().mono_ns;
	args->sched_ns = record.stamp.sched_ns;
	return err;
}

/* Copies a mark's data while a page fault can still be served, and marks or sends. */
static int gather(struct perfmark_mark_args *args, const struct perfmark_part *parts, u32 nr,
		  bool add_nul)
{
	char small[256] __uninitialized, *data = small;
	u64 size = add_nul;
	int err = 0;
	u32 i;

	for (i = 0; i < nr; i++)
		size = size_add(size, parts[i].size);
	if (size > PERFMARK_MAX_PAYLOAD)
		return -EMSGSIZE;
	if (size > sizeof(small))
		data = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!data)
		return -ENOMEM;

	for (i = 0, size = 0; i < nr && !err; size += parts[i++].size)
		if (copy_from_user(data + size, u64_to_user_ptr(parts[i].data), parts[i].size))
			err = -EFAULT;
	if (add_nul)
		data[size++] = '\0';
	if (!err)
		err = submit(args, data, size);
	if (data != small)
		kvfree(data);
	return err;
}

static int gather_args(struct perfmark_mark_args *args)
{
	struct perfmark_part parts[PERFMARK_MAX_PARTS] __uninitialized;

	if (!(args->flags & PERFMARK_MARK_PARTS)) {
		parts[0] = (struct perfmark_part) { args->data, args->size };
		return gather(args, parts, 1, false);
	}
	if (args->size > ARRAY_SIZE(parts))
		return -EINVAL;
	if (copy_from_user(parts, u64_to_user_ptr(args->data), args->size * sizeof(*parts)))
		return -EFAULT;
	return gather(args, parts, args->size, false);
}

/* As trace_marker_raw takes it: an id and the bytes. A small id is no well-known type. */
static int write_record(const char __user *data, size_t count)
{
	struct perfmark_mark_args args = { .data = (uintptr_t)data + 4, .size = count - 4 };

	if (count < 4)
		return -EINVAL;
	if (get_user(args.type, (const u32 __user *)data))
		return -EFAULT;
	args.type |= args.type < 256 ? BIT(31) : 0;
	return gather_args(&args);
}

static ssize_t device_write(struct file *file, const char __user *text, size_t count, loff_t *pos)
{
	struct perfmark_mark_args args = { .type = PERFMARK_TYPE_TEXT };
	struct perfmark_part part = { (uintptr_t)text, count };
	char last;

	if (!count)
		return 0;
	if (file->f_flags & FASYNC)
		return write_record(text, count) ?: count;
	if (get_user(last, text + count - 1))
		return -EFAULT;
	/* A final newline or NUL makes way for the terminator. */
	if (last == '\n' || !last)
		part.size--;
	return gather(&args, &part, 1, true) ?: count;
}

/* An ioctl's argument, of the size that the caller was built with. */
struct request {
	void __user *argument;
	size_t size;
	bool may_write;
};

static __always_inline int request_get(const struct request *request, void *args, size_t size)
{
	/* With a constant size, the copy needs none of the hardening's checks. */
	if (likely(request->size == size))
		return copy_from_user(args, request->argument, size) ? -EFAULT : 0;
	return copy_struct_from_user(args, size, request->argument, request->size);
}

static int request_put(const struct request *request, const void *args, size_t size)
{
	size = min(size, request->size);
	if (copy_to_user(request->argument, args, size) ||
	    (request->size > size && clear_user(request->argument + size, request->size - size)))
		return -EFAULT;
	return 0;
}

static int ioctl_query(const struct request *request)
{
	struct perfmark_query query = {
		.abi_version = PERFMARK_ABI_VERSION,
		.record_version = PERFMARK_BATCH_VERSION,
		.features = PERFMARK_FEATURE_TRACEPOINT | PERFMARK_FEATURE_CLOCK |
			    PERFMARK_FEATURE_BUFFER | PERFMARK_FEATURE_GATE |
			    PERFMARK_FEATURE_SLEEP | PERFMARK_FEATURE_SEND |
			    PERFMARK_FEATURE_MAILBOX | PERFMARK_FEATURE_WAKE,
		.pmu_type = perfmark_pmu_type(),
		.max_payload = PERFMARK_MAX_PAYLOAD,
		.max_tracepoint_payload = PERFMARK_MAX_TRACEPOINT_PAYLOAD,
		.max_buffered_payload = PERFMARK_MAX_BUFFERED_PAYLOAD,
		.buffer_size = PERFMARK_BUFFER_SIZE,
		.nr_gates = PERFMARK_NR_GATES,
		.max_queued_marks = PERFMARK_QUEUE_MARKS,
		.max_queued_bytes = PERFMARK_QUEUE_BYTES,
		.release = PERFMARK_VERSION,
	};

	return request_put(request, &query, sizeof(query));
}

static int ioctl_mark(const struct request *request)
{
	struct perfmark_mark_args args;
	bool stamps;
	int err;

	err = request_get(request, &args, sizeof(args));
	if (err)
		return err;
	if ((args.flags & ~MARK_FLAGS) ||
	    (args.tid && !(args.flags & PERFMARK_MARK_SEND)) ||
	    (args.weight && !(args.flags & PERFMARK_MARK_WEIGHT)))
		return -EINVAL;

	/* A call that fails writes no record, so try the way back first. */
	stamps = args.flags & PERFMARK_MARK_STAMPS;
	if (stamps && request_put(request, &args, sizeof(args)))
		return -EFAULT;

	err = gather_args(&args);
	return !err && stamps ? request_put(request, &args, sizeof(args)) : err;
}

static int ioctl_clock(const struct request *request)
{
	struct perfmark_clock_args args;
	bool record;
	int err;

	err = request_get(request, &args, sizeof(args));
	if (err)
		return err;
	if ((args.flags & ~PERFMARK_CLOCK_RECORD) || args.reserved)
		return -EINVAL;

	record = args.flags & PERFMARK_CLOCK_RECORD;
	if (record && !request->may_write)
		return -EBADF;
	if (record && request_put(request, &args, sizeof(args)))
		return -EFAULT;
	err = perfmark_clock_read(&args.now, record);
	if (err)
		return err;
	return request_put(request, &args, sizeof(args));
}

static int ioctl_gate(const struct request *request)
{
	struct perfmark_gate_args args;
	int err;

	err = request_get(request, &args, sizeof(args));
	if (err)
		return err;
	if (args.id >= PERFMARK_NR_GATES ||
	    (args.flags & ~(PERFMARK_GATE_OPEN | PERFMARK_GATE_PROCESS)))
		return -EINVAL;
	return perfmark_gate_switch(args.id, args.flags & PERFMARK_GATE_PROCESS,
				    args.flags & PERFMARK_GATE_OPEN);
}

static int ioctl_flush(const struct request *request)
{
	return request->argument || request->size ? -EINVAL : perfmark_buffer_flush();
}

/* A structure may grow, but is never smaller than it was when it was released. */
#define IOCTL(number, least, function, writes) \
	[_IOC_NR(number)] = { (number) & ~IOCSIZE_MASK, least, writes, function }

static const struct ioctl {
	unsigned int number;
	unsigned int least_size;
	bool writes;
	int (*function)(const struct request *request);
} ioctls[] = {
	IOCTL(PERFMARK_IOC_QUERY, 80, ioctl_query, false),
	IOCTL(PERFMARK_IOC_MARK, 48, ioctl_mark, true),
	IOCTL(PERFMARK_IOC_CLOCK, 64, ioctl_clock, false),
	IOCTL(PERFMARK_IOC_GATE, 8, ioctl_gate, true),
	IOCTL(PERFMARK_IOC_FLUSH, 0, ioctl_flush, true),
};

static long device_ioctl(struct file *file, unsigned int number, unsigned long argument)
{
	struct request request = {
		.argument = (void __user *)argument,
		.size = _IOC_SIZE(number),
		.may_write = file->f_mode & FMODE_WRITE,
	};
	const struct ioctl *ioctl;

	if (_IOC_NR(number) >= ARRAY_SIZE(ioctls))
		return -ENOTTY;
	ioctl = &ioctls[array_index_nospec(_IOC_NR(number), ARRAY_SIZE(ioctls))];
	if ((number & ~IOCSIZE_MASK) != ioctl->number)
		return -ENOTTY;
	if (request.size < ioctl->least_size)
		return -EINVAL;
	if (ioctl->writes && !request.may_write)
		return -EBADF;
	return ioctl->function(&request);
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma->vm_pgoff == PERFMARK_MMAP_STATUS >> PAGE_SHIFT)
		return perfmark_status_mmap(vma);
	if (vma->vm_pgoff == PERFMARK_MMAP_MAILBOX >> PAGE_SHIFT)
		return perfmark_mailbox_mmap(vma);
	if (vma->vm_pgoff == PERFMARK_MMAP_BUFFER >> PAGE_SHIFT)
		return perfmark_buffer_mmap(vma);
	return -EINVAL;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.write = device_write,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "perfmark",
	.fops = &device_fops,
	/* A mark reaches only those who may watch its thread anyway. */
	.mode = 0666,
};

int __init perfmark_device_init(void)
{
	return misc_register(&device);
}

void perfmark_device_exit(void)
{
	misc_deregister(&device);
}
