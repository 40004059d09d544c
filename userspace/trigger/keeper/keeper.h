/* SPDX-License-Identifier: MIT */
/*
 * The inside of the keeper. It is a process apart because breakpoints and seccomp
 * filters outlive their tracer, and then kill or cripple the program: however
 * perfmark ends, the keeper is left to take them away, or to see the program out.
 *
 * Each file here calls only those that are listed before it.
 */
#ifndef PERFMARK_TRIGGER_KEEPER_H
#define PERFMARK_TRIGGER_KEEPER_H

#include "session.h"

/* The memory is zeroed. If there is none this waits, since the keeper must not die. */
static inline void *keeper_alloc(size_t size)
{
	void *memory;

	while (!(memory = calloc(1, size)))
		sleep(1);
	return memory;
}

/* The keeper answers each request, and once when it has started. */
struct keeper_request {
	pid_t id;
	enum { WATCH_COMMAND, WATCH_PROCESS, WATCH_THREAD } what;
};

struct keeper_answer {
	int err;
	struct pm_error error;
};

/* The keeper sends these on the control socket, once a byte there has asked it to finish. */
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

/* report.c */

void report_start(const struct trigger_session *session);
void report_note(const struct trigger *trigger, const char *text, const char *advice);
/* Says why the results fall short; once for each @format and trigger, which may be NULL. */
PM_PRINTF(2, 3) void report_fault(const struct trigger *trigger, const char *format, ...);
/* Hands perfmark the windows of trigger @index. */
void report_windows(unsigned int index, const struct pmc_sample *sample);
void report_end(bool stays);

/* loop.c */

/* A descriptor in the keeper's loop. Closing it takes it out. */
struct source {
	int fd;
	void (*ready)(const struct trigger_plan *plan, struct source *source);
};

/* Returns 0, or a negative errno after a report. */
int loop_add(struct source *source);
/* Serves one source, since that may free another. */
void loop_serve(const struct trigger_plan *plan, int timeout_ms);

/* A thread has met a trigger. */
struct hit {
	const struct trigger_plan *plan;
	pid_t pid;
	pid_t tid;
	/* NULL for a function or a span. */
	const struct trigger_call *call;
	/* The counts at the hit, or else how to read a thread's. Without both, they are opened. */
	const struct pmc_reading *readings;
	int (*read)(pid_t tid, struct pmc_reading *readings);
	/* Out: the chosen windows that it opened, less those that it closed. */
	int change;
};

/* marks.c: a window in the recording. @serial tells it from all others. */

void marks_begin(const struct hit *hit, const struct trigger *trigger, uint32_t serial);
/* Gives the thread's samples to a window that is not nested. */
void marks_enter(pid_t tid, const struct trigger *trigger, uint32_t serial);
void marks_end(const struct hit *hit, const struct trigger *trigger, uint32_t serial);

static inline bool marks_are_nested(const struct trigger_plan *plan, const struct trigger *trigger)
{
	return trigger->role == TRIGGER_DURING && !plan->whole_process;
}

/* windows.c */

/* The triggers in @set were entered. Returns those that want to hear of the return. */
uint32_t windows_enter(struct hit *hit, uint32_t set);
void windows_return(struct hit *hit, uint32_t set);
/* They will not return after all. */
void windows_abandon(struct hit *hit, uint32_t set);
void windows_thread_born(const struct hit *hit);
/* Reports all windows, says which triggers made none, and ignores further hits. */
void windows_finish(const struct trigger_plan *plan, uint32_t unexplained);

/* kprobes.c: kfunc: while counting */

/* NULL if there is nothing to probe, or after a report. */
struct kprobes *kprobes_open(const struct trigger_plan *plan, pid_t pid, pid_t tid);
/* Both first pass on the hits that are waiting. Both take NULL. */
void kprobes_drain(struct kprobes *kprobes);
void kprobes_close(struct kprobes *kprobes);
/* Reads the counters in the group of the thread's kprobes. Returns 0 or a negative errno. */
int kprobes_read(pid_t tid, struct pmc_reading *readings);

/* tracefs.c: kfunc: in a recording */

int tracefs_add_kprobes(const struct trigger_plan *plan, struct pm_error *error);
/* Returns false while perf still holds one. */
bool tracefs_remove_kprobes(const struct trigger_plan *plan);

/* preloaded.c: lib: and span: */

/* In perfmark: makes the socket and describes it in the environment. Returns it or -errno. */
int preloaded_create(const struct trigger_plan *plan);
int preloaded_start(int fd);
void preloaded_stop(void);
/* In the command: adds the library to LD_PRELOAD. */
int preloaded_join(const struct trigger_plan *plan, struct pm_error *error);

/* syscalls.c: syscall:. The files of func: come here too; see tracee.h. */

/* In the command, once it is traced. */
int syscalls_install_filter(const struct trigger_plan *plan, struct pm_error *error);

/* tracer.c */

int tracer_attach(const struct trigger_plan *plan, const struct keeper_request *request,
		  struct pm_error *error);
/* After SIGCHLD. */
void tracer_serve(const struct trigger_plan *plan);
/* From now on it reports nothing, and detaches from each thread that can do without it. */
void tracer_let_go(const struct trigger_plan *plan);
bool tracer_has_tracees(void);

/* keeper.c. @session has the keeper's ends of the sockets, and @preloaded may be -1. */
_Noreturn void keeper_run(const struct trigger_session *session, int preloaded);

#endif
