// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "logs.h"
#include "recording.h"

#define QUEUE_BUDGET (32 << 20)
#define MINUTE_NS (60.0 * NSEC_PER_SEC)
/* A log that ends this near the recording belongs with it. */
#define NEARBY_NS (5 * MINUTE_NS)
#define ZONE_STEP_MINUTES 15
#define FURTHEST_ZONE_MINUTES (14 * 60)
/* Threads write their lines a little out of order. */
#define DISORDER_NS NSEC_PER_MSEC

bool logs_take_option(struct logs *logs, int option, const char *value)
{
	static const char *const units[] = { "s", "ms", "us", "ns", NULL };
	static const int64_t unit_ns[] = { NSEC_PER_SEC, NSEC_PER_MSEC, NSEC_PER_USEC, 1 };
	struct pm_log_options *options = &logs->next.options;

	if (option < LOGS_CLOCK || option > LOGS_KEY)
		return false;
	if (!strcmp(value, "auto"))
		value = NULL;
	if (option == LOGS_CLOCK)
		logs->next.clock_name = value;
	else if (option == LOGS_ZONE)
		options->zone = value;
	else if (option == LOGS_KEY)
		options->key = value;
	else
		options->unit_ns = value ? unit_ns[cli_parse_choice("--unit", value, units)] : 0;
	logs->has_unused_option = true;
	return true;
}

int logs_add(struct logs *logs, const char *path)
{
	if (pm_reserve(&logs->files, &logs->capacity, logs->nr_files + 1, sizeof(*logs->files)))
		return cli_error("out of memory");
	logs->next.path = path;
	logs->files[logs->nr_files++] = logs->next;
	logs->has_unused_option = false;
	return 0;
}

/* The queue's keys are unsigned, and a log may begin before the machine booted. */
static uint64_t key_of(int64_t ns)
{
	return (uint64_t)ns ^ 1ULL << 63;
}

static int to_axis(const struct logs *logs, struct pm_recording *clocks, struct pm_clock_view from,
		   int64_t ns, struct perfmark_instant *instant)
{
	return pm_clocks_convert(clocks->correlator, from,
				 (struct pm_clock_view){ logs->axis, NULL }, ns, PERFMARK_ANY_CPU,
				 instant);
}

static void find_axis(struct logs *logs, struct pm_recording *clocks)
{
	const struct pm_clock_view perf = { PERFMARK_CLOCK_PERF, NULL };
	struct perfmark_instant first, last;

	logs->recorded = clocks->correlator->recorded;
	logs->axis = PERFMARK_CLOCK_RAW;
	if (to_axis(logs, clocks, perf, logs->recorded.low, &first) ||
	    to_axis(logs, clocks, perf, logs->recorded.high, &last))
		logs->axis = PERFMARK_CLOCK_PERF;
	else
		logs->recorded = (struct pm_interval){ first.ns, last.ns };
}

static int settle_options(const struct logs *logs, struct pm_recording *clocks,
			  struct log_file *file)
{
	struct pm_log_options *options = &file->options;
	struct perfmark_instant near = { .ns = time(NULL) * NSEC_PER_SEC };
	int clock = PERFMARK_CLOCK_REAL;

	if (file->clock_name && clocks_choose(clocks, "--log-clock", file->clock_name, &clock))
		return EXIT_USAGE;
	if (pm_recording_is_real(clocks, clock))
		clock = PERFMARK_CLOCK_REAL;
	options->clock = file->clock_name ? clock : PM_LOG_ANY_CLOCK;
	/* If it fails, so will the first line, unless that turns out to be the kernel's. */
	pm_clocks_convert(clocks->correlator, (struct pm_clock_view){ logs->axis, NULL },
			  clocks_view(clocks, clock), logs->recorded.high, PERFMARK_ANY_CPU, &near);
	options->near_ns = near.ns;
	return 0;
}

/* One log as it is being read. */
struct reading {
	const struct log_file *file;
	/* The last entry but for its text, and the times of all. */
	struct log_entry *last;
	struct pm_interval times;
	uint64_t nr_lines;
	bool is_local;
	int seconds_east;
};

/* A time that came twice is the first of the two, unless the log was already past that. */
static void choose_side(struct perfmark_instant *when, const struct log_entry *previous)
{
	int64_t early = when->ns < when->other_ns ? when->ns : when->other_ns;
	int64_t late = when->ns < when->other_ns ? when->other_ns : when->ns;
	bool is_past = pm_span(early, previous->when.ns) >
		       (double)previous->resolution_ns + DISORDER_NS;

	when->ns = is_past ? late : early;
	when->other_ns = is_past ? early : late;
}

static int place(const struct logs *logs, struct pm_recording *clocks, struct reading *reading,
		 const struct pm_log_line *line)
{
	struct log_entry *entry = reading->last;
	int64_t ns = line->ns, resolution = line->resolution_ns;
	struct perfmark_instant when;
	int err;

	if (line->is_ticks) {
		ns = perfmark_correlator_to_ns(clocks->correlator, line->clock, ns);
		resolution = perfmark_correlator_to_ns(clocks->correlator, line->clock, resolution);
	}
	err = to_axis(logs, clocks, clocks_view(clocks, line->clock), ns, &when);
	if (err)
		return err;
	if (reading->nr_lines)
		choose_side(&when, entry);
	else
		reading->times = (struct pm_interval){ when.ns, when.ns };
	if (line->is_ambiguous)
		when.flags |= PERFMARK_INSTANT_AMBIGUOUS;
	pm_interval_cover(&reading->times, (struct pm_interval){ when.ns, when.ns });
	if (line->is_local) {
		reading->is_local = true;
		reading->seconds_east = line->seconds_east;
	}
	*entry = (struct log_entry){
		.when = when,
		.ns = ns,
		.resolution_ns = resolution,
		.clock = line->clock,
		.path = recording_name(reading->file->path),
	};
	return 0;
}

static int queue_line(struct logs *logs, struct reading *reading, const struct pm_log_line *line)
{
	struct log_entry *entry;
	void *space;
	int err = pm_queue_push(&logs->queue, key_of(reading->last->when.ns), logs->nr_entries++,
				sizeof(*entry) + line->size, &space);

	if (err)
		return err;
	entry = space;
	*entry = *reading->last;
	entry->is_continuation = line->is_continuation;
	entry->number = line->number;
	entry->size = line->size;
	memcpy(entry->text, line->text, line->size);
	reading->nr_lines++;
	return 0;
}

static const char *spell_zone(char text[static 16], int minutes_east)
{
	snprintf(text, 16, "%c%02d:%02d", minutes_east < 0 ? '-' : '+',
		 abs(minutes_east) / 60 % 100, abs(minutes_east) % 60);
	return text;
}

/* A wrong zone or clock shows as a log that misses the recording. */
static int check_overlap(const struct logs *logs, const struct reading *reading)
{
	const char *name = recording_name(reading->file->path);
	double early = pm_span(reading->times.high, logs->recorded.low);
	double late = pm_span(logs->recorded.high, reading->times.low);
	double gap = fmax(early, late), minutes = (late > early ? late : -early) / MINUTE_NS;
	double fitting = reading->seconds_east / 60.0 +
			 ZONE_STEP_MINUTES * round(minutes / ZONE_STEP_MINUTES);
	bool zone_is_guessed = reading->is_local && !reading->file->options.zone;
	const char *side = late > early ? "after" : "before";
	char zone[16], other[16];

	spell_zone(zone, reading->seconds_east / 60);
	if (gap <= NEARBY_NS && zone_is_guessed)
		cli_note("%s: its dates have no zone and were read as local time, %s; --zone ZONE says otherwise",
			 name, zone);
	if (gap <= NEARBY_NS)
		return 0;
	if (zone_is_guessed && fabs(fitting) <= FURTHEST_ZONE_MINUTES)
		return cli_error("%s: its dates have no zone, and as local time (%s) they lie %.0f minutes %s the recording; give --zone %s if they belong to it, else --zone local",
				 name, zone, gap / MINUTE_NS, side,
				 spell_zone(other, (int)fitting));
	cli_warn("%s: all of it lies %.0f minutes or more %s the recording; if that is wrong, see --log-clock, --unit and --zone",
		 name, floor(gap / MINUTE_NS), side);
	return 0;
}

static int read_lines(struct logs *logs, struct pm_recording *clocks, const struct log_file *file,
		      struct pm_log *log)
{
	const char *name = recording_name(file->path);
	struct log_entry last = {};
	struct reading reading = { .file = file, .last = &last };
	struct pm_log_line line;
	int result;

	while ((result = pm_log_next(log, &line)) > 0) {
		if (!line.is_continuation || !reading.nr_lines)
			result = place(logs, clocks, &reading, &line);
		if (result == -ERANGE)
			return cli_error("%s:%" PRIu64 ": its time is out of range", name,
					 line.number);
		if (result < 0)
			return clocks_failed(clocks, result);
		result = queue_line(logs, &reading, &line);
		if (result)
			break;
	}
	if (result)
		return cli_error("%s: %s", name,
				 logs->error.text[0] ? logs->error.text : strerror(-result));
	if (!reading.nr_lines)
		cli_warn("%s is empty", name);
	return reading.nr_lines ? check_overlap(logs, &reading) : 0;
}

static int read_file(struct logs *logs, struct pm_recording *clocks, const struct log_file *file)
{
	int fd = strcmp(file->path, "-") ? open(file->path, O_RDONLY | O_CLOEXEC) :
					   dup(STDIN_FILENO);
	struct pm_log *log;
	int status;

	if (fd < 0)
		return cli_error("%s: %s", file->path, strerror(errno));
	status = pm_log_open(fd, &file->options, &logs->error, &log);
	if (status) {
		cli_error("%s: %s", recording_name(file->path), logs->error.text);
		status = status == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	} else {
		status = read_lines(logs, clocks, file, log);
	}
	pm_log_close(log);
	close(fd);
	return status;
}

int logs_read(struct logs *logs, struct pm_recording *clocks)
{
	int status = 0;

	logs->queue.budget = QUEUE_BUDGET;
	logs->queue.error = &logs->error;
	find_axis(logs, clocks);
	for (size_t i = 0; !status && i < logs->nr_files; i++)
		status = settle_options(logs, clocks, &logs->files[i]) ?:
			 read_file(logs, clocks, &logs->files[i]);
	return status;
}

int logs_next(struct logs *logs, int64_t ns, const struct log_entry **entry)
{
	const struct pm_heap_node *top = pm_queue_top(&logs->queue);
	const void *data = NULL;
	int err = top && top->key <= key_of(ns) ? pm_queue_pop(&logs->queue, &data) : 0;

	*entry = err ? NULL : data;
	return err ? cli_error("%s", logs->error.text[0] ? logs->error.text : strerror(-err)) : 0;
}

int logs_time_of(const struct logs *logs, struct pm_recording *clocks,
		 const struct log_entry *entry, struct pm_clock_view to,
		 struct perfmark_instant *instant)
{
	struct pm_clock_view from = clocks_view(clocks, entry->clock);
	bool is_ambiguous = entry->when.flags & PERFMARK_INSTANT_AMBIGUOUS;
	struct perfmark_instant chosen;
	int err = pm_clocks_convert(clocks->correlator, from, to, entry->ns, PERFMARK_ANY_CPU,
				    instant);

	if (err || !is_ambiguous)
		return err;
	instant->flags |= PERFMARK_INSTANT_AMBIGUOUS;
	err = pm_clocks_convert(clocks->correlator, (struct pm_clock_view){ logs->axis, NULL }, to,
				entry->when.ns, PERFMARK_ANY_CPU, &chosen);
	if (!err &&
	    fabs(pm_span(chosen.ns, instant->other_ns)) < fabs(pm_span(chosen.ns, instant->ns))) {
		int64_t other = instant->ns;

		instant->ns = instant->other_ns;
		instant->other_ns = other;
	}
	return err;
}

void logs_clear(struct logs *logs)
{
	pm_queue_clear(&logs->queue);
	free(logs->files);
}
