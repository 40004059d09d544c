/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_CLOCK_H
#define PERFMARK_CLOCK_H

#include "listener.h"

/* Reads all clocks as the caller sees them. With @record, the marks' listeners get them too. */
int perfmark_clock_read(struct perfmark_snapshot *now, bool record);

#endif /* PERFMARK_CLOCK_H */
