/* SPDX-License-Identifier: MIT */
/*
 * Triggers, as the commands see them. A process of its own, the keeper, watches the
 * program; see keeper.h.
 *
 * An int result is 0, or a negative errno with its cause in @error.
 */
#ifndef PERFMARK_TRIGGER_SESSION_H
#define PERFMARK_TRIGGER_SESSION_H

#include "plan.h"

/* Set the first two and zero the rest. */
struct trigger_session {
	struct trigger_plan *plan;
	/* The keeper's process calls this with what the user should hear at once. */
	PM_PRINTF(1, 2) void (*tell)(const char *format, ...);
	pid_t keeper;
	int control;
	int requests;
};

struct program_traits {
	/* Why no library can stand in for its calls; or NULL. */
	const char *preload_obstacle;
	bool checks_leaks;
};

struct program_traits elf_traits(const char *path);
/* Returns the number of the file's USDT probes, or a negative errno. */
int elf_list_usdt(const char *path,
		  void (*each)(const char *trigger, const char *operands, bool how), bool how);
/* Tries whether a kfunc: trigger can have its kprobe here. */
int tracefs_check_kprobe(const struct trigger *trigger, struct pm_error *error);

/* Starts the keeper. The command must inherit our environment as it is afterwards. */
int trigger_start(struct trigger_session *session, struct pm_error *error);
/* In the process that is about to exec the command. */
int trigger_join(const struct trigger_session *session, struct pm_error *error);
/* For a running process, or one thread. */
int trigger_attach(struct trigger_session *session, pid_t id, bool is_process,
		   struct pm_error *error);
/*
 * Ends the watch and adds the windows to @totals, unless that is NULL. Sets
 * *@incomplete if the user has been told that some are missing.
 */
int trigger_finish(struct trigger_session *session, struct pmc_totals *totals, bool *incomplete,
		   struct pm_error *error);
/* Ends it without a word, if it is still on. */
void trigger_cancel(struct trigger_session *session);

#endif
