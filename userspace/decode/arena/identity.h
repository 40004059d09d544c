/* SPDX-License-Identifier: MIT */
/* Who a thread of the arena is, as this process and its perf see it. */
#ifndef PERFMARK_ARENA_IDENTITY_H
#define PERFMARK_ARENA_IDENTITY_H

#include <linux/perfmark_record.h>
#include <stdbool.h>
#include <stdint.h>

/* The inode of this process's PID namespace, or 0. */
uint32_t pm_own_pidns(void);

/*
 * From the ns_pid, ns_tid and pidns of @head to its pid and tid. Returns false, and
 * leaves those alone, if there is no such thread any more.
 */
bool pm_identity_find(struct perfmark_batch *head);

#endif
