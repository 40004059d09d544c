/* SPDX-License-Identifier: MIT */
/*
 * perfmark stat. Sources count, each in its own way, and hand samples to one
 * table of totals; run.c drives them and report.c prints the table.
 *
 * Unless it says otherwise, a function returns 0, or an exit status after a message.
 */
#ifndef PERFMARK_STAT_H
#define PERFMARK_STAT_H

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
	/* Set by a source: stop waiting for the targets. */
	bool quit;
	/* Set by a source: the counts fall short, and a message has said how. */
	bool incomplete;
};

/* Any of these may be NULL. They are called in this order, once a run. */
struct stat_source {
	/* Before the command is forked, which inherits our environment. */
	int (*prepare)(struct stat_job *job);
	/* The targets run, or ->child stands still at the place that ->from says. */
	int (*attach)(struct stat_job *job);
	/* While they run: a descriptor to poll, or -1; and what to do when it is readable. */
	int (*descriptor)(void);
	int (*serve)(struct stat_job *job);
	/* When they have ended: pmc_totals_add() what was counted. */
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
/* Counts nothing, but switches stat_whole as the control input says. */
extern const struct stat_source stat_control;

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

/* Stops every thread of @pid until they are thawed. Returns 0 or a negative errno. */
int stat_freeze(struct pm_tids *frozen, pid_t pid);
void stat_thaw(struct pm_tids *frozen);

/* Says how to mend it, if this machine is why an event is not available. */
void stat_advise(const struct stat_job *job);

#endif
