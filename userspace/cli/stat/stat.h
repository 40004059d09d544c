/* SPDX-License-Identifier: MIT */
/*
 * perfmark stat. Sources count, each in its own way, and hand samples to one
 * table of totals; run.c drives them and report.c prints the table.
 *
 * Unless it says otherwise, a function returns 0, or an exit status after a message.
 */
#ifndef PERFMARK_STAT_H
#define PERFMARK_STAT_H

#include "base/match.h"
#include "base/proc.h"
#include "cli/run/child.h"
#include "cli/ui/argv.h"
#include "cli/ui/cli.h"
#include "cli/ui/triggers.h"
#include "counters/tasks.h"
#include "counters/totals.h"

/* Where the whole command's count starts. */
enum stat_from { STAT_FROM_START, STAT_FROM_MAIN, STAT_FROM_EXEC, STAT_FROM_ATTACH };

enum stat_format { STAT_TEXT, STAT_JSON, STAT_CSV };

/* A running task from -p or -t. */
struct stat_target {
	pid_t id;
	bool is_process;
};

struct stat_job {
	/* The events, already tried, and --skip and --count. */
	struct pmc_plan plan;
	/* The user chose the events, so each must be counted. */
	bool events_required;
	/* Spans that must run, and the only ones shown. Empty for all. */
	struct argv spans;
	bool no_spans;
	struct trigger_plan triggers;
	/* With targets the command is not counted, and only sets how long they are. */
	char **command;
	struct stat_target *targets;
	size_t nr_targets;
	size_t targets_capacity;
	enum stat_from from;
	uint64_t repeat;
	const char *control, *ack, *output;
	enum stat_format format;

	/* The command of this run. */
	struct child child;
	struct pmc_totals totals;
	/* Or -1. */
	int control_fd;
	/* The control input has said so. */
	bool quit;
	/* Set by a source: the counts fall short, and a message has said how. */
	bool incomplete;
};

/* Any but the last may be NULL. They are called in this order, once a run. */
struct stat_source {
	/* Before the command is forked, which inherits our environment. */
	int (*prepare)(struct stat_job *job);
	/* The targets run, or ->child stands still at the place that ->from says. */
	int (*attach)(struct stat_job *job);
	/* When they have all ended: pmc_totals_add() what was counted. */
	int (*collect)(struct stat_job *job);
	/* Always, however far the run got. */
	void (*release)(void);
};

/* The whole command, or the targets. */
extern const struct stat_source stat_whole;
/* The spans that the command makes with libperfmark. */
extern const struct stat_source stat_spans;
/* The windows of --during and --start. */
extern const struct stat_source stat_triggers;

/* The control input, if there is one. Serve it when ->control_fd is readable. */
int stat_control_open(struct stat_job *job);
int stat_control_serve(struct stat_job *job);

/* Switches a target or one of its threads; all if @id is 0. -ESRCH if it is none of them. */
int stat_whole_switch(pid_t id, bool start);

/* What counting the spans has cost in this run so far, by event; untouched without spans. */
void stat_spans_cost(unsigned int nr_events, uint64_t *costs);

/* One run, which adds to ->totals. The command's status is left in ->child. */
int stat_run(struct stat_job *job);
/* Prints to @fd, and says what was not counted, which sets ->incomplete. */
int stat_report(struct stat_job *job, int fd);

/*
 * Takes the prepared ->child to ->from and leaves it standing there. If it cannot
 * be traced, ->from becomes STAT_FROM_EXEC.
 */
int stat_launch_hold(struct stat_job *job);
int stat_launch_release(struct stat_job *job);

/*
 * These take a child that we have seized with ptrace to its first instruction, and from there to
 * main(), if it gets there as glibc's 64-bit programs do. Its signals reach it as usual. They
 * return 0 or a negative errno: -ESRCH if it has ended, and can be reaped.
 */
int run_to_start(pid_t pid);
int run_to_main(pid_t pid);

/* pmc_tasks_add_process(), with the process held still if its threads change too fast. */
int stat_add_process(struct pmc_tasks *tasks, pid_t pid, struct pm_error *error);

#endif
