// SPDX-License-Identifier: MIT
#include <asm/perf_regs.h>
#include <elf.h>
#include <sys/uio.h>

#include "tracee.h"

#define IN_REGISTERS(name) offsetof(struct user_regs_struct, name)

#if defined(__x86_64__)

#define DEBUG_REGISTER(n)	(offsetof(struct user, u_debugreg) + (n) * sizeof(long))
#define DR_STATUS		6
#define DR_CONTROL		7
#define DR_ENABLE(n)		(1UL << 2 * (n))
#define DR_WRITE_ONE_BYTE(n)	(1UL << (16 + 4 * (n)))

#define OLD(name, NAME) { #name, IN_REGISTERS(r##name), PERF_REG_X86_##NAME }
#define NEW(n) { "r" #n, IN_REGISTERS(r##n), PERF_REG_X86_R##n }

/* Those of a function's arguments come first. */
static const struct cpu_register all[] = {
	OLD(di, DI), OLD(si, SI), OLD(dx, DX), OLD(cx, CX), NEW(8), NEW(9), OLD(ax, AX), OLD(bx, BX),
	OLD(bp, BP), NEW(10), NEW(11), NEW(12), NEW(13), NEW(14), NEW(15), OLD(sp, SP),
};

const bool registers_need_step;

/* By the name of any of its low parts: rax, eax, ax or al; r8d; sil. */
static const struct cpu_register *find_register(const char *name)
{
	for (const struct cpu_register *each = all; each < all + ARRAY_SIZE(all); each++) {
		const char *core = name + (*each->name != 'r' && strchr("re", *name));

		if (!strncmp(core, each->name, strlen(each->name)) ||
		    (each->name[1] == 'x' && *name == *each->name && name[1] == 'l'))
			return each;
	}
	return NULL;
}

/* %rax, $5, (%rax) or -8(%rbp); and nothing with an index or a symbol. */
static bool parse_place(const char *text, struct operand *operand)
{
	char name[8], *end, last;

	operand->number = strtoll(text + (*text == '$'), &end, 0);
	if (*text == '$')
		return strchr(" ", *end);
	operand->is_in_memory = *end == '(';
	if (operand->is_in_memory ? sscanf(end, "(%%%7[a-z0-9]%c", name, &last) != 2 || last != ')' :
				    sscanf(text, "%%%7[a-z0-9]", name) != 1)
		return false;
	operand->base = find_register(name);
	return operand->base;
}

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

#define X(n) { "x" #n, IN_REGISTERS(regs[n]), n }

static const struct cpu_register all[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14),
	X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27),
	X(28), X(29), X(30), { "sp", IN_REGISTERS(sp), PERF_REG_ARM64_SP },
};

const bool registers_need_step = true;

/* x0, 5, [x0] or [sp, 8] */
static bool parse_place(const char *text, struct operand *operand)
{
	char *end = (char *)text + (*text == '[');
	size_t index = ARRAY_SIZE(all) - 1;

	operand->is_in_memory = *text == '[';
	if (!strncmp(end, "sp", 2))
		end += 2;
	else if (*end == 'x' || *end == 'w')
		index = strtoul(end + 1, &end, 10);
	operand->base = end != text && index < ARRAY_SIZE(all) ? &all[index] : NULL;
	if (end == text || *end == ',')
		operand->number = strtoll(end + strspn(end, ", #"), &end, 0);
	return index < ARRAY_SIZE(all) && strchr(operand->is_in_memory ? "]" : " ", *end);
}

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

const struct cpu_register *const registers_sp = &all[ARRAY_SIZE(all) - 1];

struct operand registers_parse(const char *text, unsigned int number)
{
	const char *at = strchr(text, '@'), *start;
	struct operand operand = {};

	for (; at && number; number--)
		at = strchr(at + 1, '@');
	if (!at)
		return operand;
	for (start = at; start > text && start[-1] != ' ';)
		start--;
	/* That leaves out floating point, whose size ends in f. */
	if (at > start && strchr("1248", at[-1]) && at - start == 1 + (*start == '-') &&
	    parse_place(at + 1, &operand))
		operand.size = (int)strtol(start, NULL, 10);
	return operand;
}

struct operand registers_argument(unsigned int number)
{
	return (struct operand){ .size = -(int)sizeof(int64_t), .base = &all[number] };
}

int registers_read(pid_t tid, const struct operand *operand, int64_t *value)
{
	struct user_regs_struct registers = { 0 };
	size_t size = abs(operand->size);
	int err = pm_ptrace_registers(PTRACE_GETREGSET, tid, &registers);
	int64_t word = 0;

	if (operand->base)
		memcpy(&word, (char *)&registers + operand->base->offset, sizeof(word));
	word += operand->number;
	if (!err && operand->is_in_memory && call_peek(tid, word, &word, size) != size)
		err = -EFAULT;
	*value = operand_value(operand, word);
	return err;
}
