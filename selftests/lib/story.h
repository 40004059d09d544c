/* SPDX-License-Identifier: MIT */
/*
 * A recording from a few lines of text, for tests that need exact times. Each line
 * is "MICROSECONDS TID WHAT ARGUMENT...", and all threads are of process 1.
 *
 *	begin ID DEPTH NAME	end ID		text TEXT	counter VALUE NAME
 *	int ID KEY VALUE	str ID KEY VALUE
 *	start ID NAME		finish ID NAME	enter ID NAME	leave	(async)
 *	track BEGIN_NS END_NS CLOCK_SIZE TRACK_SIZE CLOCKTRACKNAME
 *	lose N			the thread's next N marks are missing
 *	sample			of cpu-clock, for 100 us
 *	sleep BLOCKED RUNNABLE [SKIPPED]	the module's record
 *	out	preempt	in	switch records
 *	switch STATE NEXT	sched:sched_switch
 *	comm NAME	exit	overflow	throttle	unthrottle	perf's other records
 *
 * In a name or text, '~' is a newline.
 */
#ifndef SELFTESTS_STORY_H
#define SELFTESTS_STORY_H

/* Writes perf.data in the current directory. The events are those that the lines need. */
void story_write(const char *lines);

/* Moves to an empty directory, which story_leave() removes. */
void story_enter(void);
void story_leave(void);

/* All that a bash command prints, without its last newline; valid until the next call. */
const char *story_run(const char *command);

#endif
