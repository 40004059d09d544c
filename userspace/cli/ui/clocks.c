// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cli.h"
#include "clocks.h"
#include "print.h"
#include "recording.h"

static int begin(struct clocks *clocks, unsigned int flags)
{
	clocks->reader = recording_open(clocks->path, flags);
	if (!clocks->reader)
		return EXIT_FAILURE;
	clocks->correlator = perfmark_correlator_new();
	return clocks->correlator ? 0 : cli_error("out of memory");
}

static int finish(struct clocks *clocks, int err)
{
	uint64_t refused = clocks->correlator->nr_refused;

	if (err)
		return clocks_failed(clocks, err);
	if (clocks->has_pid)
		perfmark_correlator_view_as(clocks->correlator, clocks->pid);
	if (refused)
		cli_warn("%s: %" PRIu64 " reading%s of named clocks ignored; the last because %s",
			 recording_name(clocks->path), refused, cli_plural(refused),
			 perfmark_correlator_error(clocks->correlator));
	return 0;
}

int clocks_open(struct clocks *clocks, unsigned int flags)
{
	return begin(clocks, PM_READ_REWINDABLE) ?:
	       finish(clocks, pm_clocks_scan(clocks->correlator, clocks->reader, flags));
}

int clocks_load(struct clocks *clocks)
{
	return begin(clocks, 0) ?:
	       finish(clocks, pm_clocks_read(clocks->correlator, clocks->reader)) ?:
	       recording_report(clocks->reader, clocks->path, 0);
}

void clocks_close(struct clocks *clocks)
{
	perfmark_correlator_free(clocks->correlator);
	perfmark_reader_free(clocks->reader);
}

int clocks_choose(struct clocks *clocks, const char *option, const char *name, int *clock)
{
	char list[512] = "";
	const char *known;

	*clock = perfmark_correlator_find(clocks->correlator, name);
	if (*clock >= 0)
		return 0;
	for (int i = 0; (known = perfmark_correlator_name(clocks->correlator, i)); i++) {
		size_t used = strlen(list);

		snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "", known);
	}
	cli_error("%s: %s has no clock '%s', only %s", option, recording_name(clocks->path), name,
		  list);
	return EXIT_USAGE;
}

int clocks_failed(const struct clocks *clocks, int err)
{
	const struct perfmark_correlator *correlator = clocks->correlator;
	const char *advice = "";

	if (err == -ENODATA && !correlator->clocks[PERFMARK_CLOCK_REAL].against_mono.count)
		advice = "; it has no clock snapshots, so record with:\n"
			 "  perf record -R -e perfmark/mark/ -e perfmark/clock/ -- COMMAND";
	return cli_error("%s: %s%s", recording_name(clocks->path),
			 perfmark_correlator_error(correlator), advice);
}

struct pm_clock_view clocks_view(const struct clocks *clocks, int clock)
{
	const struct pm_common_view *view = pm_clocks_view(clocks->correlator);
	static bool has_warned;

	if (view->is_mixed && !has_warned && clock >= PERFMARK_CLOCK_RAW &&
	    clock <= PERFMARK_CLOCK_BOOT) {
		cli_warn("%s: its processes are in different time namespaces, so %s is the clock outside them; --pid PID takes one process's",
			 recording_name(clocks->path),
			 perfmark_correlator_name(clocks->correlator, clock));
		has_warned = true;
	}
	return (struct pm_clock_view){ clock, &view->offsets };
}

bool clocks_is_real(const struct clocks *clocks, int clock)
{
	return pm_clocks_resolve(clocks->correlator, clock) == PERFMARK_CLOCK_REAL;
}

void out_date(struct out *out, int64_t ns)
{
	int64_t fraction = (ns % NSEC_PER_SEC + NSEC_PER_SEC) % NSEC_PER_SEC;
	time_t seconds = ns / NSEC_PER_SEC - (ns < 0 && fraction);
	char text[32];
	struct tm date;

	out_bytes(out, text, strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &date)));
	out_printf(out, ".%09" PRId64 "Z", fraction);
}

void clocks_put_time(const struct clocks *clocks, int clock, const struct perfmark_instant *instant)
{
	if (clocks_is_real(clocks, clock))
		out_date(&out_stdout, instant->ns);
	else
		out_seconds(&out_stdout, instant->ns);
	if (instant->flags & PERFMARK_INSTANT_AMBIGUOUS)
		out_char(&out_stdout, '?');
}

void json_doubts(struct out *out, const struct perfmark_instant *instant)
{
	json_u64(out, "error_ns", instant->error_ns);
	if (instant->flags & PERFMARK_INSTANT_EXTRAPOLATED)
		json_bool(out, "extrapolated", true);
	if (instant->flags & PERFMARK_INSTANT_SKIPPED)
		json_bool(out, "skipped", true);
	if (instant->flags & PERFMARK_INSTANT_AMBIGUOUS)
		json_bool(out, "ambiguous", true);
	if (instant->other_ns != instant->ns)
		json_i64(out, "other_ns", instant->other_ns);
}

static void put_converted_ends(struct clocks *clocks, const struct pm_item *item,
				struct pm_clock_view to)
{
	struct perfmark_instant ends[2];

	if (pm_clocks_track_span(clocks->correlator, item, to, ends))
		return;
	json_i64(&out_stdout, "begin_ns", ends[0].ns);
	json_i64(&out_stdout, "end_ns", ends[1].ns);
	json_u64(&out_stdout, "span_error_ns", pm_max(ends[0].error_ns, ends[1].error_ns));
}

int clocks_print_mark(struct clocks *clocks, const struct pm_item *item, struct pm_clock_view to,
		      bool json)
{
	struct perfmark_instant instant;
	int err = pm_clocks_time_of(clocks->correlator, item->mark, to, &instant);

	if (err)
		return err;
	clocks->nr_ambiguous += !!(instant.flags & PERFMARK_INSTANT_AMBIGUOUS);
	if (!json) {
		clocks_put_time(clocks, to.clock, &instant);
		print_mark_text(&out_stdout, item->mark);
		return 0;
	}
	json_begin_line(&out_stdout);
	json_time(&out_stdout, instant.ns);
	json_doubts(&out_stdout, &instant);
	print_mark_keys(&out_stdout, item->mark);
	if (item->mark->kind == PERFMARK_KIND_TRACK_SPAN)
		put_converted_ends(clocks, item, to);
	json_end_line(&out_stdout);
	return 0;
}

void clocks_report(const struct clocks *clocks)
{
	if (clocks->nr_ambiguous)
		cli_warn("%s: a clock stepped, and %" PRIu64 " time%s may be on either side of the step (\"?\" or \"ambiguous\")",
			 recording_name(clocks->path), clocks->nr_ambiguous,
			 cli_plural(clocks->nr_ambiguous));
}
