/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_SANDBOX_H
#define PERFMARK_SANDBOX_H

#include "task.h"

int perfmark_mailbox_mmap(struct vm_area_struct *vma);
/* The current thread, the last of @process, has called exec(). */
void perfmark_mailbox_retire(struct perfmark_process *process);

/* perfmark_probe_exit() undoes it. */
int perfmark_sandbox_init(void);

#endif /* PERFMARK_SANDBOX_H */
