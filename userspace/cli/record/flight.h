/* SPDX-License-Identifier: MIT */
/* A recording that keeps only slow spans: its options, its process and its words. */
#ifndef PERFMARK_RECORD_FLIGHT_H
#define PERFMARK_RECORD_FLIGHT_H

#include "collect.h"

/* Takes the values of those two options, which may be NULL. Exits on a mistake. */
void flight_check(struct record_request *request, const char *around, const char *max_size);
/*
 * Runs in the collecting process, and returns its exit status. It writes a byte to the
 * lifeline when it is ready, and then reads struct pm_flight_news from it.
 */
int flight_run(const struct collect *collect, pid_t command);

#endif
