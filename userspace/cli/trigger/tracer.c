// SPDX-License-Identifier: MIT
/* Following the program's threads with ptrace, and letting them go unharmed. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/ptrace.h"
#include "base/table.h"
#include "tracee.h"

#define OPTIONS (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)
#define FOLLOW (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

static struct pm_table tracees;
static bool letting_go;

bool tracer_is_needed(void)
{
	return triggers_of(TRIGGER_FUNC) || triggers_of(TRIGGER_SYSCALL) ||
	       (triggers_of(TRIGGER_KFUNC) && trigger_plan.events);
}

bool tracer_has_tracees(void)
{
	return tracees.count;
}

bool tracer_must_stay(void)
{
	return syscalls_are_filtered() && tracees.count;
}

static void remember(struct tracee *tracee)
{
	while (pm_table_put(&tracees, tracee->tid, tracee))
		sleep(1);
}

static struct tracee *tracee_of(pid_t tid)
{
	struct tracee *tracee = pm_table_get(&tracees, tid);

	if (tracee)
		return tracee;
	tracee = keeper_alloc(sizeof(*tracee));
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

static void set_up(struct tracee *tracee)
{
	tracee->is_set_up = true;
	if (triggers_of(TRIGGER_FUNC))
		functions_start(tracee, thread_with_image(tracee->pid) ?:
					thread_with_image(pm_proc_status_id(tracee->tid, "PPid:")));
	tracee->probes = probes_open(tracee->pid, tracee->tid);
	windows_thread_born(tracee->pid, tracee->tid);
}

static void forget(struct tracee *tracee)
{
	if (!tracee)
		return;
	probes_close(tracee->probes);
	windows_abandon(&(struct hit){ .pid = tracee->pid, .tid = tracee->tid }, tracee->in_call);
	functions_forget(tracee);
	pm_table_remove(&tracees, tracee->tid);
	free(tracee->call);
	free(tracee);
}

void tracer_interrupt_siblings(const struct tracee *tracee)
{
	const struct tracee *other;
	size_t position = 0;

	while ((other = pm_table_next(&tracees, &position)))
		if (other != tracee && other->pid == tracee->pid)
			ptrace(PTRACE_INTERRUPT, other->tid, 0, 0);
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

/* Whichever thread called exec has the process's id now, and is its only one. */
static struct tracee *take_exec(pid_t pid)
{
	struct tracee *tracee = tracee_of(event_message(pid) ?: pid), *other;
	size_t position = 0;

	if (tracee->tid != pid) {
		forget(pm_table_get(&tracees, pid));
		pm_table_remove(&tracees, tracee->tid);
		tracee->tid = pid;
		remember(tracee);
	}
	while ((other = pm_table_next(&tracees, &position)))
		if (other->pid == pid)
			functions_forget(other);
	probes_close(tracee->probes);
	tracee->probes = NULL;
	tracee->before_exec = false;
	tracee->is_set_up = false;
	return tracee;
}

/* A child's first stop may have come before this, and even its end. */
static void take_birth(pid_t tid)
{
	if (tid && pm_proc_status_id(tid, "TracerPid:") == getpid())
		tracee_of(tid);
}

static bool is_ours(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == TRAP_HWBKPT;
}

/* Returns the signal that the program is to get. */
static int take_trap(struct tracee *tracee, bool was_stepping)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info))
		return SIGTRAP;
	/* A step that ends in a system call has no code. */
	if (was_stepping &&
	    (info.si_code == TRAP_TRACE || (info.si_code == SI_USER && !info.si_pid)))
		return 0;
	if (!is_ours(&info))
		return SIGTRAP;
	if (!letting_go)
		functions_take_trap(tracee);
	return 0;
}

/* An interrupt's stop overtakes a breakpoint's signal, which would then kill. */
static bool has_trap_pending(pid_t tid)
{
	struct __ptrace_peeksiginfo_args which = { .nr = 1 };
	siginfo_t info;

	for (; ptrace(PTRACE_PEEKSIGINFO, tid, &which, &info) == 1; which.off++)
		if (is_ours(&info) || (info.si_signo == SIGTRAP && info.si_code == TRAP_TRACE))
			return true;
	return false;
}

static void resume(struct tracee *tracee, const struct pm_stop *stop)
{
	bool sees_calls = tracee->in_call ||
			  (triggers_of(TRIGGER_SYSCALL) && !syscalls_are_filtered());

	if (!tracee->is_set_up && !tracee->before_exec && !letting_go)
		set_up(tracee);
	functions_arm(tracee, !letting_go);
	if (!letting_go || syscalls_are_filtered()) {
		pm_ptrace_resume(stop, tracee->is_stepping ? PTRACE_SINGLESTEP :
				       sees_calls && !letting_go ? PTRACE_SYSCALL : PTRACE_CONT);
	} else if (has_trap_pending(tracee->tid)) {
		ptrace(PTRACE_CONT, tracee->tid, 0, (long)stop->signal);
	} else {
		ptrace(PTRACE_DETACH, tracee->tid, 0, (long)stop->signal);
		forget(tracee);
	}
}

static void take_stop(struct pm_stop *stop)
{
	int event = stop->event;
	struct tracee *tracee = (event == PTRACE_EVENT_EXEC ? take_exec : tracee_of)(stop->tid);
	bool was_stepping = tracee->is_stepping;

	probes_drain(tracee->probes);
	if (event == PTRACE_EVENT_EXIT) {
		/* A main thread that ends before the others would never be heard of again. */
		forget(tracee);
		ptrace(PTRACE_DETACH, stop->tid, 0, 0);
		return;
	}
	tracee->is_stepping &= event == PTRACE_EVENT_STOP;
	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE)
		take_birth(event_message(stop->tid));
	else if ((event == PTRACE_EVENT_SECCOMP || stop->is_call) && !letting_go)
		syscalls_take_stop(tracee);
	else if (stop->signal == SIGTRAP)
		stop->signal = take_trap(tracee, was_stepping);
	resume(tracee, stop);
}

static bool serve_one(int flags)
{
	struct pm_stop stop;

	if (!pm_ptrace_wait(0, flags, &stop))
		take_stop(&stop);
	else if (stop.tid)
		forget(pm_table_get(&tracees, stop.tid));
	return stop.tid;
}

/* A bounded number, so that a busy program cannot keep us from all else. */
void tracer_serve(void)
{
	for (size_t left = tracees.count + 16; left; left--)
		if (!serve_one(WNOHANG))
			return;
	raise(SIGCHLD);
}

void tracer_let_go(void)
{
	struct tracee *tracee;
	size_t position = 0;

	letting_go = true;
	while ((tracee = pm_table_next(&tracees, &position))) {
		probes_close(tracee->probes);
		tracee->probes = NULL;
		/* One that stays ours loses its breakpoints when it next stops. */
		if (!syscalls_are_filtered())
			ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
	}
}

static int cannot_trace(pid_t tid, int error)
{
	pid_t tracer = pm_proc_status_id(tid, "TracerPid:");

	if (error == ESRCH)
		return cli_error("there is no process or thread %d", tid);
	if (tracer)
		return cli_error("cannot trace %d: process %d traces it already", tid, tracer);
	return cli_error("cannot trace %d: %s; run as root or with CAP_SYS_PTRACE, or for a process of your own try 'sysctl kernel.yama.ptrace_scope=0'",
			 tid, strerror(error));
}

static int seize(pid_t tid, long options)
{
	if (ptrace(PTRACE_SEIZE, tid, 0, options))
		return -errno;
	tracee_of(tid);
	if (trigger_plan.attaches)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return 0;
}

/* Until a round finds no new thread. Those born to one that we hold are ours already. */
static int seize_process(pid_t pid)
{
	size_t first = tracees.count, before;
	int err = -ESRCH;

	do {
		struct pm_tids threads;

		before = tracees.count;
		if (!pm_proc_tids(&threads, pid))
			for (size_t i = 0; i < threads.nr; i++)
				if (!pm_table_get(&tracees, threads.tids[i]))
					err = seize(threads.tids[i], OPTIONS | FOLLOW) ?: err;
		free(threads.tids);
	} while (tracees.count != before);
	return tracees.count == first && !pm_table_get(&tracees, pid) ? err : 0;
}

/* So that no thread runs on without its breakpoints once the caller is told. */
static void await_set_up(void)
{
	const struct tracee *tracee;
	size_t position = 0;

	while ((tracee = pm_table_next(&tracees, &position))) {
		if (tracee->is_set_up)
			continue;
		if (!serve_one(0))
			return;
		position = 0;
	}
}

int tracer_attach(const struct keeper_request *request)
{
	int err;

	if (!tracer_is_needed())
		return 0;
	if (request->what == WATCH_PROCESS)
		err = seize_process(request->id);
	else if (request->what == WATCH_THREAD)
		err = seize(request->id, OPTIONS);
	else
		err = seize(request->id,
			    OPTIONS | FOLLOW |
			    (syscalls_are_filtered() ? PTRACE_O_TRACESECCOMP : 0));
	if (err)
		return cannot_trace(request->id, -err);
	if (request->what == WATCH_COMMAND)
		tracee_of(request->id)->before_exec = true;
	else
		await_set_up();
	return 0;
}
