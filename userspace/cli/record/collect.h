/* SPDX-License-Identifier: MIT */
/*
 * Records the marks without the module. A process of its own collects them, and joins
 * them to what perf has recorded, so that the file is finished however we end. An int
 * result is 0, or an exit status after a message.
 */
#ifndef PERFMARK_RECORD_COLLECT_H
#define PERFMARK_RECORD_COLLECT_H

#include "base/handover.h"
#include "cli/run/child.h"
#include "destination.h"

/* All zero is a recording with the module, for which the calls after the first do nothing. */
struct collect {
	/* For perf's standard output, if the recording goes to a stream; else -1. */
	int perfs_fd;

	/* The rest is private. */
	struct pm_handover arena;
	struct child process;
	const struct destination *to;
	bool has_perf;
	/* The marks go here. With perf, it is a file of its own beside the recording. */
	int marks_fd;
	char marks_path[PATH_MAX + 16];
	/* Closing it tells the process to finish. */
	int lifeline;
};

/* Before the command is forked. */
int collect_prepare(struct collect *collect, const struct destination *to, bool has_perf);
/* Before it runs. The other end of @perf_pipe closes when perf ends. */
int collect_start(struct collect *collect, const struct child *command, int perf_pipe);
/* The bytes that joining the two files will take on the recording's disk. */
uint64_t collect_room(const struct collect *collect);
/* Whether it has ended before its time, as on a full disk. */
bool collect_has_failed(struct collect *collect);
/* Before perf is stopped, and after. */
void collect_stop(struct collect *collect);
int collect_finish(struct collect *collect);

#endif
