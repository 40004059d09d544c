// SPDX-License-Identifier: MIT
/*
 * syscall: triggers. The program stops at every call, unless the user asks for a seccomp filter
 * that stops only those that are named. A filter stays for good, and fails them without us.
 */
#include <seccomp.h>
#include <sys/ptrace.h>

#include "tracee.h"

/* The kernel's own ERESTART* codes, which a tracer gets to see. */
#define FIRST_RESTART 512
#define LAST_RESTART 516

static void enter_call(struct tracee *tracee, uint64_t number, const void *args)
{
	const struct trigger_plan *plan = tracee->plan;
	struct hit hit = hit_of(tracee);
	uint32_t set = 0;

	for_each_bit(i, triggers_of(plan, TRIGGER_SYSCALL))
		set |= (uint64_t)plan->numbers[i] == number ? BIT(i) : 0;
	if (!set)
		return;
	tracee->call = tracee->call ?: keeper_alloc(sizeof(*tracee->call));
	memcpy(tracee->call->args, args, sizeof(tracee->call->args));
	call_describe(tracee->call, &plan->list, set, hit.pid, hit.tid, false);
	hit.call = tracee->call;
	tracee->in_call = windows_enter(&hit, set);
}

static void leave_call(struct tracee *tracee, int64_t result)
{
	struct hit hit = hit_of(tracee);

	hit.call = tracee->call;
	tracee->call->ret = result <= -FIRST_RESTART && result >= -LAST_RESTART ? -EINTR : result;
	call_describe(tracee->call, &hit.plan->list, tracee->in_call, hit.pid, hit.tid, true);
	windows_return(&hit, tracee->in_call);
	tracee->in_call = 0;
}

void syscalls_take_stop(struct tracee *tracee, const struct __ptrace_syscall_info *info)
{
	bool is_native = info->arch == seccomp_arch_native();

	if (info->op == PTRACE_SYSCALL_INFO_EXIT && tracee->in_call)
		leave_call(tracee, info->exit.rval);
	else if (info->op == PTRACE_SYSCALL_INFO_SECCOMP && is_native)
		enter_call(tracee, info->seccomp.nr, info->seccomp.args);
	else if (info->op == PTRACE_SYSCALL_INFO_ENTRY && is_native && !triggers_use_filter(tracee->plan))
		enter_call(tracee, info->entry.nr, info->entry.args);
}

int syscalls_install_filter(const struct trigger_plan *plan, struct pm_error *error)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int err;

	/* A program under the filter cannot be left to its leak checker, which would then spin. */
	if (!filter || !environment_add("LSAN_OPTIONS", "detect_leaks=0"))
		return pm_fail(error, -ENOMEM, "out of memory");
	/* It guards nothing, so it needs no slow mitigations, and root no no_new_privs. */
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0);
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	err = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
	for_each_bit(i, triggers_of(plan, TRIGGER_SYSCALL))
		err = err ?: seccomp_rule_add(filter, SCMP_ACT_TRACE(0), plan->numbers[i], 0);
	if (!err && seccomp_load(filter))
		err = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 1) ?: seccomp_load(filter);
	seccomp_release(filter);
	if (err)
		pm_error_set(error, "cannot install a seccomp filter: %s; lib: triggers need none",
			     strerror(-err));
	return err;
}
