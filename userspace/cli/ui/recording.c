// SPDX-License-Identifier: MIT
#include "cli.h"
#include "progress.h"
#include "recording.h"

#define RECORD_COMMAND "perf record -R -e perfmark/mark/ -- COMMAND"

const char *recording_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static void flush_output(void)
{
	out_flush(&out_stdout);
}

static const char *types[256];
static size_t nr_types;

void recording_add_types(struct perfmark_reader *reader)
{
	for (size_t i = 0; reader && i < nr_types; i++)
		if (perfmark_reader_add_layout(reader, types[i]))
			cli_usage_error("--type '%s': %s", types[i], perfmark_reader_error(reader));
}

void recording_take_type(const struct cli_option *option, const char *layout)
{
	if (nr_types == ARRAY_SIZE(types))
		cli_usage_error("--%s can be given %zu times", option->name, nr_types);
	types[nr_types++] = layout;
}

int recording_open(struct pm_recording *recording, unsigned int flags)
{
	int err = pm_recording_open(recording, flags);
	const char *advice = "", *path = recording->path;

	if (!err) {
		recording_add_types(recording->reader);
		pm_reader_facts(recording->reader).file->input.before_wait = flush_output;
		recording->progress = progress_show;
		return 0;
	}
	if (err == -ENOENT && !strcmp(path, DEFAULT_RECORDING))
		advice = "; name a recording with -i FILE, or make one:\n  " RECORD_COMMAND;
	else if (err == -EACCES)
		advice = "; perf lets only the user who recorded it read it";
	return cli_error("%s: %s%s", recording_name(path), pm_recording_error(recording, err),
			 advice);
}

void recording_take_path(const struct cli_option *option, const char *path)
{
	struct pm_recording *last = option->context;

	for (; last->path; last = last->next) {
		if (last->index + 1 == PM_MAX_RECORDINGS)
			cli_usage_error("-i takes up to %d recordings", PM_MAX_RECORDINGS);
		last->next = last->next ?: calloc(1, sizeof(*last));
		if (!last->next)
			exit(cli_error("out of memory"));
		last->next->index = last->index + 1;
	}
	last->path = path;
}

int recording_open_all(struct pm_recording *first, unsigned int flags)
{
	first->path = first->path ?: DEFAULT_RECORDING;
	pm_for_each_recording(each, first)
		if (recording_open(each, flags))
			return EXIT_FAILURE;
	return 0;
}

int recording_failed(const struct pm_recording *recording, int err)
{
	pm_for_each_recording(each, recording)
		if (each->has_failed)
			recording = each;
	progress_clear();
	if (err == -ECANCELED)
		return EXIT_FAILURE;
	return cli_error("%s: %s", recording_name(recording->path),
			 pm_recording_error(recording, err));
}

static const char *why_lost(const struct pm_reader_facts *facts,
			    const struct perfmark_summary *summary)
{
	if (facts->meta->has_backward)
		return "; --overwrite keeps only each CPU's newest records";
	if (!recording_has_overflowed(summary))
		return "";
	return facts->file ? "; a ring overflowed, and perfmark record tells how large a one (-m) you can have" :
			     "; they came faster than they could be printed";
}

static void report_losses(const struct pm_reader_facts *facts, const char *name,
			  const struct perfmark_summary *summary)
{
	const char *advice = why_lost(facts, summary);

	if (summary->lost)
		cli_warn("%s: %s%" PRIu64 " mark%s lost%s", name,
			 summary->flags & PERFMARK_SUMMARY_LOST_AT_LEAST ? "at least " : "",
			 summary->lost, cli_plural(summary->lost),
			 pm_meta_stand_in(facts->meta) ? "; " WHY_ARENA_LOSES : advice);
	if (summary->lost_samples)
		cli_warn("%s: %" PRIu64 " sample%s of other events lost%s", name,
			 summary->lost_samples, cli_plural(summary->lost_samples), advice);
	if (summary->lost_records && !summary->lost && !summary->lost_samples)
		cli_warn("%s: %" PRIu64 " record%s lost%s", name, summary->lost_records,
			 cli_plural(summary->lost_records), advice);
}

void recording_check_coverage(struct perfmark_reader *reader, const char *name)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(reader);
	uint64_t flags = pm_reader_extent(reader)->flags;

	if (flags & PM_EXTENT_SALVAGED)
		cli_warn("%s: perf did not live to finish it, so it ends early and lacks build ids and the names of events",
			 name);
	if (flags & PM_EXTENT_NEW_CPU)
		cli_warn("%s: a CPU came online, and what ran on that one was not recorded", name);
	else if (flags & PM_EXTENT_MAY_LACK_MORE && !summary->lost)
		cli_warn("%s: marks may be lost that could not be counted", name);
	if (summary->flags & PERFMARK_SUMMARY_MISSED_THREADS)
		cli_warn("%s: its \":S\" group missed the threads and processes that began while it was recorded; attach with -p once they run, or use -a",
			 name);
}

int recording_report(const struct pm_recording *recording)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(recording->reader);
	const struct pm_reader_facts facts = pm_reader_facts(recording->reader);
	const char *name = recording_name(recording->path);
	const struct pm_kept *kept = &recording->kept;

	if (summary->flags & PERFMARK_SUMMARY_CUT_OFF)
		cli_warn("%s: cut off, as when perf is killed or still running; its whole records were read",
			 name);
	else if (facts.file && facts.file->has_damaged_feature)
		cli_warn("%s: cut off or damaged in the part that describes its events", name);
	if (kept->counts)
		cli_note("%s has only %" PRIu64 " slow span%s and a sample of %" PRIu64 " others, out of %" PRIu64
			 ", and what happened around them; %s", name, kept->nr_listed[PM_KEPT_SLOW],
			 cli_plural(kept->nr_listed[PM_KEPT_SLOW]), kept->nr_listed[PM_KEPT_SAMPLE],
			 kept->counts->nr_matching,
			 kept->totals ? "of all that is shown, only a report's rows under CALLS are of the whole run" :
					"filter has since left out more");
	report_losses(&facts, name, summary);
	recording_check_coverage(recording->reader, name);
	if (summary->damaged)
		cli_warn("%s: %" PRIu64 " damaged record%s skipped", name, summary->damaged,
			 cli_plural(summary->damaged));
	if (summary->misfits)
		cli_warn("%s: %" PRIu64 " mark%s did not fit a layout, or gave one that is not sound; perfmark decode shows them as [malformed]",
			 name, summary->misfits, cli_plural(summary->misfits));
	if (summary->late)
		cli_warn("%s: %" PRIu64 " mark%s came too late to be put in time order", name,
			 summary->late, cli_plural(summary->late));
	return recording->damage ? recording_failed(recording, recording->damage) : EXIT_SUCCESS;
}

int recording_advise(const struct pm_recording *recording)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(recording->reader);
	const struct pm_reader_facts facts = pm_reader_facts(recording->reader);
	const char *name = recording_name(recording->path);

	if (summary->marks)
		return 0;
	if (summary->flags & PERFMARK_SUMMARY_LACKS_RAW)
		return cli_error("%s: recorded without -R, so perf left out what the marks say; record with:\n  %s",
				 name, RECORD_COMMAND);
	if (summary->flags & PERFMARK_SUMMARY_HAS_EVENT)
		return 0;
	/* Cut off before its first mark, it cannot say which events are ours. */
	for (size_t i = 0; summary->flags & PERFMARK_SUMMARY_CUT_OFF &&
	     i < facts.nr_accounts; i++)
		if (facts.accounts[i].may_be_ours && !facts.meta->events[i]->samples)
			return 0;
	return cli_error("%s: recorded without an event that carries marks; record with:\n  %s",
			 name, RECORD_COMMAND);
}
