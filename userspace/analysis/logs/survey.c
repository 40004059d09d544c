// SPDX-License-Identifier: MIT
#include <math.h>

#include "survey.h"
#include "zone.h"

#define MAX_STAMPS 2000
#define MAX_FORMS 32
/* A stamp that begins its line is this much likelier, and so is one in the first line. */
#define WEIGHT 8

struct form {
	struct pm_stamp first;
	uint64_t line;
	uint64_t last_number;
	int count;
	int nr_zones;
	int weight;
};

struct census {
	struct form forms[MAX_FORMS];
	size_t nr_forms;
};

bool pm_survey_next_stamp(const struct pm_survey *survey, struct pm_lines *lines,
			  struct pm_stamp *stamp)
{
	while (pm_lines_next(lines))
		if (!lines->is_piece && pm_stamp_find(lines->plain, &survey->rules, stamp))
			return true;
	return false;
}

static void count_stamp(struct census *census, const struct pm_stamp *stamp, uint64_t line)
{
	struct form *form = census->forms, *end = form + census->nr_forms;
	const struct pm_date *date = &stamp->date;

	while (form < end && !pm_stamp_same_form(&form->first, stamp))
		form++;
	if (form == census->forms + MAX_FORMS)
		return;
	if (form == end) {
		*form = (struct form){ .first = *stamp, .line = line, .weight = 1 };
		if (!stamp->nr_words || stamp->spelling->flags & PM_SPELLING_TELLING)
			form->weight = WEIGHT;
		if (line == 1)
			form->weight *= WEIGHT;
		census->nr_forms++;
	}
	form->count++;
	form->last_number = date->whole;
	/* A log's offset moves by an hour at most, unlike the numbers in its messages. */
	if (date->zone != PM_ZONE_HOURS ||
	    abs(date->seconds_east - form->first.date.seconds_east) <= 3600)
		form->nr_zones += date->zone != PM_ZONE_NONE;
}

/* Any text has lines that begin with a small number. Those beat only rarer dates in messages. */
static const struct form *likeliest(const struct census *census)
{
	const struct form *best[2] = {}, *sure, *weak;

	for (size_t i = 0; i < census->nr_forms; i++) {
		const struct form *form = &census->forms[i];
		const struct form **rival = &best[form->first.is_weak];

		if (!*rival || form->count * form->weight > (*rival)->count * (*rival)->weight)
			*rival = form;
	}
	sure = best[false];
	weak = best[true];
	return !sure || (weak && sure->weight == 1 && weak->count > sure->count) ? weak : sure;
}

/*
 * Of the orders of day, month and year that fit most lines, the log's is the only one, or else
 * the one that puts it within a day or two of the recording.
 */
static int settle_order(struct pm_survey *survey, struct pm_lines *lines, struct pm_error *error)
{
	int64_t near = survey->rules.near_ns / NSEC_PER_SEC;
	struct {
		uint64_t count;
		double distances;
		bool is_near;
	} fits[PM_NR_ORDERS] = {};
	size_t best = 0, other = 0;
	struct pm_stamp stamp;

	while (pm_survey_next_stamp(survey, lines, &stamp)) {
		if (!(stamp.spelling->flags & PM_SPELLING_UNORDERED))
			continue;
		for (size_t i = 0; i < PM_NR_ORDERS; i++) {
			double distance;

			if (!pm_date_scan(stamp.start, pm_stamp_orders[i].pattern, &stamp.date))
				continue;
			distance = fabs((double)(pm_wall_nearest(&stamp.date, near) - near));
			fits[i].count++;
			fits[i].distances += distance;
			fits[i].is_near |= distance < 2 * SECONDS_PER_DAY;
		}
	}
	for (size_t i = 1; i < PM_NR_ORDERS; i++)
		if (fits[i].count > fits[best].count ||
		    (fits[i].count == fits[best].count && fits[i].distances < fits[best].distances))
			best = i;
	while (other < PM_NR_ORDERS && (fits[other].count != fits[best].count ||
					fits[other].distances == fits[best].distances))
		other++;
	survey->rules.order = &pm_stamp_orders[best];
	if (fits[best].is_near || other == PM_NR_ORDERS)
		return 0;
	return pm_fail(error, -EDOM,
		       "line %" PRIu64 ": cannot tell the day from the month, for its dates have neither the year first nor a month's name; give --log-format '%s' or '%s'",
		       survey->model_line, pm_stamp_orders[best].pattern,
		       pm_stamp_orders[other].pattern);
}

static int no_stamps(const struct pm_stamp_rules *rules, struct pm_error *error)
{
	if (rules->key)
		return pm_fail(error, -ENOMSG, "no line has a time under the key '%s'", rules->key);
	if (rules->format.pattern)
		return pm_fail(error, -ENOMSG, "no line has a time that fits --log-format");
	if (!rules->is_wall)
		return pm_fail(error, -ENOMSG,
			       "no line begins with a number, as stamps in that --log-clock do; --log-format PATTERN says where else they are");
	return pm_fail(error, -ENOMSG,
		       "found no time stamps; --log-format PATTERN says how they are spelled, --log-clock names a clock that began at boot, and in JSON, which needs one object a line, --key NAME says where they are");
}

int pm_survey_take(struct pm_survey *survey, struct pm_lines *lines, struct pm_error *error)
{
	struct census census = {};
	const struct form *form;
	struct pm_stamp stamp;

	for (int i = 0; i < MAX_STAMPS && pm_survey_next_stamp(survey, lines, &stamp); i++)
		count_stamp(&census, &stamp, lines->number);
	pm_lines_rewind(lines);
	form = likeliest(&census);
	if (!form)
		return pm_lines_next(lines) ? no_stamps(&survey->rules, error) : 0;
	if (form->first.has_rival)
		return pm_fail(error, -EDOM,
			       "line %" PRIu64 ": '%s' is not the only key with a date; --key NAME says which is the line's time",
			       form->line, form->first.key);
	survey->model = form->first;
	survey->model_line = form->line;
	survey->last_number = form->last_number;
	survey->has_zones = 2 * form->nr_zones > form->count;
	survey->rules.model = &survey->model;
	return form->first.spelling->flags & PM_SPELLING_UNORDERED ?
	       settle_order(survey, lines, error) : 0;
}
