// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/clock/series.h"
#include "log.h"
#include "stamp.h"
#include "zone.h"

#define BUFFER_SIZE (4 * PM_LOG_MAX_LINE)
#define BOM "\xef\xbb\xbf"
#define SECONDS_PER_DAY 86400
#define YEAR_NS (366.0 * SECONDS_PER_DAY * NSEC_PER_SEC)
/* A number is a time since 1970 if one of the units puts it this near the recording. */
#define EPOCH_REACH_NS (20 * YEAR_NS)
/* Threads write their lines a little out of order. */
#define DISORDER_NS (60.0 * NSEC_PER_SEC)

#define FORM(name) (1U << PM_STAMP_##name)
#define NUMBER_FORMS (FORM(KERNEL) | FORM(NUMBER) | FORM(SMALL_NUMBER))

struct pm_log {
	const struct pm_log_options *options;
	struct pm_error *error;
	struct pm_zone zone;
	int fd;
	bool has_ended;
	/* The stamps that count. */
	unsigned int forms;
	/* Of numbers in a clock that does not begin in 1970. */
	int64_t unit_ns;
	/* Its times are those of the last stamp. */
	struct pm_log_line line;
	bool has_time;

	struct cursor {
		size_t at;
		uint64_t number;
		bool is_inside_line;
	} cursor;
	size_t used;
	char text[PM_LOG_MAX_LINE + 1];
	char buffer[BUFFER_SIZE];
};

static int fill(struct pm_log *log)
{
	log->used -= log->cursor.at;
	memmove(log->buffer, log->buffer + log->cursor.at, log->used);
	log->cursor.at = 0;
	while (log->used < sizeof(log->buffer) && !log->has_ended) {
		ssize_t size = read(log->fd, log->buffer + log->used,
				    sizeof(log->buffer) - log->used);

		if (size < 0 && errno != EINTR)
			return pm_fail(log->error, -errno, "%s", strerror(errno));
		log->has_ended = !size;
		log->used += size > 0 ? size : 0;
	}
	return 0;
}

static bool holds_a_line(const struct pm_log *log)
{
	size_t left = log->used - log->cursor.at;

	return log->has_ended ? left : left > PM_LOG_MAX_LINE + 1;
}

/* Copies a line to ->text. Returns whether it may have a stamp; ->line.size is 0 if it is blank. */
static bool take_line(struct pm_log *log)
{
	const char *start = log->buffer + log->cursor.at, *end = log->buffer + log->used;
	const char *limit = start + pm_min(end - start, PM_LOG_MAX_LINE), *at;
	bool is_start = !log->cursor.is_inside_line;

	/*
	 * A file that was emptied under its writer begins with zeros; joined files
	 * have many BOMs.
	 */
	while (is_start && start < limit && !*start)
		start++;
	if (is_start && limit - start >= 3 && !memcmp(start, BOM, 3))
		start += 3;
	for (at = start; at < limit && *at != '\n' && *at != '\r';)
		at++;
	memcpy(log->text, start, at - start);
	log->text[at - start] = '\0';
	log->line.size = strspn(log->text, " \t") == (size_t)(at - start) ? 0 : at - start;
	log->cursor.number += is_start;
	log->cursor.is_inside_line = at < end && *at != '\n' && *at != '\r' && at > start;
	if (at == start && at == limit && at < end)
		log->cursor.number -= is_start;
	at += at < end && *at == '\r';
	at += at < end && *at == '\n';
	log->cursor.at = at - log->buffer;
	return is_start && log->line.size;
}

static bool is_wall_clock(int clock)
{
	return clock == PM_LOG_ANY_CLOCK || clock == PERFMARK_CLOCK_REAL ||
	       clock == PERFMARK_CLOCK_TAI;
}

static double distance(const struct pm_log *log, double ns)
{
	return fabs(ns - (double)log->options->near_ns);
}

/* The unit that puts it within @reach of the recording, or 0. */
static int64_t guess_unit(const struct pm_log *log, const struct pm_stamp *stamp, double reach)
{
	for (int64_t unit = NSEC_PER_SEC; unit; unit /= 1000)
		if (distance(log, (double)stamp->whole * unit) <= reach)
			return unit;
	return 0;
}

static bool time_of_number(const struct pm_log *log, const struct pm_stamp *stamp,
			   struct pm_log_line *line)
{
	int64_t unit = stamp->unit_ns ?: log->unit_ns;

	line->clock = log->options->clock;
	if (line->clock == PM_LOG_ANY_CLOCK)
		line->clock = stamp->form == PM_STAMP_KERNEL ? PERFMARK_CLOCK_SCHED :
							       PERFMARK_CLOCK_REAL;
	if (is_wall_clock(line->clock))
		unit = unit ?: guess_unit(log, stamp, EPOCH_REACH_NS);
	else if (!unit && stamp->resolution < NSEC_PER_SEC)
		unit = NSEC_PER_SEC;
	if (!unit && line->clock >= PERFMARK_CLOCK_NAMED) {
		line->is_ticks = true;
		line->ns = (int64_t)stamp->whole;
		line->resolution_ns = 1;
		return true;
	}
	if (!unit || __builtin_mul_overflow(stamp->whole, unit, &line->ns))
		return false;
	line->ns = pm_offset(line->ns, stamp->fraction * unit / NSEC_PER_SEC);
	line->resolution_ns = stamp->resolution * unit / NSEC_PER_SEC ?: 1;
	return log->options->clock != PM_LOG_ANY_CLOCK || stamp->form == PM_STAMP_KERNEL ||
	       distance(log, (double)line->ns) <= EPOCH_REACH_NS;
}

/* In seconds since 1970 as if in UTC. What it leaves out is what puts it nearest the recording. */
static int64_t wall_seconds(const struct pm_log *log, const struct pm_stamp *stamp,
			    int seconds_east)
{
	time_t near = log->options->near_ns / NSEC_PER_SEC + seconds_east, best = 0;
	struct tm today;

	gmtime_r(&near, &today);
	for (int step = -1; step <= 1; step++) {
		struct tm date = stamp->date;
		time_t wall;

		if (stamp->has_year)
			return timegm(&date);
		date.tm_year = today.tm_year + step;
		if (stamp->form == PM_STAMP_TIME_OF_DAY) {
			date.tm_year = today.tm_year;
			date.tm_mon = today.tm_mon;
			date.tm_mday = today.tm_mday + step;
		}
		wall = timegm(&date);
		if (step < 0 || llabs(wall - near) < llabs(best - near))
			best = wall;
	}
	return best;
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

static bool time_of_date(const struct pm_log *log, const struct pm_stamp *stamp,
			 struct pm_log_line *line)
{
	int seconds_east[2] = { stamp->seconds_east, stamp->seconds_east };
	int64_t wall;

	if (!stamp->has_zone && !stamp->has_year)
		pm_zone_offsets(&log->zone, log->options->near_ns / NSEC_PER_SEC, seconds_east);
	wall = wall_seconds(log, stamp, seconds_east[0]);
	if (!stamp->has_zone)
		pm_zone_offsets(&log->zone, wall, seconds_east);
	line->clock = log->options->clock == PM_LOG_ANY_CLOCK ? PERFMARK_CLOCK_REAL :
							       log->options->clock;
	line->resolution_ns = stamp->resolution;
	line->is_local = !stamp->has_zone;
	line->seconds_east = choose_offset(log, wall, seconds_east);
	line->is_ambiguous = seconds_east[0] != seconds_east[1];
	return !__builtin_mul_overflow(wall - line->seconds_east, NSEC_PER_SEC, &line->ns) &&
	       !__builtin_add_overflow(line->ns, stamp->fraction, &line->ns);
}

/* Gives ->line the time of ->text, if that has one. */
static bool take_time(struct pm_log *log)
{
	struct pm_log_line line = { .size = log->line.size };
	struct pm_stamp stamp;

	if (!pm_stamp_find(log->text, log->options->key, log->forms, &stamp) ||
	    !(pm_stamp_is_number(&stamp) ? time_of_number : time_of_date)(log, &stamp, &line))
		return false;
	log->line = line;
	log->has_time = true;
	return true;
}

/* How many of the first lines have a stamp of each form, and the last such stamp. */
struct census {
	uint64_t counts[PM_NR_STAMP_FORMS];
	struct pm_stamp examples[PM_NR_STAMP_FORMS];
	bool has_text;
};

static void take_census(struct pm_log *log, struct census *census)
{
	unsigned int forms = is_wall_clock(log->options->clock) ? PM_STAMP_ANY : NUMBER_FORMS;
	struct pm_stamp stamp;

	while (holds_a_line(log)) {
		if (!take_line(log))
			continue;
		census->has_text = true;
		if (!pm_stamp_find(log->text, log->options->key, forms, &stamp))
			continue;
		census->counts[stamp.form]++;
		census->examples[stamp.form] = stamp;
	}
	log->cursor = (struct cursor){};
}

/* Any text has lines that begin with a small number, so those count only if nothing else does. */
static enum pm_stamp_form commonest(const struct census *census)
{
	enum pm_stamp_form best = PM_STAMP_KERNEL;

	for (enum pm_stamp_form form = best; form < PM_STAMP_SMALL_NUMBER; form++)
		if (census->counts[form] > census->counts[best])
			best = form;
	return census->counts[best] ? best : PM_STAMP_SMALL_NUMBER;
}

/* A bare count in a clock that began at boot: only its size can tell its unit. */
static int settle_unit(struct pm_log *log, const struct pm_stamp *example)
{
	int clock = log->options->clock;

	if (log->unit_ns || example->unit_ns || example->resolution < NSEC_PER_SEC ||
	    is_wall_clock(clock) || clock >= PERFMARK_CLOCK_NAMED)
		return 0;
	log->unit_ns = guess_unit(log, example, 0.9 * (double)log->options->near_ns);
	if (log->unit_ns)
		return 0;
	return pm_fail(log->error, -EDOM,
		       "cannot tell the unit of stamps such as %" PRIu64 "; give --unit s, ms, us or ns",
		       example->whole);
}

static int no_stamps(const struct pm_log *log)
{
	if (log->options->key)
		return pm_fail(log->error, -ENOMSG, "no line has a time under the key '%s'",
			       log->options->key);
	if (!is_wall_clock(log->options->clock))
		return pm_fail(log->error, -ENOMSG,
			       "no line begins with a number, as stamps in that --log-clock must");
	return pm_fail(log->error, -ENOMSG,
		       "found no time stamps; dates must have the year first or name the month, JSON needs one object a line, and --key NAME says where its time is");
}

static int no_time(const struct pm_log *log, const struct pm_stamp *example)
{
	if (!pm_stamp_is_number(example))
		return pm_fail(log->error, -ERANGE, "its dates are out of range");
	if (log->options->clock != PM_LOG_ANY_CLOCK)
		return pm_fail(log->error, -EDOM,
			       "stamps such as %" PRIu64 " are nowhere near the recording; check --log-clock and --unit",
			       example->whole);
	return pm_fail(log->error, -EDOM,
		       "stamps such as %" PRIu64 " do not count from 1970; name their clock with --log-clock mono, raw, boot or sched",
		       example->whole);
}

/* Settles the form, and finds the time of whatever comes before the first stamp. */
static int survey(struct pm_log *log)
{
	struct census census = {};
	enum pm_stamp_form form;
	int err;

	take_census(log, &census);
	form = commonest(&census);
	if (!census.counts[form])
		return census.has_text || !log->has_ended ? no_stamps(log) : 0;
	log->forms = 1U << form;
	if (is_wall_clock(log->options->clock))
		log->forms |= FORM(DATE);
	/* A count may grow out of being small. */
	if (form == PM_STAMP_SMALL_NUMBER)
		log->forms |= FORM(NUMBER);
	err = settle_unit(log, &census.examples[form]);
	while (!err && !log->has_time && holds_a_line(log))
		if (take_line(log))
			take_time(log);
	log->cursor = (struct cursor){};
	return err ?: log->has_time ? 0 : no_time(log, &census.examples[form]);
}

static int check_encoding(const struct pm_log *log)
{
	static const struct {
		const char *magic;
		const char *what;
		const char *remedy;
	} formats[] = {
		{ "\xff\xfe", "UTF-16", "iconv -f utf-16 -t utf-8" },
		{ "\xfe\xff", "UTF-16", "iconv -f utf-16 -t utf-8" },
		{ "\x1f\x8b", "compressed", "zcat" },
		{ "\x28\xb5\x2f\xfd", "compressed", "zstdcat" },
		{ "\3757zXZ", "compressed", "xzcat" },
		{ "LPKSHHRH", "a binary journal", "journalctl -o short-iso-precise --file" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strncmp(log->buffer, formats[i].magic, strlen(formats[i].magic)))
			return pm_fail(log->error, -EILSEQ, "it is %s; give it as <(%s FILE)",
				       formats[i].what, formats[i].remedy);
	return 0;
}

int pm_log_open(int fd, const struct pm_log_options *options, struct pm_error *error,
		struct pm_log **result)
{
	struct pm_log *log = calloc(1, sizeof(*log));
	int err = log ? pm_zone_enter(&log->zone, options->zone) : -ENOMEM;

	if (err == -EINVAL) {
		pm_error_set(error, "--zone takes UTC, local, an offset such as +01:00 or a name such as Europe/Paris, not '%s'",
			     options->zone);
	} else if (err) {
		pm_error_set(error, "%s", strerror(-err));
	} else {
		log->options = options;
		log->error = error;
		log->fd = fd;
		log->unit_ns = options->unit_ns;
		err = fill(log) ?: check_encoding(log) ?: survey(log);
	}
	if (err)
		pm_log_close(log);
	*result = err ? NULL : log;
	return err;
}

int pm_log_next(struct pm_log *log, struct pm_log_line *line)
{
	bool has_stamp;

	do {
		int err = holds_a_line(log) ? 0 : fill(log);

		if (err || !holds_a_line(log))
			return err;
		has_stamp = take_line(log);
	} while (!log->line.size);
	has_stamp = has_stamp && take_time(log);
	*line = log->line;
	line->text = log->text;
	line->number = log->cursor.number;
	line->is_continuation = !has_stamp;
	return 1;
}

void pm_log_close(struct pm_log *log)
{
	if (log)
		pm_zone_leave(&log->zone);
	free(log);
}
