// SPDX-License-Identifier: MIT
#include "decode/clock/series.h"
#include "reader.h"

/* A number is a time since 1970 if one of the units puts it this near the recording. */
#define EPOCH_REACH_NS (20 * 366.0 * SECONDS_PER_DAY * NSEC_PER_SEC)
/* Threads write their lines a little out of order. */
#define DISORDER_NS (60.0 * NSEC_PER_SEC)

static bool is_wall_clock(int clock)
{
	return clock == PM_LOG_ANY_CLOCK || clock == PERFMARK_CLOCK_REAL ||
	       clock == PERFMARK_CLOCK_TAI;
}

static double distance(const struct pm_log *log, double ns)
{
	return fabs(ns - (double)log->options->near_ns);
}

static int clock_of(const struct pm_log *log, const struct pm_stamp *stamp)
{
	if (log->options->clock != PM_LOG_ANY_CLOCK)
		return log->options->clock;
	if (!(stamp->spelling->flags & PM_SPELLING_BOOT))
		return PERFMARK_CLOCK_REAL;
	/* A line of the journal may look like the kernel's, and the other way round. */
	return log->form.first.spelling->flags & PM_SPELLING_MONO ? PERFMARK_CLOCK_MONO :
								      PERFMARK_CLOCK_SCHED;
}

static int64_t written_unit(const struct pm_stamp *stamp)
{
	if (stamp->spelling->flags & PM_SPELLING_MICROSECONDS)
		return NSEC_PER_USEC;
	return stamp->spelling->flags & PM_SPELLING_BOOT ? NSEC_PER_SEC : stamp->date.unit_ns;
}

/* This and time_of_date() return 1, 0 if the stamp cannot be a time, or a negative errno. */
static int time_of_number(const struct pm_log *log, const struct pm_stamp *stamp,
			  struct pm_log_line *line)
{
	const struct pm_date *number = &stamp->date;
	int64_t unit = written_unit(stamp) ?: log->unit_ns;

	if (!unit && is_wall_clock(line->clock))
		unit = pm_stamp_guess_unit(number->whole, log->options->near_ns, EPOCH_REACH_NS);
	else if (!unit && number->resolution < NSEC_PER_SEC)
		unit = NSEC_PER_SEC;
	if (!unit && line->clock >= PERFMARK_CLOCK_NAMED) {
		line->is_ticks = true;
		line->ns = (int64_t)number->whole;
		line->resolution_ns = 1;
		return 1;
	}
	if (!unit || __builtin_mul_overflow(number->whole, unit, &line->ns))
		return 0;
	line->ns = pm_offset(line->ns, number->fraction * unit / NSEC_PER_SEC);
	line->resolution_ns = number->resolution * unit / NSEC_PER_SEC ?: 1;
	return log->options->clock != PM_LOG_ANY_CLOCK || line->clock != PERFMARK_CLOCK_REAL ||
	       distance(log, (double)line->ns) <= EPOCH_REACH_NS;
}

/* Of a time that came twice: the first that keeps the log in order, or the nearer one. */
static int choose_offset(const struct pm_log *log, int64_t wall, const int seconds_east[2])
{
	double first = (double)(wall - seconds_east[0]) * NSEC_PER_SEC;
	double second = (double)(wall - seconds_east[1]) * NSEC_PER_SEC;

	if (log->has_time)
		return seconds_east[first < (double)log->line.ns - DISORDER_NS];
	return seconds_east[distance(log, second) < distance(log, first)];
}

/* Sets the line's offset from UTC. Returns 0 or -EDOM. */
static int find_offset(const struct pm_log *log, const struct pm_stamp *stamp, int64_t wall,
		       struct pm_log_line *line)
{
	const struct pm_date *date = &stamp->date;
	bool is_place = strchr(date->zone_name, '/');
	bool has_zone = date->zone == PM_ZONE_CERTAIN;
	int seconds_east[2];

	if (date->zone && !has_zone && !is_place)
		has_zone = pm_stamp_same_form(stamp, &log->form.first) ? log->form.has_zones :
			   date->zone != PM_ZONE_HOURS;
	line->seconds_east = date->seconds_east;
	/* What a name means in the zone that is in force comes before what it commonly means. */
	if (has_zone && date->zone_name[0] &&
	    pm_zone_has_name(wall, date->zone_name, &line->seconds_east))
		return 0;
	if (has_zone && date->zone != PM_ZONE_UNSETTLED)
		return 0;
	if (has_zone && !log->given_seconds_east)
		return pm_fail(log->error, -EDOM,
			       "line %" PRIu64 ": several zones are called %s; give --zone with its offset, or with a place that is in it",
			       log->number, date->zone_name);
	pm_zone_offsets(wall, seconds_east);
	line->seconds_east = choose_offset(log, wall, seconds_east);
	line->is_ambiguous = seconds_east[0] != seconds_east[1];
	line->is_local = !has_zone && !log->names_its_zone;
	return 0;
}

static int time_of_date(const struct pm_log *log, const struct pm_stamp *stamp, int64_t wall,
			struct pm_log_line *line)
{
	int err = find_offset(log, stamp, wall, line);

	if (err)
		return err;
	line->resolution_ns = stamp->date.resolution;
	return !__builtin_mul_overflow(wall - line->seconds_east, NSEC_PER_SEC, &line->ns) &&
	       !__builtin_add_overflow(line->ns, stamp->date.fraction, &line->ns);
}

/* Gives ->line the time of @stamp. Returns 1, 0 if it is none after all, or a negative errno. */
static int take_time(struct pm_log *log, const struct pm_stamp *stamp)
{
	struct pm_log_line line = { .clock = clock_of(log, stamp) };
	bool is_model = pm_stamp_same_form(stamp, &log->form.first);
	int64_t wall = log->wall;
	int result;

	if (stamp->date.is_number) {
		result = time_of_number(log, stamp, &line);
	} else {
		wall = (is_model ? pm_wall_after : pm_wall_nearest)(&stamp->date, wall);
		result = time_of_date(log, stamp, wall, &line);
	}
	if (result <= 0)
		return result;
	if (stamp->is_stray && log->has_time && pm_span(line.ns, log->line.ns) > DISORDER_NS)
		return 0;
	log->line = line;
	log->has_time = true;
	if (is_model)
		log->wall = wall;
	return 1;
}

/*
 * Dates without a year, and times without a day, only say how far each is from the last. The log
 * is put where its end is the first to reach the recording, or else just before it.
 */
static void settle_first_wall(struct pm_log *log)
{
	const struct pm_date *model = &log->form.first.date;
	int64_t period = pm_wall_period(model), near = log->options->near_ns / NSEC_PER_SEC;
	int64_t first, last, turns;
	int seconds_east[2];
	struct pm_stamp stamp;

	pm_zone_offsets(near, seconds_east);
	near += model->zone == PM_ZONE_CERTAIN || log->form.has_zones ? model->seconds_east :
									  seconds_east[0];
	log->wall = near;
	if (model->has_year || model->is_number)
		return;
	first = pm_wall_nearest(model, near);
	last = first;
	pm_lines_rewind(log);
	while (pm_lines_next_stamp(log, &stamp))
		if (!stamp.date.is_number && pm_stamp_same_form(&stamp, &log->form.first))
			last = pm_wall_after(&stamp.date, last);
	/* The recording may have gone on for a while after the log's last line. */
	turns = (last - near + period / 24) / period;
	first -= turns * period;
	/* Nobody has a log of the months to come. */
	if (first > near + period / (model->has_day ? 12 : 2))
		first -= period;
	log->wall = first - period / 100;
}

/* A bare count in a clock that began at boot: only its size can tell its unit. */
static int settle_unit(struct pm_log *log)
{
	const struct pm_stamp *model = &log->form.first;
	int64_t near_ns = log->options->near_ns;
	int clock = log->options->clock;

	if (log->unit_ns || written_unit(model) || !model->date.is_number ||
	    model->date.resolution < NSEC_PER_SEC || is_wall_clock(clock) ||
	    clock >= PERFMARK_CLOCK_NAMED)
		return 0;
	log->unit_ns = pm_stamp_guess_unit(log->form.last_number, near_ns, 0.9 * (double)near_ns);
	if (log->unit_ns)
		return 0;
	return pm_fail(log->error, -EDOM,
		       "cannot tell the unit of stamps such as %" PRIu64 "; give --unit s, ms, us or ns",
		       log->form.last_number);
}

static int no_time(const struct pm_log *log)
{
	const struct pm_date *model = &log->form.first.date;

	if (!model->is_number)
		return pm_fail(log->error, -ERANGE, "its dates are out of range");
	if (log->options->clock != PM_LOG_ANY_CLOCK)
		return pm_fail(log->error, -EDOM,
			       "stamps such as %" PRIu64 " are nowhere near the recording; check --log-clock and --unit",
			       model->whole);
	return pm_fail(log->error, -EDOM,
		       "line %" PRIu64 ": %" PRIu64 " does not count from 1970; if it is the time, name its clock with --log-clock mono, raw, boot or sched, and if not, give --log-format PATTERN",
		       log->form.line, model->whole);
}

/* Settles all that the stamps leave open, and the time of whatever comes before the first. */
static int settle(struct pm_log *log)
{
	const struct pm_date *model = &log->form.first.date;
	int err = pm_log_survey(log);
	struct pm_stamp stamp;

	if (err || !log->rules.model)
		return err;
	if (log->form.has_zones && !log->options->zone && strchr(model->zone_name, '/'))
		log->names_its_zone = !pm_zone_enter(log, model->zone_name);
	settle_first_wall(log);
	pm_lines_rewind(log);
	err = settle_unit(log);
	while (!err && pm_lines_next_stamp(log, &stamp))
		err = take_time(log, &stamp);
	pm_lines_rewind(log);
	return err > 0 ? 0 : err ?: no_time(log);
}

static int take_options(struct pm_log *log, const struct pm_log_options *options)
{
	const char *format = options->format;
	const char *fault = format ? pm_date_check_pattern(format) : NULL;
	int err = pm_zone_enter(log, options->zone);
	char *pattern = NULL;

	if (err == -EINVAL)
		return pm_fail(log->error, err,
			       "--zone takes UTC, local, an offset such as +01:00 or a name such as Europe/Paris, not '%s'",
			       options->zone);
	if (fault)
		return pm_fail(log->error, -EINVAL,
			       "--log-format '%s' %s; an example is '%%d/%%m/%%Y %%H:%%M:%%S'",
			       format, fault);
	/* Unless it is anchored, a pattern may begin anywhere in the line. */
	if (err || (format && asprintf(&pattern, "%s%s", *format == '^' ? "" : "%*",
				       format + (*format == '^')) < 0))
		return pm_out_of_memory(log->error);
	log->options = options;
	log->unit_ns = options->unit_ns;
	log->rules = (struct pm_stamp_rules){
		.format.pattern = pattern,
		.key = options->key,
		.is_wall = is_wall_clock(options->clock),
		.near_ns = options->near_ns,
		.knows_unit = options->unit_ns || options->clock >= PERFMARK_CLOCK_NAMED,
	};
	return 0;
}

int pm_log_open(int fd, const struct pm_log_options *options, struct pm_error *error,
		struct pm_log **result)
{
	struct pm_log *log = calloc(1, sizeof(*log));
	int err;

	*result = NULL;
	if (!log)
		return pm_out_of_memory(error);
	log->error = error;
	/* The C library keeps the string when TZ is set anew. */
	log->old_tz = getenv("TZ");
	err = take_options(log, options);
	if (!err)
		err = pm_lines_open(log, fd);
	if (!err)
		err = settle(log);
	if (err)
		pm_log_close(log);
	else
		*result = log;
	return err;
}

int pm_log_next(struct pm_log *log, struct pm_log_line *line)
{
	struct pm_stamp stamp;
	int result = 0;

	if (!log->has_time || !pm_lines_next(log))
		return ferror(log->file) ? pm_fail_plainly(log->error, -EIO) : 0;
	if (pm_lines_stamp(log, &stamp))
		result = take_time(log, &stamp);
	*line = log->line;
	line->text = log->text;
	line->size = log->size;
	line->number = log->number;
	line->is_continuation = !result;
	return result < 0 ? result : 1;
}

void pm_log_close(struct pm_log *log)
{
	if (!log)
		return;
	if (log->file)
		fclose(log->file);
	pm_zone_set(log->old_tz);
	free((char *)log->rules.format.pattern);
	free(log);
}
