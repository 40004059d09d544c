/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_STATUS_H
#define PERFMARK_STATUS_H

#include "task.h"

/* A listener to @task's marks, or with NULL to everyone's, comes (+1) or goes (-1). */
void perfmark_status_listen(struct perfmark_task *task, bool buffered, int delta);

static inline bool perfmark_status_is_watched(const struct perfmark_task *task)
{
	return READ_ONCE(perfmark_nr_global) || READ_ONCE(task->audience.direct) ||
	       READ_ONCE(task->audience.buffered);
}

int perfmark_status_mmap(struct vm_area_struct *vma);

/* The caller holds perfmark_lock, and has given @task a new buffer. */
void perfmark_status_set_mode(struct perfmark_task *task);

#endif /* PERFMARK_STATUS_H */
