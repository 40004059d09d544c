// SPDX-License-Identifier: MIT
/*
 * Following the program's threads with ptrace, and letting them go unharmed. With probes that
 * is only to find their files before any code in those runs, and ends as soon as it can.
 */
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/proc.h"
#include "base/table.h"
#include "tracee.h"

#define OPTIONS (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)
#define FOLLOW (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

static struct pm_table tracees;
static bool letting_go;
static unsigned int nr_waiting;

bool tracer_has_tracees(void)
{
	return tracees.count;
}

static void remember(struct tracee *tracee)
{
	while (pm_table_put(&tracees, tracee->tid, tracee))
		sleep(1);
}

static struct tracee *tracee_of(const struct trigger_plan *plan, pid_t tid)
{
	struct tracee *tracee = pm_table_get(&tracees, tid);

	if (tracee)
		return tracee;
	tracee = keeper_alloc(sizeof(*tracee));
	tracee->plan = plan;
	tracee->tid = tid;
	tracee->pid = pm_proc_status_id(tid, "Tgid:");
	remember(tracee);
	return tracee;
}

static const struct tracee *thread_with_image(pid_t pid)
{
	const struct tracee *tracee = pm_table_get(&tracees, pid);
	size_t position = 0;

	if (tracee && tracee->image)
		return tracee;
	while ((tracee = pm_table_next(&tracees, &position)) &&
	       (tracee->pid != pid || !tracee->image))
		;
	return tracee;
}

static void set_up(struct tracee *tracee, bool after_exec)
{
	struct hit hit = hit_of(tracee);

	tracee->is_set_up = true;
	tracee->is_watched = hit.plan->uses_registers && probes_open(&hit);
	functions_start(tracee, thread_with_image(tracee->pid), after_exec);
	windows_thread_born(&hit);
}

static void forget(struct tracee *tracee)
{
	struct hit hit;

	if (!tracee)
		return;
	hit = hit_of(tracee);
	probes_drain();
	probes_forget(tracee->tid);
	tracee->is_watched = false;
	windows_abandon(&hit, tracee->in_call);
	functions_forget(tracee);
	pm_table_remove(&tracees, tracee->tid);
	nr_waiting -= tracee->awaits_siblings;
	free(tracee->call);
	free(tracee);
}

static struct tracee *next_sibling(const struct tracee *tracee, size_t *position)
{
	struct tracee *other;

	while ((other = pm_table_next(&tracees, position)) &&
	       (other == tracee || other->pid != tracee->pid))
		;
	return other;
}

/* They stop soon, and so take new breakpoints. */
static void interrupt_siblings(const struct tracee *tracee)
{
	const struct tracee *other;
	size_t position = 0;

	while ((other = next_sibling(tracee, &position)))
		ptrace(PTRACE_INTERRUPT, other->tid, 0, 0);
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

/* Whichever thread called exec has the process's id now, and is its only one. */
static struct tracee *take_exec(const struct trigger_plan *plan, pid_t pid)
{
	struct tracee *tracee = tracee_of(plan, event_message(pid) ?: pid), *other;
	size_t position = 0;

	if (tracee->tid != pid) {
		forget(pm_table_get(&tracees, pid));
		pm_table_remove(&tracees, tracee->tid);
		probes_forget(tracee->tid);
		tracee->tid = pid;
		remember(tracee);
	}
	while ((other = pm_table_next(&tracees, &position)))
		if (other->pid == pid)
			functions_forget(other);
	tracee->before_exec = false;
	tracee->is_set_up = false;
	return tracee;
}

/* A child's first stop may have come before this, and even its end. */
static void take_birth(const struct trigger_plan *plan, pid_t tid)
{
	if (tid && pm_proc_status_id(tid, "TracerPid:") == getpid())
		tracee_of(plan, tid);
}

static bool is_ours(const siginfo_t *info)
{
	return (info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT) ||
	       (info->si_signo == SIGSTOP && info->si_code == POLL_IN);
}

/* Returns the signal that the program is to get. */
static int take_trap(struct tracee *tracee, int signal, bool was_stepping)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info))
		return signal;
	/* A step that ends in a system call has no code. */
	if (was_stepping && signal == SIGTRAP &&
	    (info.si_code == TRAP_TRACE || (info.si_code == SI_USER && !info.si_pid)))
		return 0;
	if (!is_ours(&info))
		return signal;
	if (!letting_go && functions_take_trap(tracee, &info))
		interrupt_siblings(tracee);
	return 0;
}

/* An interrupt's stop overtakes a breakpoint's signal, which would then kill or stop. */
static bool has_trap_pending(pid_t tid)
{
	struct __ptrace_peeksiginfo_args which = { .nr = 1 };
	siginfo_t info;

	for (; ptrace(PTRACE_PEEKSIGINFO, tid, &which, &info) == 1; which.off++)
		if (is_ours(&info) || (info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE))
			return true;
	return false;
}

/* Only its system calls tell of a new library without a breakpoint. */
static bool is_searching(const struct tracee *tracee)
{
	return tracee->plan->uses_uprobes &&
	       (tracee->image->is_starting || triggers_in_files(tracee->plan) & ~tracee->image->found);
}

static bool has_only_probes(const struct tracee *tracee)
{
	const struct trigger_plan *plan = tracee->plan;

	return !triggers_of(plan, TRIGGER_SYSCALL) && (plan->uses_uprobes || !triggers_in_files(plan)) &&
	       !tracee->image->nr_sites && !is_searching(tracee) && !tracee->is_alone;
}

static bool sees_calls(const struct tracee *tracee)
{
	const struct trigger_plan *plan = tracee->plan;

	if (!tracee->image)
		return false;
	return tracee->in_call || is_searching(tracee) ||
	       (!triggers_use_filter(plan) &&
		(tracee->image->checks_leaks || triggers_of(plan, TRIGGER_SYSCALL)));
}

static void resume(struct tracee *tracee, const struct pm_stop *stop)
{
	bool leaves = letting_go || (tracee->image && tracee->image->is_leaving);
	const struct hit who = hit_of(tracee);

	if (!tracee->is_set_up && !tracee->before_exec && !leaves)
		set_up(tracee, stop->event == PTRACE_EVENT_EXEC);
	if (tracee->image && !leaves && triggers_use_probes(who.plan))
		leaves = probes_watch(&who, has_only_probes(tracee) && !has_trap_pending(who.tid));
	if (leaves || stop->event != PTRACE_EVENT_STOP || !has_trap_pending(who.tid))
		functions_arm(tracee, !leaves);
	if (!leaves || triggers_use_filter(who.plan)) {
		pm_ptrace_resume(stop, tracee->is_stepping ? PTRACE_SINGLESTEP :
				       !leaves && sees_calls(tracee) ? PTRACE_SYSCALL : PTRACE_CONT);
	} else if (has_trap_pending(tracee->tid)) {
		ptrace(PTRACE_CONT, tracee->tid, 0, (long)stop->signal);
	} else {
		ptrace(PTRACE_DETACH, tracee->tid, 0, (long)stop->signal);
		forget(tracee);
	}
}

static void take_new_code(const struct tracee *tracee)
{
	const struct tracee *other;
	size_t position = 0;

	if (functions_scan(tracee))
		interrupt_siblings(tracee);
	while ((other = next_sibling(tracee, &position))) {
		const struct hit who = hit_of(other);

		probes_watch(&who, false);
	}
}

static void take_call(struct tracee *tracee)
{
	struct image *image = tracee->image;
	struct __ptrace_syscall_info info;

	if (!image || ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(info), &info) < 0)
		return;
	syscalls_take_stop(tracee, &info);
	if (info.op == PTRACE_SYSCALL_INFO_EXIT && tracee->is_mapping_code)
		take_new_code(tracee);
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return;
	tracee->is_mapping_code = is_searching(tracee) && info.entry.nr == SYS_mmap &&
				  info.entry.args[2] & PROT_EXEC;
	/* glibc makes that call as soon as the libraries are mapped. */
	if (image->is_starting && (info.entry.nr == SYS_set_robust_list || !--image->is_starting)) {
		image->is_starting = 0;
		symbols_warn_of_missing(tracee->plan);
	}
	if (image->checks_leaks && info.entry.nr == SYS_clone && info.entry.args[0] & CLONE_UNTRACED &&
	    !triggers_use_filter(tracee->plan) && !image->is_leaving) {
		image->is_leaving = true;
		interrupt_siblings(tracee);
		tracee->awaits_siblings = true;
		nr_waiting++;
	}
}

static void take_stop(const struct trigger_plan *plan, struct pm_stop *stop)
{
	int event = stop->event;
	struct tracee *tracee = event == PTRACE_EVENT_EXEC ? take_exec(plan, stop->tid) :
							     tracee_of(plan, stop->tid);
	bool was_stepping = tracee->is_stepping;

	probes_drain();
	if (event == PTRACE_EVENT_EXIT) {
		/* A main thread that ends before the others would never be heard of again. */
		forget(tracee);
		ptrace(PTRACE_DETACH, stop->tid, 0, 0);
		return;
	}
	tracee->is_stepping &= event == PTRACE_EVENT_STOP;
	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE)
		take_birth(plan, event_message(stop->tid));
	else if ((event == PTRACE_EVENT_SECCOMP || stop->is_call) && !letting_go)
		take_call(tracee);
	else if (stop->signal == SIGTRAP || stop->signal == SIGSTOP)
		stop->signal = take_trap(tracee, stop->signal, was_stepping);
	if (!tracee->awaits_siblings)
		resume(tracee, stop);
}

static void release_one(void)
{
	struct tracee *tracee;
	size_t position = 0;

	while ((tracee = pm_table_next(&tracees, &position)))
		if (tracee->awaits_siblings && !next_sibling(tracee, &(size_t){ 0 }))
			break;
	if (tracee)
		resume(tracee, &(struct pm_stop){ .tid = tracee->tid });
}

static bool serve_one(const struct trigger_plan *plan, int flags)
{
	struct pm_stop stop;

	if (!pm_ptrace_wait(0, flags, &stop))
		take_stop(plan, &stop);
	else if (stop.tid)
		forget(pm_table_get(&tracees, stop.tid));
	if (nr_waiting)
		release_one();
	return stop.tid;
}

/* A bounded number, so that a busy program cannot keep us from all else. */
void tracer_serve(const struct trigger_plan *plan)
{
	for (size_t left = tracees.count + 16; left; left--)
		if (!serve_one(plan, WNOHANG))
			return;
	raise(SIGCHLD);
}

void tracer_let_go(const struct trigger_plan *plan)
{
	struct tracee *tracee;
	size_t position = 0;

	letting_go = true;
	while ((tracee = pm_table_next(&tracees, &position)))
		/* One that stays ours loses its breakpoints when it next stops. */
		if (!triggers_use_filter(plan))
			ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
}

static int cannot_trace(pid_t tid, int err, struct pm_error *error)
{
	pid_t tracer = pm_proc_status_id(tid, "TracerPid:");

	if (err == -ESRCH)
		return pm_fail(error, err, "there is no process or thread %d", tid);
	if (tracer)
		return pm_fail(error, err, "cannot trace %d: process %d traces it already", tid,
			       tracer);
	return pm_fail(error, err, "cannot trace %d: %s; run as root or with CAP_SYS_PTRACE, or for a process of your own try 'sysctl kernel.yama.ptrace_scope=0'",
		       tid, strerror(-err));
}

static int seize(const struct trigger_plan *plan, pid_t tid, long options)
{
	if (ptrace(PTRACE_SEIZE, tid, 0, options))
		return -errno;
	tracee_of(plan, tid)->is_alone = !(options & FOLLOW);
	if (plan->attaches)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return 0;
}

/* Until a round finds no new thread. Those born to one that we hold are ours already. */
static int seize_process(const struct trigger_plan *plan, pid_t pid)
{
	size_t first = tracees.count, before;
	int err = -ESRCH;

	do {
		struct pm_tids threads;

		before = tracees.count;
		if (!pm_proc_tids(&threads, pid))
			for (size_t i = 0; i < threads.nr; i++)
				if (!pm_table_get(&tracees, threads.tids[i]))
					err = seize(plan, threads.tids[i], OPTIONS | FOLLOW) ?: err;
		free(threads.tids);
	} while (tracees.count != before);
	return tracees.count == first && !pm_table_get(&tracees, pid) ? err : 0;
}

/* So that no thread runs on without its breakpoints once the caller is told. */
static void await_set_up(const struct trigger_plan *plan)
{
	const struct tracee *tracee;
	size_t position = 0;

	while ((tracee = pm_table_next(&tracees, &position))) {
		if (tracee->is_set_up)
			continue;
		if (!serve_one(plan, 0))
			return;
		position = 0;
	}
}

int tracer_attach(const struct trigger_plan *plan, const struct keeper_request *request,
		  struct pm_error *error)
{
	int err;

	if (!triggers_use_tracer(plan))
		return 0;
	if (request->what == WATCH_PROCESS)
		err = seize_process(plan, request->id);
	else if (request->what == WATCH_THREAD)
		err = seize(plan, request->id, OPTIONS);
	else
		err = seize(plan, request->id,
			    OPTIONS | FOLLOW | (triggers_use_filter(plan) ? PTRACE_O_TRACESECCOMP : 0));
	if (err)
		return cannot_trace(request->id, err, error);
	if (request->what == WATCH_COMMAND)
		tracee_of(plan, request->id)->before_exec = true;
	else
		await_set_up(plan);
	return 0;
}
