// SPDX-License-Identifier: MIT
#include "logs.h"

#define MINUTE_NS (60.0 * NSEC_PER_SEC)
/* A log that ends this near the recording belongs with it. */
#define NEARBY_NS (5 * MINUTE_NS)
#define ZONE_STEP_MINUTES 15
#define FURTHEST_ZONE_MINUTES (14 * 60)

void logs_take_unit(const struct cli_option *option, const char *text)
{
	static const char *const units[] = { "s", "ms", "us", "ns", NULL };
	static const int64_t unit_ns[] = { NSEC_PER_SEC, NSEC_PER_MSEC, NSEC_PER_USEC, 1 };
	struct logs *logs = option->context;

	logs->next.options.unit_ns =
		strcmp(text, "auto") ? unit_ns[cli_parse_choice("--unit", text, units)] : 0;
}

void logs_add(struct logs *logs, const char *path)
{
	logs->next.path = path;
	if (pm_append(logs->files, logs->nr_files, logs->capacity, logs->next))
		exit(cli_error("out of memory"));
	logs->has_unused_option = false;
}

static const char *spell_zone(char text[static 16], int minutes_east)
{
	snprintf(text, 16, "%c%02d:%02d", minutes_east < 0 ? '-' : '+',
		 abs(minutes_east) / 60 % 100, abs(minutes_east) % 60);
	return text;
}

/* A wrong zone or clock shows as a log that misses the recording. */
static int check_overlap(const struct pm_logs *logs, const struct log_file *file,
			 const struct pm_log_summary *summary)
{
	const char *name = recording_name(file->path);
	double early = pm_span(summary->times.high, logs->recorded.low);
	double late = pm_span(logs->recorded.high, summary->times.low);
	double gap = fmax(early, late), minutes = (late > early ? late : -early) / MINUTE_NS;
	double fitting = summary->seconds_east / 60.0 +
			 ZONE_STEP_MINUTES * round(minutes / ZONE_STEP_MINUTES);
	bool zone_is_guessed = summary->is_local && !file->options.zone;
	const char *side = late > early ? "after" : "before";
	char zone[16], other[16];

	spell_zone(zone, summary->seconds_east / 60);
	if (gap <= NEARBY_NS && zone_is_guessed)
		cli_note("%s: its dates have no zone and were read as local time, %s; --zone ZONE says otherwise",
			 name, zone);
	if (gap <= NEARBY_NS)
		return 0;
	if (zone_is_guessed && fabs(fitting) <= FURTHEST_ZONE_MINUTES)
		return cli_error("%s: its dates have no zone, and as local time (%s) they lie %.0f minutes %s the recording; give --zone %s if they belong to it, else --zone local",
				 name, zone, gap / MINUTE_NS, side,
				 spell_zone(other, (int)fitting));
	cli_warn("%s: all of it lies %.0f minutes or more %s the recording; if that is wrong, see --log-clock, --log-format, --unit and --zone",
		 name, floor(gap / MINUTE_NS), side);
	return 0;
}

static int read_file(struct pm_logs *merged, const struct log_file *file)
{
	int fd PM_CLOSE = -1, err;
	const char *name = recording_name(file->path);
	struct pm_log_options options = file->options;
	struct pm_log_summary summary;

	options.clock = PM_LOG_ANY_CLOCK;
	if (file->clock_name &&
	    clocks_choose(merged->recording, "--log-clock", file->clock_name, &options.clock))
		return EXIT_USAGE;
	/* It warns if the recording's processes disagree about that clock. */
	clocks_view(merged->recording, options.clock);
	fd = strcmp(file->path, "-") ? open(file->path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (fd < 0)
		return cli_error("%s: %s", file->path, strerror(errno));
	err = pm_logs_read(merged, fd, name, options, &summary);
	if (err == -ENODATA)
		return clocks_failed(merged->recording, err);
	if (err) {
		cli_error("%s: %s", name, merged->error.text);
		return err == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	}
	if (!summary.nr_lines)
		cli_warn("%s is empty", name);
	return summary.nr_lines ? check_overlap(merged, file, &summary) : 0;
}

int logs_read(struct logs *logs, struct pm_recording *recording)
{
	int status = 0;

	pm_logs_init(&logs->merged, recording);
	for (size_t i = 0; !status && i < logs->nr_files; i++)
		status = read_file(&logs->merged, &logs->files[i]);
	return status;
}

void logs_clear(struct logs *logs)
{
	pm_logs_clear(&logs->merged);
	free(logs->files);
}
