/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_SLEEP_H
#define PERFMARK_SLEEP_H

#include "listener.h"

extern const struct perfmark_kind perfmark_sleep_kind;

#endif /* PERFMARK_SLEEP_H */
