/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_STATUS_H
#define PERFMARK_STATUS_H

#include "task.h"

/* The CPU-wide listeners to programs' marks, and one for the tracepoint. */
extern unsigned int perfmark_nr_global;

/* A listener to @task's marks, or with NULL to everyone's, comes (+1) or goes (-1). */
void perfmark_status_listen(struct perfmark_task *task, bool buffered, int delta);

static inline bool perfmark_status_is_watched(const struct perfmark_task *task)
{
	return READ_ONCE(perfmark_nr_global) || READ_ONCE(task->audience.direct) ||
	       READ_ONCE(task->audience.buffered);
}

struct perfmark_status *perfmark_status_alloc(void);
int perfmark_status_mmap(struct vm_area_struct *vma);

/* Under perfmark_lock: a process appears, a task joins one, a task has a new buffer. */
void perfmark_status_start(struct perfmark_process *process);
void perfmark_status_join(struct perfmark_task *task);
void perfmark_status_set_mode(struct perfmark_task *task);

#endif /* PERFMARK_STATUS_H */
