/* SPDX-License-Identifier: MIT */
/*
 * Where the recording goes. perf writes it under its own name, so that it is there
 * whatever becomes of us. An earlier one becomes FILE.old, as with perf, but only once
 * the new one has begun. An int result is 0, or an exit status after a message.
 */
#ifndef PERFMARK_RECORD_DESTINATION_H
#define PERFMARK_RECORD_DESTINATION_H

#include "base/outfile.h"

struct destination {
	/* For perf's -o: the name with its links followed, or "-" for a stream. */
	char path[PATH_MAX];
	/* For perf's standard output, if it is one; else -1. */
	int stream_fd;

	/* The rest is private. */
	const char *name;
	struct pm_outfile stream;
	bool existed;
	/* Where the earlier recording waits, or empty. */
	char aside[PATH_MAX + 32];
};

/* Changes nothing yet. @command, which may be NULL, keeps its inputs. */
int destination_choose(struct destination *to, const char *name, char **command);
/* Just before perf starts. One of the next two must follow. */
int destination_clear(struct destination *to);
void destination_keep(struct destination *to);
/* Puts all back as it was. */
void destination_undo(struct destination *to);

#endif
