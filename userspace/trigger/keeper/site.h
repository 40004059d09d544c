/* SPDX-License-Identifier: MIT */
/*
 * The places in code at which func:, usdt: and kfunc: triggers fire. A site is watched by
 * probes, which take a sample and let the thread go on, or else by a breakpoint that stops it.
 * Root's probes are the kernel's uprobes and kprobes. Other users have the four debug registers.
 *
 * A function's return is seen by probes on its own return instructions. The kernel's return
 * probes would change the stack, and so break exceptions, fibers and backtraces.
 */
#ifndef PERFMARK_TRIGGER_SITE_H
#define PERFMARK_TRIGGER_SITE_H

#include <elfutils/libdwfl.h>

#include "keeper.h"

#define NR_BREAKPOINTS 4
#define MAX_EXITS 64
#define MAX_PROBES 256

/* Where a value is at a site. */
struct operand {
	/* In bytes, and negative if it has a sign. 0 if it cannot be had. */
	int size;
	/* NULL for a constant. */
	const struct cpu_register *base;
	bool is_in_memory;
	/* The constant, or the distance from ->base. */
	int64_t number;
};

struct cpu_register {
	/* As tracefs spells it. */
	const char *name;
	/* In a struct user_regs_struct. */
	size_t offset;
	/* Among those of a sample. */
	unsigned int index;
};

struct site {
	struct site *next;
	uint32_t triggers;
	/* How many probes there were once it had its own in tracefs; 0 if it has none. */
	unsigned int probes_end;
	/* As its file was linked, and where that is in the file. */
	uint64_t address;
	uint64_t offset;
	/* The same of the word that tells a program to prepare a USDT probe's arguments; or 0. */
	uint64_t semaphore;
	uint64_t semaphore_offset;
	/* By the plan's arguments. */
	struct operand operands[TRIGGER_MAX_ARGS];
	/* For debug registers: its own address and those of its returns. None if they cannot serve. */
	uint64_t places[NR_BREAKPOINTS];
	unsigned int nr_places;
	/* The function is nothing but its return. */
	bool is_empty;
	/* Of a kernel routine; else NULL. */
	const char *symbol;
};

/* An event of the kernel's. It does nothing until it is opened on a thread. */
struct probe {
	const struct site *site;
	/* Both, where a function is nothing but its return. */
	bool is_entry;
	bool is_return;
	struct perf_event_attr attr;
	/* Where its raw data has the stack pointer, which the site's operands follow; or 0. */
	size_t values_at;
};

/* An executable mapping of a file. */
struct mapping {
	pid_t tid;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	const char *path;
};

/* What the triggers have found in a file. */
struct file {
	struct site *sites;
	/* Also those that were refused. */
	uint32_t triggers;
	/* The offset of what a dynamic loader calls when it has loaded or unloaded something. */
	uint64_t loader;
	bool is_loader;
};

/* registers.c */

extern const struct cpu_register *const registers_sp;

/* One of a USDT probe's, from its words for all, such as "8@%rdi -4@8(%rsp)". */
struct operand registers_parse(const char *text, unsigned int number);
/* A function's argument, at its first instruction. */
struct operand registers_argument(unsigned int number);

static inline int64_t operand_value(const struct operand *operand, uint64_t word)
{
	int unused = 64 - 8 * abs(operand->size);

	return operand->size < 0 ? (int64_t)(word << unused) >> unused :
				   (int64_t)(word << unused >> unused);
}

/* elf.c */

struct usdt {
	/* "usdt:PROVIDER:NAME" */
	char trigger[256];
	const char *operands;
	uint64_t address;
	uint64_t semaphore;
	/* Of the next note. */
	size_t position;
};

/* NULL if there is none. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Where the file has that address; 0 if nowhere. */
uint64_t elf_offset(Elf *elf, uint64_t address);
bool elf_is_go(Elf *elf);
/* Start with all zero. False after the last. */
bool elf_next_usdt(Elf *elf, struct usdt *usdt);

/* exits.c */

/* Whether the kernel can be trusted to run that instruction out of line. */
bool exits_may_probe(Elf *elf, uint64_t address);
/* The instructions by which a call of @entry may return. Returns their number, or -1. */
int exits_find(Elf *elf, uint64_t entry, uint64_t exits[MAX_EXITS]);

/* names.c */

/* Returns @symbol as its source has it, to free; or NULL. */
char *names_readable(const char *symbol);
/* Whether a trigger means that symbol. @readable is from names_readable(). */
bool names_match(const char *wanted, const char *symbol, const char *readable);

/* tracefs.c */

/* All so far, in the order of their making. */
const struct probe *tracefs_probes(unsigned int *nr);
/*
 * Makes the probes of a site in the file @fd, which returns at the offsets @exits.
 * Returns 0 or a negative errno.
 */
int tracefs_add(const struct trigger_plan *plan, struct site *site, int fd, const uint64_t *exits,
		int nr_exits);

/* probes.c. Gives a thread that probes_open() took these, for its earlier. Returns whether it could. */
bool probes_place(pid_t tid, const struct probe *probes, unsigned int nr);

/* symbols.c */

/* Searches each file once. NULL if it cannot be read. */
const struct file *symbols_of(const struct trigger_plan *plan, const struct mapping *mapping);
/* The first time only: warns of the triggers that have not turned up so far. */
void symbols_warn_of_missing(const struct trigger_plan *plan);
/* Reports those that never did, and returns the triggers that it has explained. */
uint32_t symbols_finish(const struct trigger_plan *plan);

#endif
