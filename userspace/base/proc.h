/* SPDX-License-Identifier: MIT */
/* What those who attach to other processes have in common. */
#ifndef PERFMARK_PROC_H
#define PERFMARK_PROC_H

#include "util.h"

struct pm_pieces {
	/* With the byte that ends it, and a NUL. */
	char *at;
	ssize_t size;
	size_t capacity;
	FILE *file;
};

/* Declares @piece. @stream may be NULL, and is closed however the loop is left. */
#define pm_for_each_piece(piece, stream, end) \
	for (struct pm_pieces piece __attribute__((cleanup(pm_pieces_end))) = { .file = (stream) }; \
	     (piece).file && \
	     ((piece).size = getdelim(&(piece).at, &(piece).capacity, end, (piece).file)) > 0;)
#define pm_for_each_line(line, stream) pm_for_each_piece(line, stream, '\n')
void pm_pieces_end(struct pm_pieces *pieces);

/* The ids of a process's threads, in the order of their birth. */
struct pm_tids {
	pid_t *tids;
	size_t nr;
};

/* A @pid of 0 is the caller. Free ->tids, even after a failure. */
int pm_proc_tids(struct pm_tids *threads, pid_t pid);
/* The same for the numbers in any directory, such as the processes in /proc. */
int pm_proc_ids(struct pm_tids *ids, const char *directory);
/* /proc/TID/NAME, for reading; or NULL. */
FILE *pm_proc_open(pid_t tid, const char *name);
/* The id after a @key such as "Tgid:" in /proc/TID/status, or 0. */
pid_t pm_proc_status_id(pid_t tid, const char *key);
/* Whether @text is in a line of /proc/TID/NAME, or in one of its strings. */
bool pm_proc_has(pid_t tid, const char *name, const char *text);

/* Each thread takes several descriptors. Call it after the fork: the command keeps its limit. */
void pm_proc_allow_many_files(void);

#endif
