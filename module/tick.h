/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_TICK_H
#define PERFMARK_TICK_H

#include <linux/types.h>

/* With interrupts off: have this CPU tick once, no later than @delay_ns from now. */
void perfmark_tick_within(u64 delay_ns);

int perfmark_tick_init(void);
void perfmark_tick_exit(void);

#endif /* PERFMARK_TICK_H */
