// SPDX-License-Identifier: MIT
#include <linux/perfmark_record.h>

#include "cli/doctor/cause.h"
#include "cli/run/cache.h"
#include "cli/run/child.h"
#include "cli/ui/cli.h"
#include "cli/ui/progress.h"
#include "cli/ui/recording.h"
#include "cli/ui/units.h"
#include "counters/event.h"
#include "decode/clock/clock.h"
#include "decode/marks/sleeps.h"
#include "decode/perfdata/finish.h"
#include "summary.h"

#define AMPLE_RING_KB (8 << 10)
#define MOST_ADVISED_KB (1 << 20)

struct totals {
	uint64_t samples;
	uint64_t sleeps;
	uint64_t sleep_ns;
	/* perf was there on every CPU, and to the end. */
	bool is_covered;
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

static uint32_t pmu_type(void)
{
	char type[16];

	pmc_read_line(type, sizeof(type), "/sys/bus/event_source/devices/perfmark/type");
	return strtoul(type, NULL, 10);
}

/* It gets no times, since its header, which names the clock, is gone. */
static void finish_stream(const struct destination *to, const struct pm_extent *extent)
{
	const struct pm_extent_record record = pm_extent_record_of(extent);

	pm_write_all(to->stream_fd, &record, sizeof(record));
}

static int finish_file(struct pm_file *file, const char *name, struct pm_extent *extent)
{
	char path[PATH_MAX + 8];
	int fd, err;

	snprintf(path, sizeof(path), "%s%s", name, file->is_directory ? "/data" : "");
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (file->is_cut_off) {
		extent->last_time = 0;
		extent->flags |= PM_EXTENT_SALVAGED | (extent->marks ? 0 : PM_EXTENT_MAY_LACK_MORE);
		err = pm_finish_cut_off(file, fd, extent, pmu_type());
	} else {
		err = pm_finish_whole(file, fd, extent);
	}
	return close(fd) && !err ? -errno : err;
}

/* Whether perf leaves one file under the name that it was given. */
static bool can_read_back(const struct record_request *request, const struct destination *to)
{
	return to->stream_fd < 0 && !record_passes(request, 0, "--switch-output") &&
	       !record_passes(request, 0, "--timestamp-filename");
}

int record_finish(const struct record_request *request, const struct destination *to,
		  const struct record_outcome *outcome)
{
	bool names_others = request->cgroup || record_passes(request, 'C', "--cpu") ||
			    record_passes(request, 'D', "--delay");
	struct pm_extent extent = outcome->extent;
	struct pm_error error = { "" };
	struct pm_file *file;
	int err;

	if (to->stream_fd >= 0 && outcome->is_whole)
		finish_stream(to, &extent);
	if (!can_read_back(request, to) || record_is_flight(request))
		return 0;
	err = pm_file_open(to->path, 0, &error, &file);
	if (err)
		return cli_error("perf did not finish %s: %s", request->output,
				 *error.text ? error.text : strerror(-err));
	extent.first_time = in_clock_of(&file->meta, &outcome->began);
	extent.last_time = in_clock_of(&file->meta, &outcome->ended);
	if ((request->pids || request->all_cpus) && !names_others)
		extent.flags |= PM_EXTENT_ALL_WATCHED;
	err = finish_file(file, to->path, &extent);
	pm_file_close(file);
	if (!err)
		return 0;
	return cli_error("cannot finish %s: %s; perfmark reads what is in it, but cannot tell all that is lost",
			 request->output, strerror(-err));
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

/* Names only a size that can be had. */
static void advise_on_rings(const struct record_machine *machine)
{
	uint64_t wanted = pm_max(4ULL * machine->ring_kb, AMPLE_RING_KB);
	unsigned int kb;

	while (wanted > machine->ring_kb && wanted * machine->nr_rings > MOST_ADVISED_KB)
		wanted /= 2;
	kb = wanted > machine->ring_kb ? perf_largest_ring_kb(machine->nr_rings, wanted) : 0;
	if (kb > machine->ring_kb)
		cli_note("a ring overflowed; record with -m %uK", kb);
	else if (wanted > machine->ring_kb)
		cli_note("a ring overflowed, and %s", cause_advice(CAUSE_LOCKED_MEMORY));
	else
		cli_note("a ring overflowed; record less, as with a lower -F or with --min-sleep");
}

static void print_line(const struct record_request *request, const struct perfmark_summary *summary,
		       const struct totals *totals)
{
	static struct out err = { .fd = STDERR_FILENO };
	uint64_t lost_others = summary->lost_samples ?: summary->lost ? 0 : summary->lost_records;
	bool is_unsure = summary->flags & PERFMARK_SUMMARY_LOST_AT_LEAST;

	out_printf(&err, "perfmark record: %" PRIu64 " mark%s, %" PRIu64 " sample%s, ",
		   summary->marks, cli_plural(summary->marks), totals->samples,
		   cli_plural(totals->samples));
	if (request->sleeps)
		out_printf(&err, "%" PRIu64 " sleep%s (%s), ", totals->sleeps,
			   cli_plural(totals->sleeps), format_duration(totals->sleep_ns).text);
	if (summary->lost || lost_others)
		out_printf(&err, "lost %s%" PRIu64 " mark%s and %" PRIu64 " other record%s",
			   is_unsure ? "at least " : "", summary->lost, cli_plural(summary->lost),
			   lost_others, cli_plural(lost_others));
	else if (is_unsure || !totals->is_covered)
		out_str(&err, "losses unknown");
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

static void tell(const struct record_request *request, const struct record_machine *machine,
		 struct perfmark_reader *reader, struct totals *totals)
{
	const struct perfmark_summary summary = *perfmark_reader_summary(reader);

	recording_check_coverage(reader, request->output);
	totals->is_covered =
		!(pm_reader_extent(reader)->flags & (PM_EXTENT_NEW_CPU | PM_EXTENT_SALVAGED));
	if (recording_has_overflowed(&summary))
		advise_on_rings(machine);
	if (summary.lost && machine->has_arena)
		cli_note("marks were lost: " WHY_ARENA_LOSES);
	if (!summary.marks && !summary.lost && (machine->has_module || machine->has_arena))
		cause_hint_at_silence(machine->has_arena);
	print_line(request, &summary, totals);
}

void record_keep_builds(const struct record_request *request, const struct destination *to)
{
	struct pm_error error;
	struct pm_file *file;

	if (!record_caches_builds(request) || pm_file_open(to->path, 0, &error, &file))
		return;
	cache_keep_builds(file, NULL);
	pm_file_close(file);
}

int record_sum_up(const struct record_request *request, const struct record_machine *machine,
		  const struct destination *to)
{
	struct pm_recording recording = {
		.path = to->path, .progress = progress_show, .activity = "counting",
	};
	struct totals totals = {};
	int result, status = 0;

	if (!can_read_back(request, to))
		return 0;
	record_keep_builds(request, to);
	result = pm_recording_open(&recording, PM_READ_RECORDS | PERFMARK_READ_ALL);
	if (!result)
		result = count(&recording, &totals);
	if (result < 0)
		status = recording_failed(&recording, result);
	else if (result)
		cli_note("%s is complete; its contents were not counted", request->output);
	else
		tell(request, machine, recording.reader, &totals);
	pm_recording_close(&recording);
	return status;
}
