/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_STATUS_H
#define PERFMARK_STATUS_H

#include "task.h"

/* A listener to @task's marks comes (+1) or goes (-1). Not from an NMI. */
void perfmark_status_listen(struct perfmark_task *task, bool buffered, int delta);
/* One to everyone's does. With interrupts off, programs learn of it a moment later. */
void perfmark_status_listen_to_all(int delta);

/* Gives @task a buffer, or with NULL takes it away. */
void perfmark_status_set_buffer(struct perfmark_task *task, struct perfmark_task_buffer *buffer);

/* The process whose page the fault is to get, or an ERR_PTR(). */
struct perfmark_process *perfmark_faulting_process(const struct vm_fault *vmf);
int perfmark_status_mmap(struct vm_area_struct *vma);

void perfmark_status_exit(void);

#endif /* PERFMARK_STATUS_H */
