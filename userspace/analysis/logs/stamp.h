/* SPDX-License-Identifier: MIT */
/* The time stamp in one line of a log, as it is written. log.c gives it meaning. */
#ifndef PERFMARK_LOG_STAMP_H
#define PERFMARK_LOG_STAMP_H

#include <time.h>

#include "base/util.h"

/* Where a line could be read in two ways, the earlier one here is the likelier. */
enum pm_stamp_form {
	/* "[   12.345678]" as dmesg prints it, or a record of /dev/kmsg. */
	PM_STAMP_KERNEL,
	/* A date that the line begins with, or that is the value of its key. */
	PM_STAMP_DATE,
	/* In the same place, a number with decimals, with a unit or of nine digits or more. */
	PM_STAMP_NUMBER,
	/* A date after a level, an address or the like. */
	PM_STAMP_LATER_DATE,
	PM_STAMP_TIME_OF_DAY,
	/* Any other number. */
	PM_STAMP_SMALL_NUMBER,
	PM_NR_STAMP_FORMS,
};

#define PM_STAMP_ANY ((1U << PM_NR_STAMP_FORMS) - 1)

struct pm_stamp {
	enum pm_stamp_form form;
	/* In billionths: what follows the point, and the worth of the last digit. */
	int64_t fraction;
	int64_t resolution;

	struct tm date;
	bool has_year;
	bool has_zone;
	int seconds_east;

	uint64_t whole;
	/* 0 unless it has a unit after it. */
	int64_t unit_ns;
};

static inline bool pm_stamp_is_number(const struct pm_stamp *stamp)
{
	return stamp->form == PM_STAMP_KERNEL || stamp->form == PM_STAMP_NUMBER ||
	       stamp->form == PM_STAMP_SMALL_NUMBER;
}

/*
 * Finds the likeliest stamp whose form has its bit in @forms. In JSON and in
 * key=value lines it is the value of @key, or with NULL of one of the usual keys.
 */
bool pm_stamp_find(const char *line, const char *key, unsigned int forms, struct pm_stamp *stamp);

/* For log_stamp.c: the stamp that @text begins with. A date is PM_STAMP_DATE wherever it is. */
bool pm_stamp_scan_date(const char *text, struct pm_stamp *stamp);
/* Returns where it ends, or NULL. */
const char *pm_stamp_scan_number(const char *text, struct pm_stamp *stamp);

#endif
