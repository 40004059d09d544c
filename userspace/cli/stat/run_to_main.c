// SPDX-License-Identifier: MIT
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/proc.h"
#include "run_to_main.h"

#if defined(__x86_64__)
#define PROGRAM_COUNTER(registers)	((registers).rip)
#define FIRST_ARGUMENT(registers)	((registers).rdi)
#define WITH_BREAKPOINT(word)		(((word) & ~0xffUL) | 0xcc)
#elif defined(__aarch64__)
#define PROGRAM_COUNTER(registers)	((registers).pc)
#define FIRST_ARGUMENT(registers)	((registers).regs[0])
#define WITH_BREAKPOINT(word)		(((word) & ~0xffffffffUL) | 0xd4200000)
#endif

#define EVENT_STOP(event) (SIGTRAP | (event) << 8)

/* Returns the next stop, as its signal and its event above that, or -ESRCH. */
static int next_stop(pid_t pid)
{
	siginfo_t info;

	if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL)))
		return -ESRCH;
	return info.si_code == CLD_TRAPPED ? info.si_status : -ESRCH;
}

static bool is_our_trap(pid_t pid, int stop)
{
	siginfo_t info;

	return stop == SIGTRAP && !ptrace(PTRACE_GETSIGINFO, pid, 0, &info) && info.si_code > 0;
}

/* Returns the next stop that is not merely a signal's. */
static int wait_for_event(pid_t pid, enum __ptrace_request resume)
{
	for (;;) {
		int stop = next_stop(pid);

		if (stop == EVENT_STOP(PTRACE_EVENT_STOP))
			ptrace(resume, pid, 0, 0);
		else if (stop >> 8 == PTRACE_EVENT_STOP)
			ptrace(PTRACE_LISTEN, pid, 0, 0);
		else if (stop > 0 && stop < SYSCALL_STOP && !is_our_trap(pid, stop))
			ptrace(resume, pid, 0, (long)stop);
		else
			return stop;
	}
}

static int resume_until_event(pid_t pid, enum __ptrace_request resume)
{
	ptrace(resume, pid, 0, 0);
	return wait_for_event(pid, resume);
}

int tracee_run_to_start(pid_t pid)
{
	int stop = wait_for_event(pid, PTRACE_CONT);

	/* That was within execve(); the rest of it is not the program's either. */
	if (stop == EVENT_STOP(PTRACE_EVENT_EXEC))
		stop = resume_until_event(pid, PTRACE_SYSCALL);
	return stop == SYSCALL_STOP ? 0 : -ESRCH;
}

/* glibc's _start is shorter than this, and ends by calling __libc_start_main(main, ...). */
#define START_SIZE 64

/* A child that a constructor forks must not keep the breakpoint. */
static void free_child(pid_t pid, uintptr_t address, unsigned long word)
{
	unsigned long child;

	if (ptrace(PTRACE_GETEVENTMSG, pid, 0, &child) || next_stop((pid_t)child) < 0)
		return;
	ptrace(PTRACE_POKETEXT, (pid_t)child, address, word);
	ptrace(PTRACE_DETACH, (pid_t)child, 0, 0);
}

static int run_to(pid_t pid, uintptr_t address)
{
	struct user_regs_struct registers = { 0 };
	int err = proc_move_registers(PTRACE_GETREGSET, pid, &registers), stop;
	unsigned long word;

	if (err || PROGRAM_COUNTER(registers) == address)
		return err;
	word = ptrace(PTRACE_PEEKTEXT, pid, address, 0);
	if (ptrace(PTRACE_POKETEXT, pid, address, WITH_BREAKPOINT(word)))
		return -ENOENT;
	while ((stop = resume_until_event(pid, PTRACE_CONT)) == EVENT_STOP(PTRACE_EVENT_FORK))
		free_child(pid, address, word);
	if (stop != SIGTRAP)
		return stop < 0 ? stop : -ENOENT;
	err = proc_move_registers(PTRACE_GETREGSET, pid, &registers);
	if (err || PROGRAM_COUNTER(registers) - address > 1)
		return err ?: -ENOENT;
	PROGRAM_COUNTER(registers) = address;
	if (ptrace(PTRACE_POKETEXT, pid, address, word))
		return -errno;
	return proc_move_registers(PTRACE_SETREGSET, pid, &registers);
}

static uintptr_t entry_point(pid_t pid)
{
	FILE *file = proc_open(pid, "auxv");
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
	FILE *file = proc_open(pid, "maps");
	char *line = NULL, *rest;
	bool found = false;
	size_t size;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = address >= strtoul(line, &rest, 16) &&
			address < strtoul(rest + 1, &rest, 16) && !strncmp(rest, " r-x", 4);
	free(line);
	fclose(file);
	return found;
}

/* It watches _start hand main() over, and so needs no symbols. */
int tracee_run_to_main(pid_t pid)
{
	struct user_regs_struct registers = { 0 };
	uintptr_t entry = entry_point(pid);
	int err = entry ? run_to(pid, entry) : -ENOENT;

	for (int steps = 0; !err && steps < START_SIZE; steps++) {
		int stop = resume_until_event(pid, PTRACE_SINGLESTEP);

		err = stop < 0 ? stop : proc_move_registers(PTRACE_GETREGSET, pid, &registers);
		if (!err && PROGRAM_COUNTER(registers) - entry >= START_SIZE)
			return is_code(pid, FIRST_ARGUMENT(registers)) ?
			       run_to(pid, FIRST_ARGUMENT(registers)) : -ENOENT;
	}
	return err ?: -ENOENT;
}
