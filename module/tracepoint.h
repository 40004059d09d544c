/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_TRACEPOINT_H
#define PERFMARK_TRACEPOINT_H

#include "emit.h"

/* Passes one mark to perfmark:mark. */
void perfmark_tracepoint(const struct perfmark_record *record);

void perfmark_tracepoint_init(void);
int perfmark_tracepoint_enable(void);
void perfmark_tracepoint_disable(void);

#endif /* PERFMARK_TRACEPOINT_H */
