/* SPDX-License-Identifier: MIT */
/*
 * The inside of the keeper. It is a process apart so that, however perfmark ends, it is left
 * to take its probes away, or to see out a program that has its seccomp filter.
 *
 * Each file here calls only those that are listed before it.
 */
#ifndef PERFMARK_TRIGGER_KEEPER_H
#define PERFMARK_TRIGGER_KEEPER_H

#include "base/strbuf.h"
#include "session.h"

/* The memory is zeroed. If there is none this waits, since the keeper must not die. */
static inline void *keeper_alloc(size_t size)
{
	void *memory;

	while (!(memory = calloc(1, size)))
		sleep(1);
	return memory;
}

/* Adds @words to the list in a variable of the environment. Returns false if memory is short. */
static inline bool environment_add(const char *name, const char *words)
{
	struct strbuf list PM_FREE = {};
	const char *others = getenv(name) ?: "";

	strbuf_addf(&list, "%s%s%s", others, *others ? ":" : "", words);
	return !list.error && !setenv(name, list.at, 1);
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
	char name[TRIGGER_MAX_TEXT];
	struct pmc_sample sample;
	struct pmc_reading total[PERFMARK_MAX_EVENTS];
};

/* report.c */

void report_start(const struct trigger_session *session);
void report_note(const struct trigger *trigger, const char *text, const char *advice);
/* Says why the results fall short; once for each @format and trigger, which may be NULL. */
PM_PRINTF(2, 3) void report_fault(const struct trigger *trigger, const char *format, ...);
/* The name of trigger @index's windows. */
const char *report_name(unsigned int index);
/* Adds to that a function whose calls cannot be told from the trigger's. */
void report_twin(unsigned int index, const char *function);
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
void loop_serve(const struct trigger_plan *plan);

/* The time of marks and of probes' samples. */
uint64_t keeper_now(void);

/* Of an --arg. */
struct value {
	bool is_known;
	int64_t number;
	/* What that points to, in TRIGGER_MAX_STRING bytes; NULL if it has yet to be read. */
	const char *text;
};

/* A thread has met a trigger. */
struct hit {
	const struct trigger_plan *plan;
	pid_t pid;
	pid_t tid;
	/* NULL for a function or a span. */
	const struct trigger_call *call;
	/* Without that: by the plan's arguments. */
	const struct value *values;
	/* The counts at the hit, or else how to read a thread's. Without both, they are opened. */
	const struct pmc_reading *readings;
	int (*read)(pid_t tid, struct pmc_reading *readings);
	/*
	 * A thread that was not held may be gone by now. Such a hit has its time, its thread's
	 * name, a hit for each thread that there was then, and where its call is on the stack.
	 */
	uint64_t time;
	const char *comm;
	const struct pm_table *threads;
	uint64_t frame;
	/* Out: the chosen windows that it opened, less those that it closed. */
	int change;
};

/* marks.c: windows in a recording. The first three add to @marks. */

struct window_name {
	/* Of its trigger. */
	unsigned int index;
	/* Tells it from all others that are open. */
	uint32_t serial;
};

void marks_begin(struct strbuf *marks, const struct hit *hit, const struct window_name *window);
/* Gives that thread's samples to a window that is not nested. */
void marks_enter(struct strbuf *marks, const struct hit *hit, pid_t tid,
		 const struct window_name *window);
void marks_end(struct strbuf *marks, const struct hit *hit, const struct window_name *window,
	       bool is_whole);
/* Leaves @marks empty. */
void marks_write(const struct trigger_plan *plan, struct strbuf *marks);
void marks_finish(void);

static inline bool marks_are_nested(const struct trigger_plan *plan, unsigned int index)
{
	return plan->during & BIT(index) && !plan->whole_process;
}

/* windows.c */

/* The triggers in @set were entered. Returns those that want to hear of the return. */
uint32_t windows_enter(struct hit *hit, uint32_t set);
void windows_return(struct hit *hit, uint32_t set);
/* They will not return after all. */
void windows_abandon(struct hit *hit, uint32_t set);
void windows_thread_born(const struct hit *hit);
/* Whoever had that thread's id before is gone. */
void windows_id_reused(const struct hit *hit);
/* Hits were lost, and any window may have ended among them. */
void windows_cut_off_all(void);
/* Reports all windows, says which triggers made none, and ignores further hits. */
void windows_finish(const struct trigger_plan *plan, uint32_t unexplained);

/* tracefs.c. It, and the files that find where to probe, have more in site.h. */

bool tracefs_has_uprobes(void);
int tracefs_add_kprobes(const struct trigger_plan *plan, struct pm_error *error);
/* Removes that keeper's probes, and those of any that was killed. */
void tracefs_remove(pid_t keeper);

/* probes.c */

/* Whether those events can all be counted at once, as they must be beside probes. */
bool probes_fit(const struct pmc_events *events);
/*
 * Puts all probes so far on a traced thread. If it @hands_over, the thread's descendants are to
 * inherit them. Returns whether they will, and nothing else may then be done to it.
 */
bool probes_watch(const struct hit *who, bool hands_over);
/* Prepares a traced thread for probes in its debug registers. Returns whether it could. */
bool probes_open(const struct hit *who);
/* Passes on the hits up to now, in order. */
void probes_drain(void);
/* Reads a traced thread's counters. Returns 0 or a negative errno. */
int probes_read(pid_t tid, struct pmc_reading *readings);
/* The thread is no longer traced. */
void probes_forget(pid_t tid);
void probes_finish(void);

/* preloaded.c: lib: and span: */

/* In perfmark: makes the socket and describes it in the environment. Returns it or -errno. */
int preloaded_create(const struct trigger_plan *plan);
int preloaded_start(int fd);
void preloaded_stop(void);
/* In the command: adds the library to LD_PRELOAD. */
int preloaded_join(const struct trigger_plan *plan, struct pm_error *error);

/* syscalls.c: syscall:. The files of breakpoints come here too; see tracee.h. */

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
