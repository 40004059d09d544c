/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_MARK_H
#define PERFMARK_MARK_H

#include "deliver.h"

/* Stamps, numbers and delivers a mark of the calling thread. It may sleep. */
int perfmark_mark_direct(struct perfmark_record *record);

void perfmark_mark_exit(void);

#endif /* PERFMARK_MARK_H */
