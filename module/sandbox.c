// SPDX-License-Identifier: GPL-2.0
/*
 * A program that confines itself with seccomp does not expect the system calls that
 * its marks make once somebody listens, and would be killed for them. So each filter
 * is read on its way in, and a page, the mailbox, tells the process what it must do
 * without. There the process also says how many marks it had to drop.
 *
 * This is advice to the process and no guard: a wrong answer harms only the process
 * that changed its filter while it was being read.
 */

#include <linux/compat.h>
#include <linux/cred.h>
#include <linux/filter.h>
#include <linux/kprobes.h>
#include <linux/seccomp.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>

#include <asm/syscall.h>

#include "probe.h"
#include "sandbox.h"
#include "status.h"

/* Enough for a filter that tries every system call in turn. */
#define MAX_STEPS	1024

enum verdict { ALLOWED, DOUBTFUL, FATAL, NR_VERDICTS };

static const struct call {
	int nr;
	u32 group;
} calls[] = {
	{ __NR_clock_gettime, PERFMARK_CALL_CLOCK },
	{ __NR_ioctl, PERFMARK_CALL_IOCTL },
	{ __NR_mmap, PERFMARK_CALL_MAP },
	{ __NR_munmap, PERFMARK_CALL_MAP },
	{ __NR_fstat, PERFMARK_CALL_MAP },
	{ __NR_newfstatat, PERFMARK_CALL_MAP },
	{ __NR_openat, PERFMARK_CALL_OPEN },
	{ __NR_fcntl, PERFMARK_CALL_OPEN },
	{ __NR_close, PERFMARK_CALL_OPEN },
	{ __NR_read, PERFMARK_CALL_READ },
	{ __NR_perf_event_open, PERFMARK_CALL_PERF },
	{ __NR_write, PERFMARK_CALL_OTHER },
	{ __NR_brk, PERFMARK_CALL_OTHER },
	{ __NR_mprotect, PERFMARK_CALL_OTHER },
	{ __NR_madvise, PERFMARK_CALL_OTHER },
	{ __NR_rt_sigprocmask, PERFMARK_CALL_OTHER },
	{ __NR_prctl, PERFMARK_CALL_OTHER },
	{ __NR_getpid, PERFMARK_CALL_OTHER },
	{ __NR_gettid, PERFMARK_CALL_OTHER },
};

/* A number that rises whenever the current thread is confined further. */
static u32 confinement(void)
{
#ifdef CONFIG_SECCOMP
	if (current->seccomp.mode == SECCOMP_MODE_STRICT)
		return U32_MAX;
	return atomic_read(&current->seccomp.filter_count);
#else
	return 0;
#endif
}

static int mailbox_create(struct perfmark_process *process, unsigned long confinement_at_mmap)
{
	struct perfmark_mailbox *fresh = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT), *spare = fresh;

	if (!fresh)
		return -ENOMEM;
	fresh->abi_version = PERFMARK_ABI_VERSION;
	fresh->buffer_size = PERFMARK_BUFFER_SIZE;
	fresh->fatal = process->fatal_calls;
	fresh->nr_filters = confinement();
	/* If this is a child of fork(), there is no telling what its newer filters say. */
	fresh->forbidden = fresh->nr_filters > confinement_at_mmap ? U32_MAX : fresh->fatal;

	raw_spin_lock_irq(&perfmark_status_lock);
	if (!process->mailbox) {
		spare = process->old_mailbox;
		process->old_mailbox = NULL;
		/* The process's other threads follow this pointer without the lock. */
		smp_store_release(&process->mailbox, fresh);
	}
	raw_spin_unlock_irq(&perfmark_status_lock);
	free_page((unsigned long)spare);
	return 0;
}

static vm_fault_t mailbox_fault(struct vm_fault *vmf)
{
	struct perfmark_process *process = perfmark_faulting_process(vmf);
	int err = PTR_ERR_OR_ZERO(process);

	if (!err && !READ_ONCE(process->mailbox))
		err = mailbox_create(process, (unsigned long)vmf->vma->vm_private_data);
	if (err)
		return vmf_error(err);

	vmf->page = virt_to_page(READ_ONCE(process->mailbox));
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct mailbox_vm_ops = {
	.fault = mailbox_fault,
};

int perfmark_mailbox_mmap(struct vm_area_struct *vma)
{
	if (vma_pages(vma) != 1 ||
	    (vma->vm_flags & (VM_SHARED | VM_WRITE | VM_EXEC)) != (VM_SHARED | VM_WRITE))
		return -EINVAL;

	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, VM_MAYEXEC);
	vma->vm_private_data = (void *)(unsigned long)confinement();
	vma->vm_ops = &mailbox_vm_ops;
	return 0;
}

/*
 * The new program must not share the page with whoever still maps it. A probe cannot
 * free it on a PREEMPT_RT kernel, so it waits for the next one, or the process's end.
 */
void perfmark_mailbox_retire(struct perfmark_process *process)
{
	raw_spin_lock_irq(&perfmark_status_lock);
	if (process->mailbox) {
		process->fatal_calls = READ_ONCE(process->mailbox->fatal);
		process->old_mailbox = process->mailbox;
		WRITE_ONCE(process->mailbox, NULL);
	}
	raw_spin_unlock_irq(&perfmark_status_lock);
}

/* The current thread is about to get a filter against these PERFMARK_CALL_*. */
static void mailbox_forbid(struct perfmark_mailbox *mailbox, u32 doubtful, u32 fatal)
{
	atomic_or(doubtful | fatal, (atomic_t *)&mailbox->forbidden);
	atomic_or(fatal, (atomic_t *)&mailbox->fatal);
	WRITE_ONCE(mailbox->nr_filters, max(READ_ONCE(mailbox->nr_filters), confinement() + 1));
}

static enum verdict verdict_of(u32 result)
{
	switch (result & SECCOMP_RET_ACTION_FULL) {
	case SECCOMP_RET_ALLOW:
	case SECCOMP_RET_LOG:
		return ALLOWED;
	case SECCOMP_RET_KILL_PROCESS:
	case SECCOMP_RET_KILL_THREAD:
	case SECCOMP_RET_TRAP:
		return FATAL;
	default:
		return DOUBTFUL;
	}
}

/* Knows the instructions that choose by a call's number. Its arguments are in doubt. */
static enum verdict run_filter(const struct sock_fprog *program, int nr)
{
	struct sock_filter op;
	unsigned int steps;
	u64 next = 0;
	u32 a = 0;

	for (steps = 0; steps < MAX_STEPS && next < program->len; steps++) {
		if (copy_from_user_nofault(&op, program->filter + next++, sizeof(op)))
			return DOUBTFUL;

		switch (op.code) {
		case BPF_LD | BPF_W | BPF_ABS:
			if (op.k == offsetof(struct seccomp_data, nr))
				a = nr;
			else if (op.k == offsetof(struct seccomp_data, arch))
				a = syscall_get_arch(current);
			else
				return DOUBTFUL;
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			a &= op.k;
			break;
		case BPF_JMP | BPF_JA:
			next += op.k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			next += a == op.k ? op.jt : op.jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			next += a > op.k ? op.jt : op.jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			next += a >= op.k ? op.jt : op.jf;
			break;
		case BPF_JMP | BPF_JSET | BPF_K:
			next += a & op.k ? op.jt : op.jf;
			break;
		case BPF_RET | BPF_K:
			return verdict_of(op.k);
		default:
			return DOUBTFUL;
		}
	}
	return DOUBTFUL;
}

static void read_filter(struct perfmark_mailbox *mailbox, const void __user *argument)
{
	u32 groups[NR_VERDICTS] = {};
	struct sock_fprog program;
	const struct call *call;

	/* A 32-bit program has other numbers. */
	if (in_compat_syscall() || copy_from_user_nofault(&program, argument, sizeof(program)))
		groups[DOUBTFUL] = U32_MAX;
	else
		for (call = calls; call < calls + ARRAY_SIZE(calls); call++)
			groups[run_filter(&program, call->nr)] |= call->group;
	mailbox_forbid(mailbox, groups[DOUBTFUL], groups[FATAL]);
}

static bool may_install_filter(void)
{
	return task_no_new_privs(current) || cap_raised(current_cap(), CAP_SYS_ADMIN);
}

/* libseccomp finds out what the kernel can do by calls that fail, with flags or with NULL. */
static int seccomp_probe(struct kprobe *kprobe, struct pt_regs *regs)
{
	unsigned int operation = regs_get_kernel_argument(regs, 0);
	unsigned int flags = regs_get_kernel_argument(regs, 1);
	const void __user *argument = (const void __user *)regs_get_kernel_argument(regs, 2);
	struct perfmark_process *process = perfmark_process_find(current->signal);
	struct perfmark_mailbox *mailbox = process ? READ_ONCE(process->mailbox) : NULL;

	if (mailbox && operation == SECCOMP_SET_MODE_STRICT && !flags && !argument)
		mailbox_forbid(mailbox, U32_MAX, 0);
	if (mailbox && operation == SECCOMP_SET_MODE_FILTER && argument && may_install_filter())
		read_filter(mailbox, argument);
	return 0;
}

int __init perfmark_sandbox_init(void)
{
	if (!IS_ENABLED(CONFIG_SECCOMP))
		return 0;
	return perfmark_probe_keep(PERFMARK_PROBE_SECCOMP, seccomp_probe);
}
