// SPDX-License-Identifier: MIT
#include <elf.h>
#include <sys/uio.h>

#include "base/ptrace.h"
#include "tracee.h"

#if defined(__x86_64__)

#define DEBUG_REGISTER(n)	(offsetof(struct user, u_debugreg) + (n) * sizeof(long))
#define DR_STATUS		6
#define DR_CONTROL		7
#define DR_ENABLE(n)		(1UL << 2 * (n))
#define DR_WRITE_ONE_BYTE(n)	(1UL << (16 + 4 * (n)))

const bool registers_need_step;

int registers_position(pid_t tid, struct position *position)
{
	struct user_regs_struct registers = { 0 };
	int err = pm_ptrace_registers(PTRACE_GETREGSET, tid, &registers);

	*position = (struct position){ .pc = registers.rip, .sp = registers.rsp };
	return err;
}

int registers_frame(pid_t tid, const struct position *position, struct frame *frame)
{
	errno = 0;
	frame->return_pc = ptrace(PTRACE_PEEKDATA, tid, position->sp, 0);
	frame->return_sp = position->sp + sizeof(long);
	frame->guard = position->sp;
	return -errno;
}

static unsigned long control_word(const struct breakpoint *breakpoints)
{
	unsigned long word = 0;

	for (int i = 0; i < NR_BREAKPOINTS; i++)
		if (breakpoints[i].address)
			word |= DR_ENABLE(i) | (breakpoints[i].on_write ? DR_WRITE_ONE_BYTE(i) : 0);
	return word;
}

int registers_arm(pid_t tid, struct breakpoint *armed, const struct breakpoint *wanted)
{
	unsigned long word = control_word(wanted);

	for (int i = 0; i < NR_BREAKPOINTS; i++)
		if (wanted[i].address && wanted[i].address != armed[i].address &&
		    ptrace(PTRACE_POKEUSER, tid, DEBUG_REGISTER(i), wanted[i].address))
			return -errno;
	if (word != control_word(armed) &&
	    ptrace(PTRACE_POKEUSER, tid, DEBUG_REGISTER(DR_CONTROL), word))
		return -errno;
	memcpy(armed, wanted, NR_BREAKPOINTS * sizeof(*armed));
	return 0;
}

uint32_t registers_written(pid_t tid, const struct breakpoint *armed)
{
	uint32_t guards = 0;

	for (int i = 0; i < NR_BREAKPOINTS; i++)
		guards |= armed[i].on_write ? BIT(i) : 0;
	return guards ? guards & ptrace(PTRACE_PEEKUSER, tid, DEBUG_REGISTER(DR_STATUS), 0) : 0;
}

#elif defined(__aarch64__)

#define LINK_REGISTER		30
/* Four bytes, in user mode, enabled. */
#define BREAK_ON_INSTRUCTION	(0xf << 5 | 2 << 1 | 1)

const bool registers_need_step = true;

int registers_position(pid_t tid, struct position *position)
{
	struct user_regs_struct registers = { 0 };
	int err = pm_ptrace_registers(PTRACE_GETREGSET, tid, &registers);

	*position = (struct position){ registers.pc, registers.sp, registers.regs[LINK_REGISTER] };
	return err;
}

int registers_frame(pid_t tid, const struct position *position, struct frame *frame)
{
	(void)tid;
	*frame = (struct frame){ .return_pc = position->link, .return_sp = position->sp };
	return 0;
}

int registers_arm(pid_t tid, struct breakpoint *armed, const struct breakpoint *wanted)
{
	struct {
		uint64_t info;
		struct {
			uint64_t address;
			uint64_t control;
		} at[NR_BREAKPOINTS];
	} state = { 0 };
	struct iovec vector = { &state, sizeof(state) };
	bool changed = false;

	for (int i = 0; i < NR_BREAKPOINTS; i++) {
		state.at[i].address = wanted[i].address;
		state.at[i].control = BREAK_ON_INSTRUCTION - !wanted[i].address;
		changed |= wanted[i].address != armed[i].address;
	}
	if (changed && ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_HW_BREAK, &vector))
		return -errno;
	memcpy(armed, wanted, NR_BREAKPOINTS * sizeof(*armed));
	return 0;
}

uint32_t registers_written(pid_t tid, const struct breakpoint *armed)
{
	(void)tid;
	(void)armed;
	return 0;
}

#else
#error "func: triggers know the debug registers of x86-64 and arm64 only"
#endif
