/* SPDX-License-Identifier: MIT */
/* Which of the times in a line of a log is its own stamp. log.c gives it meaning. */
#ifndef PERFMARK_LOG_STAMP_H
#define PERFMARK_LOG_STAMP_H

#include "base/date.h"

enum {
	/* Only a logger writes this, so it is a stamp anywhere in a line, and in any log. */
	PM_SPELLING_TELLING = 1 << 0,
	/* Its clock began at boot. */
	PM_SPELLING_SCHED = 1 << 1,
	PM_SPELLING_MONO = 1 << 2,
	PM_SPELLING_BOOT = PM_SPELLING_SCHED | PM_SPELLING_MONO,
	/* Its number counts microseconds. */
	PM_SPELLING_MICROSECONDS = 1 << 3,
	/* The same digits may fit another such spelling, with the day and the month exchanged. */
	PM_SPELLING_UNORDERED = 1 << 4,
};

struct pm_spelling {
	const char *pattern;
	unsigned int flags;
};

/* The spellings with PM_SPELLING_UNORDERED. */
#define PM_NR_ORDERS 7
extern const struct pm_spelling pm_stamp_orders[PM_NR_ORDERS];

struct pm_stamp {
	struct pm_date date;
	const struct pm_spelling *spelling;
	/* It points into the line. */
	const char *start;
	/* The words before it, or before the JSON or key=value pairs that it is in. */
	int nr_words;
	/* It is empty unless the stamp is the value of a key. */
	char key[48];
	bool is_nested;
	/* It is a number that could as well be a pid, a status or a duration. */
	bool is_weak;
	/* Its key is none of the usual ones, and another such key has a date too. */
	bool has_rival;
	/* It is not where the log has its stamps, and counts only if it keeps the log in order. */
	bool is_stray;
};

struct pm_stamp_rules {
	/* With a pattern, this is the only spelling. */
	struct pm_spelling format;
	/* NULL for the usual keys. */
	const char *key;
	/* Whether the clock counts from 1970, and about when the log was written in it. */
	bool is_wall;
	int64_t near_ns;
	/* The user has said what a bare number counts. */
	bool knows_unit;

	/* Once they are known: a stamp of the log's form, and which of pm_stamp_orders it has. */
	const struct pm_stamp *model;
	const struct pm_spelling *order;
};

/* Finds the stamp of @line, which has no colour codes. Without a model, it finds the likeliest. */
bool pm_stamp_find(const char *line, const struct pm_stamp_rules *rules, struct pm_stamp *stamp);

/* Whether the two are spelled alike and stand in the same place. */
bool pm_stamp_same_form(const struct pm_stamp *a, const struct pm_stamp *b);

/* The unit, from a second down, that puts @whole within @reach_ns of @near_ns, or 0. */
int64_t pm_stamp_guess_unit(uint64_t whole, int64_t near_ns, double reach_ns);

#endif
