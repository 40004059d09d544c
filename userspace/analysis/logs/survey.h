/* SPDX-License-Identifier: MIT */
/* What a log's lines say together, and no one of them alone: the form of its stamps. */
#ifndef PERFMARK_LOG_SURVEY_H
#define PERFMARK_LOG_SURVEY_H

#include "lines.h"
#include "stamp.h"

struct pm_survey {
	/* The caller fills these in, but for ->model and ->order. */
	struct pm_stamp_rules rules;
	/* The first stamp of the log's form, and the number of its line. */
	struct pm_stamp model;
	uint64_t model_line;
	/* Of numbers, the last that it saw, which is likely the nearest to the recording. */
	uint64_t last_number;
	/* What looks like a zone after its stamps is one, and no word of the message. */
	bool has_zones;
};

/*
 * Returns 0, or a negative errno with its cause in @error. If @lines is empty, ->rules.model
 * stays NULL.
 */
int pm_survey_take(struct pm_survey *survey, struct pm_lines *lines, struct pm_error *error);
/* Goes on to the next line that has a stamp. Returns false at the end. */
bool pm_survey_next_stamp(const struct pm_survey *survey, struct pm_lines *lines,
			  struct pm_stamp *stamp);

#endif
