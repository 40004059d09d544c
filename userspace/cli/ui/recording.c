// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "cli.h"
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

struct perfmark_reader *recording_open(const char *path, unsigned int flags)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	int err = perfmark_reader_open(reader, path, flags);
	const char *advice = "";

	if (!err) {
		reader->file->input.before_wait = flush_output;
		return reader;
	}
	if (err == -ENOENT && !strcmp(path, DEFAULT_RECORDING))
		advice = "; name a recording with -i FILE, or make one:\n  " RECORD_COMMAND;
	else if (err == -EACCES)
		advice = "; perf lets only the user who recorded it read it";
	cli_error("%s: %s%s", recording_name(path), perfmark_reader_error(reader), advice);
	perfmark_reader_free(reader);
	return NULL;
}

static void report_losses(const struct perfmark_reader *reader, const char *name,
			  const struct perfmark_summary *summary)
{
	const char *advice = reader->live ? "; they came faster than they could be printed" :
					    "; record with a larger ring, such as -m 16M";

	if (reader->meta->has_backward)
		advice = "; --overwrite keeps only each CPU's newest records";
	else if (summary->flags & PERFMARK_SUMMARY_CUT_OFF && !summary->lost_records)
		advice = "";
	if (summary->lost)
		cli_warn("%s: %s%" PRIu64 " mark%s lost%s", name,
			 summary->flags & PERFMARK_SUMMARY_LOST_AT_LEAST ? "at least " : "",
			 summary->lost, cli_plural(summary->lost), advice);
	if (summary->lost_samples)
		cli_warn("%s: %" PRIu64 " sample%s of other events lost%s", name,
			 summary->lost_samples, cli_plural(summary->lost_samples), advice);
	if (summary->lost_records && !summary->lost && !summary->lost_samples)
		cli_warn("%s: %" PRIu64 " record%s lost%s", name, summary->lost_records,
			 cli_plural(summary->lost_records), advice);
}

void recording_check_threads(const struct perfmark_summary *summary, const char *name)
{
	if (summary->flags & PERFMARK_SUMMARY_MISSED_THREADS)
		cli_warn("%s: its \":S\" group missed the threads and processes that began while it was recorded; attach with -p once they run, or use -a",
			 name);
}

int recording_report(struct perfmark_reader *reader, const char *path, int result)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(reader);
	const char *name = recording_name(path);

	if (summary->flags & PERFMARK_SUMMARY_CUT_OFF)
		cli_warn("%s: cut off, as when perf is killed or still running; its whole records were read",
			 name);
	else if (reader->file && reader->file->has_damaged_feature)
		cli_warn("%s: cut off or damaged in the part that describes its events", name);
	report_losses(reader, name, summary);
	recording_check_threads(summary, name);
	if (summary->damaged)
		cli_warn("%s: %" PRIu64 " damaged record%s skipped", name, summary->damaged,
			 cli_plural(summary->damaged));
	if (summary->late)
		cli_warn("%s: %" PRIu64 " mark%s came too late to be put in time order", name,
			 summary->late, cli_plural(summary->late));
	return result < 0 ? cli_error("%s: %s", name, perfmark_reader_error(reader)) : EXIT_SUCCESS;
}

int recording_advise(struct perfmark_reader *reader, const char *path)
{
	const struct perfmark_summary *summary = perfmark_reader_summary(reader);
	const char *name = recording_name(path);

	if (summary->marks)
		return 0;
	if (summary->flags & PERFMARK_SUMMARY_LACKS_RAW)
		return cli_error("%s: recorded without -R, so perf left out what the marks say; record with:\n  %s",
				 name, RECORD_COMMAND);
	if (summary->flags & PERFMARK_SUMMARY_HAS_EVENT)
		return 0;
	/* Cut off before its first mark, it cannot say which events are ours. */
	for (size_t i = 0; summary->flags & PERFMARK_SUMMARY_CUT_OFF &&
	     i < reader->tally.nr_accounts; i++)
		if (reader->tally.accounts[i].may_be_ours && !reader->meta->events[i]->samples)
			return 0;
	return cli_error("%s: recorded without an event that carries marks; record with:\n  %s",
			 name, RECORD_COMMAND);
}
