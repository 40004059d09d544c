// SPDX-License-Identifier: MIT
/* What a log's lines say together, and no one of them alone: the form of its stamps. */
#include <math.h>

#include "reader.h"

#define MAX_STAMPS 2000
#define MAX_FORMS 32
/* A stamp that begins its line is this much likelier, and so is one in the first line. */
#define WEIGHT 8

/* The @forms that are in use come first. */
static void count_stamp(struct pm_form *forms, const struct pm_stamp *stamp, uint64_t line)
{
	const struct pm_date *date = &stamp->date;
	struct pm_form *form = forms;

	while (form < forms + MAX_FORMS && form->count && !pm_stamp_same_form(&form->first, stamp))
		form++;
	if (form == forms + MAX_FORMS)
		return;
	if (!form->count) {
		*form = (struct pm_form){ .first = *stamp, .line = line, .weight = 1 };
		if (!stamp->nr_words || stamp->spelling->flags & PM_SPELLING_TELLING)
			form->weight = WEIGHT;
		if (line == 1)
			form->weight *= WEIGHT;
	}
	form->count++;
	form->last_number = date->whole;
	/* A log's offset moves by an hour at most, unlike the numbers in its messages. */
	if (date->zone != PM_ZONE_HOURS ||
	    abs(date->seconds_east - form->first.date.seconds_east) <= 3600)
		form->nr_zones += date->zone != PM_ZONE_NONE;
	form->has_zones = 2 * form->nr_zones > form->count;
}

/* Any text has lines that begin with a small number. Those beat only rarer dates in messages. */
static const struct pm_form *likeliest(const struct pm_form *forms)
{
	const struct pm_form *best[2] = {}, *sure, *weak;

	for (const struct pm_form *form = forms; form < forms + MAX_FORMS && form->count; form++) {
		const struct pm_form **rival = &best[form->first.is_weak];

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
static int settle_order(struct pm_log *log)
{
	int64_t near = log->rules.near_ns / NSEC_PER_SEC;
	struct {
		uint64_t count;
		double distances;
		bool is_near;
	} fits[PM_NR_ORDERS] = {};
	size_t best = 0, other = 0;
	struct pm_stamp stamp;

	while (pm_lines_next_stamp(log, &stamp)) {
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
	log->rules.order = &pm_stamp_orders[best];
	if (fits[best].is_near || other == PM_NR_ORDERS)
		return 0;
	return pm_fail(log->error, -EDOM,
		       "line %" PRIu64 ": cannot tell the day from the month, for its dates have neither the year first nor a month's name; give --log-format '%s' or '%s'",
		       log->form.line, pm_stamp_orders[best].pattern,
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

int pm_log_survey(struct pm_log *log)
{
	struct pm_form forms[MAX_FORMS] = {};
	const struct pm_form *form;
	struct pm_stamp stamp;

	for (int i = 0; i < MAX_STAMPS && pm_lines_next_stamp(log, &stamp); i++)
		count_stamp(forms, &stamp, log->number);
	pm_lines_rewind(log);
	form = likeliest(forms);
	if (!form)
		return pm_lines_next(log) ? no_stamps(&log->rules, log->error) : 0;
	if (form->first.has_rival)
		return pm_fail(log->error, -EDOM,
			       "line %" PRIu64 ": '%s' is not the only key with a date; --key NAME says which is the line's time",
			       form->line, form->first.key);
	log->form = *form;
	log->rules.model = &log->form.first;
	return form->first.spelling->flags & PM_SPELLING_UNORDERED ? settle_order(log) : 0;
}
