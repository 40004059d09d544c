/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_SLEEP_H
#define PERFMARK_SLEEP_H

#include "ids.h"

/**
 * struct perfmark_sleeper - a thread's last time off the CPU
 * @switches: its context switches, at the last add or del
 * @nvcsw: the voluntary ones among them
 * @running: an add came after the last switch
 * @left: the next four describe that switch
 * @left_ns: when it left the CPU
 * @runtime_ns: its CPU time then
 * @flags: PERFMARK_SLEEP_*
 * @preempted: the switch was not voluntary
 * @woken_ns: when it was last woken
 * @state: from what
 * @by_sibling: by a thread of its own process
 * @waker: by whom
 *
 * It is the thread's, not an event's: perf opens an event for each CPU, and the
 * sleep may end on another. The waker writes the last four before the thread can
 * run; the rest is used only on the thread's CPU, with interrupts off.
 */
struct perfmark_sleeper {
	unsigned long switches;
	unsigned long nvcsw;
	bool running;
	bool left;
	bool preempted;
	u32 flags;
	u64 left_ns;
	u64 runtime_ns;
	u64 woken_ns;
	u32 state;
	bool by_sibling;
	struct perfmark_ids waker;
};

#endif /* PERFMARK_SLEEP_H */
