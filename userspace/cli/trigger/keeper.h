/* SPDX-License-Identifier: MIT */
/*
 * The inside of the keeper. It is a process apart because breakpoints and seccomp
 * filters outlive their tracer, and then kill or cripple the program: however
 * perfmark ends, the keeper is left to take them away, or to see the program out.
 *
 *	tracer.c	ptrace, for syscalls.c and functions.c: syscall: and func:
 *	probes.c	kprobes that read counters: kfunc:
 *	listener.c	calls from the preload library: lib: and span:
 *
 * All report hits to windows.c, which reads counters or sends marks.
 */
#ifndef PERFMARK_TRIGGER_KEEPER_H
#define PERFMARK_TRIGGER_KEEPER_H

#include "trigger.h"

/* keeper.c */

/* A descriptor in the keeper's loop. Closing it takes it out. */
struct watch {
	int fd;
	void (*ready)(struct watch *watch);
};

void keeper_watch(struct watch *watch);
/* Says why the results fall short; once for each @format and trigger, which may be NULL. */
PM_PRINTF(2, 3) void keeper_complain(const struct trigger *trigger, const char *format, ...);
/* Zeroed. Short of memory it waits, since the keeper must not die. */
void *keeper_alloc(size_t size);
/* Hands perfmark the windows of trigger @index. */
void keeper_report(unsigned int index, const struct pmc_sample *sample);

/* To the keeper through the door, which answers with an int status. */
struct keeper_request {
	pid_t id;
	enum { WATCH_COMMAND, WATCH_PROCESS, WATCH_THREAD } what;
};

/* From the keeper, once it is asked to finish with a byte. */
struct keeper_message {
	/* The last says how it went; the others hold windows. */
	bool is_last;
	bool incomplete;
	/* The keeper stays, for processes that carry its filter. */
	bool stays;
	unsigned int index;
	struct pmc_sample sample;
	struct pmc_reading total[PERFMARK_MAX_EVENTS];
};

/* @listener is -1 if nothing is preloaded. */
_Noreturn void keeper_run(int control, int door, int listener);

/* windows.c */

struct hit {
	pid_t pid;
	pid_t tid;
	/* NULL for a function or a span. */
	const struct trigger_call *call;
	/* NULL to read the counters now. */
	const struct pmc_reading *readings;
	/* Out: the chosen windows that it opened, less those that it closed. */
	int change;
};

/* The triggers in @set were entered. Returns those that want to hear of the return. */
uint32_t windows_enter(struct hit *hit, uint32_t set);
void windows_return(struct hit *hit, uint32_t set);
/* They will not return after all. */
void windows_abandon(struct hit *hit, uint32_t set);
void windows_thread_born(pid_t pid, pid_t tid);
/* Reports all windows, says which triggers made none, and ignores further hits. */
void windows_finish(uint32_t unexplained);

/* marks.c: a window in the recording. @serial tells it from all others. */

void marks_begin(const struct trigger *trigger, uint32_t serial, const struct hit *hit);
/* Gives the thread's samples to the window, if that is not nested. */
void marks_enter(const struct trigger *trigger, uint32_t serial, pid_t tid);
void marks_end(const struct trigger *trigger, uint32_t serial, const struct hit *hit);

/* tracer.c */

bool tracer_is_needed(void);
/* Returns 0, or an exit status after a message. */
int tracer_attach(const struct keeper_request *request);
/* After SIGCHLD. */
void tracer_serve(void);
/* From now on it reports nothing, and detaches from each thread that can do without it. */
void tracer_let_go(void);
bool tracer_has_tracees(void);
bool tracer_must_stay(void);

/* syscalls.c */

bool syscalls_are_filtered(void);
/* In the command, once it is traced. Returns 0, or an exit status after a message. */
int syscalls_install_filter(void);

/* probes.c */

struct probes;

/* Says why trigger @index cannot be a kprobe here. Returns 0 or an exit status. */
int probes_check(unsigned int index);
/* NULL if there is nothing to probe, or after a complaint. */
struct probes *probes_open(pid_t pid, pid_t tid);
/* Both first report the hits that are waiting. Both take NULL. */
void probes_drain(struct probes *probes);
void probes_close(struct probes *probes);
/* The counters that the thread's probes read. Returns 0 or a negative errno. */
int probes_read(pid_t tid, struct pmc_reading *readings);

/* tracefs.c: kfunc: in a recording */

/* Returns 0, or an exit status after a message. */
int tracefs_add_probes(void);
/* Returns false while perf still holds one. */
bool tracefs_remove_probes(void);

/* listener.c */

/* In perfmark: makes the socket and describes it in the environment. Returns it or -errno. */
int listener_create(void);
void listener_start(int fd);
void listener_stop(void);
/* Adds the library to LD_PRELOAD. Returns 0, or an exit status after a message. */
int listener_preload(void);

#endif
