// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/perfmark_record.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cli/run/child.h"
#include "cli/ui/cli.h"
#include "cli/ui/progress.h"
#include "cli/ui/recording.h"
#include "cli/ui/units.h"
#include "decode/clock/clock.h"
#include "decode/marks/sleeps.h"
#include "run.h"
#include "triggers.h"

struct totals {
	uint64_t samples;
	uint64_t sleeps;
	uint64_t sleep_ns;
};

static uint64_t in_clock_of(const struct pm_meta *meta, const struct perfmark_snapshot *snapshot)
{
	const uint64_t ns[] = {
		[PERFMARK_CLOCK_SCHED] = snapshot->sched_ns,
		[PERFMARK_CLOCK_RAW] = snapshot->raw_ns,
		[PERFMARK_CLOCK_MONO] = snapshot->mono_ns,
		[PERFMARK_CLOCK_BOOT] = snapshot->boot_ns,
		[PERFMARK_CLOCK_REAL] = snapshot->real_ns,
		[PERFMARK_CLOCK_TAI] = snapshot->tai_ns,
	};
	int clock = pm_clock_of_samples(meta);

	return clock == PM_NO_CLOCK ? 0 : ns[clock];
}

static void append_extent(struct pm_file *file, const struct record_request *request,
			  const struct record_outcome *outcome)
{
	bool names_others = request->cgroup || record_passes(request, 'C', "--cpu") ||
			    record_passes(request, 'D', "--delay");
	const struct pm_extent extent = {
		.first_time = in_clock_of(&file->meta, &outcome->began),
		.last_time = in_clock_of(&file->meta, &outcome->ended),
		.flags = (request->pids || request->all_cpus) && !names_others ?
				 PM_EXTENT_ALL_WATCHED :
				 0,
		.magic = PM_EXTENT_MAGIC,
	};
	char path[PATH_MAX];
	int fd;

	if (file->is_pipe_mode || file->is_cut_off)
		return;
	snprintf(path, sizeof(path), "%s%s", request->output, file->is_directory ? "/data" : "");
	fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 || pm_write_all(fd, &extent, sizeof(extent)))
		cli_warn("%s: cannot note when it ended, so sleeps across its ends may be short",
			 path);
	else
		file->file_size += sizeof(extent);
	if (fd >= 0)
		close(fd);
}

static int count_sleep(const struct perfmark_wait *wait, void *context)
{
	struct totals *totals = context;

	if (wait->state != PERFMARK_SLEEP_PREEMPTED) {
		totals->sleeps += wait->count;
		totals->sleep_ns += pm_wait_ns(wait);
	}
	return 0;
}

/* Another Ctrl-C gives up the counting. Returns 0, 1 if it did, or a negative errno. */
static int count(struct pm_recording *recording, struct totals *totals)
{
	const struct pm_meta *meta = pm_reader_facts(recording->reader).meta;
	struct pm_sleeps sleeps = {
		.reader = recording->reader, .handler = count_sleep, .context = totals,
	};
	struct pm_item item;
	int result = 0;

	cli_stop_signal = 0;
	while (!result && pm_recording_next(recording, &item))
		result = cli_stop_signal ? 1 : pm_sleeps_take(&sleeps, &item);
	progress_clear();
	result = result ?: recording->damage ?: pm_sleeps_finish(&sleeps);
	for (size_t i = 0; !result && i < meta->nr_events; i++)
		if (sleeps.roles.of_event[i].role == PM_ROLE_PROFILE)
			totals->samples += meta->events[i]->samples;
	pm_sleeps_clear(&sleeps);
	return result;
}

static void print_line(const struct record_request *request, const struct perfmark_summary *summary,
		       const struct totals *totals)
{
	static struct out err = { .fd = STDERR_FILENO };
	uint64_t lost_others = summary->lost_samples ?: summary->lost ? 0 : summary->lost_records;

	recording_check_threads(summary, request->output);
	out_printf(&err, "perfmark record: %" PRIu64 " mark%s, %" PRIu64 " sample%s, ",
		   summary->marks, cli_plural(summary->marks), totals->samples,
		   cli_plural(totals->samples));
	if (request->sleeps)
		out_printf(&err, "%" PRIu64 " sleep%s (%s), ", totals->sleeps,
			   cli_plural(totals->sleeps), format_duration(totals->sleep_ns).text);
	if (summary->lost || lost_others)
		out_printf(&err,
			   "lost %" PRIu64 " mark%s and %" PRIu64 " other record%s (raise -m)",
			   summary->lost, cli_plural(summary->lost), lost_others,
			   cli_plural(lost_others));
	else
		out_str(&err, "0 lost");
	out_printf(&err, "; next: %s report",
		   summary->marks || request->sleeps ? "perfmark" : "perf");
	if (strcmp(request->output, DEFAULT_RECORDING)) {
		out_str(&err, " -i ");
		out_shell_word(&err, request->output);
	}
	out_char(&err, '\n');
	out_flush(&err);
}

bool record_conclude(const struct record_request *request, const struct record_outcome *outcome)
{
	struct pm_recording recording = {
		.path = request->output, .progress = progress_show, .activity = "counting",
	};
	struct totals totals = {};
	int result = pm_recording_open(&recording, PM_READ_RECORDS | PERFMARK_READ_ALL);
	struct pm_file *file = result ? NULL : pm_reader_facts(recording.reader).file;
	bool is_whole = file && !file->is_cut_off;

	if (is_whole) {
		append_extent(file, request, outcome);
		result = count(&recording, &totals);
		recording.damage = result < 0 ? result : 0;
		if (!result)
			record_triggers_check_probes(&file->meta);
		if (result < 0)
			is_whole = !recording_report(&recording);
		else if (result)
			cli_note("%s is complete; its contents were not counted", request->output);
		else
			print_line(request, perfmark_reader_summary(recording.reader), &totals);
	}
	pm_recording_close(&recording);
	return is_whole;
}
