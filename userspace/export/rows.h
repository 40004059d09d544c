/* SPDX-License-Identifier: MIT */
/*
 * The rows of a timeline: threads and named tracks. Viewers nest the slices of a row by their
 * times alone, and drop or move one that partly overlaps another. Such a slice goes to a spare
 * row, as in "render (2)".
 */
#ifndef PERFMARK_ROWS_H
#define PERFMARK_ROWS_H

#include "base/queue.h"
#include "export.h"

/* Set ->export and zero the rest. Calls return 0 or a negative errno. */
struct pm_rows {
	struct pm_export *export;
	struct pm_dict threads;
	struct pm_dict named;
	int64_t nr_named;
	/* The slices of named tracks, which may come in any order. */
	struct pm_queue waiting;
};

/* Has the thread and its process named at the end, also if nothing is put on it. */
int pm_rows_add_thread(struct pm_rows *rows, int32_t pid, int32_t tid);
void pm_rows_rename_thread(struct pm_rows *rows, int32_t pid, int32_t tid, const char *name);
/* A thread's slices must come in the order of their ends. */
int pm_rows_put_on_thread(struct pm_rows *rows, struct pm_moment *moment);
/* Of a slice, only the name, the pid and the times are kept. */
int pm_rows_put_on_track(struct pm_rows *rows, struct pm_moment *moment, const char *track,
			 size_t size);
/* Hands over what has waited, and frees all. Call it also after a failure. */
int pm_rows_finish(struct pm_rows *rows);

#endif
