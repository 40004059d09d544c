// SPDX-License-Identifier: MIT
#include <elf.h>
#include <sys/wait.h>

#include "base/ptrace.h"
#include "stat.h"

#if defined(__x86_64__)
#define PROGRAM_COUNTER(registers)	((registers).rip)
#define FIRST_ARGUMENT(registers)	((registers).rdi)
#define WITH_BREAKPOINT(word)		(((word) & ~0xffUL) | 0xcc)
#elif defined(__aarch64__)
#define PROGRAM_COUNTER(registers)	((registers).pc)
#define FIRST_ARGUMENT(registers)	((registers).regs[0])
#define WITH_BREAKPOINT(word)		(((word) & ~0xffffffffUL) | 0xd4200000)
#endif

static bool is_our_trap(const struct pm_stop *stop)
{
	siginfo_t info;

	return stop->signal == SIGTRAP && !ptrace(PTRACE_GETSIGINFO, stop->tid, 0, &info) &&
	       info.si_code > 0;
}

/* Passes signals on until it stops for our sake. One that ends is left to be reaped. */
static int await_stop(pid_t pid, enum __ptrace_request resume, struct pm_stop *stop)
{
	while (!pm_ptrace_wait(pid, WNOWAIT, stop)) {
		if (stop->event != PTRACE_EVENT_STOP && (!stop->signal || is_our_trap(stop)))
			return 0;
		pm_ptrace_resume(stop, resume);
	}
	return -ESRCH;
}

static int run_until_stop(pid_t pid, enum __ptrace_request resume, struct pm_stop *stop)
{
	ptrace(resume, pid, 0, 0);
	return await_stop(pid, resume, stop);
}

int run_to_start(pid_t pid)
{
	struct pm_stop stop;

	/* That is within execve(); the rest of it is not the program's either. */
	if (!await_stop(pid, PTRACE_CONT, &stop) && stop.event == PTRACE_EVENT_EXEC)
		run_until_stop(pid, PTRACE_SYSCALL, &stop);
	return stop.is_call ? 0 : -ESRCH;
}

/* glibc's _start is shorter than this, and ends by calling __libc_start_main(main, ...). */
#define START_SIZE 64

/* A child that a constructor forks must not keep the breakpoint. */
static void free_child(pid_t pid, uintptr_t address, unsigned long word)
{
	struct pm_stop stop;
	unsigned long child;

	if (ptrace(PTRACE_GETEVENTMSG, pid, 0, &child) ||
	    pm_ptrace_wait((pid_t)child, WNOWAIT, &stop))
		return;
	ptrace(PTRACE_POKETEXT, stop.tid, address, word);
	ptrace(PTRACE_DETACH, stop.tid, 0, 0);
}

static int run_to(pid_t pid, uintptr_t address)
{
	struct user_regs_struct registers = { 0 };
	int err = pm_ptrace_registers(PTRACE_GETREGSET, pid, &registers);
	struct pm_stop stop;
	unsigned long word;

	if (err || PROGRAM_COUNTER(registers) == address)
		return err;
	word = ptrace(PTRACE_PEEKTEXT, pid, address, 0);
	if (ptrace(PTRACE_POKETEXT, pid, address, WITH_BREAKPOINT(word)))
		return -ENOENT;
	while (!(err = run_until_stop(pid, PTRACE_CONT, &stop)) && stop.event == PTRACE_EVENT_FORK)
		free_child(pid, address, word);
	if (stop.signal != SIGTRAP)
		return err ?: -ENOENT;
	err = pm_ptrace_registers(PTRACE_GETREGSET, pid, &registers);
	if (err || PROGRAM_COUNTER(registers) - address > 1)
		return err ?: -ENOENT;
	PROGRAM_COUNTER(registers) = address;
	if (ptrace(PTRACE_POKETEXT, pid, address, word))
		return -errno;
	return pm_ptrace_registers(PTRACE_SETREGSET, pid, &registers);
}

static uintptr_t entry_point(pid_t pid)
{
	FILE *file = pm_proc_open(pid, "auxv");
	Elf64_auxv_t pair = { 0 };

	if (!file)
		return 0;
	while (fread(&pair, sizeof(pair), 1, file) && pair.a_type != AT_ENTRY)
		;
	fclose(file);
	return pair.a_type == AT_ENTRY ? pair.a_un.a_val : 0;
}

static bool is_code(pid_t pid, uintptr_t address)
{
	char *rest;

	pm_for_each_line(line, pm_proc_open(pid, "maps"))
		if (address >= strtoul(line.at, &rest, 16) &&
		    address < strtoul(rest + 1, &rest, 16))
			return !strncmp(rest, " r-x", 4);
	return false;
}

/* It watches _start hand main() over, and so needs no symbols. */
int run_to_main(pid_t pid)
{
	struct user_regs_struct registers = { 0 };
	uintptr_t entry = entry_point(pid);
	int err = entry ? run_to(pid, entry) : -ENOENT;

	for (int steps = 0; !err && steps < START_SIZE; steps++) {
		struct pm_stop stop;

		err = run_until_stop(pid, PTRACE_SINGLESTEP, &stop);
		if (!err)
			err = pm_ptrace_registers(PTRACE_GETREGSET, pid, &registers);
		if (!err && PROGRAM_COUNTER(registers) - entry >= START_SIZE)
			return is_code(pid, FIRST_ARGUMENT(registers)) ?
			       run_to(pid, FIRST_ARGUMENT(registers)) : -ENOENT;
	}
	return err ?: -ENOENT;
}
