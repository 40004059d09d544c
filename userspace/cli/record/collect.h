/* SPDX-License-Identifier: MIT */
/*
 * Where perf alone cannot write the file, a process of its own does, so that the file is
 * finished however we end. Without the module it collects the marks, and joins them to what
 * perf has recorded. For a flight recording it reads perf's pipe, and the marks if need be.
 * An int result is 0, or an exit status after a message.
 */
#ifndef PERFMARK_RECORD_COLLECT_H
#define PERFMARK_RECORD_COLLECT_H

#include "analysis/flight/flight.h"
#include "base/handover.h"
#include "cli/run/child.h"
#include "destination.h"
#include "plan.h"

struct collect {
	/* For perf's standard output, or -1. */
	int perfs_fd;

	/* The rest is for collect.c and flight.c. */
	const struct record_request *request;
	struct pm_handover arena;
	struct child process;
	const struct destination *to;
	bool has_perf;
	/* The marks go here. With perf, it is a file of its own beside the recording. */
	int marks_fd;
	char marks_path[PATH_MAX + 16];
	/* Closing it tells the process to finish. */
	int lifeline;
	/* The other end of ->perfs_fd, if that is a pipe; else -1. */
	int perfs_pipe;
};

/* Before the command is forked, and before perf is. */
int collect_prepare(struct collect *collect, const struct record_request *request,
		    const struct record_machine *machine, const struct destination *to);
int collect_open_output(struct collect *collect);
/* Before the command, if any, runs. The other end of @perf_pipe closes when perf ends. */
int collect_start(struct collect *collect, const struct child *command, int perf_pipe);
void collect_tell(const struct collect *collect, const struct pm_flight_news *news);
/* The bytes that joining the two files will take on the recording's disk. */
uint64_t collect_room(const struct collect *collect);
/* Whether it has ended before its time, as on a full disk. */
bool collect_has_failed(struct collect *collect);
/* Before perf is stopped, and after. */
void collect_stop(struct collect *collect);
int collect_finish(struct collect *collect);

#endif
