/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_TIMENS_H
#define PERFMARK_TIMENS_H

#include <linux/perfmark_record.h>

/* What this process's time namespace adds to its clocks; nothing if /proc does not say. */
struct perfmark_timens pm_own_timens(void);

#endif
