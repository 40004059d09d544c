/* SPDX-License-Identifier: MIT */
/* Running the user's command, and being told to stop. */
#ifndef PERFMARK_CHILD_H
#define PERFMARK_CHILD_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct child {
	pid_t pid;
	/* Once it has ended: its exit status, or 128 plus the signal, as in a shell. */
	int status;
	bool ended;
	int socket;
	const char *name;
};

/* The last SIGINT, SIGTERM, SIGHUP or SIGQUIT since cli_catch_signals(); else 0. */
extern volatile sig_atomic_t cli_stop_signal;

/*
 * From now on those signals only set cli_stop_signal and interrupt waits. While
 * a child runs they are passed on to it, unless the terminal sent them to both.
 */
void cli_catch_signals(void);

/* Where execvp() would find @name. False if nowhere. */
bool child_find(const char *name, char path[PATH_MAX]);

/* If set, a child calls it just before exec, and exits with its result unless that is 0. */
extern int (*child_before_exec)(void);

/*
 * Forks a child that waits before exec, so that events can be attached to it.
 * It exits unrun if we end first. Returns 0, or an exit status after a message.
 */
int child_prepare(struct child *child, char **argv);
/* Lets it exec, and catches signals. Returns 0, or 126 or 127 after a message. */
int child_start(struct child *child);
/* Its two halves, for a tracer: the second blocks until the exec. */
void child_go(struct child *child);
int child_check_exec(struct child *child);
/* Ends a prepared child without running it. */
void child_cancel(struct child *child);
/* Does not block. */
bool child_has_ended(struct child *child);
/* Returns ->status. */
int child_wait(struct child *child);

#endif
