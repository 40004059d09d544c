/* SPDX-License-Identifier: MIT */
/*
 * A traced thread. A site that has no probes uses its debug registers, so the program's
 * text and stack stay as they are.
 */
#ifndef PERFMARK_TRIGGER_TRACEE_H
#define PERFMARK_TRIGGER_TRACEE_H

#include "base/ptrace.h"
#include "site.h"

struct breakpoint {
	/* 0 if it is not in use. */
	uint64_t address;
	bool on_write;
};

/* A thread's state at a breakpoint. */
struct position {
	uint64_t pc;
	uint64_t sp;
	uint64_t link;
};

/* A call that has yet to return. */
struct frame {
	uint64_t return_pc;
	uint64_t return_sp;
	/* Where the return address lies, or 0. If that is overwritten the call is gone. */
	uint64_t guard;
};

/* What a process has mapped. */
struct image {
	unsigned int nr_users;
	/* The triggers that have been found in it. */
	uint32_t found;
	/* The dynamic loader calls this when it has loaded or unloaded something. */
	uint64_t loader;
	unsigned int nr_loader_calls;
	/* While it loads its libraries: the system calls after which we take it to have them. */
	unsigned int is_starting;
	bool checks_leaks;
	/* That check is about to trace the threads itself. */
	bool is_leaving;
	/* See stops.c; 0 until it is needed. */
	int lifeline[2];
	/* Those that take debug registers. */
	unsigned int nr_sites;
	struct mapped_site {
		uint64_t address;
		const struct site *is;
	} sites[NR_BREAKPOINTS];
};

struct tracee {
	const struct trigger_plan *plan;
	pid_t pid;
	pid_t tid;
	/* It is still perfmark's own code, on its way to exec. */
	bool before_exec;
	bool is_set_up;
	/* The threads that it starts are not watched. */
	bool is_alone;
	bool is_mapping_code;
	/* It begins that leak check, and is held until we have left the others. */
	bool awaits_siblings;
	/* The system call that it is in, and the triggers that wait for its return. */
	struct trigger_call *call;
	uint32_t in_call;
	/* The func: triggers that wait for a return. */
	uint32_t in_function;
	struct frame frames[TRIGGER_MAX];
	struct image *image;
	struct breakpoint armed[NR_BREAKPOINTS];
	/* With stops.c: their descriptors, or 0. */
	int stops[NR_BREAKPOINTS];
	bool is_stepping;
	/* Whether probes_open() took it; and whether its sites have probes now, or never can. */
	bool is_watched;
	bool has_probes;
	bool lacks_registers;
};

static inline struct hit hit_of(const struct tracee *tracee)
{
	return (struct hit){
		.plan = tracee->plan,
		.pid = tracee->pid,
		.tid = tracee->tid,
		.read = triggers_use_probes(tracee->plan) || tracee->is_watched ? probes_read : NULL,
	};
}

/* syscalls.c: at the entry or the exit of a system call. */
void syscalls_take_stop(struct tracee *tracee, const struct __ptrace_syscall_info *info);

/* functions.c. The tracee stands still. */

/* Shares @sibling's image. With NULL it looks for itself. */
void functions_start(struct tracee *tracee, const struct tracee *sibling, bool after_exec);
/* Brings its ->image up to date with what it has mapped. Returns whether the sites changed. */
bool functions_scan(const struct tracee *tracee);
/* At its exit or exec. */
void functions_forget(struct tracee *tracee);
/* Returns true if the other threads of its process need new breakpoints. */
bool functions_take_trap(struct tracee *tracee, const siginfo_t *info);
/* Before it goes on. With @enabled false it is left without breakpoints. */
void functions_arm(struct tracee *tracee, bool enabled);

/* stops.c */

bool stops_are_possible(void);
struct perf_event_attr stops_attr(uint64_t address, bool on_write);
/* One that @keeps_unused is cheaper to arm again, but takes its register meanwhile. */
int stops_arm(struct tracee *tracee, const struct breakpoint *wanted, bool keeps_unused);
/* As registers_written(), from the signal. */
uint32_t stops_written(const struct tracee *tracee, const siginfo_t *info);
void stops_end_lifeline(struct image *image);

/* registers.c: all that depends on the processor. These return 0 or a negative errno. */

/* A thread would trap again at once, unless it takes one step without its breakpoints. */
extern const bool registers_need_step;

int registers_position(pid_t tid, struct position *position);
/* At a function's first instruction. */
int registers_frame(pid_t tid, const struct position *position, struct frame *frame);
int registers_read(pid_t tid, const struct operand *operand, int64_t *value);
int registers_arm(pid_t tid, struct breakpoint *armed, const struct breakpoint *wanted);
/* The ->on_write breakpoints among @armed that caused this trap, as bits. */
uint32_t registers_written(pid_t tid, const struct breakpoint *armed);

#endif
