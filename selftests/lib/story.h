/* SPDX-License-Identifier: MIT */
/*
 * A recording from a few lines of text, for tests that need exact times. Each line
 * is "MICROSECONDS TID WHAT ARGUMENT...", and all threads are of process 1 but
 * STORY_OTHER_PROCESS, which is one of its own.
 *
 *	begin ID DEPTH NAME	end ID		text TEXT	counter VALUE NAME
 *	close ID FLAGS		an end with PERFMARK_END_* flags
 *	int ID KEY VALUE	str ID KEY VALUE
 *	start ID NAME		finish ID NAME	enter ID NAME	leave	(async)
 *	track BEGIN_NS END_NS CLOCK_SIZE TRACK_SIZE CLOCKTRACKNAME
 *	lose N			the thread's next N marks are missing
 *	count			perf's final count of them
 *	sample			of cpu-clock, for 100 us
 *	sleep BLOCKED RUNNABLE [SKIPPED [FLAGS [WAKER]]]	the module's record
 *	wake TID		the module's record of a wake-up
 *	out	preempt	in	switch records
 *	switch STATE NEXT	sched:sched_switch
 *	comm NAME	exit	overflow	throttle	unthrottle	perf's other records
 *
 * In a name or text, '~' is a newline. A sample, sleep or wake may end in a stack, such as
 * "@main>_read". Its call chain then has each name, of up to 8 bytes, in place of an address.
 */
#ifndef SELFTESTS_STORY_H
#define SELFTESTS_STORY_H

#define STORY_OTHER_PROCESS 15

/* Writes perf.data in the current directory. The events are those that the lines need. */
void story_write(const char *lines);

/* Moves to an empty directory, which story_leave() removes. */
void story_enter(void);
void story_leave(void);

/* All that a bash command prints, without its last newline; valid until the next call. */
const char *story_run(const char *command);

/* What the commands make of the story, in one line. Their messages go to the file "err". */
#define REPORT(options, jq) \
	story_run("perfmark report --format json " options " 2>err | jq -r '" jq \
		  "' | xargs -d '\\n'")
#define ROWS(options) REPORT(options, "\"\\(.span):\\(.calls)/\\(.cut_off):\\(.total_ns / 1000)\"")
#define SPLIT "[.running_ns, .runnable_ns, .blocked_ns, .sleep_ns]"
#define SPLITS REPORT("", "\"\\(.span):\\(" SPLIT " | map(. / 1000))\"")
/* The times of the samples that filter keeps, as stock perf reads them. */
#define KEPT(options) \
	story_run("perfmark filter -o out.data " options \
		  " 2>err && perf script -i out.data -F time,event | " \
		  "awk '!/perfmark.mark/ { print $1 * 1e6 }' | xargs")
#define FOLDED(options) story_run("perfmark export --format folded " options " 2>err")
#define CHROME(options, jq) \
	story_run("perfmark export --format chrome " options \
		  " 2>err | jq -r '.traceEvents[] | " jq "' | xargs -d '\\n'")
#define EXPECT_SAID(part) \
	EXPECT_NE(NULL, strstr(story_run("cat err"), part)) TH_LOG("%s", story_run("cat err"))

#endif
