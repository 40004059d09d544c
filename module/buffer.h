/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_BUFFER_H
#define PERFMARK_BUFFER_H

#include "drain.h"

int perfmark_buffer_mmap(struct vm_area_struct *vma);
int perfmark_buffer_flush(void);
/* The thread's program has ended. */
void perfmark_buffer_release(struct perfmark_task *task);

#endif /* PERFMARK_BUFFER_H */
